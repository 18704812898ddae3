// The input of a stage that must see values.
#pragma once

#include "feedline/engine/settler.h"
#include "feedline/stages/stages.h"

namespace feedline {

// Settles the elements of `input` after one more `step`, whose time counts for the stage.
inline Settler& settled_input(const StageSetup& setup, Stage& input, StepPtr step) {
  Step& own = *step;
  Meter& unread = setup.runtime.make<Meter>();
  Stage& mapped = map_stage({setup.runtime, unread}, input, std::move(step));
  own.meter = &setup.meter;
  return setup.runtime.make<Settler>(setup.runtime, mapped, setup.tolerant);
}

}  // namespace feedline
