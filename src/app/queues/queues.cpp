#include "app/queues/queues.hpp"

#include "app/changes/conditional.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage_mounts.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "decide/queues/limits.hpp"
#include "decide/queues/shares.hpp"
#include "decide/storage/team_access.hpp"
#include "io/kube/client.hpp"
#include "io/kube/read_ahead.hpp"

namespace slipway::app {

plan::Plan without_steps(plan::Plan steps, const plan::Plan& done) {
  const auto ids = std::ranges::to<std::set>(all_ids(done));
  const auto is_done = [&](const std::string& id) { return ids.contains(id); };
  std::erase_if(steps, [&](const plan::Step& step) { return is_done(step.id); });
  for (plan::Step& step : steps) std::erase_if(step.after, is_done);
  return steps;
}

QueueLists read_queues(kube::Client& kube) {
  rely_on(kube, {k8s::kinds::cluster_queue});
  QueueLists lists;
  run_together(
      {[&] { lists.stored = kube.list<Json>({k8s::kinds::cluster_queue}); },
       [&] { lists.flavors = kube.list<k8s::ResourceFlavor>({k8s::kinds::resource_flavor}); }});
  for (const Json& item : lists.stored) {
    lists.cluster_queues.push_back(decode<k8s::ClusterQueue>(item));
    if (k8s::name_of(item) == k8s::cluster_queue_name) lists.whole = queues::undivided(item);
  }
  lists.queues = queues::queues_in(lists.cluster_queues);
  if (!lists.whole.is_null()) return lists;
  throw Error(ErrorCode::failed_precondition, "the cluster has no quota to share",
              "it has no ClusterQueue " + k8s::cluster_queue_name,
              "set it up with `slipway cluster adapt`");
}

std::vector<queues::Queue> read_queue_settings(kube::Client& kube) {
  return queues::queues_in(kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}));
}

std::vector<queues::Queue> read_visible_queues(kube::Client& kube) {
  return if_allowed([&] { return read_queue_settings(kube); })
      .value_or(std::vector<queues::Queue>());
}

queues::Present read_limits(kube::Client& kube, const std::vector<queues::Queue>& queues) {
  return kube::get_all(kube, limits_refs(queues));
}

void plan_team(plan::Plan& steps, Session& session, const queues::Queue& queue,
               const TeamAndStorage& seen, const plan::Ids& after) {
  const std::string space = queues::plan_team(steps, queue, seen, after);
  if (seen.readable == Readable::nothing) return;
  // Members may neither make volumes nor grant roles, so what their runs mount is made ready here.
  const storage::Use use = storage::use_of(queue);
  for (plan::Step step : observe_mounts(session, use, seen).steps) {
    queues::scope_to_queue(step, queue.name);
    step.after.push_back(space);
    add(steps, std::move(step));
  }
}

}  // namespace slipway::app
