#pragma once

#include "decide/history/entry.hpp"
#include "io/kube/client.hpp"

// Keeping the records of runs. Nothing here fails for a user who may not read or write them.
namespace slipway::app {

std::vector<k8s::ConfigMap> list_records(kube::Client& kube, const std::string& name_space);

// Those with that label, and those that are too old to have labels. This one fails if it is
// refused.
std::vector<k8s::ConfigMap> records_labelled(kube::Client& kube, const std::string& name_space,
                                             const std::string& key, const std::string& value);

// Starts the read of the run's record.
void expect_record(kube::Client& kube, const workload::Run& run);

// Adds where their pods are. These entries are all of one namespace.
void read_placements(kube::Client& kube, std::vector<history::Entry>& entries);
// Writes what was read into their records, unless those have changed since.
void note_outcomes(kube::Client& kube, const std::vector<history::Entry>& entries);

// The namespace's runs, or with "" those of all, newest first in each. Changes nothing.
std::vector<history::Entry> read_history(kube::Client& kube, const std::string& name_space);

// Brings a whole namespace's records up to date, and removes those that are too old or too many.
void tend_history(kube::Client& kube, std::vector<history::Entry>& entries);
void prune_history(kube::Client& kube, const std::string& name_space);

// The entry, with its placement, of each of these runs that has a record.
std::vector<history::Entry> read_entries(kube::Client& kube, std::vector<workload::Run> runs);

// Updates the runs' records. Give a `reason` if the runs have just been deleted.
void write_outcomes(kube::Client& kube, std::vector<history::Entry> entries,
                    const std::string& reason = "");

// For a run that was not submitted after all.
void withdraw_record(kube::Client& kube, const k8s::Ref& ref);

// Counts the records, and fetches none.
bool has_surplus_records(kube::Client& kube, const std::string& name_space);

}  // namespace slipway::app
