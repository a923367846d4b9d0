#pragma once

#include "decide/history/entry.hpp"
#include "model/plan/step.hpp"

// The plans of the `ops` commands. Each that takes an Entry& leaves it as it will be once the plan
// has been carried out.
namespace slipway::history {

// Empty if the run is approved and its record says so. Throws if it never awaited approval.
plan::Plan plan_approval(Entry& entry, const std::string& user, Time time);

// Deletes the workload and keeps its record. Empty if the run is over.
plan::Plan plan_stop(Entry& entry, Time time);

// Throws unless the run is a job that waits for quota.
plan::Plan plan_priority(Entry& entry, const std::string& level);

// Deletes the workload and its record, and hides any ledger in the name of `user`.
plan::Plan plan_delete(const Entry& entry, const std::string& user = "");

struct Repeat {
  Json job_set;
  Origin origin;
};

// The run as it was submitted, under a new uuid and a new submitter. If its name ends in digits of
// the old uuid, those change too. `present` is the live JobSet, or null once that has gone; only it
// has the values that the record masks. Throws if the run cannot be repeated.
Repeat repeat_of(const Entry& entry, const Json& present, const std::string& uuid,
                 const std::string& submitter);

// What the repeat with that uuid is called.
std::string next_name(const Submission& earlier, const std::string& uuid);

}  // namespace slipway::history
