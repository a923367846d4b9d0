#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decide/why/attempt.hpp"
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
  // Its command has been started again since, so its log is no longer the current one.
  bool is_previous = false;
  FailureClass failure_class = FailureClass::unknown;
  // The traceback or the diagnosis, with no control characters: at most 20 lines of 300 bytes.
  // Secrets are masked, with those of `evidence.secrets`.
  std::vector<std::string> lines;
  // The last ten lines that the worker printed, also masked.
  std::vector<std::string> last_lines;
  // What to do about those lines, as a clause; empty if they match no signature.
  std::string advice;
  // The worker only noticed another's failure, and which one that was is not known.
  bool is_victim = false;
  // The pods that `lines` blame, of which `pod` is the first, and the other pod that printed them.
  std::vector<std::string> culprits;
  std::string reporter;
};

// Of one attempt in a supervisor's report; nothing if it has not failed.
std::optional<Failure> cause_in_report(const Evidence& evidence,
                                       const k8s::ReportedAttempt& attempt);

// Of the pods in `evidence`, which are one attempt's and have failed, are failing or have gone.
// It reads their termination messages, and works for runs with no supervisor too.
Failure cause_in_pods(const Evidence& evidence);
Failure cause_of(const Evidence& evidence, const Attempt& attempt);

struct WantedLog {
  std::string pod;
  // Empty for the main one.
  std::string container;
  // It failed, or is blamed. Reading these first may make the others needless.
  bool is_likely = false;
};

// The logs whose last `lines_examined` lines `cause_in_pods` wants in `evidence.logs`, the
// likeliest first. With those that it has, there are about `most_logs_examined` at most. There are
// none if a supervisor or Kubernetes has said enough.
inline constexpr int lines_examined = 200;
inline constexpr std::size_t most_logs_examined = 64;
std::vector<WantedLog> logs_wanted(const Evidence& evidence);
std::vector<WantedLog> logs_wanted(const Evidence& evidence, const Attempt& attempt);

// As `Failure::last_lines` has them.
std::vector<std::string> last_lines_of(const std::vector<std::string>& output,
                                       const Evidence& evidence);

// For a command that printed nothing telling.
FailureClass class_of_exit(std::int64_t code);

// Takes in what a pod's log says of a failure that was found without it.
void add_log(Failure& failure, const Evidence& evidence);

// What to do about it, as a clause. It depends on whether `evidence.run` has ended.
std::string next_step(const Evidence& evidence, const Failure& failure);

}  // namespace slipway::why
