#pragma once

#include <optional>

#include "decide/workload/runs/run.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/ledger.hpp"

// Reading the controller's ledgers. There are none in a cluster that lacks their kind, or for a
// user who may not read them. One of a later format is left out.
namespace slipway::app {

// An empty namespace stands for all.
std::vector<k8s::Ledger> list_ledgers(kube::Client& kube, const std::string& name_space,
                                      const std::string& label_selector = "");
// The same, but a refusal is an error.
std::vector<k8s::Ledger> read_ledgers(kube::Client& kube, const std::string& name_space,
                                      const StringMap& selectors);

// Starts the reads of `find_ledger`, unless a JobSet has the name.
void expect_ledger_if_gone(kube::Client& kube, const std::string& name_space,
                           const std::string& name);

std::optional<k8s::Ledger> ledger_of(kube::Client& kube, const workload::Run& run);

// For a run whose JobSet has gone. It gives the controller a moment to note the run's end.
std::optional<k8s::Ledger> last_ledger_of(kube::Client& kube, const workload::Run& run);

// For a word that names no workload: the ledger of the run with that id, or of the last run with
// that name. Nothing if a later run of the name is known to have left none.
std::optional<k8s::Ledger> find_ledger(kube::Client& kube, const std::string& name_space,
                                       const std::string& name_or_id);

}  // namespace slipway::app
