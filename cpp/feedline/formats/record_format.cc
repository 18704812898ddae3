#include "feedline/formats/record_format.h"

namespace feedline {
namespace {

class FormatInStore final : public RecordFormat {
 public:
  FormatInStore(FormatPtr format, StorePtr store)
      : format_(std::move(format)), store_(std::move(store)) {}

  std::unique_ptr<File> open_named(const std::string& path) const override {
    return open_file(path, store_);
  }
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return format_->open(std::move(file), std::move(options));
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return format_->key(path, position);
  }
  bool has_offsets() const override { return format_->has_offsets(); }
  Bytes::Kind record_kind() const override { return format_->record_kind(); }

 private:
  FormatPtr format_;
  StorePtr store_;
};

}  // namespace

FormatPtr format_in_store(FormatPtr format, StorePtr store) {
  if (!store) return format;
  return std::make_shared<FormatInStore>(std::move(format), std::move(store));
}

}  // namespace feedline
