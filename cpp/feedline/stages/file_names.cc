#include "feedline/stages/file_names.h"

#include "feedline/engine/settle.h"

namespace feedline {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

// The part that an element names along with its file; empty if it is a bare name.
std::vector<uint64_t> part_in(const Value& element) {
  const auto* tuple = element.get<Tuple>();
  const Array* part =
      tuple != nullptr && tuple->items.size() == 2 ? tuple->items[1].get<Array>() : nullptr;
  if (part == nullptr || part->dtype() != DType::kInt64 || part->rank() != 1) return {};
  return {part->data<uint64_t>(), part->data<uint64_t>() + part->size()};
}

}  // namespace

FileNames::FileNames(const StageSetup& setup, Stage& names, const ReadOptions& options)
    : setup_(setup),
      names_(names),
      options_(options),
      look_ahead_(options.look_ahead ? std::min<size_t>(setup.runtime.options().num_threads, 16)
                                     : 0),
      mark_(names.save()) {}

bool FileNames::pull_name(RecordPosition start) {
  if (input_error_) return false;
  NamedFile file;
  try {
    if (!names_.pull(file.name)) return false;
  } catch (const Error& error) {
    input_error_ = error;
    return false;
  }
  file.number = pulled_++;
  file.before = std::exchange(mark_, names_.save());
  file.position = start;
  settle(file.name);
  if (file.name.failure() == nullptr) attach_reader(file);
  waiting_.push_back(std::move(file));
  return true;
}

void FileNames::attach_reader(NamedFile& file) {
  const Value element = file.name.take_value();
  const std::vector<uint64_t> part = part_in(element);
  const auto* name = (part.empty() ? element : element.children()->front()).get<Bytes>();
  if (name == nullptr) {
    return file.name.hold_failure(Error(
        Code::kInvalidArgument, concat("read needs file names, got ", element), file.name.place()));
  }
  auto known = sources_.find(name->view());
  if (known == sources_.end()) {
    auto source = std::make_unique<FileSource>(std::string(name->view()));
    const std::string_view path = source->path;
    known = sources_.emplace(path, std::move(source)).first;
  }
  file.source = known->second.get();
  const CursorOptions cursor = {file.source->path, file.position, setup_.tolerant, part};
  auto open = [format = options_.format, cursor](std::unique_ptr<File> opened) {
    return format->open(std::move(opened), cursor);
  };
  file.reader = std::make_shared<ReadAhead>(setup_, policy_, cursor.path, std::move(open));
}

NamedFile* FileNames::peek() {
  if (!waiting_.empty() || pull_name({})) return &waiting_.front();
  if (input_error_) throw Error(*input_error_);
  return nullptr;
}

NamedFile FileNames::take() {
  NamedFile file = std::move(waiting_.front());
  waiting_.pop_front();
  return file;
}

void FileNames::restore(const State& mark, uint64_t number) {
  names_.restore(mark);
  mark_ = mark;
  pulled_ = number;
}

NamedFile FileNames::reopen(RecordPosition position) {
  Interrupt::check();
  if (!pull_name(position) && peek() == nullptr) refuse_shorter_input();
  return take();
}

// The open files together hold enough to keep every worker busy. One compressed file keeps only one
// worker busy, so with fewer files than workers the next ones are inflated well ahead.
void FileNames::prime() {
  const size_t workers = setup_.runtime.options().num_threads;
  const size_t cycle = options_.cycle_length;
  policy_.plain_bytes = std::max(workers * kMebibyte / cycle, 3 * kMebibyte / 4);
  policy_.compressed_bytes = cycle < workers ? 32 * kMebibyte : policy_.plain_bytes.load();
  policy_.most_bytes = setup_.runtime.spare_memory() / 4 / (cycle + look_ahead_);
  while (waiting_.size() < look_ahead_ && pull_name({})) {
  }
  for (const NamedFile& file : waiting_) {
    if (file.reader) file.reader->prime(/*current=*/false);
  }
}

}  // namespace feedline
