// simdjson's On-Demand interface does the parsing. Its DOM would refuse a whole line for a NaN, a
// long integer or half a surrogate pair, all of which real data sets hold.
#include "feedline/codecs/json/document.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/io/file_kind.h"
#include "feedline/memory/block_cache.h"

namespace feedline::json {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr size_t kLongestShortText = size_t{1} << 20;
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

// The most that parsing takes: the text and its strings again, and for each value two entries in
// simdjson's index and a node.
size_t bytes_to_parse(std::string_view text) {
  const size_t values =
      std::ranges::count_if(text, [](char c) { return c == ',' || c == ':' || c == '['; });
  return 2 * text.size() + values * (2 * sizeof(uint32_t) + sizeof(Node));
}

}  // namespace

class Document::Builder {
 public:
  ~Builder() {
    if (padded_.size() <= kLongestShortText) return;
    drop_pages(padded_.data(), padded_.size());
    drop_pages(nodes_.data(), nodes_.size() * sizeof(Node));
    drop_pages(scalars_.data(), scalars_.size() * sizeof(Node::Scalar));
  }

  const Node& parse(std::string_view text, const KeyTree& wanted) {
    padded_.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    nodes_.clear();
    scalars_.clear();
    scalars_.reserve(text.size() / 2);  // all that there can be, since runs point into it
    last_ = padded_.data();
    ondemand::document document =
        checked(parser_.iterate(padded_.data(), text.size(), padded_.size()));
    add_object(checked(document.get_object()), {}, &wanted, 1);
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

  // Where `wanted` is null, these three add one node that holds nothing.

  void add_object(ondemand::object object, std::string_view key, const KeyTree* wanted, int depth) {
    const size_t at = open(Node::Kind::kObject, key, depth);
    const bool is_root = at == 0;
    for (auto result : object) {
      ondemand::field field = checked(std::move(result));
      const std::string_view name = checked(field.unescaped_key());
      ondemand::value value = field.value();
      const char first = peek(value);
      const bool needs_key = wanted != nullptr && (!is_root || opens_container(first));
      const KeyTree* inside = needs_key ? wanted->find(name) : nullptr;
      add(value, name, inside, depth);
      if (inside == nullptr && !is_root) nodes_.pop_back();
      ++nodes_[at].size;
    }
    nodes_[at].extent = nodes_.size() - at;
  }

  void add_list(ondemand::array list, std::string_view key, const KeyTree* wanted, int depth) {
    const size_t at = open(Node::Kind::kList, key, depth);
    bool in_run = false;
    for (auto result : list) {
      // NOLINTNEXTLINE(performance-move-const-arg): it takes an rvalue
      ondemand::value item = checked(std::move(result));
      const char first = peek(item);
      const bool is_scalar = first != '"' && !opens_container(first);
      if (is_scalar) {
        Node scalar;
        read_scalar(item, scalar);
        if (wanted != nullptr) add_to_run(scalar, /*starts=*/!in_run);
      } else {
        add(item, {}, wanted, depth);
        if (wanted == nullptr) nodes_.pop_back();
      }
      in_run = is_scalar;
      ++nodes_[at].size;
    }
    nodes_[at].extent = nodes_.size() - at;
  }

  // Call `peek` first. Not inlined, so that each level of nesting takes little of the stack.
  [[gnu::noinline]] void add(ondemand::value value, std::string_view key, const KeyTree* wanted,
                             int depth) {
    const char first = *last_;
    if (first == '{') return add_object(checked(value.get_object()), key, wanted, depth + 1);
    if (first == '[') return add_list(checked(value.get_array()), key, wanted, depth + 1);
    Node& node = nodes_.emplace_back();
    node.key = key;
    first == '"' ? read_string(value, node) : read_scalar(value, node);
  }

  void add_to_run(const Node& scalar, bool starts) {
    scalars_.push_back(Node::Scalar::of(scalar));
    if (starts) {
      Node& run = nodes_.emplace_back();
      run.kind = Node::Kind::kRun;
      run.scalars = &scalars_.back();
    }
    ++nodes_.back().size;
  }

  // Begins `value`, and returns its first character.
  char peek(ondemand::value& value) {
    last_ = value.raw_json_token().data();
    return *last_;
  }

  static bool opens_container(char first) { return first == '{' || first == '['; }

  void read_scalar(ondemand::value& value, Node& node) const {
    if (*last_ < '-' || *last_ > '9' || !read_number(value, node)) {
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
  std::vector<Node::Scalar> scalars_;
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
    case Node::Kind::kRun:
      return to_string(node.scalars->to_node());
    case Node::Kind::kObject:
      break;
  }
  return "an object";
}

Document::Document(std::string_view text, const KeyTree& wanted) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos || text[first] != '{') {
    reject("it is no JSON object, but ", quote(text.substr(0, 40)), "; ", kAdvice);
  }
  if (text.size() > kLongestShortText) {
    long_text_.emplace(bytes_to_parse(text));
  } else {
    builder_ = std::move(spare_builder());
  }
  if (!builder_) builder_ = std::make_unique<Builder>();
  root_ = &builder_->parse(text, wanted);
}

Document::~Document() {
  if (!long_text_) spare_builder() = std::move(builder_);
}

std::unique_ptr<Document::Builder>& Document::spare_builder() {
  thread_local std::unique_ptr<Builder> builder;
  return builder;
}

}  // namespace feedline::json
