// The step that tells each dict which record it came from.
#include <mutex>
#include <unordered_map>

#include "feedline/steps/steps.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"
#include "feedline/value/utf8.h"

namespace feedline {
namespace {

class WithSourceStep final : public Step {
 public:
  WithSourceStep(std::string key, PublicUrl public_url)
      : key_(std::move(key)), public_url_(std::move(public_url)) {}

  Value apply(Value input, const StepCall& call) const override {
    Item* const row = &call.item;
    return added_to(std::move(input), row_of(origins_of({&row, 1}), 0));
  }

  bool takes_columns() const override { return true; }

  std::optional<Value> apply_to_columns(const Value& columns,
                                        const ColumnCall& call) const override {
    return added_to(columns, origins_of(call.rows));
  }

 private:
  Value added_to(Value element, Value origin) const {
    open_object(element);
    auto* dict = element.get<Dict>();
    if (dict == nullptr) reject("with_source needs a dict, got ", element);
    if (dict->find(key_) != nullptr) {
      throw Error(Code::kInvalidArgument, "with_source adds this key, but the element has it",
                  {.key = key_});
    }
    dict->set(key_, std::move(origin));
    return element;
  }

  Value origins_of(std::span<Item* const> rows) const {
    const Array paths(DType::kString, {std::ssize(rows)});
    const Array records(DType::kInt64, {std::ssize(rows)});
    for (size_t row = 0; row < rows.size(); ++row) {
      const Place place = rows[row]->place();
      if (!place.record) reject("with_source needs elements that each come from one record");
      paths.data<Bytes>()[row] = as_text(place.path ? shown(*place.path) : Bytes());
      records.data<uint64_t>()[row] = *place.record;
    }
    return Dict{fields_, {paths, records}};
  }

  Bytes shown(const std::string& path) const {
    constexpr size_t kMostRemembered = 1 << 16;
    const size_t scheme = path.find("://");
    if (scheme == std::string::npos || path.find_first_of("@?", scheme) == std::string::npos) {
      return Bytes::copy_of(path);
    }
    std::unique_lock lock(mutex_);
    if (const auto known = urls_.find(path); known != urls_.end()) return known->second;
    lock.unlock();
    const Bytes url = Bytes::copy_of(public_url_(path));
    lock.lock();
    if (urls_.size() == kMostRemembered) urls_.clear();
    return urls_[path] = url;
  }

  const std::string key_;
  const PublicUrl public_url_;
  const Keys fields_ = make_keys({"path", "record"});
  mutable std::mutex mutex_;  // guards `urls_`
  mutable std::unordered_map<std::string, Bytes> urls_;
};

}  // namespace

StepPtr with_source_step(std::string key, PublicUrl public_url) {
  return std::make_unique<WithSourceStep>(std::move(key), std::move(public_url));
}

}  // namespace feedline
