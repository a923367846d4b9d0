#include "decide/ledger/facts.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "decide/ledger/bounds.hpp"
#include "decide/ledger/ledger.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/conventions.hpp"
#include "model/plan/step.hpp"

namespace slipway::ledger {
namespace {

// For this long after an outage, whatever turns out to be over is taken to have ended in it.
constexpr Duration longest_catching_up = 5min;

const k8s::Node* node_named(const Sighting& seen, const std::string& name) {
  for (const auto* nodes : {&seen.nodes, &seen.lost_nodes}) {
    if (const auto found = nodes->find(name); found != nodes->end()) return &found->second;
  }
  return nullptr;
}

// The run's own word for it counts only where the node bears that out, since hours are billed by
// it.
std::string device_on(const k8s::Node& node, const std::string& claimed) {
  const Device* actual = device_of_node(node.labels);
  if (actual == nullptr) return claimed;
  const Device* named = find_device(claimed);
  return named != nullptr && named->machine_type == actual->machine_type ? claimed : actual->name;
}

// Empty unless all its containers have started.
std::string start_of(const k8s::Pod& pod) {
  std::string latest;
  for (const k8s::ContainerStatus& status : pod.container_statuses) {
    const std::string& time =
        status.terminated ? status.terminated->started_at : status.running_since;
    if (!is_real(time)) return "";
    latest = std::max(latest, time);
  }
  return latest;
}

}  // namespace

std::string clipped(const std::string& text, std::size_t longest) {
  std::string harmless = printable(text);
  if (harmless.size() <= longest) return harmless;
  // Not inside a character.
  while (longest > 0 && (static_cast<unsigned char>(harmless[longest]) & 0xc0U) == 0x80U) --longest;
  return harmless.substr(0, longest);
}

std::string in_seconds(const std::string& time) {
  const auto parsed = parse_time(time);
  return parsed ? format_time(*parsed) : "";
}

std::int64_t seconds_between(const std::string& from, const std::string& until) {
  const auto start = parse_time(from);
  const auto end = parse_time(until);
  if (!start || !end || *end < *start) return 0;
  return std::chrono::duration_cast<std::chrono::seconds>(*end - *start).count();
}

std::string seconds_after(const std::string& time, std::int64_t seconds) {
  constexpr std::int64_t decade = std::int64_t{3650} * 86400;
  return format_time(parse_time(time).value_or(Time()) +
                     std::chrono::seconds(std::clamp(seconds, -decade, decade)));
}

void take_origin(k8s::LedgerRun& noted, const k8s::Object& submitted) {
  const auto note = [&](const std::string& key) {
    return clipped(submitted.annotation(key), longest_name);
  };
  noted.submitter = note(k8s::annotation::submitter);
  if (noted.submitter == plan::unknown) noted.submitter.clear();
  noted.project = note(k8s::annotation::project);
  noted.device = note(k8s::annotation::device);
}

void mark_open(k8s::Ledger& ledger) {
  ledger.labels[k8s::ledger_label::open] = "true";
  ledger.labels.erase(k8s::ledger_label::filed);
}

const std::string& reservation_of(const k8s::Node& node) {
  return node.label("cloud.google.com/reservation-name");
}

workload::Run run_in(const Sighting& seen) {
  return workload::run_of(seen.job_set.value(),
                          seen.kueue_workload ? &*seen.kueue_workload : nullptr);
}

bool is_being_deleted(const Sighting& seen) {
  return seen.is_gone || seen.job_set.value().is_being_deleted;
}

const k8s::Condition* verdict_on(const k8s::JobSet& job_set) {
  return first_passing(job_set.conditions, [](const k8s::Condition& it) {
    return it.holds() && (it.type == "Completed" || it.type == "Failed");
  });
}

std::string reason_to_stop(const Sighting& seen) {
  if (k8s::ending_of(seen.job_set.value())) return k8s::ending::ended;
  const k8s::KueueWorkload& queued = queued_as(seen);
  const k8s::Condition& eviction = queued.condition("Evicted");
  if (!eviction.holds()) return queued.name.empty() ? k8s::ending::suspended : "";
  if (eviction.reason == "Preempted") return k8s::ending::preempted;
  if (eviction.reason.contains("MaximumExecutionTimeExceeded")) return k8s::ending::timed_out;
  return eviction.reason == "Deactivated" ? k8s::ending::suspended : k8s::ending::evicted;
}

const k8s::KueueWorkload& queued_as(const Sighting& seen) {
  static const k8s::KueueWorkload none;
  if (!seen.kueue_workload) return none;
  // Kueue finishes some Workloads by mistake, and their runs go on without them.
  const bool is_abandoned = seen.kueue_workload->condition("Finished").reason == "OwnerNotFound" &&
                            !seen.kueue_workload->condition("Admitted").holds();
  return is_abandoned ? none : *seen.kueue_workload;
}

std::int64_t seconds_queued(const Sighting& seen, const std::string& from,
                            const std::string& resumed) {
  // A suspended run is in no queue until it is resumed.
  const k8s::Condition& requeued = queued_as(seen).condition("Requeued");
  const bool was_suspended = requeued.holds() && requeued.reason == "Reactivated";
  return seconds_between(was_suspended ? std::max(from, requeued.last_transition_time) : from,
                         resumed);
}

bool may_lag(const Sighting& seen) { return seen.now - seen.changed < longest_lag; }

std::string last_watched(const Sighting& seen) {
  const bool is_catching_up = seen.now - seen.last_outage.until < longest_catching_up;
  return format_time(is_catching_up ? seen.last_outage.from : seen.now);
}

Pods all_pods(const Sighting& seen) {
  Pods pods;
  for (const auto* list : {&seen.pods, &seen.departed}) {
    for (const k8s::Pod& pod : *list) pods.push_back(&pod);
  }
  return pods;
}

bool is_of(const k8s::Pod& pod, const k8s::Ledger& ledger, std::int64_t pods_attempt) {
  return pod.creation_time >= ledger.cursor.pods_from && attempt_of(pod) == pods_attempt;
}

Pods pods_of(const Sighting& seen, const k8s::Ledger& ledger, std::int64_t pods_attempt) {
  Pods pods = all_pods(seen);
  std::erase_if(pods, [&](const k8s::Pod* pod) { return !is_of(*pod, ledger, pods_attempt); });
  return pods;
}

bool has_departed(const Sighting& seen, const k8s::Pod& pod) {
  return std::ranges::contains(seen.departed, pod.uid, &k8s::Pod::uid);
}

bool is_failing(const k8s::Pod& pod) {
  return pod.has_failed() ||
         std::ranges::any_of(pod.container_statuses, [](const k8s::ContainerStatus& it) {
           return it.terminated && it.terminated->exit_code != 0;
         });
}

void take_placement(k8s::LedgerAttempt& attempt, const Sighting& seen, const Pods& pods,
                    std::int64_t expected) {
  std::set<std::string> nodes;
  std::set<std::string> pools;
  std::vector<std::string> starts;
  const k8s::Node* sample = nullptr;
  for (const k8s::Pod* pod : pods) {
    if (pod->spec.node_name.empty()) continue;
    nodes.insert(pod->spec.node_name);
    if (std::string start = start_of(*pod); !start.empty()) starts.push_back(std::move(start));
    const k8s::Node* node = node_named(seen, pod->spec.node_name);
    if (node == nullptr) continue;
    if (!node->pool().empty()) pools.insert(node->pool());
    // Pathways' head has no chips, and its node says nothing of theirs.
    if (pod->spec.chips() > 0 || attempt.chips == 0) sample = node;
  }
  if (attempt.running.empty() && std::ssize(starts) >= std::max<std::int64_t>(1, expected))
    attempt.running = std::max(attempt.start, std::ranges::max(starts));
  if (sample != nullptr && attempt.capacity.empty()) {
    attempt.capacity = sample->capacity_type();
    attempt.reservation = reservation_of(*sample);
    attempt.device = device_on(*sample, attempt.device);
  }
  const auto first_of = [](const std::set<std::string>& names) {
    return std::ranges::to<std::vector>(names | std::views::take(most_nodes_named));
  };
  if (pools.size() > attempt.pools.size()) attempt.pools = first_of(pools);
  if (std::ssize(nodes) <= attempt.hosts) return;
  attempt.hosts = std::ssize(nodes);
  attempt.nodes = first_of(nodes);
}

void close(k8s::LedgerAttempt& attempt, const Sighting& seen, const std::string& end,
           const std::string& ending) {
  attempt.end = std::max({attempt.start, attempt.running, std::min(end, format_time(seen.now))});
  attempt.ending = ending;
  attempt.chip_seconds = attempt.chips * seconds_between(attempt.start, attempt.end);
}

}  // namespace slipway::ledger
