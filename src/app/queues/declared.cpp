// The teams of a cluster's file. Each is planned from what concerns its own namespace alone, so
// that the reads, the time and the plan grow with the number of queues and no faster.
#include <algorithm>

#include "app/queues/queues.hpp"
#include "app/queues/sharing.hpp"
#include "base/parallel.hpp"
#include "decide/queues/approval.hpp"
#include "decide/queues/identity.hpp"
#include "decide/queues/limits.hpp"
#include "decide/queues/shares.hpp"

namespace slipway::app {
namespace {

using queues::Queue;

class DeclaredPlanner {
 public:
  DeclaredPlanner(plan::Plan& steps, Session& session, const Declared& declared,
                  const std::vector<k8s::ClusterQueue>& cluster_queues)
      : steps_(steps), session_(session), declared_(declared) {
    for (const k8s::ClusterQueue& it : cluster_queues) cluster_queues_[it.name] = {it};
    const std::vector<Queue> present = queues::queues_in(cluster_queues);
    for (const Queue& queue : present) before_[queue.name] = queue;
    const auto names = std::ranges::to<std::set>(list_of(declared.queues, &Queue::name));
    all_ = with_declared(present, declared.queues);
    for (const Queue& queue : all_) {
      if (queue.is_default()) continue;
      neighbours_[queue.name_space].push_back(queue);
      if (names.contains(queue.name)) teams_.push_back(queue);
    }
    // A queue's own step has its label for an id, and may come after one that lowers its quota.
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const std::string& id = steps[i].id;
      places_[id.starts_with("lower/") ? id.substr(id.find('/') + 1) : id].push_back(i);
    }
  }

  void run(const gke::Cluster& gke, Readable readable) {
    check(gke, readable);
    run_together({[&] { seen_ = observe_teams(session_, teams_, readable, declared_.storing); },
                  [&] {
                    if (readable == Readable::all) limits_ = read_limits(session_.kube(), all_);
                  }});
    const plan::Ids cluster = last_steps(steps_);
    JoinedPlan first;
    std::map<std::string, std::vector<std::size_t>> teams_in;
    std::map<std::string, plan::Ids> taken_in;
    for (std::size_t i = 0; i < teams_.size(); ++i) {
      plan::Plan part = withdrawals_of(i);
      append_all(taken_in[teams_[i].name_space], all_ids(part));
      first.add_all(std::move(part));
      teams_in[teams_[i].name_space].push_back(i);
    }
    JoinedPlan last;
    for (const std::string& name_space : namespaces_in_order()) {
      const plan::Ids after = cluster + value_of(taken_in, name_space);
      plan::Plan part;
      plan_limits(part, neighbours_.at(name_space), limits_, after);
      for (const std::size_t i : value_of(teams_in, name_space)) plan_one(part, i, after);
      last.add_all(std::move(part));
    }
    plan::Plan whole = first.take();
    append_all(whole, std::move(steps_));
    append_all(whole, last.take());
    steps_ = std::move(whole);
  }

 private:
  const Queue* stored(const Queue& queue) const {
    const auto found = before_.find(queue.name);
    return found == before_.end() ? nullptr : &found->second;
  }

  const std::vector<std::size_t>& places_of(const Queue& queue) const {
    return value_of(places_, k8s::Ref{k8s::kinds::cluster_queue, "", queue.name}.label());
  }

  void check(const gke::Cluster& gke, Readable readable) {
    const queues::Names pools = queues::pools_without_identity(gke, steps_);
    for (const Queue& queue : teams_) {
      const Queue* before = stored(queue);
      const auto& places = places_of(queue);
      if (readable != Readable::nothing && !places.empty() && gains_confined_quota(before, queue)) {
        plan::Plan own = {steps_[places.back()]};
        ask_about_identity(own, queue, pools);
        steps_[places.back()] = std::move(own.front());
      }
      check_place(queue,
                  with_declared(neighbours_.at(queue.name_space), {before ? *before : queue}),
                  value_of(cluster_queues_, queue.name));
    }
    if (const Queue* guarded = find_by(teams_, true, &Queue::requires_approval))
      queues::check_can_enforce_approval(*guarded, gke, steps_);
  }

  // These go before the queue's settings change.
  plan::Plan withdrawals_of(std::size_t team) {
    const Queue& queue = teams_[team];
    const Queue* before = stored(queue);
    plan::Plan part;
    const plan::Ids taken = plan_withdrawals(part, session_, before ? *before : queue,
                                             neighbours_.at(queue.name_space), seen_[team]);
    for (const std::size_t place : places_of(queue)) append_all(steps_[place].after, taken);
    return part;
  }

  // The first one brings the objects that all share, and these must include the approval policy.
  std::vector<std::string> namespaces_in_order() const {
    auto names = std::ranges::to<std::vector<std::string>>(std::views::keys(neighbours_));
    std::ranges::stable_partition(names, [&](const std::string& name) {
      return std::ranges::any_of(neighbours_.at(name), &Queue::requires_approval);
    });
    return names;
  }

  void plan_one(plan::Plan& part, std::size_t team, const plan::Ids& after) {
    Queue queue = teams_[team];
    // As if it had them before, so that one which the file has yet to attach is passed over.
    queue.stored["storages"] = queue.storages;
    app::plan_team(part, session_, queue, seen_[team], after);
    if (!declared_.storing.steps.empty()) return;
    std::erase_if(part, [&](const plan::Step& step) {
      const auto* grant = std::get_if<plan::GrantRoles>(&step.action);
      return grant != nullptr && declared_.storing.new_buckets.contains(grant->resource);
    });
  }

  plan::Plan& steps_;
  Session& session_;
  const Declared& declared_;
  // All queues as they will be, and the teams among them that are declared.
  std::vector<Queue> all_;
  std::vector<Queue> teams_;
  // By name.
  std::map<std::string, Queue> before_;
  std::map<std::string, std::vector<k8s::ClusterQueue>> cluster_queues_;
  // By namespace.
  std::map<std::string, std::vector<Queue>> neighbours_;
  // In `steps_`, by id.
  std::map<std::string, std::vector<std::size_t>> places_;
  std::vector<TeamAndStorage> seen_;
  queues::Present limits_;
};

}  // namespace

void plan_declared(plan::Plan& steps, Session& session, const Declared& declared,
                   const std::vector<k8s::ClusterQueue>& cluster_queues, const gke::Cluster& gke,
                   Readable readable) {
  DeclaredPlanner(steps, session, declared, cluster_queues).run(gke, readable);
  const std::vector<queues::Queue> before = queues::queues_in(cluster_queues);
  plan_sharing(steps, session, before, queues::with_declared(before, declared.queues), readable);
}

}  // namespace slipway::app
