#include <fmt/format.h>

#include <atomic>

#include "app/nodes/machines.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "controller/recovery/duties.hpp"
#include "controller/recovery/knock.hpp"
#include "controller/recovery/silence.hpp"
#include "controller/requests.hpp"
#include "decide/recovery/fleet.hpp"
#include "decide/recovery/restarts.hpp"
#include "decide/recovery/vigil.hpp"
#include "decide/workload/runs/status.hpp"
#include "io/http/retry.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::controller {
namespace {

// How long a host has to answer, and so how often a stranded run is looked at.
constexpr Duration knock_patience = 3s;

using Loads = std::map<std::string, recovery::Load>;

// Only the run's own turn touches this.
struct Patient {
  recovery::Vigil vigil;
  Time knocked;
  std::map<std::string, Knock> knocks;
  std::optional<Knock> witness;

  void knock(const recovery::RunSight& run, Time time) {
    if (time - knocked < knock_patience) return;
    using enum recovery::Reach;
    const bool is_witnessed = witness && witness->was_answered();
    for (auto& [pod, it] : knocks)
      vigil.note_reach(pod,
                       it.was_answered() ? answers
                       : is_witnessed    ? unreachable
                                         : unknown,
                       time);
    knocks.clear();
    witness.reset();
    for (const k8s::Pod* pod : stranded_pods(run)) {
      if (pod->ip.empty()) {
        vigil.note_reach(pod->name, unknown, time);
      } else {
        knocks.try_emplace(pod->name, pod->ip, k8s::supervisor_port);
      }
    }
    if (const k8s::Pod* other = knocks.empty() ? nullptr : witness_of(run))
      witness.emplace(other->ip, k8s::supervisor_port);
    knocked = time;
  }
};

Loads loads_of(const std::vector<k8s::Pod>& pods) {
  Loads loads;
  for (const k8s::Pod& pod : pods) {
    if (pod.has_ended() || pod.spec.node_name.empty()) continue;
    loads[pod.spec.node_name].chips += pod.spec.chips();
    loads[pod.spec.node_name].cpus += pod.spec.requested("cpu");
  }
  return loads;
}

void fence(kube::Client& kube, const std::string& name, bool is_wanted) try {
  if (!app::set_taint(kube, {name, recovery::broken_slice.key, is_wanted})) return;
  console::note(
      fmt::format("node {}: its slice is {}", name, is_wanted ? "broken" : "whole again"));
} catch (const http::StatusError& error) {
  // Where nodes may not be changed, a run that lands on the broken slice waits for its repair.
  if (http::is_transient(error) || error.status() == 409) throw;
  complain("taints", error);
}

void set_count(kube::Client& kube, const k8s::JobSet& job_set, const std::string& name,
               std::int64_t count) {
  kube.patch(
      {k8s::kinds::job_set, job_set.name_space, job_set.name + "/status"},
      {{"metadata", {{"resourceVersion", job_set.resource_version}}}, {"status", {{name, count}}}});
}

// This is what JobSet does for a restart that it does not count, whatever the failure policy says:
// it then replaces all Jobs of earlier attempts, and no longer looks at how they ended.
void restart_for_free(kube::Client& kube, const k8s::JobSet& job_set) {
  set_count(kube, job_set, "restarts", job_set.restarts + 1);
}

// As Kubernetes' collector does once a node has gone. A Job waits for a pod until it has ended.
void release(kube::Client& kube, const k8s::Pod& pod, Time time) try {
  const k8s::Ref ref{k8s::kinds::pod, pod.name_space, pod.name};
  if (!pod.has_ended()) {
    const Json condition = {{"type", "DisruptionTarget"},
                            {"status", "True"},
                            {"reason", "DeletionBySlipway"},
                            {"message", "its node has stopped answering"},
                            {"lastTransitionTime", format_time(time)}};
    kube.patch({ref.kind, ref.name_space, ref.name + "/status"},
               {{"metadata", {{"uid", pod.uid}}},
                {"status", {{"phase", "Failed"}, {"conditions", Json::array({condition})}}}});
  }
  const Json options = {{"gracePeriodSeconds", 0}, {"preconditions", {{"uid", pod.uid}}}};
  kube.send({.method = "DELETE",
             .url = ref.path(),
             .headers = {{"Content-Type", "application/json"}},
             .body = compact_json(options)},
            "delete " + ref.label());
} catch (const http::StatusError& error) {
  if (error.status() != 404) throw;
}

class Rescuing : public Duty {
 public:
  void on_glance(const Glance& glance) override {
    const RunObjects& objects = glance.run;
    if (!objects.job_set || objects.is_gone || objects.pods.empty()) return forget(objects.id);
    const recovery::RunSight run{*objects.job_set, objects.pods, objects.departed, objects.nodes};
    Patient& patient = admit(objects);
    patient.vigil.observe(run, glance.now);
    const auto stranded = stranded_pods(run);
    if (!stranded.empty()) {
      glance.world.wake(objects.id, knock_patience);
      if (fleet_of(glance.world).is_in_outage()) {
        // Once it is over, the nodes that are still silent get their full time to come back.
        patient = {};
        return;
      }
    }
    patient.knock(run, glance.now);
    const auto has_room = [&](const k8s::Pod& pod) { return room_for(glance, pod).is_enough(); };
    const recovery::Rescue rescue = patient.vigil.judge(run, has_room, glance.now);
    if (!rescue.is_empty()) carry_out(glance, rescue, stranded);
    // A run that waits for a slice should not wait for the timer too.
    if (has_broken_slice_ && std::ranges::any_of(objects.pods, &k8s::Pod::is_unschedulable)) {
      glance.world.wake(objects.id, knock_patience);
      fence_slices(glance.kube, glance.world);
    }
  }

