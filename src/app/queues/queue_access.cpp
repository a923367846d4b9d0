// Takes from a team's account and namespace the access that its queue no longer gives.
#include <fmt/format.h>

#include <algorithm>

#include "app/cluster/addons.hpp"
#include "app/cluster/clusters.hpp"
#include "app/queues/queues.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/queues/documents.hpp"
#include "decide/queues/limits.hpp"
#include "decide/storage/team_access.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

using queues::Names;
using queues::Queue;

// The namespace's queues, each with the buckets of its Storages and connections added.
std::vector<Queue> with_all_buckets(std::vector<Queue> queues, const std::string& name_space,
                                    const storage::Inventory& inventory,
                                    const k8s::ConfigMap& connections) {
  std::erase_if(queues, [&](const Queue& it) { return it.name_space != name_space; });
  for (Queue& queue : queues)
    append_all(queue.buckets, buckets_needed(queue, inventory) + queues::buckets_in(connections));
  return queues;
}

bool has_other_clusters(Session& session) {
  const auto reply = if_allowed([&] { return session.clusters(); });
  return !reply || reply->may_have_several();
}

// Whether a flag named the grant, or it came with a Storage or a connection.
enum class GrantedBy { flag, storage };

plan::Ids plan_revoking(plan::Plan& steps, Session& session, const Queue& had,
                        const std::vector<Queue>& kept, GrantedBy given, const Names& noted = {},
                        const queues::ObservedTeam* known = nullptr) {
  queues::ObservedTeam seen{.noted_buckets = noted, .project = session.target().project};
  const std::vector<plan::GrantRoles> taken = grants_taken(had, kept, seen);
  if (taken.empty()) return {};
  if (!session.target().context.empty()) {
    const auto is_lost = [&](const plan::GrantRoles& it) { return is_loss(it, kept, seen); };
    if (given == GrantedBy::storage && std::ranges::none_of(taken, is_lost)) return {};
    throw usage_error(fmt::format("cannot use --context for queue \"{}\"", had.name),
                      "its account is to lose roles in Google Cloud",
                      "name the cluster with --cluster");
  }
  for (const plan::GrantRoles& grant : taken) seen.policies[grant.resource];
  const auto read_policy = [&](auto& entry) {
    if (known != nullptr) entry.second = value_of(known->policies, entry.first);
    if (!entry.second.is_null()) return;
    // A bucket that was deleted has a null policy, since its grants went with it.
    const auto read = [&] {
      return entry.first.starts_with("storage/")
                 ? read_bucket_policy(session, last_part(entry.first))
                 : read_iam_policy(session, entry.first);
    };
    entry.second = given == GrantedBy::flag ? read() : if_allowed(read).value_or(plan::unknown);
  };
  const auto read_number = [&] {
    const bool is_known = known != nullptr && known->project_number != plan::unknown;
    seen.project_number = is_known ? known->project_number : session.project_number();
  };
  run_together({read_number, [&] { for_all(seen.policies, read_policy); }});
  const std::size_t first = steps.size();
  plan::Ids ids = plan_revocations(steps, had, kept, seen);
  // With no other cluster whose accounts lose the role too, only a role that stays needs consent.
  if (given == GrantedBy::storage && !ids.empty() && !has_other_clusters(session)) {
    for (plan::Step& step : steps | std::views::drop(first))
      step.needs_consent = std::get<plan::GrantRoles>(step.action).if_allowed;
  }
  return ids;
}

}  // namespace

Queue with_only(Queue queue, Names buckets) {
  queue.roles.clear();
  queue.buckets = std::move(buckets);
  return queue;
}

