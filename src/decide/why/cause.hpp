#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decide/why/evidence.hpp"
#include "decide/why/reason.hpp"
#include "model/k8s/supervision.hpp"

// What ended an attempt of a run, and on which worker. `workload why` and the controller share it.
//
// The evidence needs `run`, `job_set`, `now` and the attempt's `pods`. Whatever else it has of
// `jobs`, `nodes`, `events`, `node_events` and `logs` makes the cause more exact.
namespace slipway::why {

// Whatever is empty is no longer known.
struct Failure {
  Reason reason = Reason::unknown;
  // A clause that names the worker: "worker 1 of slice 0 exited with 1".
  std::string summary;
  // In whole seconds.
  std::string time;
  std::string pod;
  std::string container;
  std::string node;
  // The command's own, and never the supervisor's.
  std::optional<std::int64_t> exit_code;
  // The container has started again since, in the same pod.
  bool is_previous = false;
  FailureClass failure_class = FailureClass::unknown;
  // The traceback or the diagnosis, with no control characters: at most 20 lines of 300 bytes.
  // Secrets are not yet masked.
  std::vector<std::string> lines;
  // The end of what the worker printed, in the same form.
  std::vector<std::string> last_lines;
  // What to do about those lines, as a clause; empty if they match no signature.
  std::string advice;
  // The worker only noticed another's failure, and which one that was is not known.
  bool is_victim = false;
};

// Of one attempt in a supervisor's report; nothing if it has not failed.
std::optional<Failure> cause_in_report(const Evidence& evidence,
                                       const k8s::ReportedAttempt& attempt);

// Of the pods in `evidence`, which are one attempt's and have failed, are failing or have gone.
// It reads their termination messages, and works for runs with no supervisor too.
Failure cause_in_pods(const Evidence& evidence);

struct WantedLog {
  std::string pod;
  std::string container;
};

// The logs whose last `lines_examined` lines `cause_in_pods` wants in `evidence.logs`, the likeliest
// first. There are at most `most_logs_examined`, and none if a supervisor has said enough.
inline constexpr int lines_examined = 200;
inline constexpr std::size_t most_logs_examined = 64;
std::vector<WantedLog> logs_wanted(const Evidence& evidence);

// What to do about it, as a clause. It depends on whether `evidence.run` has ended.
std::string next_step(const Evidence& evidence, const Failure& failure);

}  // namespace slipway::why
