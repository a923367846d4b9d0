// A run's queue position, worked out as Kueue orders its queues. Kueue's own message is no
// substitute: it names nobody, and is not renewed while the run waits.

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "decide/why/answer.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::why {
namespace {

constexpr int most_competitors = 10;
constexpr double unlimited = std::numeric_limits<double>::infinity();

double requested_by(const k8s::KueueWorkload& workload, const std::string& resource) {
  double total = 0;
  for (const k8s::PodSet& set : workload.pod_sets)
    total += static_cast<double>(set.count) * set.pod.spec.requested(resource);
  return total;
}

double reserved_by(const k8s::KueueWorkload& workload, const QueuePosition& place) {
  double total = 0;
  for (const auto& set : workload.assignments) {
    if (value_of(set.flavors, place.resource) == place.flavor)
      total += set.resource_usage[place.resource];
  }
  return total;
}

std::string scarce_resource(const k8s::KueueWorkload& workload) {
  const std::string& message = workload.condition("QuotaReserved").message;
  if (auto lacking = between(message, "insufficient unused quota for ", " "); !lacking.empty())
    return lacking;
  for (const std::string& chip : {tpu_resource, gpu_resource}) {
    if (requested_by(workload, chip) > 0) return chip;
  }
  return "cpu";
}

bool may_use(const k8s::KueueWorkload& workload, const k8s::ResourceFlavor& flavor,
             const std::string& resource) {
  for (const k8s::PodSet& set : workload.pod_sets) {
    const k8s::PodSpec& pod = set.pod.spec;
    if (pod.requested(resource) == 0) continue;
    for (const auto& [key, value] : flavor.node_labels) {
      if (pod.node_selector.contains(key) && pod.node_selector.at(key) != value) return false;
    }
  }
  return true;
}

// Its `flavor` is empty if the queue has no such quota.
k8s::Quota quota_in(const k8s::ClusterQueue& queue, const QueuePosition& place) {
  for (const k8s::Quota& quota : queue.quotas) {
    if (quota.flavor == place.flavor && quota.resource == place.resource) return quota;
  }
  return {};
}

// The run's own ClusterQueue comes first.
using Cohort = std::vector<const k8s::ClusterQueue*>;

Cohort cohort_of(const k8s::ClusterQueue& queue, const std::vector<k8s::ClusterQueue>& queues) {
  Cohort cohort = {&queue};
  for (const k8s::ClusterQueue& other : queues) {
    if (&other != &queue && !queue.cohort.empty() && other.cohort == queue.cohort)
      cohort.push_back(&other);
  }
  return cohort;
}

void measure_quota(QueuePosition& place, const Cohort& cohort) {
  const k8s::Quota own = quota_in(*cohort.front(), place);
  // What is withheld comes back, so it counts towards what the queue can ever give.
  double lent = place.withheld = own.withheld;
  double spare = 0;
  for (const k8s::ClusterQueue* other : cohort | std::views::drop(1)) {
    const k8s::Quota theirs = quota_in(*other, place);
    const double most = theirs.lending_limit.value_or(theirs.share());
    if (most > 0) place.withheld += theirs.withheld;
    lent += most;
    spare += std::min(most, theirs.nominal - theirs.reserved);
  }
  const double most_borrowed = own.borrowing_limit.value_or(unlimited);
  place.quota = own.nominal + std::min(lent, most_borrowed);
  place.free = std::max(0.0, own.nominal + std::min(spare, most_borrowed) - own.reserved);
  place.shortfall = std::max(0.0, place.needed - place.free);
}

// Of the flavors that the run could use, the one that comes nearest to fitting it.
std::optional<QueuePosition> nearest_flavor(const Evidence& evidence, const Cohort& cohort,
                                            QueuePosition place) {
  const auto distance = [](const QueuePosition& it) {
    return std::pair(it.needed > it.quota, it.shortfall);
  };
  std::optional<QueuePosition> best;
  for (const k8s::ResourceFlavor& flavor : evidence.flavors) {
    place.flavor = flavor.name;
    if (quota_in(*cohort.front(), place).flavor.empty()) continue;
    if (!may_use(evidence.kueue_workload, flavor, place.resource)) continue;
    measure_quota(place, cohort);
    if (!best || distance(place) < distance(*best)) best = place;
  }
  return best;
}

// How long it may still hold quota once admitted, including its grace period.
std::optional<std::chrono::seconds> time_left(const k8s::KueueWorkload& workload) {
  const auto limit = workload.maximum_execution_seconds;
  if (limit == 0) return std::nullopt;
  std::int64_t grace = 0;
  for (const k8s::PodSet& set : workload.pod_sets)
    grace = std::max(grace, set.pod.spec.grace_seconds);
  return std::chrono::seconds(limit + grace - workload.past_execution_seconds);
}

std::optional<Time> end_of(const k8s::KueueWorkload& workload) {
  const auto left = time_left(workload);
  const k8s::Condition& admitted = workload.condition("Admitted");
  if (!left || !admitted.holds()) return std::nullopt;
  return parse_time(admitted.last_transition_time).transform([&](Time at) { return at + *left; });
}

struct Demand {
  const k8s::KueueWorkload* workload;
  double amount;
};

Competitor competitor_of(const Demand& demand) {
  const k8s::KueueWorkload& workload = *demand.workload;
  const bool has_owner = !workload.owners.empty();
  const k8s::Condition& quota = workload.condition("QuotaReserved");
  Competitor competitor{
      .name = has_owner ? workload.owners.front().name : workload.name,
      .name_space = workload.name_space,
      .id = has_owner ? workload.owners.front().uid : workload.uid,
      .priority = std::to_string(workload.priority),
      .amount = demand.amount,
      .since = quota.holds() ? quota.last_transition_time : workload.creation_time};
  if (const auto* known = find_by(k8s::priorities, workload.priority, &k8s::Priority::value))
    competitor.priority = known->name;
  if (const auto end = end_of(workload)) competitor.ends_by = format_time(*end);
  return competitor;
}

std::vector<Competitor> first_few(const std::vector<Demand>& demands) {
  return list_of(demands | std::views::take(most_competitors), competitor_of);
}

// Assumes that each workload ahead is admitted as soon as it fits, and runs to its time limit.
std::optional<Time> latest_start(const QueuePosition& place, const std::vector<Demand>& holders,
                                 const std::vector<Demand>& ahead, Time time) {
  std::multimap<Time, double> releases;
  for (const Demand& holder : holders) {
    if (const auto end = end_of(*holder.workload)) releases.emplace(*end, holder.amount);
  }
  double free = place.free;
  const auto await_room = [&](double amount) {
    for (; free < amount && !releases.empty(); releases.erase(releases.begin())) {
      time = std::max(time, releases.begin()->first);
      free += releases.begin()->second;
    }
    return free >= amount;
  };
  for (const Demand& demand : ahead) {
    if (!await_room(demand.amount)) return std::nullopt;
    free -= demand.amount;
    if (const auto left = time_left(*demand.workload))
      releases.emplace(time + *left, demand.amount);
  }
  return await_room(place.needed) ? std::optional(time) : std::nullopt;
}

std::vector<Demand> holders_of(const Evidence& evidence, const Cohort& cohort,
                               const QueuePosition& place) {
  std::vector<Demand> holders;
  for (const k8s::KueueWorkload& workload : evidence.kueue_workloads) {
    const double amount = reserved_by(workload, place);
    if (amount <= 0 || workload.condition("Finished").holds()) continue;
    if (workload.uid == evidence.kueue_workload.uid) continue;
    if (std::ranges::contains(cohort, workload.cluster_queue, &k8s::ClusterQueue::name))
      holders.push_back({&workload, amount});
  }
  std::ranges::stable_sort(holders, std::ranges::greater(), &Demand::amount);
  return holders;
}

// The pending workloads that want the same flavor, and could ever have it, in Kueue's order.
std::vector<Demand> line_for(const Evidence& evidence, const QueuePosition& place) {
  std::set<std::pair<std::string, std::string>> local_queues;
  for (const auto& queue : evidence.local_queues) {
    if (queue.cluster_queue == place.cluster_queue && !queue.stop_policy.starts_with("Hold"))
      local_queues.emplace(queue.name_space, queue.name);
  }
  const k8s::ResourceFlavor& flavor = named(evidence.flavors, place.flavor);
  std::map<decltype(rank_of(evidence.kueue_workload)), Demand> line;
  for (const k8s::KueueWorkload& workload : evidence.kueue_workloads) {
    if (!local_queues.contains({workload.name_space, workload.local_queue})) continue;
    if (!workload.is_active || workload.condition("QuotaReserved").holds() ||
        workload.condition("Finished").holds())
      continue;
    const double amount = requested_by(workload, place.resource);
    if (amount == 0 || amount > place.quota || !may_use(workload, flavor, place.resource)) continue;
    line.emplace(rank_of(workload), Demand{&workload, amount});
  }
  return line | std::views::values | std::ranges::to<std::vector>();
}

void stand_in_line(QueuePosition& place, const std::vector<Demand>& line,
                   const k8s::KueueWorkload& workload) {
  const auto next = std::ranges::lower_bound(
      line, rank_of(workload), {}, [](const Demand& it) { return rank_of(*it.workload); });
  const bool is_counted = next != line.end() && next->workload->uid == workload.uid;
  place.position = next - line.begin() + 1;
  place.waiting = std::ssize(line) + (is_counted ? 0 : 1);
}

// Nobody knows how long an admission check, such as flex-start's, will take.
bool has_check(const k8s::ClusterQueue& queue, const std::string& flavor) {
  return std::ranges::any_of(queue.admission_checks, [&](const k8s::AdmissionCheckRule& check) {
    return check.flavors.empty() || std::ranges::contains(check.flavors, flavor);
  });
}

// The quota that the run waits for, without the others that hold or want it.
std::optional<QueuePosition> quota_wanted(const Evidence& evidence) {
  const k8s::LocalQueue* local = own_local_queue(evidence);
  if (local == nullptr) return std::nullopt;
  const k8s::ClusterQueue& queue = named(evidence.cluster_queues, local->cluster_queue);
  if (queue.name.empty() || !evidence.kueue_workloads.is_known) return std::nullopt;
  const std::string resource = scarce_resource(evidence.kueue_workload);
  return nearest_flavor(evidence, cohort_of(queue, evidence.cluster_queues),
                        {.cluster_queue = queue.name,
                         .resource = resource,
                         .needed = requested_by(evidence.kueue_workload, resource),
                         .is_complete = evidence.sees_all_namespaces});
}

}  // namespace

