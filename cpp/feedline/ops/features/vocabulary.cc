#include "feedline/ops/features/vocabulary.h"

#include "feedline/base/error.h"
#include "feedline/ops/features/murmur.h"

namespace feedline {

Vocabulary::Vocabulary(size_t count) {
  if (count > kMostEntries) reject("a vocabulary may have at most ", kMostEntries, " entries");
  slots_.resize(std::bit_ceil(count + count / 2 + 1));
  entries_.reserve(count + 1);
}

void Vocabulary::add(std::string_view word, int64_t number) {
  const uint32_t hash = begin_search(word);
  Slot& slot = slots_[slot_of(word, hash)];
  if (slot.entry != 0) reject("the vocabulary has ", quote(word), " twice");
  slot = {hash, static_cast<uint32_t>(entries_.size())};
  entries_.push_back({words_.append(word).size(), number});
}

uint32_t Vocabulary::begin_search(std::string_view word) const {
  const uint32_t hash = murmur3(word, 0);
  __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  return hash;
}

std::optional<int64_t> Vocabulary::find(std::string_view word, uint32_t hash) const {
  const uint32_t entry = slots_[slot_of(word, hash)].entry;
  return entry != 0 ? std::optional(entries_[entry].number) : std::nullopt;
}

size_t Vocabulary::slot_of(std::string_view word, uint32_t hash) const {
  for (size_t place = hash;; ++place) {
    const Slot slot = slots_[place &= slots_.size() - 1];
    if (slot.entry == 0) return place;
    if (slot.hash != hash) continue;
    const size_t begin = entries_[slot.entry - 1].end;
    if (std::string_view(words_).substr(begin, entries_[slot.entry].end - begin) == word)
      return place;
  }
}

}  // namespace feedline
