#include "feedline/codecs/example/parser.h"

#include <map>

#include "feedline/base/cpu.h"
#include "feedline/codecs/example/column.h"
#include "feedline/codecs/example/contents.h"
#include "feedline/codecs/example/usual_encoding.h"
#include "feedline/codecs/example/varints.h"

namespace feedline {
namespace {

using Layout = FeatureSpec::Layout;

constexpr std::string_view kAnExample = "an Example";
constexpr size_t kTogether = 4;

// Text is left out, since it has to be checked.
bool is_single_value(const FeatureSpec& spec) {
  return spec.layout == Layout::kFixed && spec.shape.count() == 1 && !spec.is_text;
}

// The fields of another type of message can pass for features without a list. It is slow, so call
// it only for a record in which no feature had one.
void refuse_other_message(const Bytes& record) {
  if (contents_of(record).payload == PayloadKind::kOther)
    reject("none of its features holds a list");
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

// Parses records into columns, one row after another. A single value in its usual encoding is
// stored the moment it is met. Any other entry is noted, and decoded when the record has ended,
// because a later entry with the same key replaces it.
//
// Most files repeat their order of keys, so each number remembers the one that followed it, and
// that guess is tried before the key is looked up. A few records follow the guesses in step, which
// spreads the cost of each guess.
class ExampleParser::Batch {
 public:
  Batch(const ExampleParser& parser, size_t rows) : parser_(parser), slots_(parser.specs_.size()) {
    columns_.reserve(slots_.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      const FeatureSpec& spec = parser.specs_[i];
      const Array& values = columns_.emplace_back(spec, rows).values();
      if (!is_single_value(spec)) continue;
      slots_[i].stencil = parser.stencils_[i].get();
      if (slots_[i].stencil != nullptr) slots_[i].reach = slots_[i].stencil->reach();
      if (spec.dtype == DType::kInt64) slots_[i].integers = values.data<int64_t>();
      if (spec.dtype == DType::kFloat32) slots_[i].floats = values.data<float>();
      if (spec.dtype == DType::kString) slots_[i].strings = values.data<Bytes>();
    }
  }

  // Stores the numbers with which all of these records begin. They must then be parsed in turn.
  void begin_together(size_t row, std::span<const Bytes, kTogether> records) {
    std::array<const char*, kTogether> rests = {};
    std::array<const char*, kTogether> ends = {};
    for (size_t i = 0; i < kTogether; ++i) {
      const std::string_view map = only_map_of(records[i].view());
      if (map.empty()) return;
      rests[i] = map.data();
      ends[i] = map.data() + map.size();
    }
    begin_row(row);
    store_guessed(rests, ends);
    lead_ = {rests, row + kTogether, found_, guess_};
  }

  void parse(size_t row, const Bytes& record) {
    begin_row(row);
    if (row < lead_.until) {
      found_ = lead_.found;
      guess_ = lead_.guess;
      scan({lead_.rests[row + kTogether - lead_.until], record.data() + record.size()},
           record.owner());
    } else {
      for_each_field(record.view(), kFeaturesField,
                     [&](std::string_view map) { scan(map, record.owner()); });
    }
    for (const uint32_t index : noted_) decode(index, slots_[index].entry, record);
    if (has_empty_ && !has_list_ && found_ == noted_.size()) refuse_other_message(record);
    for (uint32_t index = 0; found_ < slots_.size() && index < slots_.size(); ++index) {
      if (slots_[index].met_until <= row) decode(index, {}, record);
    }
  }

  void abandon(size_t row) {
    for (FeatureColumn& column : columns_) column.abandon(row);
    // A list that is too long runs over the next rows, so those begin again, with no key met.
    lead_ = {};
    for (Slot& slot : slots_) slot.met_until = 0;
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
    size_t met_until = 0;  // the row after the last one in which the key was met
    // One of these is the column, if the feature is a single value.
    int64_t* integers = nullptr;
    float* floats = nullptr;
    Bytes* strings = nullptr;
    const ScalarStencil* stencil = nullptr;
    size_t reach = SIZE_MAX;  // of the stencil, if there is one
    Slot* successor = nullptr;
    size_t noted_row = SIZE_MAX;
    std::string_view entry;
  };

  // What `begin_together` has done of the rows below `until`.
  struct Lead {
    std::array<const char*, kTogether> rests = {};
    size_t until = 0;
    size_t found = 0;
    Slot** guess = nullptr;
  };

  void begin_row(size_t row) {
    row_ = row;
    found_ = 0;
    guess_ = &first_;
    noted_.clear();
    has_empty_ = has_list_ = false;
  }

  void scan(std::string_view map, const Buffer& owner) {
    const char* end = map.data() + map.size();
    for (std::array at = {map.data()};;) {
      store_guessed(at, {end});
      at[0] = store_numbers(at[0], end);
      if (store_string(at[0], end, owner)) continue;
      FieldReader reader({at[0], end});
      Field field;
      if (!reader.next(field)) return;
      if (field.is(1)) note(field.bytes);
      at[0] = reader.position();
    }
  }

  // Steps through this row and the next ones, for as long as the entries of all come as guessed.
  template <size_t kRows>
  void store_guessed(std::array<const char*, kRows>& at, std::array<const char*, kRows> ends) {
    // Spares the call, which cannot be inlined, where not even the first guess can hold.
    if (*guess_ == nullptr || static_cast<size_t>(ends[0] - at[0]) < (*guess_)->reach) return;
#if defined(FEEDLINE_X86)
    if (has_avx2_) return follow_guesses_with_avx2(at, ends);
#endif
    follow_guesses<ScalarStencil::Portably>(at, ends);
  }

#if defined(FEEDLINE_X86)
  [[gnu::flatten]] FEEDLINE_AVX2 void follow_guesses_with_avx2(auto& at, const auto& ends) {
    follow_guesses<ScalarStencil::WithAvx2>(at, ends);
  }
#endif

  template <class Test, size_t kRows>
  void follow_guesses(std::array<const char*, kRows>& rests,
                      const std::array<const char*, kRows>& ends) {
    const size_t row = row_;
    Slot** guess = guess_;
    size_t stored = 0;
    std::array at = rests;
    for (Slot* slot; (slot = *guess) != nullptr && slot->met_until <= row; ++stored) {
      bool is_in_reach = true;
      for (size_t i = 0; i < kRows; ++i) {
        is_in_reach = is_in_reach && static_cast<size_t>(ends[i] - at[i]) >= slot->reach;
      }
      const auto take = [&](auto* column) {
        // There are more columns than the CPU follows by itself.
        if (kRows > 1) __builtin_prefetch(column + row + 16, /*write=*/1);
        return slot->stencil->template take<Test>(at, column + row);
      };
      if (!is_in_reach || !(slot->integers ? take(slot->integers) : take(slot->floats))) break;
      slot->met_until = row + kRows;
      guess = &slot->successor;
    }
    rests = at;
    guess_ = guess;
    found_ += stored;
  }

  // Stores entries for as long as they are single numbers, and returns where it stopped.
  const char* store_numbers(const char* at, const char* end) {
    const KeyTable& table = parser_.table_;
    Slot* const slots = slots_.data();
    const size_t row = row_;
    Slot** guess = guess_;
    size_t stored = 0;
    for (ShortEntry entry; entry.read(at, end); at = entry.end()) {
      const size_t size = entry.value.size();
      if (size - 1 >= 8) break;
      const uint64_t word = load<uint64_t>(entry.end() - 8) >> (64 - 8 * size);
      const bool is_int = entry.holds(kInt64Tag);
      if (is_int ? !is_lone_varint(word, size) : !entry.holds(kFloatTag) || size != 4) break;

      if (const uint32_t index = table.find_padded(entry.key); index == KeyTable::kAbsent) {
        check_utf8(entry.key);
      } else {
        Slot& slot = slots[index];
        if (slot.met_until > row) break;
        if (is_int && slot.integers != nullptr) {
          slot.integers[row] = static_cast<int64_t>(join_varint(word));
        } else if (!is_int && slot.floats != nullptr) {
          slot.floats[row] = std::bit_cast<float>(static_cast<uint32_t>(word));
        } else {
          break;
        }
        slot.met_until = row + 1;
        *guess = &slot;
        guess = &slot.successor;
        ++stored;
      }
    }
    guess_ = guess;
    found_ += stored;
    return at;
  }

  // Steps over the entry if it is a single string that is wanted, and the first of its key.
  bool store_string(const char*& at, const char* end, const Buffer& owner) {
    ShortEntry entry;
    if (!entry.read(at, end) || !entry.holds(kBytesTag)) return false;
    const uint32_t index = parser_.table_.find_padded(entry.key);
    if (index == KeyTable::kAbsent) return false;
    Slot& slot = slots_[index];
    if (slot.strings == nullptr || slot.met_until > row_) return false;
    slot.strings[row_] = Bytes(owner, entry.value);
    slot.met_until = row_ + 1;
    ++found_;
    at = entry.end();
    return true;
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
    if (slot.met_until <= row_) {
      slot.met_until = row_ + 1;
      ++found_;
    }
    slot.noted_row = row_;
    slot.entry = entry;
  }

  void read_feature(std::string_view entry) {
    feature_.read_entry(entry);
    (feature_.kind() ? has_list_ : has_empty_) = true;
  }

  void check(std::string_view entry) {
    read_feature(entry);
    feature_.count();
  }

  void decode(uint32_t index, std::string_view entry, const Bytes& record) {
    const FeatureSpec& spec = parser_.specs_[index];
    try {
      read_feature(entry);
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
  Lead lead_;
  // About the current record:
  Slot** guess_ = nullptr;
  size_t row_ = 0;
  size_t found_ = 0;
  std::vector<uint32_t> noted_;
  bool has_list_ = false;  // among the features that were not stored at once
  bool has_empty_ = false;
};

ExampleParser::ExampleParser(std::vector<FeatureSpec> specs)
    : specs_(std::move(specs)), keys_(make_keys(keys_of(specs_))), table_(*keys_) {
  for (const FeatureSpec& spec : specs_) {
    const bool fits = is_single_value(spec) && spec.dtype != DType::kString &&
                      spec.key.size() <= ScalarStencil::kLongestKey;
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
  constexpr size_t kAhead = kTogether;
  Batch batch(*this, records.size());
  for (size_t row = 0; row < records.size(); ++row) {
    if (row + kAhead < records.size()) prefetch(records[row + kAhead].view());
    if (row % kTogether == 0 && row + kTogether <= records.size()) {
      batch.begin_together(row, records.subspan(row).first<kTogether>());
    }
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
    if (!has_kinds && !found.empty()) refuse_other_message(record);
  });
  return dict_of(std::move(found));
}

}  // namespace feedline
