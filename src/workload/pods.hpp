#pragma once

#include "workload/run.hpp"

// What a run's pods say. `pods` is an array of them, or an object whose values they are.
namespace slipway::workload {

struct LogSource {
  std::string pod;
  std::string uid;
  std::string container;
  // Its log will not grow.
  bool ended = false;
};

// The run's pods whose main container has started, oldest first.
std::vector<LogSource> log_sources(const Json& pods, const Run& run);

// Which worker failed first and how, as a sentence; empty if none of these did.
std::string first_failure(const Json& pods, const Run& run);

}  // namespace slipway::workload
