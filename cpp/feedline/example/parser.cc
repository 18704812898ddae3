#include "feedline/example/parser.h"

#include <map>

#include "feedline/example/column.h"

namespace feedline {
namespace {

using Layout = FeatureSpec::Layout;

// The six bytes between a key and a short packed list of `size` bytes: three tags and lengths.
constexpr uint64_t list_prefix(uint8_t kind_tag, uint64_t size) {
  return (0x00'0a'02'00'04'12 | uint64_t{kind_tag} << 16) + size * 0x01'00'01'00'01'00;
}
constexpr uint8_t kFloatTag = 0x12;
constexpr uint8_t kInt64Tag = 0x1a;

// Decodes `size` bytes, from 1 to 8, if they are exactly one varint.
bool read_lone_varint(uint64_t word, size_t size, uint64_t& value) {
  const uint64_t own = ~uint64_t{0} >> (64 - 8 * size);
  constexpr uint64_t kHighBits = 0x8080808080808080;
  word &= own;
  if ((word & kHighBits) != (own >> 8 & kHighBits)) return false;
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  value = (word & 0x0fffffff) | (word & 0x0fffffff00000000) >> 4;
  return true;
}

void prefetch(std::string_view record) {
  constexpr size_t kMost = 1024;  // by then the CPU has noticed by itself
  for (size_t at = 0; at < std::min(record.size(), kMost); at += 64) {
    __builtin_prefetch(record.data() + at);
  }
  // Small features often follow one large one, which the parser jumps over.
  if (record.size() > kMost) __builtin_prefetch(&record.back() - 16);
}

}  // namespace

// Parses records into columns, one row after another. A single number in its usual encoding is
// stored the moment it is met. Any other entry is noted, and decoded when the record has ended,
// because a later entry with the same key replaces it.
class ExampleParser::Batch {
 public:
  Batch(const ExampleParser& parser, size_t rows) : parser_(parser), slots_(parser.specs_.size()) {
    columns_.reserve(slots_.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      const FeatureSpec& spec = parser.specs_[i];
      slots_[i].scalars = columns_.emplace_back(spec, rows).values().data();
      if (spec.layout == Layout::kFixed && spec.dtype != DType::kString &&
          spec.shape.count() == 1) {
        slots_[i].scalar_tag = spec.dtype == DType::kInt64 ? kInt64Tag : kFloatTag;
      }
    }
  }

  void parse(size_t row, const Bytes& record) {
    row_ = row;
    found_ = 0;
    noted_.clear();
    for_each_field(record.view(), kFeaturesField, [&](std::string_view map) { scan(map); });
    for (const uint32_t index : noted_) decode(index, slots_[index].entry, record);
    for (uint32_t index = 0; found_ < slots_.size() && index < slots_.size(); ++index) {
      if (slots_[index].row != row) decode(index, {}, record);
    }
  }

  template <class Finish>
  Dict finish(Finish finish_column) const {
    Dict features = {parser_.keys_, {}};
    features.items.reserve(columns_.size());
    for (const FeatureColumn& column : columns_)
      features.items.push_back((column.*finish_column)());
    return features;
  }

 private:
  struct Slot {
    size_t row = SIZE_MAX;  // the last one in which the key was met
    char* scalars = nullptr;
    uint8_t scalar_tag = 0;  // set if the feature is a single number
    size_t noted_row = SIZE_MAX;
    std::string_view entry;
  };

  void scan(std::string_view map) {
    const char* at = map.data();
    const char* end = at + map.size();
    while ((at = store_scalars(at, end)) != end) {
      FieldReader reader({at, end});
      Field field;
      reader.next(field);
      if (field.is(1)) note(field.bytes);
      at = reader.position();
    }
  }

