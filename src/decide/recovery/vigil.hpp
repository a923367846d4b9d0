#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "base/time.hpp"
#include "model/k8s/job_set.hpp"

// When a run that has lost a node is restarted, and when its pod there may be replaced.
//
// These are two decisions. A restart only stops the other workers, and is safe once the run is
// known to be broken. Kubernetes then makes no new pods for the slice until the stranded pod has
// gone, and removing that is safe only once its command cannot be writing.
namespace slipway::recovery {

struct RunSight {
  const k8s::JobSet& job_set;
  const std::vector<k8s::Pod>& pods;
  // Those that have just been deleted.
  const std::vector<k8s::Pod>& departed;
  const std::map<std::string, k8s::Node>& nodes;
};

bool is_under_way(const k8s::JobSet& job_set);

// A pod of that attempt that a preemption or a drain had begun to take away by `failure`, or null.
const k8s::Pod* pod_taken_before(const RunSight& run, std::int64_t attempt,
                                 const std::string& failure);

// The run's pods on silent nodes, apart from those that have ended and are in nobody's way.
std::vector<const k8s::Pod*> stranded_pods(const RunSight& run);

// A pod whose answer would show that the way to the stranded ones is open; null if there is none.
const k8s::Pod* witness_of(const RunSight& run);

// What came of trying to connect to a stranded pod.
enum class Reach {
  answers,
  // It did not answer, and a witness did.
  unreachable,
  // Neither did, so a firewall may be in the way.
  unknown,
};

struct Rescue {
  // Why all workers are to start again without using a restart; empty if they are not.
  std::string restart;
  // The pods to end and remove.
  std::vector<const k8s::Pod*> releases;

  bool is_empty() const { return restart.empty() && releases.empty(); }
};

// What one controller has seen of one run. All times are its own, so a controller that has just
// started waits the full time again, and no other machine's clock matters.
class Vigil {
 public:
  void observe(const RunSight& run, Time now);
  void note_reach(const std::string& pod, Reach reach, Time now);

  // Call `observe` first. `has_room` says whether healthy nodes could take the pod's place.
  Rescue judge(const RunSight& run, const std::function<bool(const k8s::Pod&)>& has_room,
               Time now) const;

 private:
  struct Sighting {
    // Since when it has not answered, and whether a witness did meanwhile.
    std::optional<Time> unreached;
    bool is_confirmed = false;
    // Since when no other worker of its attempt has run.
    std::optional<Time> deserted;
  };

  bool is_unreached_for(const k8s::Pod& pod, Duration if_confirmed, Time now) const;
  bool has_stopped(const k8s::Pod& pod, Time now) const;
  void hear_supervisor(const k8s::Pod& ended, const RunSight& run, Time now);

  // These are by the pod's name.
  std::map<std::string, Sighting> stranded_;
  // Pods whose supervisors were in a group that has ended, and those that it gave up on, and when.
  std::set<std::string> grouped_;
  std::map<std::string, Time> lost_;
};

}  // namespace slipway::recovery
