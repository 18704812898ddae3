// simdjson's On-Demand interface does the parsing. Its DOM would refuse a whole line for a NaN, a
// long integer or half a surrogate pair, all of which real data sets hold.
#include "feedline/codecs/json/document.h"

#include <simdjson.h>

#include <charconv>
#include <cmath>

#include "feedline/base/error.h"
#include "feedline/io/file_kind.h"

namespace feedline::json {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr size_t kLargestKeptText = size_t{1} << 20;
constexpr std::string_view kWhiteSpace = " \t\r\n";
constexpr const char* kAdvice =
    "each line must be a whole object; `jq -c .` joins the lines of one, and `jq -c '.[]'` makes "
    "such lines of an array";

// Whether it is -?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?
bool is_json_number(std::string_view token) {
  const auto take = [&](std::string_view any, size_t most) {
    const size_t count = std::min({token.find_first_not_of(any), token.size(), most});
    token.remove_prefix(count);
    return count > 0;
  };
  const auto take_digits = [&] { return take("0123456789", SIZE_MAX); };
  take("-", 1);
  if (!take("0", 1) && !take_digits()) return false;
  if (take(".", 1) && !take_digits()) return false;
  if (!take("eE", 1)) return token.empty();
  take("+-", 1);
  return take_digits() && token.empty();
}

// Reads the numbers that simdjson refuses and Python takes. False for any other token.
bool read_unusual_number(std::string_view token, Node& node) {
  const bool is_word = token == "NaN" || token == "Infinity" || token == "-Infinity";
  if (!is_word && !is_json_number(token)) return false;
  const bool is_whole = !is_word && token.find_first_of(".eE") == std::string_view::npos;
  node.kind = is_whole ? Node::Kind::kLargeInteger : Node::Kind::kReal;
  double value = token.starts_with('-') ? -HUGE_VAL : HUGE_VAL;  // stays if it is out of range
  std::from_chars(token.begin(), token.end(), value);
  node.real = value;
  return true;
}

}  // namespace

class Document::Builder {
 public:
  size_t capacity() const { return padded_.capacity(); }

  const Node& parse(std::string_view text) {
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    nodes_.clear();
    last_ = padded_.data();
    ondemand::document document =
        checked(parser_.iterate(padded_.data(), text.size(), padded_.size()));
    add_object(checked(document.get_object()), {}, 1);
    if (document.current_location().get(last_) == simdjson::SUCCESS)
      refuse("more follows the object");
    return nodes_.front();
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    reject("it is not JSON (", cause, ", at or after column ", last_ - padded_.data() + 1, "); ",
           kAdvice);
  }

  template <class T>
  T checked(simdjson::simdjson_result<T>&& result) const {
    if (result.error() != simdjson::SUCCESS) refuse_code(result.error());
    return std::move(result).value_unsafe();
  }

  [[noreturn]] void refuse_code(simdjson::error_code code) const {
    if (code == simdjson::MEMALLOC) throw std::bad_alloc();
    if (code == simdjson::UTF8_ERROR) reject("it is not UTF-8; save the file in that encoding");
    if (code == simdjson::UNCLOSED_STRING) refuse("a string does not end");
    if (code == simdjson::UNESCAPED_CHARS) refuse("a string holds a raw control character");
    if (code == simdjson::INCOMPLETE_ARRAY_OR_OBJECT) refuse("it does not end with '}'");
    if (code == simdjson::STRING_ERROR) refuse("a key has a bad escape");
    refuse("a comma, colon, quote or bracket is out of place");
  }

  size_t open(Node::Kind kind, std::string_view key, int depth) {
    if (depth > kMaxDepth) reject("it nests too deeply: the limit is ", kMaxDepth, " levels");
    Node& node = nodes_.emplace_back();
    node.kind = kind;
    node.key = key;
    return nodes_.size() - 1;
  }

  void add_object(ondemand::object object, std::string_view key, int depth) {
    const size_t at = open(Node::Kind::kObject, key, depth);
    for (auto result : object) {
      ondemand::field field = checked(std::move(result));
      const std::string_view name = checked(field.unescaped_key());
      add(field.value(), name, depth);
      ++nodes_[at].size;
    }
    nodes_[at].extent = nodes_.size() - at;
  }

