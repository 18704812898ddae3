#include "feedline/codecs/example/parser.h"

#include <map>

#include "feedline/codecs/example/column.h"
#include "feedline/codecs/example/contents.h"
#include "feedline/codecs/example/varints.h"

namespace feedline {
namespace {

using Layout = FeatureSpec::Layout;

constexpr std::string_view kAnExample = "an Example";

bool is_single_number(const FeatureSpec& spec) {
  return spec.layout == Layout::kFixed && spec.shape.count() == 1 && spec.dtype != DType::kString;
}

// Whether the `size` bytes in `word`, from 1 to 8, are exactly one varint.
bool is_lone_varint(uint64_t word, size_t size) {
  return (word & kHighBits) == (kHighBits >> 8 >> (64 - 8 * size));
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
//
// Most files repeat their order of keys, so each number remembers the one that followed it, and
// that guess is tried before the key is looked up.
class ExampleParser::Batch {
 public:
  Batch(const ExampleParser& parser, size_t rows) : parser_(parser), slots_(parser.specs_.size()) {
    columns_.reserve(slots_.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      const FeatureSpec& spec = parser.specs_[i];
      const Array& values = columns_.emplace_back(spec, rows).values();
      if (!is_single_number(spec)) continue;
      slots_[i].stencil = parser.stencils_[i].get();
      if (slots_[i].stencil != nullptr) slots_[i].reach = slots_[i].stencil->reach();
      if (spec.dtype == DType::kInt64) slots_[i].integers = values.data<int64_t>();
      if (spec.dtype == DType::kFloat32) slots_[i].floats = values.data<float>();
    }
  }

  void parse(size_t row, const Bytes& record) {
    row_ = row;
    found_ = 0;
    guess_ = &first_;
    noted_.clear();
    for_each_field(record.view(), kFeaturesField, [&](std::string_view map) { scan(map); });
    for (const uint32_t index : noted_) decode(index, slots_[index].entry, record);
    for (uint32_t index = 0; found_ < slots_.size() && index < slots_.size(); ++index) {
      if (slots_[index].row != row) decode(index, {}, record);
    }
  }

  void abandon(size_t row) {
    for (FeatureColumn& column : columns_) column.abandon(row);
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
    // One of these is the column, if the feature is a single number.
    int64_t* integers = nullptr;
    float* floats = nullptr;
    const ScalarStencil* stencil = nullptr;
    size_t reach = SIZE_MAX;  // of the stencil, if there is one
    Slot* successor = nullptr;
    size_t noted_row = SIZE_MAX;
    std::string_view entry;
  };

  void scan(std::string_view map) {
    const char* at = map.data();
    const char* end = at + map.size();
    while ((at = store_scalars(store_guessed(at, end), end)) != end) {
      FieldReader reader({at, end});
      Field field;
      reader.next(field);
      if (field.is(1)) note(field.bytes);
      at = reader.position();
    }
  }

  // Stores entries for as long as they come as guessed, and returns where it stopped.
  const char* store_guessed(const char* at, const char* end) {
#if defined(FEEDLINE_X86)
    if (has_avx2_) return store_guessed_with_avx2(at, end);
#endif
    return store_guessed<ScalarStencil::Portably>(at, end);
  }

#if defined(FEEDLINE_X86)
  [[gnu::flatten]] FEEDLINE_AVX2 const char* store_guessed_with_avx2(const char* at,
                                                                     const char* end) {
    return store_guessed<ScalarStencil::WithAvx2>(at, end);
  }
#endif

  template <class Compare>
  const char* store_guessed(const char* at, const char* end) {
    const size_t row = row_;
    Slot** guess = guess_;
    size_t stored = 0;
    for (uint64_t word;; ++stored) {
      Slot* slot = *guess;
      if (!slot || slot->row == row || static_cast<size_t>(end - at) < slot->reach ||
          !slot->stencil->take<Compare>(at, word))
        break;
      if (slot->integers != nullptr) {
        slot->integers[row] = static_cast<int64_t>(join_varint(word));
      } else {
        slot->floats[row] = std::bit_cast<float>(static_cast<uint32_t>(word));
      }
      slot->row = row;
      guess = &slot->successor;
    }
    guess_ = guess;
    found_ += stored;
    return at;
  }

  // Stores entries for as long as they are single numbers, and returns where it stopped.
  const char* store_scalars(const char* at, const char* end) {
    const KeyTable& table = parser_.table_;
    Slot* const slots = slots_.data();
    const size_t row = row_;
    Slot** guess = guess_;
    size_t stored = 0;
    while (end - at >= 12) {
      // The entry's tag and length, and the key's tag and length.
      const auto head = load<uint32_t>(at);
      if ((head & 0x80ff80ff) != 0x000a000a) break;
      const size_t entry_size = (head >> 8 & 0xff) + 2;
      const size_t key_size = head >> 24;
      const size_t size = entry_size - key_size - 10;
      if (size - 1 >= 8 || key_size == 0 || entry_size > static_cast<size_t>(end - at)) break;

      // Both loads end where their field does, so neither reaches past the entry.
      const uint64_t prefix = load<uint64_t>(at + key_size + 2) >> 16;
      const uint64_t word = load<uint64_t>(at + entry_size - 8) >> (64 - 8 * size);
      const bool is_int = prefix == list_prefix(kInt64Tag, size);
      if (is_int ? !is_lone_varint(word, size) : prefix != list_prefix(kFloatTag, 4) || size != 4)
        break;

      const std::string_view key(at + 4, key_size);
      if (const uint32_t index = table.find_padded(key); index == KeyTable::kAbsent) {
        check_utf8(key);
      } else {
        Slot& slot = slots[index];
        if (slot.row == row) break;
        if (is_int && slot.integers != nullptr) {
          slot.integers[row] = static_cast<int64_t>(join_varint(word));
        } else if (!is_int && slot.floats != nullptr) {
          slot.floats[row] = std::bit_cast<float>(static_cast<uint32_t>(word));
        } else {
          break;
        }
        slot.row = row;
        *guess = &slot;
        guess = &slot.successor;
        ++stored;
      }
      at += entry_size;
    }
    guess_ = guess;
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
    try {
      feature_.read_entry(entry);
      if (!feature_.kind() && spec.layout == Layout::kFixed && !spec.fallback) {
        refuse_missing(entry.empty() ? "feature" : "feature's value", record.view(), kFeaturesField,
                       "has no default_value");
      }
      columns_[index].set(row_, feature_, record.owner());
    } catch (Error& error) {
      error.nest_under(spec.key);
      if (spec.inferred) {
        error.reason +=
            "; infer_features made this spec from the first records, so give it a "
            "higher max_records";
      }
      throw;
    }
  }

  const ExampleParser& parser_;
  [[maybe_unused]] const bool has_avx2_ = cpu_level() != CpuLevel::kPortable;
  std::vector<Slot> slots_;
  std::vector<FeatureColumn> columns_;
  Feature feature_;
  Slot* first_ = nullptr;  // the first number of the last record
  // About the current record:
  Slot** guess_ = nullptr;
  size_t row_ = 0;
  size_t found_ = 0;
  std::vector<uint32_t> noted_;
};

ExampleParser::ExampleParser(std::vector<FeatureSpec> specs)
    : specs_(std::move(specs)), keys_(make_keys(keys_of(specs_))), table_(*keys_) {
  for (const FeatureSpec& spec : specs_) {
    const bool fits = is_single_number(spec) && spec.key.size() <= ScalarStencil::kLongestKey;
    const uint8_t tag = spec.dtype == DType::kInt64 ? kInt64Tag : kFloatTag;
    stencils_.push_back(fits ? std::make_unique<ScalarStencil>(spec.key, tag) : nullptr);
  }
}

Dict ExampleParser::parse(const Bytes& record) const {
  Batch batch(*this, 1);
  expecting(kAnExample, record, [&] { batch.parse(0, record); });
  return batch.finish(&FeatureColumn::finish_single);
}

Dict ExampleParser::parse_batch(std::span<const Bytes> records, RowFailures& failures) const {
  constexpr size_t kAhead = 2;
  Batch batch(*this, records.size());
  for (size_t row = 0; row < records.size(); ++row) {
    if (row + kAhead < records.size()) prefetch(records[row + kAhead].view());
    try {
      expecting(kAnExample, records[row], [&] { batch.parse(row, records[row]); });
    } catch (const Error& error) {
      failures.push_back({row, error});
      batch.abandon(row);
    }
  }
  return batch.finish(&FeatureColumn::finish_batch);
}

RecordParser::Batches ExampleParser::batches() const {
  const auto pads = [](const FeatureSpec& spec) { return spec.layout == Layout::kSequence; };
  return std::ranges::any_of(specs_, pads) ? Batches::kPadded : Batches::kStacked;
}

Dict parse_without_spec(const Bytes& record) {
  std::map<std::string_view, Array> found;
  Feature feature;
  bool has_kinds = false;
  expecting(kAnExample, record, [&] {
    for_each_entry(record.view(), kFeaturesField, [&](auto key, std::string_view entry) {
      found[key] = under_key(key, [&] {
        feature.read_entry(entry);
        has_kinds |= feature.kind().has_value();
        return feature.values(record.owner());
      });
    });
    if (!has_kinds && !found.empty() && contents_of(record).payload == PayloadKind::kOther) {
      reject("none of its features holds a list");
    }
  });
  return dict_of(std::move(found));
}

}  // namespace feedline
