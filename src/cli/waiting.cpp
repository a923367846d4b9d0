#include "cli/waiting.hpp"

#include <fmt/format.h>

#include <limits>

#include "live/history.hpp"
#include "live/runs.hpp"
#include "objects/conventions.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

// The verdict stands even for someone who may not read pods.
std::string what_to_look_at(kube::Client& kube, const workload::Run& run) {
  std::string general = fmt::format("read its log with `slipway workload logs {}`", run.name);
  try {
    std::string failure = live::first_failure(kube, run);
    return failure.empty() ? general : failure;
  } catch (const Error&) {
    return general;
  }
}

}  // namespace

Flag timeout_flag() { return {"timeout", "SECONDS", "How long to wait", "604800"}; }

Waited wait_for(live::Session& session, const std::string& name, const Arguments& arguments) {
  objects::check_label_name("workload", name);
  const std::chrono::seconds timeout(
      arguments.integer("timeout", 0, std::numeric_limits<int>::max()));
  console::on_interrupt("Interrupted. The workload goes on.");
  const Stopwatch clock;
  live::RunTracker tracker(session.kube(),
                           live::require_run(session.kube(), session.name_space(), name));
  while (!tracker.is_finished() && clock.elapsed() < timeout) {
    tracker.await_change(timeout - clock.elapsed());
  }
  return verdict_on(session, tracker.run(), timeout);
}

Waited verdict_on(live::Session& session, const workload::Run& run, Duration timeout) {
  live::write_outcomes(session.kube(), live::read_entries(session.kube(), {run}));
  if (run.state.status == workload::Status::succeeded) return {run, ExitCode::success};
  if (run.state.status == workload::Status::failed) {
    console::report({fmt::format("workload {} failed", run.name), run.state.message,
                     what_to_look_at(session.kube(), run)});
    return {run, ExitCode::workload_failed};
  }
  console::report(
      {fmt::format("workload {} did not finish within {}", run.name, format_duration(timeout)),
       fmt::format("it is {}: {}", to_string(run.state.status), run.state.message),
       "it goes on; wait again, or delete it"});
  return {run, ExitCode::timed_out};
}

}  // namespace slipway::cli
