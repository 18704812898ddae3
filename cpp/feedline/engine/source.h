// Where elements come from, so that they can be loaded late and named in errors.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "feedline/value/value.h"

namespace feedline {

class EarlyReads;
struct Item;

// A file, a row set or a generator. Safe on any number of threads.
class Source {
 public:
  // `stream` numbers the stage that this belongs to among the feed's sources, from 1.
  explicit Source(uint32_t stream, Bytes::Kind record_kind = Bytes::Kind::kBinary)
      : stream_(stream), record_kind_(record_kind) {}
  virtual ~Source() = default;

  uint32_t stream() const { return stream_; }

  // Of the `bytes` of its items, which have no room to say so themselves.
  Bytes::Kind record_kind() const { return record_kind_; }

  // The file and record of one of this source's items.
  virtual Place place(const Item& item) const = 0;

  // A hash of the base name of that file, and of the record. It is the same wherever the file lies,
  // and however it is read. Splits of users' data depend on it, so it must never change.
  virtual uint64_t origin_hash(const Item& item) const;

  // A source whose items carry only their number implements `load`, which gives one element.
  virtual Value load(const Item& /*item*/) const { reject("the element has no value"); }

  // It may implement this too, which gives the elements with these numbers, stacked.
  virtual std::optional<Value> load_columns(std::span<const uint64_t> /*numbers*/) const {
    return std::nullopt;
  }

  // Whether several elements are better loaded together, by `load_many`.
  virtual bool loads_many() const { return false; }
  virtual std::vector<Value> load_many(std::span<const uint64_t> /*numbers*/) const { return {}; }

  // Whether `load` asks a store. `read_early` then adds to `reads` what it will ask for.
  virtual bool loads_remotely() const { return false; }
  virtual uint64_t approx_remote_bytes() const { return 0; }  // for each element
  virtual void read_early(std::span<const uint64_t> /*numbers*/, EarlyReads& /*reads*/) const {}

  // The part of `origin_hash` that comes from the base name.
  static uint64_t name_hash(std::string_view name);

 protected:
  static uint64_t base_name_hash(std::string_view path);

 private:
  friend class SourceRef;

  uint32_t stream_;
  Bytes::Kind record_kind_;
  mutable std::atomic<uint64_t> owners_ = 0;
};

// Refers to a source in one word. Most sources last as long as the feed, and a reference to one of
// those is a plain pointer. Others must go with their last element, and are counted; that costs
// atomic operations for each record, which is why it is the exception.
class SourceRef {
 public:
  SourceRef() = default;

  // `source` must outlive every copy.
  static SourceRef lasting(const Source& source) { return SourceRef(address_of(&source)); }

  // The last copy deletes `source`.
  static SourceRef counted(std::unique_ptr<const Source> source) {
    source->owners_ = 1;
    return SourceRef(address_of(source.release()) | kCounted);
  }

  SourceRef(const SourceRef& other) noexcept : word_(other.word_) {
    if (is_counted()) get()->owners_.fetch_add(1, std::memory_order_relaxed);
  }
  SourceRef(SourceRef&& other) noexcept : word_(std::exchange(other.word_, 0)) {}
  SourceRef& operator=(SourceRef other) noexcept {
    std::swap(word_, other.word_);
    return *this;
  }
  ~SourceRef() {
    if (is_counted() && get()->owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete get();
  }

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const Source* get() const { return reinterpret_cast<const Source*>(word_ & ~kCounted); }
  const Source* operator->() const { return get(); }
  explicit operator bool() const { return word_ != 0; }

 private:
  static constexpr uintptr_t kCounted = 1;

  explicit SourceRef(uintptr_t word) : word_(word) {}
  static uintptr_t address_of(const Source* source) { return reinterpret_cast<uintptr_t>(source); }
  bool is_counted() const { return (word_ & kCounted) != 0; }

  uintptr_t word_ = 0;
};

}  // namespace feedline
