#pragma once

#include "decide/history/record.hpp"
#include "model/k8s/ledger.hpp"

// What a run's ledger adds to its history.
namespace slipway::history {

// The statuses that the attempts show, with those of `seen` that they do not; oldest first.
std::vector<StatusChange> statuses_in(const k8s::Ledger& ledger,
                                      const std::vector<StatusChange>& seen);

// Of the attempts that have ended.
std::int64_t chip_seconds_in(const k8s::Ledger& ledger);

// The last few, for people. Empty if there are none.
std::string attempts_table(const k8s::Ledger& ledger);

}  // namespace slipway::history
