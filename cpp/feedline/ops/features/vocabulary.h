// A table from strings to numbers, which takes about 35 bytes for each beside its text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

// Once it is filled, it is safe on any number of threads.
class Vocabulary {
 public:
  static constexpr size_t kMostEntries = size_t{1} << 30;

  // With room for `count` entries.
  explicit Vocabulary(size_t count);

  // It rejects a word that it has already.
  void add(std::string_view word, int64_t number);

  // A search in two halves, so that many can wait for memory at once.
  uint32_t begin_search(std::string_view word) const;
  std::optional<int64_t> find(std::string_view word, uint32_t hash) const;

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = 0;  // from 1; 0 in an empty slot
  };
  struct Entry {
    size_t end;  // of its word in `words_`
    int64_t number;
  };

  // The one that has `word`, or else the empty one where it would go.
  size_t slot_of(std::string_view word, uint32_t hash) const;

  std::vector<Slot> slots_;
  std::vector<Entry> entries_ = {{0, 0}};
  std::string words_;
};

}  // namespace feedline
