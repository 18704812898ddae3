#include "feedline/value/footprint.h"

#include <algorithm>

namespace feedline {
namespace {

// What a block costs beyond its contents: its header, and the allocator's.
constexpr size_t kBufferOverhead = 2 * kBlockHeader;

// Copying a smaller string saves less than it takes to look for its twins.
constexpr size_t kSmallestTracked = 256;

template <class V, class Visit>
void for_each_flat_leaf(V& value, const Visit& visit) {
  for_each_leaf(value, [&](V& leaf) {
    V* flat = &leaf;
    while (auto* ragged = flat->template get<Ragged>()) {
      visit(static_cast<V*>(nullptr), &ragged->row_splits);
      flat = &ragged->values();
    }
    visit(flat, flat->template get<Array>());
  });
}

// Calls `visit(bytes)` for each string in `value` that has a buffer.
template <class V, class Visit>
void for_each_string(V& value, const Visit& visit) {
  for_each_flat_leaf(value, [&](V* leaf, const Array* array) {
    if (array == nullptr) {
      if (auto& bytes = *leaf->template get<Bytes>(); bytes.owner()) visit(bytes);
    } else if (array->dtype() == DType::kString) {
      for (Bytes& bytes : array->items<Bytes>()) {
        if (bytes.owner()) visit(bytes);
      }
    }
  });
}

void keep_each_once(std::vector<SharedBuffer>& buffers) {
  std::ranges::sort(buffers, std::less(), &SharedBuffer::address);
  const auto same = [](const auto& a, const auto& b) { return a.address == b.address; };
  buffers.erase(std::unique(buffers.begin(), buffers.end(), same), buffers.end());
}

bool uses_half_of_its_buffer(const Bytes& bytes) {
  return bytes.owner().size() <= std::max(2 * bytes.size(), kSmallestTracked);
}

// `views` lie in one buffer, in the order of their addresses. Twins among them count once.
bool use_half_together(std::span<Bytes* const> views) {
  size_t used = 0;
  const char* covered = nullptr;
  for (const Bytes* view : views) {
    if (std::exchange(covered, view->data()) != view->data()) used += view->size();
  }
  return 2 * used >= views.front()->owner().size();
}

// Arrays of strings are never written to once they are shared, so those that will change are
// copied.
void unshare_string_arrays(Value& value) {
  for_each_flat_leaf(value, [](Value* /*leaf*/, Array* array) {
    if (array == nullptr || array->dtype() != DType::kString || !array->owner()) return;
    const bool is_own = array->owner().unique() && array->owner().size() == array->nbytes();
    if (!is_own) *array = array->copy();
  });
}

void compact_strings(Value& value) {
  std::vector<Bytes*> views;
  for_each_string(value, [&](Bytes& bytes) {
    if (uses_half_of_its_buffer(bytes)) return;
    if (bytes.size() < kSmallestTracked && bytes.owner().unique()) {
      bytes = bytes.copy();
    } else {
      views.push_back(&bytes);
    }
  });
  std::ranges::sort(views, std::less(), [](const Bytes* view) {
    return std::pair(view->owner().data(), view->data());
  });
  for (auto first = views.begin(); first != views.end();) {
    const Buffer owner = (*first)->owner();
    const auto last = std::find_if(first, views.end(), [&](const Bytes* view) {
      return view->owner().data() != owner.data();
    });
    if (!use_half_together({first, last})) {
      Detacher detacher;
      for (; first != last; ++first) detacher.detach(**first);
    }
    first = last;
  }
}

}  // namespace

size_t footprint(const Value& value) { return footprint({&value, 1}); }

size_t footprint(std::span<const Value> values) {
  size_t total = 0;
  std::vector<SharedBuffer> shared;
  for (const Value& value : values) {
    for_each_flat_leaf(value, [&](const Value* /*leaf*/, const Array* array) {
      total += sizeof(Value) + (array != nullptr ? array->nbytes() : 0);
    });
    for_each_string(value, [&](const Bytes& bytes) {
      if (const Buffer& owner = bytes.owner(); owner.unique()) {
        total += owner.size() + kBufferOverhead;
      } else {
        shared.push_back({owner.data(), owner.size()});
      }
    });
  }
  keep_each_once(shared);
  for (const SharedBuffer& buffer : shared) total += buffer.size + kBufferOverhead;
  return total;
}

std::vector<SharedBuffer> shared_buffers(const Value& value) {
  std::vector<SharedBuffer> shared;
  for_each_string(value, [&](const Bytes& bytes) {
    const Buffer& owner = bytes.owner();
    if (!owner.unique() && owner.size() >= kSmallestTracked) {
      shared.push_back({owner.data(), owner.size()});
    }
  });
  keep_each_once(shared);
  return shared;
}

void compact(Value& value) {
  make_exclusive(value);
  unshare_string_arrays(value);
  compact_strings(value);
}

void Detacher::detach(Value& value) {
  for_each_leaf(value, [this](Value& leaf) {
    if (auto* bytes = leaf.get<Bytes>()) {
      detach(*bytes);
    } else if (auto* ragged = leaf.get<Ragged>()) {
      detach(ragged->values());
      detach(ragged->row_splits);
    } else {
      detach(*leaf.get<Array>());
    }
  });
}

void Detacher::detach(Bytes& bytes) {
  const auto [copy, is_new] = copies_.try_emplace({bytes.data(), bytes.size()}, bytes);
  if (is_new && bytes.size() != bytes.owner().size()) copy->second = bytes.copy();
  bytes = Bytes(copy->second).as(bytes.kind());
}

void Detacher::detach(Array& array) {
  const bool strings = array.dtype() == DType::kString;
  if (strings || array.nbytes() != array.owner().size()) array = array.copy();
  if (!strings) return;
  for (Bytes& item : array.items<Bytes>()) detach(item);
}

}  // namespace feedline
