#pragma once

#include "decide/ledger/sighting.hpp"

namespace slipway::ledger {

// These add and end attempts, and move the cursor. They need a JobSet. False means to wait for the
// other watches, and to throw the ledger away.
bool record_attempts(const Sighting& seen, k8s::Ledger& ledger);
// A sweep's attempts are its trials' pods.
bool record_trials(const Sighting& seen, k8s::Ledger& ledger);

// The pods of a sweep that have failed, and whose end is not in the ledger yet.
std::vector<const k8s::Pod*> unrecorded_failures(const Sighting& seen, const k8s::Ledger& ledger);

// Appends one, with its number and the run's device.
k8s::LedgerAttempt& add_attempt(k8s::Ledger& ledger, const std::string& key,
                                const std::string& start);

}  // namespace slipway::ledger
