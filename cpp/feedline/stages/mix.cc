// Draws from several inputs by weight.

#include <bit>
#include <cmath>
#include <utility>

#include "feedline/base/weighted_choice.h"
#include "feedline/stages/joined_routes.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

// A state has only integers, so a weight goes as the two halves of its bits.
State save_phase(const MixPhase& phase) {
  State::List weights;
  for (const double weight : phase.weights) {
    const auto bits = std::bit_cast<uint64_t>(weight);
    weights.push_back({{"high", bits >> 32}, {"low", bits & UINT32_MAX}});
  }
  return {{"until", phase.until}, {"weights", weights}};
}

MixPhase load_phase(const State& state, size_t most_weights) {
  MixPhase phase = {state.number("until"), {}};
  double total = 0;
  for (const State& weight : state.list("weights")) {
    const uint64_t bits = weight.number("high", INT32_MAX) << 32 | weight.number("low", UINT32_MAX);
    total += phase.weights.emplace_back(std::bit_cast<double>(bits));
  }
  if (!std::isfinite(total) || phase.weights.size() > most_weights)
    refuse_state("its weights are wrong");
  return phase;
}

class MixStage final : public Stage {
 public:
  MixStage(const StageSetup& setup, const std::vector<Stage*>& inputs, MixOptions options)
      : Stage(setup), options_(std::move(options)), routes_(inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto draws_it = [i](const MixPhase& phase) { return phase.weights[i] > 0; };
      const bool is_unused = std::ranges::none_of(options_.phases, draws_it);
      branches_.push_back({inputs[i], derive_seed(setup.seed, i), is_unused});
      routes_.add_salt(i, branches_.back().salt);
    }
  }

  // A ticket does not tell its epoch.
  const Redeemer* redeemer() const override {
    return options_.joins_epochs ? nullptr : routes_.redeemer();
  }

  State save() const override {
    State::List inputs;
    for (const Branch& branch : branches_) {
      inputs.push_back({{"input", branch.input->save()},
                        {"ended", uint64_t{branch.ended}},
                        {"epoch", uint64_t{branch.epoch}}});
    }
    State::List earlier;
    for (const MixPhase& phase : earlier_) {
      if (phase.until > draws_) earlier.push_back(save_phase(phase));
    }
    if (earlier.empty()) return {{"inputs", inputs}, {"draws", draws_}};
    return {{"inputs", inputs}, {"draws", draws_}, {"earlier", earlier}};
  }

  Progress progress() const override { return {draws_}; }

  void restore(const State& state, Driver& driver) override {
    const State::List& inputs = state.list("inputs");
    // The streams that were added under a changed plan start from their beginning.
    if (inputs.size() > branches_.size()) refuse_state("it mixes another number of streams");
    draws_ = state.number("draws");
    for (size_t i = 0; i < inputs.size(); ++i) {
      branches_[i].ended = inputs[i].number("ended", 1) == 1;
      branches_[i].epoch = inputs[i].number("epoch", UINT32_MAX);
      branches_[i].input->restore(inputs[i].child("input"), driver);
    }
    if (options_.stop_at_first &&
        std::ranges::all_of(std::span(branches_).first(inputs.size()), &Branch::ended)) {
      for (Branch& branch : branches_) branch.ended = true;
    }
    for (const State& phase : state.has("earlier") ? state.list("earlier") : State::List()) {
      earlier_.push_back(load_phase(phase, branches_.size()));
    }
  }

 private:
  struct Branch {
    Stage* input;
    uint64_t salt;
    bool ended;
    uint32_t epoch = 0;  // the latest seen, if epochs are joined
  };

  bool next(Item& item, Driver& driver) override {
    return draw(driver, [&](size_t index) {
      Branch& branch = branches_[index];
      if (!branch.input->pull(item, driver)) return false;
      item.random = item.random.child(branch.salt);
      if (options_.joins_epochs) {
        branch.epoch = std::max(branch.epoch, item.epoch);
        item.epoch = slowest_epoch();
      }
      return true;
    });
  }

  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    size_t count = 0;
    const auto pull_one = [&](size_t index) {
      const std::span<Ticket> ticket = tickets.subspan(count, 1);
      if (branches_[index].input->pull_tickets(ticket, driver) == 0) return false;
      routes_.adopt(index, ticket);
      return true;
    };
    while (count < tickets.size() && draw(driver, pull_one)) ++count;
    return count;
  }

  // Draws branches until `pull_from` gets an element of one. False at the end.
  template <class Pull>
  bool draw(Driver& driver, const Pull& pull_from) {
    const uint64_t cost_before = driver.replay_cost();
    while (draws_ < phase_end_ || enter_phase()) {
      const size_t index = choice_(Random(derive_seed(setup_.seed, draws_++)).uniform());
      if (pull_from(index)) {
        driver.ensure_replay_cost(cost_before);
        return true;
      }
      branches_[index].ended = true;
      for (Branch& other : branches_) other.ended |= options_.stop_at_first;
      phase_end_ = 0;
    }
    return false;
  }

  // Finds the weights of the next draw. It passes over a phase whose streams have all ended.
  bool enter_phase() {
    uint64_t start = draws_;
    for (const std::vector<MixPhase>* phases : {&std::as_const(earlier_), &options_.phases}) {
      for (const MixPhase& phase : *phases) {
        if (phase.until <= start) continue;
        choice_ = choice_among_the_living(phase.weights);
        if (choice_.is_empty()) {
          start = phase.until;
          continue;
        }
        draws_ = start;
        phase_end_ = phase.until;
        return true;
      }
    }
    return false;
  }

  WeightedChoice choice_among_the_living(std::vector<double> weights) const {
    for (size_t i = 0; i < weights.size(); ++i) {
      if (branches_[i].ended) weights[i] = 0;
    }
    return WeightedChoice(weights);
  }

  uint32_t slowest_epoch() const {
    uint32_t epoch = UINT32_MAX;
    for (const Branch& branch : branches_) {
      if (!branch.ended) epoch = std::min(epoch, branch.epoch);
    }
    return epoch;
  }

  const MixOptions options_;
  JoinedRoutes routes_;
  std::vector<Branch> branches_;
  std::vector<MixPhase> earlier_;  // of earlier plans, which a pool still has to replay
  WeightedChoice choice_{{}};
  uint64_t phase_end_ = 0;  // the draw until which `choice_` holds
  uint64_t draws_ = 0;
};

}  // namespace

Stage& mix_stage(const StageSetup& setup, const std::vector<Stage*>& inputs,
                 const MixOptions& options) {
  return setup.runtime.make<MixStage>(setup, inputs, options);
}

}  // namespace feedline
