#include "feedline/codecs/example/feature.h"

#include <array>
#include <set>

#include "feedline/codecs/example/varints.h"

namespace feedline {

void Feature::read(std::string_view feature) {
  kind_.reset();
  runs_.clear();
  merge(feature);
}

void Feature::read_entry(std::string_view entry) {
  read({});
  for_each_field(entry, 2, [this](std::string_view feature) { merge(feature); });
}

void Feature::merge(std::string_view feature) {
  constexpr std::array kKinds = {DType::kString, DType::kFloat32, DType::kInt64};
  constexpr std::array kUnpacked = {WireType::kLength, WireType::kFixed32, WireType::kVarint};
  FieldReader lists(feature);
  for (Field list; lists.next(list);) {
    if (list.type != WireType::kLength || list.number > kKinds.size()) continue;
    const DType kind = kKinds[list.number - 1];
    if (kind_ && kind_ != kind) {
      count();  // what is dropped must be well-formed too
      runs_.clear();
    }
    kind_ = kind;
    FieldReader values(list.bytes);
    for (Field value; values.next(value);) {
      if (!value.is(1) && !value.is(1, kUnpacked[list.number - 1])) continue;
      if (kind == DType::kFloat32 && value.bytes.size() % 4 != 0) {
        refuse_message("a list of floats has bytes to spare");
      }
      runs_.push_back(value.bytes);
    }
  }
}

void Feature::require(DType dtype) const {
  if (kind_ && kind_ != dtype) {
    reject("the feature holds ", *kind_, " values, but the spec asks for ", dtype);
  }
}

size_t Feature::count() const {
  if (kind_ == DType::kString) return runs_.size();
  size_t total = 0;
  for (const std::string_view run : runs_) {
    total += kind_ == DType::kFloat32 ? run.size() / 4 : count_varints(run);
  }
  return total;
}

size_t Feature::decode(const Buffer& owner, const Array& out, size_t start) const {
  const size_t size = out.size();
  size_t at = start;
  for (const std::string_view run : runs_) {
    const size_t place = std::min(at, size);
    if (kind_ == DType::kInt64) {
      at += decode_varints(run, {out.data<int64_t>() + place, size - place});
    } else if (kind_ == DType::kFloat32) {
      std::copy_n(run.data(), std::min(run.size(), (size - place) * 4), out.data() + place * 4);
      at += run.size() / 4;
    } else if (at++ < size) {
      out.data<Bytes>()[place] = Bytes(owner, run);
    }
  }
  return at - start;
}

Array Feature::values(const Buffer& owner) const {
  Array array(kind_.value_or(DType::kFloat32), {static_cast<int64_t>(count())});
  decode(owner, array, 0);
  return array;
}

std::string_view entry_key(std::string_view entry) {
  std::string_view key;
  for_each_field(entry, 1, [&key](std::string_view text) {
    check_utf8(text);
    key = text;
  });
  return key;
}

void refuse_missing(std::string_view what, std::string_view record, uint32_t map_field,
                    std::string_view advice) {
  std::set<std::string_view> keys;
  for_each_entry(record, map_field, [&keys](auto key, auto /*entry*/) { keys.insert(key); });
  reject("the ", what, " is missing and ", advice, "; the record's keys are: ", quote_all(keys));
}

}  // namespace feedline
