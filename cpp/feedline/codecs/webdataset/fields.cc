#include "feedline/codecs/webdataset/fields.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "feedline/formats/npy.h"
#include "feedline/formats/record_format.h"
#include "feedline/io/buffer_file.h"
#include "feedline/io/compression.h"
#include "feedline/io/file_kind.h"
#include "feedline/io/input.h"
#include "feedline/value/utf8.h"

namespace feedline::webdataset {
namespace {

constexpr std::string_view kGzipEnding = ".gz";
constexpr std::array<std::string_view, 5> kIntegerEndings = {"cls", "cls2", "index", "inx", "id"};

Bytes inflate_member(Bytes compressed) {
  Input input(inflated(Input(buffer_file(std::move(compressed))), Compression::kGzip));
  const std::string_view all = input.peek(kDefaultMaxRecordBytes);
  if (all.size() >= kDefaultMaxRecordBytes) {
    fail(Code::kResourceExhausted, "the member inflates to 2 GiB or more, which is the limit");
  }
  return Bytes::copy_of(all);
}

Array decode_integer(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  std::string_view digits = text.starts_with(kByteOrderMark) ? text.substr(3) : text;
  digits = digits.substr(0, digits.find_last_not_of(kSpace) + 1);
  digits.remove_prefix(std::min(digits.find_first_not_of(kSpace), digits.size()));
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  Array number(DType::kInt64, {});
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), *number.data<int64_t>());
  if (error != std::errc() || end != digits.end()) {
    reject(quote(text), " is no int64; decode=False keeps the bytes");
  }
  return number;
}

}  // namespace

FieldType field_type(std::string_view name) {
  if (name.ends_with(kGzipEnding)) name.remove_suffix(kGzipEnding.size());
  const std::string_view ending = name.substr(name.rfind('.') + 1);
  if (std::ranges::count(kIntegerEndings, ending) > 0) return FieldType::kInteger;
  if (ending == "txt" || ending == "text") return FieldType::kText;
  return ending == "npy" ? FieldType::kArray : FieldType::kBytes;
}

Value decode_field(std::string_view name, Bytes data) {
  if (name.ends_with(kGzipEnding) || name == "gz") data = inflate_member(std::move(data));
  const FieldType type = field_type(name);
  if (type == FieldType::kBytes) return data;
  if (type == FieldType::kText)
    return checked_text(std::move(data), "decode=False keeps the bytes");
  return type == FieldType::kInteger ? decode_integer(data.view()) : decode_npy(data.view());
}

}  // namespace feedline::webdataset
