#pragma once

#include "history/entry.hpp"
#include "kube/client.hpp"

// Keeping the records of runs. Nothing here fails for a user who may not read or write them.
namespace slipway::live {

// The namespace's runs, newest first. Changes nothing.
std::vector<history::Entry> read_history(kube::Client& kube, const std::string& name_space);

// Adds the placement of the runs that have moved on since their records were written.
void read_placements(kube::Client& kube, std::vector<history::Entry>& entries);

// Brings the records of one namespace up to date, then removes the runs that are no longer kept.
void tend_history(kube::Client& kube, std::vector<history::Entry>& entries);

// Copies the state of these runs into their records. With a `reason`, they are about to be deleted.
void note_runs(kube::Client& kube, const std::vector<workload::Run>& runs,
               const std::string& reason = "");

// Counts the records, and fetches none.
bool has_surplus_records(kube::Client& kube, const std::string& name_space);

}  // namespace slipway::live
