#include "feedline/engine/source.h"

#include "feedline/engine/item.h"

namespace feedline {

uint64_t Source::origin_hash(const Item& item) const {
  const Place origin = place(item);
  return derive_seed(base_name_hash(origin.path.value_or("")), origin.record.value_or(0));
}

uint64_t Source::name_hash(std::string_view name) {
  uint64_t hash = 0;
  for (const char letter : name) hash = derive_seed(hash, static_cast<uint8_t>(letter));
  return hash;
}

uint64_t Source::base_name_hash(std::string_view path) {
  if (path.find("://") != std::string_view::npos) path = path.substr(0, path.find('?'));
  return name_hash(path.substr(path.rfind('/') + 1));
}

}  // namespace feedline
