#pragma once

#include "decide/ledger/facts.hpp"
#include "decide/why/cause.hpp"

// Puts what `why` makes of a failure into the ledger's form.
namespace slipway::ledger {

// What the supervisors of one set of pods say. A worker's own code can forge either.
struct Reports {
  // The leader's, which is whole but may lack the very end.
  const k8s::SupervisorReport* told = nullptr;
  // From the termination messages, which are cut short.
  std::optional<k8s::SupervisorReport> left;

  // The one that has got further; null if there is neither.
  const k8s::SupervisorReport* latest() const;
  const k8s::ReportedAttempt* attempt(std::int64_t index) const;
};

Reports reports_of(const Sighting& seen, const Pods& pods);

why::Evidence evidence_of(const Sighting& seen, const Pods& pods);

struct TimedCause {
  k8s::LedgerCause cause;
  // Empty if it is not known.
  std::string time;
  bool is_seen = false;
};

// Of an attempt that was started again in place, and of the last one in its pods. `reported` may be
// null.
TimedCause cause_in_place(const Sighting& seen, const Pods& pods,
                          const k8s::ReportedAttempt* reported);
TimedCause cause_of_pods(const Sighting& seen, const Pods& pods,
                         const k8s::ReportedAttempt* reported);

// Notes how far the attempt had got. `reported` may be null.
void take_progress(k8s::LedgerAttempt& attempt, const Sighting& seen,
                   const k8s::ReportedAttempt* reported);

}  // namespace slipway::ledger
