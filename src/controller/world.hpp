#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <set>

#include "controller/agenda.hpp"
#include "controller/watched.hpp"
#include "decide/ledger/bounds.hpp"
#include "decide/ledger/sighting.hpp"
#include "io/kube/watch.hpp"

// What the controller knows of the cluster, and the duties that it performs with that.
namespace slipway::controller {

using ledger::RunObjects;

// The watched objects, as watched.hpp slims them. A change gives its run a turn. Safe from any
// thread.
class World {
 public:
  explicit World(Agenda& agenda) : agenda_(agenda) {}

  std::optional<k8s::Node> node(const std::string& name) const;
  // `use` runs under the world's lock, so it must be quick and must not call the world.
  void for_each_node(const std::function<void(const k8s::Node&)>& use) const;
  // A copy. Outside a turn, its ledger may be abridged.
  RunObjects run(const std::string& id) const;
  std::vector<ledger::ClosedLedger> closed_ledgers() const;
  // Whether some ledger of the namespace has lines that a sheet may have too.
  bool is_filing_in(const std::string& name_space) const;
  // Gives the run a turn, after `delay` at the latest.
  void wake(const std::string& id, Duration delay = 0ms) { agenda_.add(id, delay); }

  // A finished run keeps its pods until its TTL, and they may be most of a cluster's.
  bool is_needless(JsonView pod) const;
  // For the watches. `are_whole` means a fresh list.
  void take(kube::Changes<WatchedJobSet> changes, bool are_whole);
  void take(kube::Changes<WatchedWorkload> changes, bool are_whole);
  void take(kube::Changes<WatchedPod> changes, bool are_whole);
  void take(kube::Changes<WatchedNode> changes, bool are_whole);
  void take(kube::Changes<WatchedLedger> changes, bool are_whole);

  // A ledger as it has just been written or read, which its watch may not have shown yet.
  void remember(k8s::Ledger ledger);
  void forget_ledger(const std::string& id);
  // Lets go of a run that has gone.
  void forget(const std::string& id);
  // Lets go of the pods that the ledger has no more use for.
  void tidy(const std::string& id);

 private:
  struct Departed {
    k8s::Pod pod;
    Time time;
  };
  struct Entry {
    std::optional<WatchedJobSet> job_set;
    bool is_gone = false;
    Time changed;
    std::optional<ledger::LoneWorkload> lone;
    // These two are by their watches' keys.
    kube::ByName<k8s::KueueWorkload> kueue_workloads;
    kube::ByName<k8s::Pod> pods;
    std::map<std::string, Departed> departed;
    std::map<std::string, k8s::Node> lost_nodes;
    std::optional<k8s::Ledger> ledger;

    // It has finished, and all that its pods say has been written down.
    bool is_settled() const;
  };

  // The caller of these holds the lock.
  void remove_job_set(const std::string& key, bool was_seen);
  void remove_workload(const std::string& key, bool was_seen);
  void remove_pod(const std::string& key);
  void put_pod(const std::string& key, k8s::Pod pod);
  void count_pod(const std::string& id, const k8s::Pod& pod, int change);
  // False if a later version is known.
  bool put_ledger(k8s::Ledger ledger);
  void make_room_for_bulky(const std::string& id);

  Agenda& agenda_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> runs_;
  // The run of each object, by its watch's key.
  StringMap job_set_runs_;
  StringMap workload_runs_;
  StringMap pod_runs_;
  bool has_job_sets_ = false;
  kube::ByName<k8s::Node> nodes_;
  // How many pods each run has on each node.
  std::map<std::string, std::map<std::string, int>> tenants_;
  // These two are by the run's id.
  std::map<std::string, std::int64_t> ledger_versions_;
  std::map<std::string, ledger::ClosedLedger> closed_;
  // The runs whose ledgers may be bulky and whole, the latest last.
  std::deque<std::string> bulky_;
};

// The first look at one run, before any of its logs has been read.
struct Glance {
  kube::Client& kube;
  World& world;
  const RunObjects& run;
  Time now;
};

// One look at one run, after its ledger has been brought up to date.
struct Turn {
  kube::Client& kube;
  World& world;
  const ledger::Sighting& run;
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
  // Before each such turn, for what must be done before JobSet reacts to the same change.
  virtual void on_glance(const Glance& /*glance*/) {}
  // At the start and then once a minute, on the thread that all duties share for that.
  virtual void on_timer(kube::Client& /*kube*/, World& /*world*/, Time /*now*/) {}
  // Once, when the cluster has been read, on a thread that no other duty shares. It need never
  // return: the process ends when it loses the Lease. It must catch what it can recover from.
  virtual void serve(kube::Client& /*kube*/, World& /*world*/) {}
};

}  // namespace slipway::controller
