#include "app/platform/pruner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/cluster/clusters.hpp"
#include "app/queues/queue_admin.hpp"
#include "app/queues/queues.hpp"
#include "app/runs/runs.hpp"
#include "app/storage/storage.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/removals.hpp"
#include "decide/cluster/updates.hpp"
#include "decide/queues/shares.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

using platform::Surplus;
using Part = platform::Kind;

const std::string not_in_file = "the file does not name it";

bool is_a_team(const Surplus& surplus) {
  return surplus.kind == Part::queues && surplus.name != k8s::local_queue_name;
}

bool go_together(const Surplus& one, const Surplus& other) {
  if (is_a_team(one)) return is_a_team(other);
  return one.kind == other.kind && (one.kind == Part::presets || one.kind == Part::components);
}

std::set<std::string> names_in_batch(const std::vector<Surplus>& batch) {
  return std::ranges::to<std::set>(list_of(batch, &Surplus::name));
}

void refuse_if_used_by(const std::set<std::string>& work) {
  if (work.empty()) return;
  throw Error(ErrorCode::failed_precondition, "it is in use",
              "that could interrupt " + quoted_names(work));
}

// The steps as a part of the whole plan, in which each is marked for the user to see.
plan::Plan as_pruning(plan::Plan steps, const Surplus& surplus, std::size_t number) {
  for (plan::Step& step : steps) {
    queues::scope_to_queue(step, fmt::format("prune/{}", number));
    step.needs_consent = true;
    // What the user agrees to must be known again when its own use case asks.
    if (step.stakes.empty()) step.stakes = {step.reason};
    for (const char* reason : {"you named its group", "you named it"})
      step.reason = replace_all(step.reason, reason, not_in_file);
    if (surplus.kind == Part::maintenance)
      step.reason += "; GKE may then upgrade the nodes, which interrupts later work";
  }
  return steps;
}

// Each removal is planned on the cluster as it is, which still has the teams that go before it.
void leave_out_queues(plan::Plan& steps, const std::set<std::string>& names) {
  const auto is_gone = [&](const std::string& id) {
    return id.starts_with("clusterqueue/") && names.contains(last_part(id));
  };
  std::erase_if(steps, [&](const plan::Step& step) { return is_gone(step.id); });
  for (plan::Step& step : steps) std::erase_if(step.after, is_gone);
}

cluster::Occupants occupants_now(Session& session) {
  cluster::Observed observed;
  observe_nodes(session, observed);
  return std::move(observed.occupants);
}

}  // namespace

Pruner::Pruner(Session& session, const cluster::Request& request,
               const platform::Contents& contents, std::string target_flags)
    : session_(session),
      request_(request),
      contents_(contents),
      target_flags_(std::move(target_flags)),
      staying_(queues::with_declared(contents.queues, request.queues)) {}

void Pruner::choose(const std::vector<Surplus>& all) {
  std::set<std::string> teams;
  for (auto first = all.begin(); first != all.end();) {
    const Surplus& surplus = *first;
    const auto end = std::find_if_not(first + 1, all.end(),
                                      [&](const Surplus& it) { return go_together(surplus, it); });
    Batch batch(std::exchange(first, end), end);
    plan::Plan steps = attempt(batch, {.is_dry_run = true});
    if (batch.empty()) continue;
    const std::set<std::string> names = names_in_batch(batch);
    if (is_a_team(surplus)) {
      teams.insert(names.begin(), names.end());
    } else {
      leave_out_queues(steps, teams);
    }
    chosen_.push_back({batch, as_pruning(std::move(steps), surplus, chosen_.size() + 1)});
    if (surplus.kind == Part::queues)
      std::erase_if(staying_, [&](const queues::Queue& it) { return names.contains(it.name); });
  }
}

std::set<std::string> Pruner::departing(Part kind) const {
  std::set<std::string> names;
  for (const Chosen& it : chosen_) {
    if (it.batch.front().kind == kind) names.merge(names_in_batch(it.batch));
  }
  names.erase(k8s::local_queue_name);
  return names;
}

plan::Plan Pruner::remove(bool first, const ChangeOptions& options) {
  plan::Plan all;
  for (std::size_t i = 0; i < chosen_.size(); ++i) {
    const Chosen& chosen = chosen_[i];
    const Surplus& surplus = chosen.batch.front();
    if ((is_a_team(surplus) || surplus.kind == Part::storage) != first) continue;
    if (options.is_dry_run) {
      append_all(all, chosen.steps);
      continue;
    }
    Batch gone = chosen.batch;
    append_all(all, as_pruning(attempt(gone, options), surplus, i + 1));
    const std::set<std::string> names = names_in_batch(gone);
    for (const Surplus& it : chosen.batch) {
      if (is_a_team(it) && !names.contains(it.name))
        staying_.push_back(require(contents_.queues, it.name));
    }
  }
  return all;
}

void Pruner::keep(Batch& batch, const std::function<std::string(const Surplus&)>& obstacle) {
  Batch going;
  for (Surplus& surplus : batch) {
    const std::string cause = obstacle(surplus);
    if (cause.empty()) {
      going.push_back(std::move(surplus));
    } else {
      kept_.push_back(fmt::format("{}; it stays, because {}", surplus.sentence(), cause));
    }
  }
  batch = std::move(going);
}

