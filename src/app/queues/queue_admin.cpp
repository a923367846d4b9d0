#include "app/queues/queue_admin.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/cluster/glance.hpp"
#include "app/notices/destinations.hpp"
#include "app/queues/queues.hpp"
#include "app/queues/sharing.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "app/submit/queue_context.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/records.hpp"
#include "decide/cluster/controllers.hpp"
#include "decide/queues/approval.hpp"
#include "decide/queues/identity.hpp"
#include "decide/queues/limits.hpp"
#include "decide/queues/shares.hpp"
#include "decide/storage/team_access.hpp"
#include "decide/workload/spec.hpp"
#include "io/kube/client.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::app {
namespace {

using queues::Queue;

// A queue may be short of quota because the cluster has shrunk, but never because of a command.
queues::Division checked_division(const QueueLists& lists, const std::vector<Queue>& all,
                                  bool asks_for_quota) {
  queues::Division division = divide(lists.whole, lists.flavors, all);
  const auto before = divide(lists.whole, lists.flavors, lists.queues).shortfalls;
  for (const std::string& shortfall : division.shortfalls) {
    if (asks_for_quota && !std::ranges::contains(before, shortfall)) {
      throw Error(ErrorCode::quota_exceeded, "the cluster has too little for that quota",
                  "with it, " + shortfall,
                  "see `slipway queue list`; lower a quota, use --borrow, or grow the cluster");
    }
    console::warn(shortfall);
  }
  return division;
}

// Waits for a concurrent change that has taken quota from the default queue and not yet given it to
// its own, since that quota would seem free. The wait is short: it may have been interrupted.
QueueLists settled_queues(Session& session) {
  QueueLists lists;
  poll_until(3s, [&] {
    lists = read_queues(session.kube());
    queues::Division division = divide(lists.whole, lists.flavors, lists.queues);
    division.cluster_queues.resize(1);
    plan::Plan pending;
    if (plan_division(pending, division, lists.stored, {}).empty()) return true;
    session.forget_early_reads();
    return false;
  });
  return lists;
}

plan::Plan plan_queue_offline(Session& session, const Queue& queue) {
  Json whole = queues::undivided(nullptr);
  whole["spec"]["resourceGroups"] = plan::unknown;
  plan::Plan steps;
  plan_division(steps, queues::divide(whole, {}, {queue}), {}, {});
  if (queue.is_default()) return steps;
  queues::plan_limits(steps, {queue}, {}, {});
  plan_team(steps, session, queue, observe_team(session, queue, Readable::nothing), {});
  return steps;
}

// Kueue leaves a held ClusterQueue out of its sums, so what that had borrowed would seem free.
void check_borrows_nothing(const Queue& queue, const QueueLists& lists) {
  for (const k8s::Quota& quota : summary_of(queue, lists.cluster_queues).usage()) {
    if (quota.borrowed < 1) continue;
    throw Error(ErrorCode::failed_precondition, "cannot hold queue \"" + queue.name + "\"",
                "its runs have borrowed quota, which a team could then not take back",
                "wait until they end, or use --state drained");
  }
}

plan::Plan plan_queue_change(Session& session, const QueueLists& lists, const Queue& before,
                             const Queue& queue, const plan::Plan& pending = {},
                             const storage::Inventory& earlier = {}) {
  const auto is_other = [&](const Queue& it) { return it.name != queue.name; };
  const std::vector<Queue> all = with_declared(those_of(lists.queues, is_other), {queue});
  const queues::Division division = checked_division(lists, all, queue.quota != before.quota);
  const queues::Present limits = read_limits(session.kube(), all);
  plan::Plan steps;
  if (queue.is_default()) {
    if (queue.state == queues::State::held) check_borrows_nothing(queue, lists);
    plan_division(steps, division, lists.stored, {});
    if (queue.state == queues::State::drained && before.state != queue.state) {
      for (plan::Step& step : steps) {
        step.reason = "its running work is stopped, and waits";
        step.needs_consent = true;
      }
    }
    plan_limits(steps, all, limits, {});
    return steps;
  }
  TeamAndStorage seen = observe_team(session, queue, Readable::all, pending);
  append_all(seen.noted_buckets, buckets_needed(before, earlier));
  plan::Ids ready =
      plan_withdrawals(steps, session, before.is_default() ? queue : before, all, seen);
  ready = ready + plan_division(steps, division, lists.stored, ready);
  plan_limits(steps, all, limits, ready);
  plan_team(steps, session, queue, seen, ready);
  return steps;
}

void warn_of_fabrics(const Queue& queue) {
  if (queue.is_privileged) return;
  queues::Amounts amounts = queue.quota;
  amounts.insert(queue.borrowing.begin(), queue.borrowing.end());
  for (const auto& [name, count] : amounts) {
    if (name == "cpu" || !workload::Spec{.device = device_named(name)}.has_fabric()) continue;
    console::warn(fmt::format(
        "queue \"{}\" can run {} only with --privileged on, since GPUDirect needs host folders",
        queue.name, name));
  }
}

void check_can_use_roles(const Queue& queue, const gke::Cluster& gke) {
  if (!gke.exists || !gke.workload_pool.empty() || (queue.roles.empty() && queue.buckets.empty()))
    return;
  throw Error(ErrorCode::failed_precondition,
              "cannot grant roles to the account of queue \"" + queue.name + "\"",
              "the cluster does not have Workload Identity",
              "run `slipway cluster create` with --enable-workload-identity");
}

// A guess at what the plan will read, which is right if the queue has its usual namespace.
std::vector<k8s::Ref> refs_for_change(const queues::QueueOptions& asked) {
  std::vector<k8s::Ref> refs = {cluster::kueue_config, cluster::deployment_of(pinned_kueue)};
  if (asked.preset) refs.push_back(queues::presets_map());
  const Queue guess = with_options({}, asked);
  if (guess.is_default() || !is_lower_word(guess.name_space, "-", 63) ||
      !is_lower_word(guess.service_account, "-", 63)) {
    return refs;
  }
  queues::ObservedTeam team;
  team.namespace_objects = cluster::namespace_objects(guess.name_space);
  append_all(refs, team_refs(guess, team));
  append_all(refs, inventory_refs(guess.name_space));
  return refs;
}

// Sets `queue` to the settings that the plan stores.
plan::Plan plan_queue_online(Session& session, const queues::QueueOptions& asked, bool may_be_new,
                             Queue& queue) {
  Glance glance(session);
  glance.at_queues().at(refs_for_change(asked));
  const gke::Cluster gke = connect_to_cluster(session);
  kube::Client& kube = session.kube();
  const QueueLists lists = asked.quota ? settled_queues(session) : read_queues(kube);
  const Queue* stored = find_named(lists.queues, asked.name);
  const Queue before =
      may_be_new && stored == nullptr ? Queue{} : require(lists.queues, asked.name);
  queue = with_options(before, asked);
  if (stored != nullptr) queue.stored = queues::with_declared({before}, {queue}).front().stored;
  validate(queue);
  check_place(queue, lists.queues, lists.cluster_queues);
  check_can_use_roles(queue, gke);
  queues::check_can_enforce_approval(queue, gke, {});
  if (asked.preset && !queue.preset.empty()) check_preset_exists(session, queue.preset);
  plan::Plan steps = plan_queue_change(session, lists, before, queue);
  plan_sharing(steps, session, lists.queues, with_declared(lists.queues, {queue}));
  queues::Names pools = queues::pools_without_identity(gke, {});
  if (gains_confined_quota(stored, queue)) {
    if (!gke.exists)
      pools = queues::pools_without_identity(kube.list<k8s::Node>({k8s::kinds::node}));
    ask_about_identity(steps, queue, pools);
  } else if (!pools.empty() && !queue.is_default() && !queue.is_privileged) {
    console::warn(identity_risk(queue, pools));
  }
  return steps;
}

}  // namespace

