#include "feedline/stages/pool_account.h"

namespace feedline {
namespace {

uint64_t unshared_bytes(const Item& item) {
  uint64_t bytes = item.approx_bytes;
  for (const SharedBuffer& buffer : item.payload->shared)
    bytes -= std::min<uint64_t>(bytes, buffer.size);
  return bytes;
}

}  // namespace

PoolAccount::PoolAccount(const StageSetup& setup, const char* argument)
    : setup_(setup),
      argument_(argument),
      lease_(setup.runtime.budget(), Budget::Use::kPool),
      step_(std::min<uint64_t>(setup.runtime.budget().limit() >> 10, 32 << 10)) {}

uint64_t PoolAccount::add_payload(const Item& item) {
  uint64_t bytes = unshared_bytes(item);
  for (const SharedBuffer& buffer : item.payload->shared) {
    if (sharers_[buffer.address]++ == 0) bytes += buffer.size;
  }
  return bytes;
}

uint64_t PoolAccount::remove_payload(const Item& item) {
  uint64_t bytes = unshared_bytes(item);
  for (const SharedBuffer& buffer : item.payload->shared) {
    const auto found = sharers_.find(buffer.address);
    if (--found->second > 0) continue;
    sharers_.erase(found);
    bytes += buffer.size;
  }
  return bytes;
}

void PoolAccount::grow_lease(size_t members) {
  set_lease();
  const Budget& budget = setup_.runtime.budget();
  const uint64_t pooled = budget.pooled();
  if (pooled <= budget.limit()) return;
  const std::optional<uint64_t> largest = setup_.runtime.options().largest_pool;
  if (largest && bytes_ <= *largest) {
    if (!setup_.runtime.is_first_overdraft()) return;
    return setup_.runtime.warn(
        concat("the pools take more than the default memory_limit of ", budget.limit(),
               " bytes, which is this process's share of half the machine. Lower ", argument_,
               ", or set memory_limit"));
  }
  const uint64_t others = largest ? 0 : pooled - bytes_;
  fail(Code::kResourceExhausted, "the pool does not fit in ",
       largest ? "this machine's " : "memory_limit=", largest.value_or(budget.limit()), " bytes",
       others > 0 ? concat(", of which other pools hold ", others) : "", "; about ", members,
       " elements would. Lower ", argument_, largest ? "" : ", or raise memory_limit");
}

}  // namespace feedline
