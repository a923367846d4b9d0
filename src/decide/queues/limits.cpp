#include "decide/queues/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "decide/queues/approval.hpp"
#include "decide/queues/documents.hpp"
#include "decide/queues/policy.hpp"
#include "decide/workload/team_priority.hpp"
#include "model/k8s/job_set.hpp"

namespace slipway::queues {
namespace {

Json level_class(const k8s::Priority& level) {
  const k8s::Kind kind{k8s::kinds::cluster_queue.api_version, "WorkloadPriorityClass"};
  return k8s::make({kind, "", workload::workload_priority_class(level.name)},
                   {{"value", level.value}, {"description", level.description}});
}

Json team_class() {
  return k8s::make({k8s::kinds::priority_class, "", workload::team_priority_class},
                   {{"value", workload::team_pod_priority},
                    {"preemptionPolicy", "Never"},
                    {"description", "Pods of teams' queues, which only Kueue preempts"}});
}

Limits next_limits(const Planner& planner, const std::string& name_space,
                   const std::vector<Queue>& queues) {
  const Names withdrawn = withdrawn_in(connections_in(planner.objects, name_space));
  const Json stored = planner.present(limits_of(name_space).policy);
  const std::int64_t generation = integer_field(stored, {"metadata", "generation"});
  const Limits same = limits_of(name_space, queues, withdrawn, generation);
  return limits_of(name_space, queues, withdrawn,
                   includes(stored, same.policy) ? generation : generation + 1);
}

// The first way in which the pod uses its host; empty if there is none.
std::string host_access_of(const k8s::PodSpec& pod) {
  if (pod.uses_host_network) return "its pods set hostNetwork";
  if (pod.uses_host_pid) return "its pods set hostPID";
  if (pod.uses_host_ipc) return "its pods set hostIPC";
  for (const k8s::Volume& volume : pod.volumes) {
    if (!volume.host_path.empty()) return "its pods mount their host's " + volume.host_path;
  }
  for (const auto* containers : {&pod.containers, &pod.init_containers}) {
    for (const k8s::Container& it : *containers) {
      const std::string who = "its container " + it.name;
      if (it.is_privileged) return who + " is privileged";
      if (!it.added_capabilities.empty())
        return who + " adds the capability " + it.added_capabilities.front();
    }
  }
  return "";
}

Error not_allowed(const Queue& queue, const std::string& cause, const std::string& remedy,
                  const std::string& flags = "") {
  const std::string update =
      fmt::format(", or ask an administrator for `slipway queue update {} {}`", queue.name, flags);
  return {ErrorCode::permission_denied,
          fmt::format("queue \"{}\" does not allow this run", queue.name), cause,
          flags.empty() ? remedy : remedy + update};
}

void check_pod(const Queue& queue, const k8s::JobSet& job_set, const k8s::PodSpec& pod) {
  const std::string level = workload::priority_of(job_set.labels, pod);
  if (!level.empty()) check_priority(queue, level);
  const std::string& named = pod.priority_class;
  if (!job_set.label(workload::priority_label).empty() && !named.empty() &&
      named != workload::team_priority_class) {
    throw not_allowed(queue,
                      "with the PriorityClass " + named + ", it could evict another team's run",
                      "leave that out of the patch, and use --priority");
  }
  const std::string account = pod.service_account.empty() ? "default" : pod.service_account;
  if (account != queue.service_account) {
    throw not_allowed(
        queue,
        fmt::format("it runs as account {}, and the queue's is {}", account, queue.service_account),
        "submit it with no account", "--service-account " + account);
  }
  if (!pod.node_name.empty()) {
    throw not_allowed(queue, "its nodeName would bypass the scheduler", "use --node-selector");
  }
  if (pod.grace_seconds > most_grace_seconds) {
    throw not_allowed(queue,
                      fmt::format("a pod may take at most {} seconds to stop", most_grace_seconds),
                      "give it a shorter grace period");
  }
  if (const std::string access = host_access_of(pod); !queue.is_privileged && !access.empty()) {
    throw not_allowed(queue, access + ", and the queue is not privileged", "submit it without that",
                      "--privileged on");
  }
}

}  // namespace

std::map<std::string, std::vector<Queue>> teams_by_namespace(const std::vector<Queue>& queues) {
  std::map<std::string, std::vector<Queue>> teams;
  for (const Queue& queue : queues) {
    if (!queue.is_default()) teams[queue.name_space].push_back(queue);
  }
  return teams;
}

std::vector<k8s::Ref> limits_refs(const std::vector<Queue>& queues) {
  std::vector<k8s::Ref> refs;
  for (const auto& [name_space, own] : teams_by_namespace(queues)) {
    const Limits limits = limits_of(name_space);
    refs.insert(refs.end(), {k8s::ref_of(namespace_named(name_space)), k8s::ref_of(limits.policy),
                             k8s::ref_of(limits.binding), connections_map(name_space)});
  }
  if (refs.empty()) return refs;
  for (const auto& level : k8s::priorities) refs.push_back(k8s::ref_of(level_class(level)));
  refs.insert(refs.end(), {k8s::ref_of(team_class()), k8s::ref_of(approval_policy())});
  return refs;
}

void plan_limits(plan::Plan& steps, const std::vector<Queue>& queues, const Present& present,
                 const plan::Ids& after) {
  const auto name_spaces = teams_by_namespace(queues);
  if (name_spaces.empty()) return;
  Planner planner{steps, present};
  // The pods' PriorityClass goes last: a submission that finds it assumes that the rest exists.
  plan::Ids shared;
  for (const auto& level : k8s::priorities)
    shared.push_back(planner.apply(level_class(level), after));
  if (std::ranges::any_of(queues, &Queue::requires_approval)) {
    shared.push_back(planner.apply(approval_policy(), after));
  }
  shared.push_back(planner.apply(team_class(), shared));
  for (const auto& [name_space, own] : name_spaces) {
    const Limits limits = next_limits(planner, name_space, own);
    plan::Ids ready = shared + after;
    ready.push_back(planner.apply_if_missing(namespace_named(name_space), after));
    const std::size_t before = steps.size();
    ready.push_back(planner.apply(limits.policy, ready));
    ready.push_back(planner.apply(limits.binding, ready));
    if (steps.size() == before) continue;
    add(steps, {limits_step(name_space), "wait for the limits of namespace " + name_space,
                "the API server takes a moment to load a policy",
                plan::TryObject{.object = limits.canary, .until_refused = true}, ready});
  }
}

std::string limits_step(const std::string& name_space) { return "wait/limits/" + name_space; }

void plan_limits_removal(plan::Plan& steps, const std::string& name_space,
                         const std::vector<Queue>& rest, const Present& present,
                         const plan::Ids& after) {
  if (teams_by_namespace(rest).contains(name_space)) return;
  Planner planner{steps, present};
  const Limits limits = limits_of(name_space);
  const std::string reason = fmt::format("namespace {} will have no queue", name_space);
  const std::string unbound = planner.remove(limits.binding, reason, after);
  planner.remove(limits.policy, reason, after + plan::Ids{unbound});
}

void check_priority(const Queue& queue, const std::string& level) {
  const auto value = priority_value(level);
  const std::string remedy = fmt::format("use the priority {} or a lower one", queue.max_priority);
  if (!value)
    throw not_allowed(queue, level + " is none of the priorities of a team's queue", remedy);
  if (value <= priority_value(queue.max_priority)) return;
  throw not_allowed(
      queue,
      fmt::format("its priority is {}, and the queue's highest is {}", level, queue.max_priority),
      remedy, "--max-priority " + level);
}

void check_limits(const Queue& queue, const Json& job_set) {
  const auto view = decode<k8s::JobSet>(job_set);
  for (const k8s::ReplicatedJob& job : view.replicated_jobs) check_pod(queue, view, job.pod.spec);
}

}  // namespace slipway::queues