QueueChange set_queue(Session& session, queues::QueueOptions asked, bool may_be_new,
                      const ChangeOptions& options) {
  const queues::Names notify = asked.notify.value_or(queues::Names());
  asked.notify = asked.notify.transform(recovery::destination_names);
  Queue queue = with_options({}, asked);
  if (options.is_offline && !may_be_new && !queue.is_default()) {
    throw usage_error("cannot plan this offline", "the plan follows from the queue's settings",
                      "leave out --offline");
  }
  if (options.is_offline) validate(queue);
  ChangeResult result = apply_plan(session, options, [&](const Change& change) {
    plan::Plan steps = change.is_offline() ? plan_queue_offline(session, queue)
                                           : plan_queue_online(session, asked, may_be_new, queue);
    if (change.is_offline()) plan_sharing(steps, session, {}, {queue}, Readable::nothing);
    warn_of_fabrics(queue);
    const auto seen =
        change.is_offline() ? ObservedDestinations() : observe_destinations(session, notify);
    append_all(steps, plan_notify(session, seen, notify, queue.name));
    return steps;
  });
  return {std::move(result), std::move(queue)};
}

std::vector<queues::Summary> list_queues(Session& session, const std::string& name) {
  kube::Client& kube = session.kube();
  std::vector<k8s::ClusterQueue> cluster_queues;
  std::vector<k8s::ResourceFlavor> flavors;
  const auto read_flavors = [&] {
    flavors = kube.list<k8s::ResourceFlavor>({k8s::kinds::resource_flavor});
  };
  run_together({[&] { cluster_queues = kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); },
                [&] { is_permitted(read_flavors); }});
  const std::vector<Queue> all = queues::queues_in(cluster_queues);
  if (!name.empty()) return {summary_of(require(all, name), cluster_queues, flavors)};
  return list_of(all,
                 [&](const Queue& queue) { return summary_of(queue, cluster_queues, flavors); });
}

void update_team(Change& change, const std::string& name, plan::Plan& steps,
                 const storage::Inventory& earlier) {
  constexpr int most_plans = 5;
  const plan::Plan pending = change.is_dry_run() ? change.result().steps : plan::Plan();
  const auto attempt = [&] {
    const QueueLists lists = read_queues(change.session().kube());
    const Queue* queue = find_named(lists.queues, name);
    if (queue == nullptr) return;
    steps.clear();
    steps = without_steps(
        plan_queue_change(change.session(), lists, *queue, *queue, pending, earlier), pending);
    change.carry_out(steps);
    require_consent(change.result());
  };
  change.until_current(attempt, most_plans);
}

}  // namespace slipway::app