  // Stores entries for as long as they are single numbers, and returns where it stopped.
  const char* store_scalars(const char* at, const char* end) {
    const KeyTable& table = parser_.table_;
    Slot* const slots = slots_.data();
    const size_t row = row_;
    size_t stored = 0;
    while (end - at >= 12) {
      // The entry's tag and length, and the key's tag and length.
      const auto head = load<uint32_t>(at);
      if ((head & 0x80ff80ff) != 0x000a000a) break;
      const size_t entry_size = (head >> 8 & 0xff) + 2;
      const size_t key_size = head >> 24;
      const size_t size = entry_size - key_size - 10;
      if (size - 1 >= 8 || entry_size > static_cast<size_t>(end - at)) break;

      const uint32_t index =
          key_size > 0 ? table.find_padded({at + 4, key_size}) : KeyTable::kAbsent;
      if (index == KeyTable::kAbsent) break;
      Slot& slot = slots[index];
      // Both loads end where their field does, so neither reaches past the entry.
      const uint64_t prefix = load<uint64_t>(at + key_size + 2) >> 16;
      uint64_t value = load<uint64_t>(at + entry_size - 8) >> (64 - 8 * size);
      if (slot.row == row || prefix != list_prefix(slot.scalar_tag, size)) break;
      if (slot.scalar_tag == kInt64Tag && read_lone_varint(value, size, value)) {
        store(slot.scalars + row * 8, value);
      } else if (slot.scalar_tag == kFloatTag && size == 4) {
        store(slot.scalars + row * 4, static_cast<uint32_t>(value));
      } else {
        break;
      }
      slot.row = row;
      ++stored;
      at += entry_size;
    }
    found_ += stored;
    return at;
  }

  void note(std::string_view entry) {
    const uint32_t index = parser_.table_.find(entry_key(entry));
    if (index == KeyTable::kAbsent) return check(entry);
    Slot& slot = slots_[index];
    if (slot.noted_row == row_) {
      check(slot.entry);
    } else {
      noted_.push_back(index);
    }
    found_ += slot.row != row_ ? 1 : 0;
    slot.row = slot.noted_row = row_;
    slot.entry = entry;
  }

  void check(std::string_view entry) {
    feature_.read_entry(entry);
    feature_.count();
  }

  void decode(uint32_t index, std::string_view entry, const Bytes& record) {
    const FeatureSpec& spec = parser_.specs_[index];
    under_key(spec.key, [&] {
      feature_.read_entry(entry);
      if (!feature_.kind() && spec.layout == Layout::kFixed && !spec.fallback) {
        refuse_missing(entry.empty() ? "feature" : "feature's value", record.view(), kFeaturesField,
                       "has no default_value");
      }
      columns_[index].set(row_, feature_, record.owner());
    });
  }

  const ExampleParser& parser_;
  std::vector<Slot> slots_;
  std::vector<FeatureColumn> columns_;
  Feature feature_;
  // About the current record:
  size_t row_ = 0;
  size_t found_ = 0;
  std::vector<uint32_t> noted_;
};

ExampleParser::ExampleParser(std::vector<FeatureSpec> specs)
    : specs_(std::move(specs)), keys_(make_keys(keys_of(specs_))), table_(*keys_) {}

Dict ExampleParser::parse(const Bytes& record) const {
  Batch batch(*this, 1);
  batch.parse(0, record);
  return batch.finish(&FeatureColumn::finish_single);
}

Dict ExampleParser::parse_batch(std::span<const Bytes> records) const {
  constexpr size_t kAhead = 2;
  Batch batch(*this, records.size());
  size_t row = 0;
  try {
    for (; row < records.size(); ++row) {
      if (row + kAhead < records.size()) prefetch(records[row + kAhead].view());
      batch.parse(row, records[row]);
    }
  } catch (Error& error) {
    error.place.record = row;
    throw;
  }
  return batch.finish(&FeatureColumn::finish_batch);
}

bool ExampleParser::pads() const {
  return std::ranges::any_of(specs_, [](auto& spec) { return spec.layout == Layout::kSequence; });
}

Dict parse_without_spec(const Bytes& record) {
  std::map<std::string_view, Array> found;
  Feature feature;
  for_each_entry(record.view(), kFeaturesField, [&](std::string_view key, std::string_view entry) {
    found[key] = under_key(key, [&] {
      feature.read_entry(entry);
      return feature.values(record.owner());
    });
  });
  return dict_of(std::move(found));
}

}  // namespace feedline