plan::Ids plan_withdrawals(plan::Plan& steps, Session& session, const Queue& before,
                           const std::vector<Queue>& kept, const TeamAndStorage& seen) {
  const std::string& space = before.name_space;
  const std::vector<Queue> staying =
      with_all_buckets(kept, space, seen.inventory, queues::connections_in(seen.objects, space));
  const Names& noted = seen.noted_buckets;
  const Queue mounter = with_only(before, storage::buckets_reached(before, seen.inventory) + noted);
  const plan::Ids named =
      plan_revoking(steps, session, before, staying, GrantedBy::flag, {}, &seen);
  const plan::Ids revoked =
      named + plan_revoking(steps, session, mounter, staying, GrantedBy::storage, noted, &seen);
  // A claim also records which bucket was granted, so it goes after the roles.
  plan::Ids ids = revoked;
  const auto volumes = storage::volumes_kept(space, kept, seen.inventory);
  for (plan::Step step : storage::plan_withdrawal(space, volumes, seen.inventory)) {
    step.after = step.after + revoked;
    ids.push_back(add_once(steps, std::move(step)));
  }
  return ids;
}

plan::Plan plan_revoking_all(Session& session) {
  const auto teams = those_of(read_queue_settings(session.kube()), std::not_fn(&Queue::is_default));
  std::vector<TeamAndStorage> together;
  try {
    together = observe_departing(session, teams);
  } catch (const Error&) {
    // Each is then read alone, so that what cannot be read of one does not stop the others.
    together.clear();
  }
  std::vector<plan::Plan> parts(teams.size());
  for_all(std::views::iota(std::size_t{0}, teams.size()), [&](std::size_t i) {
    Queue queue = teams[i];
    const TeamAndStorage* known = together.empty() ? nullptr : &together[i];
    const auto add_buckets = [&](const TeamAndStorage& seen) {
      append_all(queue.buckets, seen.noted_buckets + buckets_reached(queue, seen.inventory));
    };
    warn_if_unreadable("which buckets queue \"" + queue.name + "\" has through storage", [&] {
      if (known != nullptr) return add_buckets(*known);
      add_buckets(observe_team(session, with_only(queue, {}), Readable::all));
    });
    warn_if_unreadable(
        "the roles of queue \"" + queue.name + "\", so its account may keep them",
        [&] { plan_revoking(parts[i], session, queue, {}, GrantedBy::storage, {}, known); });
  });
  plan::Plan steps;
  for (plan::Plan& part : parts) append_all(steps, std::move(part));
  return steps;
}

plan::Plan plan_connections(Session& session, const std::string& name_space,
                            const k8s::ConfigMap& connections, const queues::Documents& documents,
                            plan::Plan storing) {
  const auto is_own = [&](const Queue& it) { return it.name_space == name_space; };
  return plan_connections(session, those_of(read_visible_queues(session.kube()), is_own),
                          connections, documents, std::move(storing));
}

plan::Plan plan_connections(Session& session, const std::vector<Queue>& own,
                            const k8s::ConfigMap& connections, const queues::Documents& documents,
                            plan::Plan storing) {
  if (own.empty()) return storing;
  const std::string& name_space = own.front().name_space;
  queues::Present present;
  if (!is_permitted([&] { present = read_limits(session.kube(), own); })) {
    throw Error(ErrorCode::permission_denied,
                "cannot change the connections of namespace " + name_space,
                "it is a team's, so only a cluster administrator may", "ask one to do it");
  }
  const k8s::Ref ref = queues::connections_map(name_space);
  const k8s::ConfigMap after = queues::connections_after(connections, documents);
  // Of this ConfigMap, `plan_limits` reads only the annotation that the patch sets.
  present[ref.path()] = queues::withdrawal_patch(after);
  plan::Plan steps;
  if (queues::withdrawn_in(after) != queues::withdrawn_in(connections)) {
    add(steps, {"withdrawn", "note what the runs of " + name_space + " may no longer name",
                "a Secret or a claim is withdrawn with its last connection",
                plan::PatchObject{ref, queues::withdrawal_patch(after)}});
  }
  plan_limits(steps, own, present, all_ids(steps));
  if (const Names buckets = queues::buckets_in(connections); !buckets.empty()) {
    const auto staying =
        with_all_buckets(own, name_space, read_inventory(session, name_space), after);
    for (const Queue& it : staying)
      plan_revoking(steps, session, with_only(it, buckets), staying, GrantedBy::storage, buckets);
  }
  const plan::Ids first = last_steps(steps);
  for (plan::Step& step : storing) {
    step.after = step.after + first;
    add(steps, std::move(step));
  }
  return steps;
}

}  // namespace slipway::app
