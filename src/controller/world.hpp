#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "io/kube/watch.hpp"
#include "model/k8s/job_set.hpp"
#include "model/k8s/kueue_workload.hpp"
#include "model/k8s/ledger.hpp"

// What the controller knows of the cluster, and the duties that it performs with that.
namespace slipway::controller {

// A copy of one run's objects. Pod specs keep only their node, selector, containers and grace.
struct RunObjects {
  // The JobSet's uid.
  std::string id;
  // As it was last seen. Nothing if it went while no controller was watching.
  std::optional<k8s::JobSet> job_set;
  bool is_gone = false;
  std::optional<k8s::KueueWorkload> kueue_workload;
  // Those that exist, of any attempt.
  std::vector<k8s::Pod> pods;
  // Those that were deleted since the run's last good turn, as they were last seen.
  std::vector<k8s::Pod> departed;
  // The nodes of those pods, by name. One that has been deleted is missing.
  std::map<std::string, k8s::Node> nodes;
  // Nothing if the run has no open ledger.
  std::optional<k8s::Ledger> ledger;
};

// The watched objects. Safe from any thread.
class World {
 public:
  World();
  ~World();

  std::optional<k8s::Node> node(const std::string& name) const;
  // `use` runs under the world's lock, so it must be quick and must not call the world.
  void for_each_node(const std::function<void(const k8s::Node&)>& use) const;
  RunObjects run(const std::string& id) const;
  // Gives the run a turn, after `delay` at the latest.
  void wake(const std::string& id, Duration delay = 0ms);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// One look at one run, after its ledger has been brought up to date.
struct Turn {
  kube::Client& kube;
  World& world;
  const RunObjects& run;
  // As it is stored. A duty may change its `marks`.
  k8s::Ledger& ledger;
  Time now;
  // Stores the marks, if the ledger is still as it was read, and otherwise throws. The turn is then
  // taken again. So what is done only after `save` is done at most once.
  std::function<void()> save;
  // A duty that has more to do for a run that has gone sets this, and calls `world.wake`.
  bool keeps_ledger_open = false;
};

// Something that the controller does. What a duty throws is logged and tried again later, and does
// not keep the other duties from their turn.
class Duty {
 public:
  virtual ~Duty() = default;

  // When a run's objects, or its pods' nodes, have changed, and once for each run at the start.
  // Several runs have their turns at once, on a few threads, but no run has two.
  virtual void on_run(Turn& /*turn*/) {}
  // At the start and then once a minute, on a thread of its own.
  virtual void on_timer(kube::Client& /*kube*/, World& /*world*/, Time /*now*/) {}
};

}  // namespace slipway::controller