  // The ledger follows JobSet's count before the next turn, so nothing is given back twice.
  void on_run(Turn& turn) override {
    const RunObjects& objects = turn.run;
    if (!objects.job_set || objects.is_gone || !objects.job_set->terminal_state.empty()) return;
    const k8s::JobSet& job_set = *objects.job_set;
    const std::int64_t count = recovery::restarts_to_give_back(
        turn.ledger, {job_set, objects.pods, objects.departed, objects.nodes});
    if (count == 0) return;
    set_count(turn.kube, job_set, "restartsCountTowardsMax",
              job_set.restarts_count_towards_max - count);
    console::note(fmt::format("{}/{}: gave back {} that a lost node had used", job_set.name_space,
                              job_set.name, count_of(count, "restart")));
  }

  void on_timer(kube::Client& kube, World& world, Time /*now*/) override {
    fence_slices(kube, world);
  }

 private:
  void fence_slices(kube::Client& kube, const World& world) {
    const recovery::Fleet fleet = fleet_of(world);
    has_broken_slice_ = fleet.has_broken_slice();
    for_all(fleet.taint_changes(), [&](const auto& it) { fence(kube, it.first, it.second); });
  }

  Patient& admit(const RunObjects& run) {
    Loads loads = loads_of(run.pods);
    const std::scoped_lock lock(mutex_);
    loads_[run.id] = std::move(loads);
    return patients_[run.id];
  }

  void forget(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    loads_.erase(id);
    patients_.erase(id);
  }

  recovery::Room room_for(const Glance& glance, const k8s::Pod& pod) {
    // A sweep's other trials keep their places.
    const bool stays = glance.run.job_set.value().annotation(workload::kind_annotation) == "sweep";
    Loads others;
    std::unique_lock lock(mutex_);
    for (const auto& [id, loads] : loads_) {
      if (id == glance.run.id && !stays) continue;
      for (const auto& [node, load] : loads) {
        others[node].chips += load.chips;
        others[node].cpus += load.cpus;
      }
    }
    lock.unlock();
    recovery::Room room(glance.run.job_set.value(), pod);
    glance.world.for_each_node(
        [&](const k8s::Node& node) { room.add(node, value_of(others, node.name)); });
    return room;
  }

  void carry_out(const Glance& glance, const recovery::Rescue& rescue,
                 const std::vector<const k8s::Pod*>& stranded) {
    const k8s::JobSet& job_set = glance.run.job_set.value();
    const std::string run = job_set.name_space + "/" + job_set.name;
    const auto is_confirmed = [&](const k8s::Pod* pod) {
      return is_still_silent(glance.kube, glance.run.nodes.at(pod->spec.node_name));
    };
    if (!rescue.restart.empty() && (stranded.empty() || is_confirmed(stranded.front()))) {
      restart_for_free(glance.kube, job_set);
      console::note(fmt::format("{}: restarted for free, as {}", run, rescue.restart));
    }
    if (stranded.empty()) return;
    // Until it is released, a stranded pod keeps other slices' pods out of its pool by itself.
    fence_slices(glance.kube, glance.world);
    for_all(rescue.releases, [&](const k8s::Pod* pod) {
      if (!is_confirmed(pod)) return;
      release(glance.kube, *pod, glance.now);
      console::note(
          fmt::format("{}: removed pod {} of silent node {}", run, pod->name, pod->spec.node_name));
    });
  }

  std::atomic<bool> has_broken_slice_ = false;
  std::mutex mutex_;
  // These are by the run's id.
  std::map<std::string, Loads> loads_;
  std::map<std::string, Patient> patients_;
};

}  // namespace

std::unique_ptr<Duty> rescuing() { return std::make_unique<Rescuing>(); }

}  // namespace slipway::controller
