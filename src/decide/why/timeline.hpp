#pragma once

#include <vector>

#include "decide/why/evidence.hpp"

namespace slipway::why {

struct TimelineEntry {
  // If the same thing happened to several Jobs or pods, this is the first of those events.
  Event event;
  std::int64_t count = 1;
};

// What has happened to the run, oldest first, as far as the cluster remembers.
std::vector<TimelineEntry> timeline(const Evidence& evidence);

}  // namespace slipway::why
