#include "cli/filters.hpp"

namespace slipway::cli {

Flags filter_flags() {
  return {{"filter-by-status",
           "STATUS",
           "Only workloads in this state",
           "EVERYTHING",
           {"EVERYTHING", "RUNNING", "QUEUED", "FINISHED", "FAILED", "SUCCESSFUL"}},
          {"filter-by-job", "TEXT", "Only workloads with this text in their name"}};
}

std::vector<workload::Run> filtered(std::vector<workload::Run> runs, const Arguments& arguments) {
  std::erase_if(runs, [&](const workload::Run& run) {
    return !passes(run.state.status, arguments.text("filter-by-status")) ||
           !run.name.contains(arguments.text("filter-by-job")) ||
           (arguments.has("workload") && run.name != arguments.text("workload"));
  });
  return runs;
}

}  // namespace slipway::cli
