#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "decide/why/cause.hpp"
#include "decide/why/evidence.hpp"
#include "decide/why/reason.hpp"

// Why a run is where it is, judged from the evidence that app/why gathers.
namespace slipway::why {

// Other work that holds, or waits for, the same quota.
struct Competitor {
  std::string name;
  std::string name_space;
  // Its JobSet's uid, by which the caller looks up `submitter` afterwards.
  std::string id;
  std::string submitter;
  std::string priority;
  double amount = 0;
  // When it won its quota, or was submitted.
  std::string since;
  // Empty without a time limit.
  std::string ends_by;
};

// A run's position in its queue, among the pending workloads that want the same hardware.
struct QueuePosition {
  std::string cluster_queue;
  std::string flavor;
  std::string resource;
  double needed = 0;
  double quota = 0;
  double free = 0;
  double shortfall = 0;
  // What the queues that it could draw on lack, because those chips cannot run work.
  double withheld = 0;
  // From 1.
  std::int64_t position = 1;
  std::int64_t waiting = 1;
  std::int64_t holding = 0;
  // The first few: the largest holders, and the head of the queue.
  std::vector<Competitor> holders;
  std::vector<Competitor> ahead;
  // When it is admitted at the latest, if nothing overtakes it. Only time limits make this known.
  std::string latest_start;
  // False if the counts leave out other namespaces.
  bool is_complete = true;
};

struct Answer {
  Reason reason = Reason::unknown;
  // These two are clauses without a capital or a full stop, like the parts of an Error.
  std::string summary;
  std::string next;
  // What the cluster said, in its own words.
  std::vector<std::string> evidence;
  std::optional<QueuePosition> queue_position;
  std::optional<Failure> failure;
  // The summary is about what blocks the run now, and leaves the failure out.
  bool is_failure_earlier = false;
  // Of a run that completed or was deleted: what ended the last attempt that failed.
  std::optional<Failure> earlier_failure;
};

Answer explain(const Evidence& evidence);

// The answers for all the runs that wait for quota, by id, in a time that grows with their number
// and not with its square. `evidence` has the queues and the pending Workloads, and no run. The
// positions name no competitors, and promise no start.
std::map<std::string, Answer> explain_waiting(Evidence evidence,
                                              const std::vector<workload::Run>& runs);

// The parts of `explain`, each in the file of its name.
std::optional<QueuePosition> queue_position_of(const Evidence& evidence);
Answer explain_queue(const Evidence& evidence, const std::optional<QueuePosition>& place);
inline Answer explain_queue(const Evidence& evidence) {
  return explain_queue(evidence, queue_position_of(evidence));
}
std::optional<Answer> explain_pods(const Evidence& evidence);
std::optional<Answer> explain_leaders(const Evidence& evidence);
Answer explain_placement(const Evidence& evidence, const k8s::Pod& pod);
std::optional<Answer> explain_failure(const Evidence& evidence);

// Whether `explain` will look at the queues. They need not be read otherwise.
bool waits_in_queue(const Evidence& evidence);

// Of the Kueue Workloads that wait in one queue, the one with the lowest rank goes first.
inline auto rank_of(const k8s::KueueWorkload& workload) {
  return std::tuple(-workload.priority, workload.creation_time, workload.uid);
}

// The rest is shared by the parts of `explain`.

// `failed the dns check in queue "team"`, from app::mark_failed_hosts; empty if it has not.
std::string failed_validation(const k8s::Node& node);
bool has_silent_node(const k8s::Pod& pod);
bool suits(const Pool& pool, const k8s::PodSpec& pod);
// `outcome` is a clause about the run that says what Kueue has done with it.
Answer not_up_in_time(const Evidence& evidence, const std::string& outcome,
                      const std::string& next);
// Whether the run starts again if it fails now, as a clause.
std::string restart_outlook(const Evidence& evidence);
Answer pods_refused(const std::string& refusal);
std::string logs_command(const Evidence& evidence, const std::string& pod,
                         const std::string& container, bool previous);

}  // namespace slipway::why
