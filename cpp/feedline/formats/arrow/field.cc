#include "feedline/formats/arrow/field.h"

#include <charconv>
#include <limits>
#include <set>

#include "feedline/formats/arrow/tensors.h"
#include "feedline/value/cast.h"
#include "feedline/value/utf8.h"

namespace feedline {
namespace {

using Kind = ArrowField::Kind;

struct SimpleType {
  std::string_view format;  // one that ends in ':' has a parameter after that
  Kind kind;
  DType dtype;
  int64_t width;
};

// clang-format off
constexpr SimpleType kTypes[] = {
    {"n", Kind::kNull, DType::kFloat64, 0},        {"b", Kind::kBits, DType::kBool, 0},
    {"c", Kind::kNumbers, DType::kInt8, 1},        {"C", Kind::kNumbers, DType::kUint8, 1},
    {"s", Kind::kNumbers, DType::kInt16, 2},       {"S", Kind::kNumbers, DType::kUint16, 2},
    {"i", Kind::kNumbers, DType::kInt32, 4},       {"I", Kind::kNumbers, DType::kUint32, 4},
    {"l", Kind::kNumbers, DType::kInt64, 8},       {"L", Kind::kNumbers, DType::kUint64, 8},
    {"e", Kind::kNumbers, DType::kFloat16, 2},     {"f", Kind::kNumbers, DType::kFloat32, 4},
    {"g", Kind::kNumbers, DType::kFloat64, 8},
    // Dates, times of day, timestamps and durations, each in its own unit.
    {"tdD", Kind::kNumbers, DType::kInt64, 4},     {"tdm", Kind::kNumbers, DType::kInt64, 8},
    {"tts", Kind::kNumbers, DType::kInt64, 4},     {"ttm", Kind::kNumbers, DType::kInt64, 4},
    {"ttu", Kind::kNumbers, DType::kInt64, 8},     {"ttn", Kind::kNumbers, DType::kInt64, 8},
    {"tss:", Kind::kNumbers, DType::kInt64, 8},    {"tsm:", Kind::kNumbers, DType::kInt64, 8},
    {"tsu:", Kind::kNumbers, DType::kInt64, 8},    {"tsn:", Kind::kNumbers, DType::kInt64, 8},
    {"tDs", Kind::kNumbers, DType::kInt64, 8},     {"tDm", Kind::kNumbers, DType::kInt64, 8},
    {"tDu", Kind::kNumbers, DType::kInt64, 8},     {"tDn", Kind::kNumbers, DType::kInt64, 8},
    {"z", Kind::kStrings, DType::kString, 4},      {"Z", Kind::kStrings, DType::kString, 8},
    {"u", Kind::kStrings, DType::kString, 4},      {"U", Kind::kStrings, DType::kString, 8},
    {"vz", Kind::kStringViews, DType::kString, 0}, {"vu", Kind::kStringViews, DType::kString, 0},
    {"w:", Kind::kFixedStrings, DType::kString, 0},
    {"+l", Kind::kList, {}, 4},                    {"+L", Kind::kList, {}, 8},
    {"+vl", Kind::kListViews, {}, 4},              {"+vL", Kind::kListViews, {}, 8},
    {"+m", Kind::kList, {}, 4},                    {"+w:", Kind::kFixedList, {}, 0},
    {"+s", Kind::kStruct, {}, 0},                  {"+r", Kind::kRuns, {}, 0},
    {"d:", Kind::kDecimals, DType::kFloat64, 0},
};
// clang-format on

// Far above any real schema, and low enough for every recursion over one.
constexpr int kDeepestType = 64;

std::string describe_unsupported(std::string_view format) {
  if (format.starts_with("ti")) return "an interval";
  if (format.starts_with("+u")) return "a union";
  return concat("of the Arrow format ", quote(format));
}

// "d:precision,scale", and then ",bits" unless those are 128.
bool parse_decimal_format(std::string_view format, ArrowField& field) {
  constexpr int kLargestScale = 200;  // so that no value leaves the range of a double
  const char* const end = format.data() + format.size();
  const size_t comma = format.find(',');
  if (comma == std::string_view::npos) return false;
  const auto [rest, error] = std::from_chars(format.data() + comma + 1, end, field.scale);
  int bits = 128;
  if (rest != end) std::from_chars(rest + 1, end, bits);
  field.width = bits / 8;
  return error == std::errc() && field.scale >= -kLargestScale && field.scale <= kLargestScale &&
         (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

bool is_list(const ArrowField& field) {
  return field.kind == Kind::kList || field.kind == Kind::kListViews ||
         field.kind == Kind::kFixedList;
}

class FieldMaker {
 public:
  explicit FieldMaker(const ArrowOptions& options)
      : options_(options), selected_(options.select.begin(), options.select.end()) {}

  ArrowField make(const ArrowSchema& schema, const std::string& key, int depth,
                  bool in_map = false) {
    if (depth > kDeepestType)
      refuse(key, concat("a type may nest at most ", kDeepestType, " deep"));
    ArrowField field = of_format(schema.format, key);
    if (schema.dictionary != nullptr) {
      if (field.kind != Kind::kNumbers || !is_integer(field.dtype))
        refuse(key, "a dictionary's indices must be integers");
      field.kind = Kind::kDictionary;
      field.children.push_back(make(*schema.dictionary, key, depth + 1));
    } else if (field.kind == Kind::kStruct) {
      add_fields(field, schema, depth, in_map);
    } else if (is_list(field)) {
      if (schema.n_children != 1) refuse(key, "a list must have one type of item");
      field.children.push_back(
          make(*schema.children[0], key, depth + 1, std::string_view(schema.format) == "+m"));
      add_tensor_shape(schema, field);
      add_list_fill(field);
    } else if (field.kind == Kind::kRuns) {
      if (schema.n_children != 2) refuse(key, "runs must have ends and values");
      const ArrowField ends = of_format(schema.children[0]->format, key);
      if (ends.kind != Kind::kNumbers || !is_integer(ends.dtype) || ends.width < 2)
        refuse(key, "the ends of runs must be integers");
      field.width = ends.width;
      field.children.push_back(make(*schema.children[1], key, depth + 1));
    } else {
      add_fill(field);
    }
    return field;
  }

  void check_that_all_were_found() const {
    const auto require = [](const std::string& key, const std::set<std::string>& known,
                            const char* argument) {
      if (known.contains(key)) return;
      refuse(key, concat(argument, " names no such column; there are ", quote_all(known)));
    };
    for (const std::string& key : options_.select) require(key, met_, "select");
    for (const auto& [key, value] : options_.defaults) require(key, leaves_, "defaults");
    for (const std::string& key : unused_lists_)
      refuse(key, "its default is a list, but the column is none");
  }

 private:
  [[noreturn]] static void refuse(const std::string& key, const std::string& reason) {
    throw Error(Code::kInvalidArgument, reason, key.empty() ? Place() : Place{.key = key});
  }

  ArrowField of_format(std::string_view format, const std::string& key) const {
    for (const SimpleType& type : kTypes) {
      if (type.format.ends_with(':') ? !format.starts_with(type.format) : format != type.format)
        continue;
      ArrowField field;
      std::tie(field.kind, field.key, field.dtype, field.width) =
          std::tie(type.kind, key, type.dtype, type.width);
      field.is_text = format == "u" || format == "U" || format == "vu";
      field.borrows = options_.borrows;
      if (type.kind == Kind::kDecimals) {
        if (parse_decimal_format(format, field)) return field;
        break;
      }
      if (type.kind != Kind::kFixedStrings && type.kind != Kind::kFixedList) return field;
      const auto parsed =
          std::from_chars(format.begin() + type.format.size(), format.end(), field.width);
      if (type.kind == Kind::kFixedList) field.length = field.width;
      if (parsed.ec == std::errc() && field.width >= 0 && field.width <= INT32_MAX) return field;
    }
    refuse(key, concat("the column is ", describe_unsupported(format),
                       ", which feedline has no value for; ",
                       options_.are_arguments ? "name the other columns in select="
                                              : "cast it, or drop it from the table"));
  }

  // Whether `key` is selected, lies under one that is, or leads to one.
  bool is_selected(const std::string& key) const {
    if (selected_.empty()) return true;
    const std::string folder = key + "/";
    for (size_t end = 0; (end = folder.find('/', end)) != std::string::npos; ++end) {
      if (selected_.contains(std::string_view(folder).substr(0, end))) return true;
    }
    const auto next = selected_.lower_bound(folder);
    return next != selected_.end() && next->starts_with(folder);
  }

  void add_fields(ArrowField& field, const ArrowSchema& schema, int depth, bool in_map) {
    std::vector<std::string> names;
    std::set<std::string> seen;
    for (int64_t i = 0; i < schema.n_children; ++i) {
      const ArrowSchema& child = *schema.children[i];
      // Writers call the two halves of a map's entries by several names.
      const std::string name = in_map                  ? (i == 0 ? "key" : "value")
                               : child.name != nullptr ? child.name
                                                       : "";
      const std::string key =
          depth == 0 ? name : concat(field.key, field.key.empty() ? "" : "/", name);
      met_.insert(key);
      if (!is_selected(key)) continue;
      if (!seen.insert(name).second) refuse(key, "two columns have this name");
      field.children.push_back(make(child, key, depth + 1));
      field.children.back().index = i;
      names.push_back(name);
    }
    field.names = make_keys(std::move(names));
  }

  const Array* default_for(const std::string& key) const {
    const auto found = options_.defaults.find(key);
    return found != options_.defaults.end() ? &found->second : nullptr;
  }

  static Array as_strings_of(const ArrowField& leaf, const Array& given) {
    Array strings = exact_cast(given, DType::kString).copy();
    for (Bytes& string : strings.items<Bytes>()) string.set_kind(Bytes::Kind::kBinary);
    if (leaf.is_text) make_text(strings.items<Bytes>());
    return strings;
  }

  static Array as_items_of(const ArrowField& leaf, const Array& given) {
    try {
      const Array items =
          leaf.dtype == DType::kString ? as_strings_of(leaf, given) : exact_cast(given, leaf.dtype);
      return items.reshaped({static_cast<int64_t>(given.size())});
    } catch (const Error& error) {
      refuse(leaf.key, concat("its default does not suit the column: ", error.reason));
    }
  }

  void add_fill(ArrowField& leaf) {
    leaves_.insert(leaf.key);
    const Array* given = default_for(leaf.key);
    if (given != nullptr && leaf.kind == Kind::kNull) {
      leaf.dtype = given->dtype();
      leaf.is_text = holds_text(*given);
    }
    if (given != nullptr && given->rank() == 0) {
      leaf.fill = as_items_of(leaf, *given);
    } else if (leaf.dtype == DType::kString) {
      leaf.fill = as_strings_of(leaf, Array(DType::kString, {1}));
    } else if (is_float(leaf.dtype)) {
      const Array nan(DType::kFloat64, {1});
      *nan.data<double>() = std::numeric_limits<double>::quiet_NaN();
      leaf.fill = cast(nan, leaf.dtype);
    }
    leaf.null_advice = options_.are_arguments ? "pass defaults={key: value} for this key"
                                              : "fill the table's nulls first, as with fill_null";
    if (given != nullptr && given->rank() > 0) unused_lists_.insert(leaf.key);
  }

  // A default that is a list goes to the innermost list of its key.
  void add_list_fill(ArrowField& list) {
    ArrowField& item = list.children.front();
    if (item.names || !item.children.empty() || unused_lists_.erase(list.key) == 0) return;
    list.list_fill = item.list_fill = as_items_of(item, *default_for(list.key));
    if (list.length && std::cmp_not_equal(list.list_fill->size(), *list.length)) {
      refuse(list.key, concat("its default must have ", *list.length, " values, as each row has"));
    }
  }

  const ArrowOptions& options_;
  const std::set<std::string, std::less<>> selected_;
  std::set<std::string> met_;
  std::set<std::string> leaves_;
  std::set<std::string> unused_lists_;  // keys whose default is a list that no list has taken
};

}  // namespace

ArrowField ArrowField::of(const ArrowSchema& schema, const ArrowOptions& options) {
  FieldMaker maker(options);
  ArrowField root = maker.make(schema, "", 0);
  maker.check_that_all_were_found();
  return root;
}

}  // namespace feedline