  void add_list(ondemand::array list, std::string_view key, int depth) {
    const size_t at = open(Node::Kind::kList, key, depth);
    for (auto item : list) {
      // NOLINTNEXTLINE(performance-move-const-arg): it takes an rvalue
      add(checked(std::move(item)), {}, depth);
      ++nodes_[at].size;
    }
    nodes_[at].extent = nodes_.size() - at;
  }

  // Not inlined, so that each level of nesting takes little of the stack.
  [[gnu::noinline]] void add(ondemand::value value, std::string_view key, int depth) {
    last_ = value.raw_json_token().data();
    if (*last_ == '{') return add_object(checked(value.get_object()), key, depth + 1);
    if (*last_ == '[') return add_list(checked(value.get_array()), key, depth + 1);
    Node& node = nodes_.emplace_back();
    node.key = key;
    if (*last_ == '"') {
      read_string(value, node);
    } else if (*last_ < '-' || *last_ > '9' || !read_number(value, node)) {
      read_word(value.raw_json_token(), node);
    }
  }

  static void read_string(ondemand::value& value, Node& node) {
    std::string_view text;
    const bool sound = value.get_string().get(text) == simdjson::SUCCESS;
    node.kind = sound ? Node::Kind::kString : Node::Kind::kBadString;
    node.characters = text.data();
    node.size = text.size();
  }

  static bool read_number(ondemand::value& value, Node& node) {
    ondemand::number number;
    if (value.get_number().get(number) != simdjson::SUCCESS || number.is_uint64()) return false;
    if (number.is_int64()) {
      node.kind = Node::Kind::kInteger;
      node.integer = number.get_int64();
    } else {
      node.kind = Node::Kind::kReal;
      node.real = number.get_double();
    }
    return true;
  }

  void read_word(std::string_view token, Node& node) const {
    token = token.substr(0, token.find_last_not_of(kWhiteSpace) + 1);
    if (token == "true" || token == "false") {
      node.kind = Node::Kind::kBool;
      node.integer = token == "true" ? 1 : 0;
    } else if (token != "null" && !read_unusual_number(token, node)) {
      refuse(concat(quote(token.substr(0, 40)), " is no value"));
    }
  }

  ondemand::parser parser_;
  std::string padded_;  // simdjson reads past the end of the text
  std::vector<Node> nodes_;
  const char* last_ = nullptr;  // the last value that was begun, for errors
};

const Node* Node::member(std::string_view name) const {
  const Node* found = nullptr;
  for_each_child([&](const Node& child) {
    if (child.key == name) found = &child;
  });
  return found;
}

std::string to_string(const Node& node) {
  std::array<char, 32> digits = {};
  switch (node.kind) {
    case Node::Kind::kNull:
      return "null";
    case Node::Kind::kBool:
      return node.integer != 0 ? "true" : "false";
    case Node::Kind::kInteger:
      return std::to_string(node.integer);
    case Node::Kind::kLargeInteger:
    case Node::Kind::kReal:
      return {digits.data(), std::to_chars(digits.begin(), digits.end(), node.real).ptr};
    case Node::Kind::kString:
      return "the string " + quote(node.text().substr(0, 40));
    case Node::Kind::kBadString:
      return "a string with a bad escape, such as one of two surrogates";
    case Node::Kind::kList:
      return "a list";
    case Node::Kind::kObject:
      break;
  }
  return "an object";
}

Document::Document() : builder_(std::make_unique<Builder>()) {}
Document::~Document() = default;

const Node& Document::parse(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos || text[first] != '{') {
    reject("it is no JSON object, but ", quote(text.substr(0, 40)), "; ", kAdvice);
  }
  if (builder_->capacity() > std::max(kLargestKeptText, 8 * text.size())) {
    builder_ = std::make_unique<Builder>();
  }
  return builder_->parse(text);
}

Document& Document::of_thread() {
  thread_local Document document;
  return document;
}

}  // namespace feedline::json