std::map<std::string, Answer> explain_waiting(Evidence evidence,
                                              const std::vector<workload::Run>& runs) {
  std::map<std::string, const k8s::KueueWorkload*> by_id;
  for (const k8s::KueueWorkload& it : evidence.kueue_workloads) by_id[it.uid] = &it;
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<Demand>> lines;
  std::map<std::string, Answer> answers;
  for (const workload::Run& run : runs) {
    const auto own = by_id.find(run.kueue_workload_id);
    // One that waits for other runs is parked outside its queue.
    if (run.state.status != workload::Status::queued || own == by_id.end() ||
        own->second->local_queue != run.queue)
      continue;
    evidence.run = run;
    evidence.kueue_workload = *own->second;
    auto place = quota_wanted(evidence);
    if (place) {
      const auto [line, is_new] =
          lines.try_emplace(std::tuple(place->cluster_queue, place->flavor, place->resource));
      if (is_new) line->second = line_for(evidence, *place);
      stand_in_line(*place, line->second, evidence.kueue_workload);
    }
    answers.emplace(run.id, explain_queue(evidence, place));
  }
  return answers;
}

std::optional<QueuePosition> queue_position_of(const Evidence& evidence) {
  auto place = quota_wanted(evidence);
  if (!place) return std::nullopt;
  const k8s::ClusterQueue& queue = named(evidence.cluster_queues, place->cluster_queue);
  const Cohort cohort = cohort_of(queue, evidence.cluster_queues);
  const auto holders = holders_of(evidence, cohort, *place);
  std::vector<Demand> ahead = line_for(evidence, *place);
  stand_in_line(*place, ahead, evidence.kueue_workload);
  ahead.resize(static_cast<std::size_t>(place->position - 1));
  place->holding = std::ssize(holders);
  place->holders = first_few(holders);
  place->ahead = first_few(ahead);
  // Kueue defines no order between the queues of a cohort, so no start can be promised there.
  if (cohort.size() == 1 && place->is_complete && !has_check(queue, place->flavor)) {
    const auto start = latest_start(*place, holders, ahead, evidence.now);
    if (start && *start > evidence.now) place->latest_start = format_time(*start);
  }
  return place;
}

}  // namespace slipway::why
