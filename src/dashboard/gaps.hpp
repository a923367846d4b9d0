#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "dashboard/scope.hpp"
#include "decide/queues/queue.hpp"

// Why a part of the board is not whole, so that the page never says "none" of what it has not seen.
namespace slipway::dashboard {

// Why each thing cannot be read now, by its subject.
using Problems = std::map<std::string, Error>;

// "Pods of team", or "Pods" for all namespaces.
std::string subject_of(const k8s::Kind& kind, const std::string& name_space = "");

// The subjects that are not whole kinds.
namespace subject {
inline const std::string access = "access";
inline const std::string connection = "connection";
inline const std::string gke = "gke";
inline const std::string groups = "groups";
inline const std::string services = "services";
inline const std::string standings = "standings";
inline const std::string strikes = "strikes";
inline const std::string supervisors = "supervisors";
inline const std::string validations = "validations";
}  // namespace subject

// Each row is an error as commands print it. Its code is "filtered" if --namespace is the cause.
//   connection                       all is out of date
//   hosts, pools, strikes, verdicts  of the map: the nodes, what GKE says, and hosts' records
//   occupants                        some pods are not seen, so no host is known to be idle
//   runs, runs/NAMESPACE             some runs are not shown, or those of that namespace
//   queues, queues/NAME              the queues, or the runs in that one
//   places                           where runs stand in their queues
//   classes, validations             the verdicts, and the records of validations
Json gaps_of(const Problems& problems, const Scope& scope, const std::vector<queues::Queue>& all);

}  // namespace slipway::dashboard
