#include "feedline/stages/file_names.h"

#include "feedline/engine/evaluate.h"

namespace feedline {
namespace {

// So many files get a source that lasts as long as the feed. An endless input may name ever new
// files, so any further source is counted, and goes with its last element.
constexpr size_t kMostLastingSources = 4096;

// Names are taken ahead of their use, at times that vary, so what they cost must not move a mark.
class NamesDriver final : public Driver {
 public:
  explicit NamesDriver(Driver& outer) : outer_(outer) {}
  void before_waiting() override { outer_.before_waiting(); }

 private:
  Driver& outer_;
};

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
      stream_(++setup.runtime.parts().sources),
      policy_(setup.runtime, options.cycle_length,
              std::clamp<size_t>(options.names_in_an_epoch, 1, options.cycle_length) + look_ahead_),
      mark_(names.save()) {}

bool FileNames::pull_name(RecordPosition start, Driver& driver) {
  if (input_error_) return false;
  NamedFile file;
  try {
    NamesDriver apart(driver);
    if (!names_.pull(file.name, apart)) return false;
  } catch (const Error& error) {
    input_error_ = error;
    return false;
  }
  file.number = pulled_++;
  file.before = std::exchange(mark_, names_.save());
  if (!file.name.is_evaluated()) attempt(file.name, [&] { file.name.hold(value_of(file.name)); });
  if (file.name.failure() == nullptr) attach_reader(file, start);
  waiting_.push_back(std::move(file));
  return true;
}

void FileNames::attach_reader(NamedFile& file, RecordPosition start) {
  const Value element = file.name.take_value();
  const std::vector<uint64_t> part = part_in(element);
  const auto* name = (part.empty() ? element : element.children()->front()).get<Bytes>();
  if (name == nullptr) {
    return file.name.hold_failure(Error(
        Code::kInvalidArgument, concat("read needs file names, got ", element), file.name.place()));
  }
  file.source = source_for(name->view());
  Item model;
  model.source = file.source;
  model.random = file.name.random;
  model.epoch = file.name.epoch;
  const bool resynchronise = setup_.tolerant && !options_.keeps_count;
  file.reader = std::make_shared<ReadAhead>(
      setup_, policy_, options_.format,
      CursorOptions{std::string(name->view()), start, resynchronise, part}, std::move(model));
}

SourceRef FileNames::source_for(std::string_view path) {
  const auto known = lasting_sources_.find(path);
  if (known != lasting_sources_.end()) return SourceRef::lasting(*known->second);
  auto source = std::make_unique<FileSource>(stream_, std::string(path), *options_.format);
  if (lasting_sources_.size() == kMostLastingSources) return SourceRef::counted(std::move(source));
  const std::string_view key = source->path;
  return SourceRef::lasting(*lasting_sources_.emplace(key, std::move(source)).first->second);
}

NamedFile* FileNames::peek(Driver& driver) {
  if (!waiting_.empty() || pull_name({}, driver)) return &waiting_.front();
  if (input_error_) throw Error(*input_error_);
  return nullptr;
}

NamedFile FileNames::take() {
  NamedFile file = std::move(waiting_.front());
  waiting_.pop_front();
  return file;
}

void FileNames::restore(const State& mark, uint64_t number, Driver& driver) {
  NamesDriver apart(driver);
  names_.restore(mark, apart);
  mark_ = mark;
  pulled_ = number;
}

NamedFile FileNames::reopen(RecordPosition position, Driver& driver) {
  Interrupt::check();
  if (!pull_name(position, driver) && peek(driver) == nullptr) refuse_shorter_input();
  return take();
}

void FileNames::prime(Driver& driver) {
  while (waiting_.size() < look_ahead_ && pull_name({}, driver)) {
  }
  for (const NamedFile& file : waiting_) {
    if (file.reader) file.reader->prime(/*current=*/false);
  }
}

}  // namespace feedline
