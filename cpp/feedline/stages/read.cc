// Reads the named files, a record from each of several in turn.
#include "feedline/stages/drought_guard.h"
#include "feedline/stages/file_names.h"

namespace feedline {
namespace {

// So many items of each file are on their way into the cache.
constexpr size_t kRecordsAhead = 6;

class OriginStep final : public Step {
 public:
  explicit OriginStep(FormatPtr format) : format_(std::move(format)) {}

  Value apply(Value input, const StepCall& call) const override {
    const Item& item = call.item;
    const std::string& path = static_cast<const FileSource*>(item.source.get())->path;
    const Bytes origin =
        Bytes::copy_of(format_->key(public_name(path), {item.record, item.offset}));
    return Dict{keys_, {origin, std::move(input)}};
  }

 private:
  FormatPtr format_;
  Keys keys_ = make_keys({"origin", "value"});
};

class ReadStage final : public Stage {
 public:
  ReadStage(const StageSetup& setup, Stage& names, ReadOptions options)
      : Stage(setup),
        options_(std::move(options)),
        names_(setup_, names, options_),
        drought_(setup, DroughtGuard::kForFiles) {}

  const Redeemer* redeemer() const override { return &redeemer_; }

  // Files are known by their number among the names, so a state holds no path.
  State save() const override {
    State::List files;
    for (const NamedFile& file : open_) {
      files.push_back({{"number", file.number},
                       {"record", file.position().record},
                       {"offset", file.position().offset}});
    }
    const auto oldest = std::ranges::min_element(open_, {}, &NamedFile::number);
    return {{"input", open_.empty() ? names_.next_mark() : oldest->before},
            {"next", names_.next_number()},
            {"turn", turn_},
            {"files", files}};
  }

  Progress progress() const override {
    return {names_.next_number(), open_.empty() ? 0 : uint64_t{open_.front().name.epoch} + 1};
  }

  void restore(const State& state, Driver& driver) override {
    const uint64_t next = state.number("next");
    const State::List& files = state.list("files");
    std::map<uint64_t, size_t> slots;
    for (size_t slot = 0; slot < files.size(); ++slot) slots[files[slot].number("number")] = slot;
    if (slots.size() != files.size() || slots.size() > options_.cycle_length ||
        slots.lower_bound(next) != slots.end()) {
      refuse_state("it has other files open");
    }
    turn_ = state.number("turn", std::max<size_t>(files.size(), 1) - 1);
    names_.restore(state.child("input"), slots.empty() ? next : slots.begin()->first, driver);
    open_.resize(files.size());
    while (names_.next_number() < next) {
      const auto slot = slots.find(names_.next_number());
      if (slot == slots.end()) {
        names_.reopen({}, driver);
        continue;
      }
      const State& file = files[slot->second];
      open_[slot->second] = names_.reopen({file.number("record"), file.number("offset")}, driver);
    }
    unprimed_ = true;
  }

 private:
  bool next(Item& item, Driver& driver) override {
    const std::span<Ticket> ready = open_.empty() ? std::span<Ticket>() : open_[turn_].ready();
    if (ready.empty()) return next_by_ticket(item, driver);
    // The next are likely to be redeemed on this thread too.
    if (ready.size() > kRecordsAhead) ready[kRecordsAhead].prefetch();
    driver.add_replay_cost(ready.front().take_replay_cost());
    ready.front().unbox(item);
    open_[turn_].reader->advance(1);
    if (++turn_ == open_.size()) turn_ = 0;
    drought_.note_output();
    return true;
  }

  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    while (!open_.empty() || open_epoch(driver)) {
      NamedFile& file = open_[turn_];
      if (!file.ready().empty()) return take_ready(tickets, driver);
      std::optional<Error> error;
      if (refill(file, error, driver)) return take_ready(tickets, driver);
      Item ended;
      ended.source = file.source ? file.source : file.name.source;
      ended.epoch = file.name.epoch;
      if (!error) drought_.note_input(ended);
      replace_file(driver);
      if (!error) continue;
      ended.hold_failure(std::move(*error));
      tickets.front() = Ticket(std::move(ended));
      return 1;
    }
    return 0;
  }

  // False at the end of the file. An error ends the file; it is thrown unless it may be skipped.
  bool refill(NamedFile& file, std::optional<Error>& error, Driver& driver) const {
    try {
      if (!file.reader) throw Error(*file.name.failure());
      return file.reader->refill(driver);
    } catch (Error& caught) {
      if (!setup_.tolerant || !caught.is_fault_of_data()) throw;
      if (options_.keeps_count) {
        caught.add_remark(
            "skip_errors cannot tell how many records this costs, so "
            "zip_streams would pair all later ones wrongly");
        throw;
      }
      error = caught;
      return false;
    }
  }

  // Takes records in turn, up to the first file that has none ready.
  size_t take_ready(std::span<Ticket> tickets, Driver& driver) {
    size_t count = 0;
    size_t turn = turn_;
    uint64_t cost = 0;
    for (const size_t files = open_.size(); count < tickets.size(); ++count) {
      const std::span<Ticket> ready = open_[turn].ready();
      if (ready.empty()) break;
      cost += ready.front().take_replay_cost();
      swap(tickets[count], ready.front());
      open_[turn].reader->advance(1);
      if (++turn == files) turn = 0;
    }
    turn_ = turn;
    driver.add_replay_cost(cost);
    drought_.note_output();
    if (unprimed_) prime(driver);
    return count;
  }

  bool next_is_of(uint32_t epoch, Driver& driver) {
    const NamedFile* file = names_.peek(driver);
    return file != nullptr && file->name.epoch == epoch;
  }

  bool open_epoch(Driver& driver) {
    if (names_.peek(driver) == nullptr) return false;
    do {
      open_.push_back(names_.take());
    } while (open_.size() < options_.cycle_length && next_is_of(open_.front().name.epoch, driver));
    unprimed_ = true;
    return true;
  }

  void replace_file(Driver& driver) {
    if (next_is_of(open_[turn_].name.epoch, driver)) {
      open_[turn_] = names_.take();
      unprimed_ = true;
    } else {
      open_.erase(open_.begin() + static_cast<ptrdiff_t>(turn_));
      if (turn_ == open_.size()) turn_ = 0;
    }
  }

  // Comes after a first record, which tells how large this file's chunks are.
  void prime(Driver& driver) {
    unprimed_ = false;
    names_.prime(driver);
    for (const NamedFile& file : open_) {
      if (file.reader) file.reader->prime(/*current=*/true);
    }
  }

  const ReadOptions options_;
  const Redeemer redeemer_ = {};
  FileNames names_;
  DroughtGuard drought_;
  std::vector<NamedFile> open_;
  uint64_t turn_ = 0;
  bool unprimed_ = false;
};

}  // namespace

Stage& read_stage(const StageSetup& setup, Stage& names, const ReadOptions& options) {
  Stage& records = setup.runtime.make<ReadStage>(setup, names, options);
  if (!options.with_origin) return records;
  Meter& unread = setup.runtime.make<Meter>();
  return map_stage({setup.runtime, unread}, records, std::make_unique<OriginStep>(options.format));
}

}  // namespace feedline
