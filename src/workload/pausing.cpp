#include "workload/pausing.hpp"

#include <fmt/format.h>

#include "support/error.hpp"

namespace slipway::workload {
namespace {

void check(const Run& run, std::string_view verb) {
  const std::string what = fmt::format("cannot {} workload {}", verb, run.name);
  if (run.kind == "service") {
    throw Error(what, "it is a service, whose replicas are queued one by one",
                "delete it, and run `slipway workload serve` again when it is needed");
  }
  if (is_finished(run.state.status)) {
    throw Error(what, "it has ended: " + run.state.message, "submit it again to run it anew");
  }
}

plan::Plan plan_change(const Run& run, std::string_view verb, bool is_active) {
  // Kueue would undo a change to a JobSet that it manages.
  plan::PatchObject change{{objects::kueue_workload, run.name_space, run.queue_entry}, nullptr};
  if (!run.queue_entry.empty()) {
    change.patch["spec"]["active"] = is_active;
  } else if (run.queue.empty()) {
    change.ref = {objects::job_set, run.name_space, run.name};
    change.patch["spec"]["suspend"] = !is_active;
    change.patch["metadata"]["uid"] = run.id;
  } else {
    throw Error(fmt::format("cannot {} workload {}", verb, run.name),
                "Kueue has not taken it in yet",
                fmt::format("try again, or see `slipway workload why {}`", run.name));
  }
  const std::string status = run.id.empty() ? "unknown" : to_string(run.state.status);
  plan::Plan steps;
  add(steps, {fmt::format("{}/{}", verb, run.name), fmt::format("{} workload {}", verb, run.name),
              "you named it; its status is " + status, change});
  return steps;
}

}  // namespace

plan::Plan plan_suspend(const Run& run) {
  check(run, "suspend");
  if (run.state.status == Status::suspended) return {};
  return plan_change(run, "suspend", false);
}

plan::Plan plan_resume(const Run& run) {
  check(run, "resume");
  // An offline plan has no id, and knows no status.
  if (run.state.status != Status::suspended && !run.id.empty()) return {};
  return plan_change(run, "resume", true);
}

}  // namespace slipway::workload
