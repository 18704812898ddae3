// A real state with numbers changed and fields dropped is refused, or gives a feed that ends.
#include <fuzzer/FuzzedDataProvider.h>

#include "../cpp/sample_feed.h"
#include "fuzzing.h"

namespace feedline {
namespace {

// Changes the field that `countdown` reaches.
State changed(const State& state, int& countdown, FuzzedDataProvider& recipe) {
  std::vector<State::Field> fields;
  for (State::Field field : state.fields()) {
    const bool chosen = countdown-- == 0;
    if (chosen && recipe.ConsumeIntegral<uint8_t>() > 240) continue;
    if (auto* child = std::get_if<State>(&field.value)) {
      *child = changed(*child, countdown, recipe);
    } else if (auto* list = std::get_if<State::List>(&field.value)) {
      if (chosen && !list->empty())
        list->resize(recipe.ConsumeIntegralInRange(0, 5), list->front());
      for (State& one : *list) one = changed(one, countdown, recipe);
    } else if (auto* number = std::get_if<uint64_t>(&field.value); chosen) {
      *number += recipe.ConsumeBool() ? recipe.ConsumeIntegral<int8_t>()
                                      : uint64_t{1} << recipe.ConsumeIntegralInRange(0, 63);
    }
    fields.push_back(std::move(field));
  }
  return State(std::move(fields));
}

}  // namespace

void check(std::string_view bytes) {
  static const Array names = fixtures::write_sample_files(61);
  static const std::vector<State> states = [] {
    std::vector<State> all;
    for (const auto feed = fixtures::sample_feed(names, 1); feed->get();)
      all.push_back(feed->state());
    return all;
  }();
  FuzzedDataProvider recipe(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  State state = states[recipe.ConsumeIntegralInRange<size_t>(0, states.size() - 1)];
  for (int changes = 0; changes < 4 && recipe.remaining_bytes() > 0; ++changes) {
    int countdown = recipe.ConsumeIntegralInRange(0, 90);
    state = changed(state, countdown, recipe);
  }
  succeeds([&] {
    size_t batches = 0;
    for (const auto feed = fixtures::sample_feed(names, 1, state); feed->get(); feed->state()) {
      require(++batches < 4 * states.size());
    }
  });
}

}  // namespace feedline