plan::Plan Pruner::attempt(Batch& batch, ChangeOptions options) {
  keep(batch, [&](const Surplus& it) { return need_for(it, request_, contents_, staying_); });
  if (batch.empty()) return {};
  // Work may have started since the user agreed, and --force must not agree to end it.
  std::set<std::string> evicted;
  options.consent = [&evicted, ask = options.consent](const plan::Plan& steps) {
    evicted = platform::work_evicted_by(steps);
    return evicted.empty() && ask && ask(steps);
  };
  try {
    check_idle(batch.front());
    ChangeResult result = take_away(batch, options);
    refuse_if_used_by(options.is_dry_run ? platform::work_evicted_by(result.steps) : evicted);
    require_consent(result);
    return batch.empty() ? plan::Plan() : std::move(result.steps);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::failed_precondition) throw;
    keep(batch,
         [&](const Surplus&) { return error.cause().empty() ? error.sentence() : error.cause(); });
    return {};
  }
}

void Pruner::check_idle(const Surplus& surplus) {
  if (surplus.kind == Part::groups || surplus.kind == Part::maintenance)
    refuse_if_used_by(work_at_risk(surplus, contents_, occupants_now(session_)));
  if (surplus.kind != Part::connections) return;
  // A run does not record which connections it has, and would lose a bucket at once.
  std::set<std::string> work;
  k8s::ConfigMap alone;
  alone.data[surplus.name] = contents_.connections.at(surplus.name_space).data.at(surplus.name);
  const queues::Queue* team = find_by(staying_, surplus.name_space, &queues::Queue::name_space);
  const bool keeps_all = team != nullptr && find_named(request_.queues, team->name) == nullptr;
  if (team == nullptr || (!keeps_all && queues::buckets_in(alone).empty())) return;
  for (const workload::Run& run : list_runs(session_.kube(), surplus.name_space)) {
    if (!is_finished(run.state.status)) work.insert(run.name);
  }
  refuse_if_used_by(work);
}

ChangeResult Pruner::take_away(Batch& batch, const ChangeOptions& options) {
  if (is_a_team(batch.front())) {
    std::map<std::string, Error> refusals;
    ChangeResult result = delete_queues(session_, names_in_batch(batch), options, refusals);
    keep(batch, [&](const Surplus& it) {
      return refusals.contains(it.name) ? refusals.at(it.name).cause() : std::string();
    });
    return result;
  }
  const Surplus& surplus = batch.front();
  if (surplus.kind == Part::storage) return detach_storage(session_, surplus.name, false, options);
  if (surplus.kind == Part::groups) return release(surplus.name, options);
  return apply_plan(session_, options, [&](const Change&) { return plan_for(batch); });
}

ChangeResult Pruner::release(const std::string& group, const ChangeOptions& options) {
  cluster::Release release{.project = request_.project};
  const std::vector<cluster::Pool> pools = cluster::pools_of(session_.existing_cluster());
  // By its name, a group would take with it any other's pools in a collection of that name.
  const bool has_namesake = std::ranges::any_of(pools, [&](const cluster::Pool& it) {
    return it.slice && it.group != group && collection_of(it) == group;
  });
  if (!group.empty() && !has_namesake) {
    release.groups = {group};
  } else {
    for (const cluster::Pool& pool : pools) {
      if (pool.is_in(group)) release.pools.push_back(pool.name);
    }
  }
  return release_slices(session_, release, options, target_flags_);
}

plan::Plan Pruner::plan_for(const Batch& batch) {
  const Surplus& surplus = batch.front();
  kube::Client& kube = session_.kube();
  const auto off_shelf = [&](const k8s::Ref& ref, const char* noun) {
    queues::Documents removals;
    for (const Surplus& it : batch) removals[it.name] = nullptr;
    return queues::plan_storing(ref, kube.get<k8s::ConfigMap>(ref), noun, removals);
  };
  switch (surplus.kind) {
    case Part::queues: {
      const QueueLists lists = read_queues(kube);
      const auto all = queues::with_declared(lists.queues, {queues::Queue()});
      plan::Plan steps;
      plan_division(steps, divide(lists.whole, lists.flavors, all), lists.stored, {});
      return steps;
    }
    case Part::connections:
      return plan_connection(surplus);
    case Part::presets:
      return off_shelf(queues::presets_map(), "preset");
    case Part::components:
      return off_shelf(queues::components_map(), "component");
    case Part::destinations:
      return plan_destination_removal(read_stored_destinations(session_, true), surplus.name);
    case Part::rates:
      return prices::plan_own_rates(kube.get<k8s::ConfigMap>(prices::rates_map()), {});
    default:
      return plan_in_google(surplus);
  }
}

plan::Plan Pruner::plan_connection(const Surplus& surplus) {
  const k8s::Ref ref = queues::connections_map(surplus.name_space);
  const auto map = session_.kube().get<k8s::ConfigMap>(ref);
  if (!map) return {};
  const queues::Documents removal = {{surplus.name, Json()}};
  const auto is_there = [&](const queues::Queue& it) { return it.name_space == ref.name_space; };
  return plan_connections(session_, those_of(staying_, is_there), *map, removal,
                          queues::plan_storing(ref, map, "connection", removal));
}

plan::Plan Pruner::plan_in_google(const Surplus& surplus) {
  const gke::Cluster found = session_.existing_cluster();
  const std::string path = plan::cluster_path(request_.project, found.location, found.name);
  const std::vector<cluster::Pool> pools = cluster::pools_of(found);
  const cluster::Pool* pool = find_named(pools, surplus.name);
  cluster::Draft draft;
  if (surplus.name.empty()) {
    plan_cluster_updates(draft, path, found, surplus.patch, {});
  } else if (pool != nullptr && surplus.kind == Part::pools) {
    const cluster::Removal removal{*pool, not_in_file};
    cluster::plan_removals(draft.steps, path, {removal}, occupants_now(session_), {});
  } else if (pool != nullptr) {
    plan_pool_updates(draft, plan::pool_path(path, pool->name), *pool, surplus.patch, {}, {});
  }
  return draft.steps;
}

}  // namespace slipway::app
