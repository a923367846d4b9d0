#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decide/why/attempt.hpp"
#include "decide/why/cause.hpp"
#include "decide/why/diagnosis.hpp"

// Which of an attempt's workers failed first. The first to exit is often only a victim: under JAX,
// a worker that raises an exception waits for the others, and one of those dies sooner.
namespace slipway::why {

// What is known of how one worker ended.
struct Witness {
  // As a supervisor reports them. A bystander was still running, or was stopped with the rest.
  enum class Kind { exit, exception, stopped, stalled, lost, disruption, bystander };

  Kind kind = Kind::exit;
  // With its place, its exit code and its time, and a summary only if Kubernetes gave a verdict.
  Failure failure;
  Time time;
  bool is_reported = false;
  bool is_sidecar = false;
  // The end of its output; it has no value if that was not read.
  std::optional<std::vector<std::string>> output;
  std::optional<Finding> finding;

  bool is_victim() const { return finding && finding->is_victim(); }
  // Nothing that another worker printed could change the verdict.
  bool is_conclusive() const;
};

// What the last attempt in a pod printed, up to `until`.
std::vector<PrintedLine> ending_of(const std::vector<PrintedLine>& log, Time until = Time::max());

// The likeliest to have failed first comes first. `reported` is the attempt in the supervisor's
// report; if it is null, the pods' termination messages and logs are used.
std::vector<Witness> witnesses_of(const Evidence& evidence, const Attempt& attempt,
                                  const k8s::ReportedAttempt* reported);

// The attempt's pods that a witness's output blames, as Megascale's and JAX's messages do.
std::vector<std::string> culprits_named_by(const Witness& witness, const Evidence& evidence,
                                           const Attempt& attempt);

// The pod of that worker; empty if there is none.
std::string pod_at(const Evidence& evidence, const Attempt& attempt, std::int64_t slice,
                   std::int64_t worker);

}  // namespace slipway::why
