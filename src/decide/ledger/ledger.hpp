#pragma once

#include "decide/ledger/sighting.hpp"
#include "decide/why/cause.hpp"

// What a run's ledger should say. It follows from the stored ledger and the cluster alone, so a
// controller may be killed at any point, and looking twice adds nothing.
namespace slipway::ledger {

// How long an attempt's end waits for the pods and the Kueue Workload to show why.
inline constexpr Duration longest_lag = 10s;

// Nothing while it waits so, or if the run has neither a JobSet nor a ledger.
std::optional<k8s::Ledger> brought_up_to_date(const Sighting& seen);

// The logs that would explain a failure, and that go when their pods do.
std::vector<why::WantedLog> logs_wanted(const Sighting& seen);

// The rest take the ledger that has been brought up to date.

// Whether the end of the pod's attempt has yet to be entered.
bool awaits_entry(const k8s::Pod& pod, const k8s::Ledger& ledger);

// The running pod that leads a supervised run's present attempt; null if there is none.
const k8s::Pod* running_leader(const Sighting& seen, const k8s::Ledger& ledger);
// The pods of a sweep whose supervisors can be asked.
std::vector<const k8s::Pod*> running_trials(const Sighting& seen, const k8s::Ledger& ledger);

// What the JobSet's annotation should hold; nothing if the run is not supervised.
std::optional<k8s::Supervision> supervision_due(const Sighting& seen, const k8s::Ledger& ledger);

}  // namespace slipway::ledger
