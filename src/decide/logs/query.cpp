#include "decide/logs/query.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "decide/logs/attempts.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::logs {
namespace {

constexpr std::string_view known_sidecars =
    "gke-.*|stacktrace-explorer|tcpxo?-daemon|pathways-(proxy|rm)|colocated-python-sidecar|"
    "(jax-tpu|workload-container)-2";

// The query language quotes text as JSON does.
std::string term(std::string_view path, std::string_view comparison, const std::string& value) {
  return fmt::format("{}{}{}\n", path, comparison, compact_json(value));
}

std::string entry_key(const std::string& pod_label) {
  return "k8s-pod/" + replace_all(pod_label, ".", "_");
}

std::string label_term(const std::string& pod_label, const std::string& value) {
  return term(fmt::format("labels.\"{}\"", entry_key(pod_label)), "=", value);
}

// A pod's random ending tells it from the others of its run, and is short.
std::string pods_term(std::string_view comparison, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  constexpr std::size_t random_length = 5;
  const auto endings = list_of(names, [&](const std::string& name) {
    const std::string ending = name.substr(name.size() - std::min(name.size(), random_length));
    // A pod's name has no other character that means something in a pattern.
    return replace_all(ending, ".", "[.]");
  });
  return term("resource.labels.pod_name", comparison, fmt::format("({})$", joined(endings, "|")));
}

// GKE's parser leaves a glog line's `pid` beside its `message`, and moves the rest of its header to
// the entry's own fields. This puts the header back, with the entry's time.
std::optional<std::string> glog_line(const gke::LogEntry& entry, Time time) {
  const Json& parts = entry.json_payload;
  const std::string pid = text_field(parts, {"pid"});
  if (parts.size() != 2 || !field(parts, {"message"}).is_string() || !parse_integer(pid))
    return std::nullopt;
  if (entry.source_file.empty()) return entry.message;
  static const StringMap letters = {{"WARNING", "W"}, {"ERROR", "E"}, {"CRITICAL", "F"}};
  return fmt::format("{}{:%m%d %T} {:>7} {}:{}] {}",
                     letters.contains(entry.severity) ? letters.at(entry.severity) : "I",
                     std::chrono::floor<std::chrono::microseconds>(time), pid, entry.source_file,
                     entry.source_line, entry.message);
}

}  // namespace

std::string run_filter(const std::string& location, const std::string& cluster,
                       const workload::Run& run, const workload::WorkerChoice& choice,
                       const std::vector<std::string>& containers) {
  std::string filter = term("resource.type", "=", "k8s_container") +
                       term("resource.labels.location", "=", location) +
                       term("resource.labels.cluster_name", "=", cluster) +
                       term("resource.labels.namespace_name", "=", run.name_space) +
                       label_term(k8s::label::job_set, run.name);
  if (!run.id.empty()) filter += label_term(k8s::label::job_set_uid, run.id);
  for (const auto& [key, value] : choice.labels()) filter += label_term(key, value);
  constexpr std::string_view container = "resource.labels.container_name";
  if (containers.empty()) {
    filter += term(container, "!~", fmt::format("^({})$", known_sidecars));
  } else if (containers.size() == 1) {
    filter += term(container, "=", containers.front());
  } else {
    filter += term(container, "=~", fmt::format("^({})$", joined(containers, "|")));
  }
  // A node's clock may be a little behind the API server's.
  const auto created = parse_time(run.created);
  return created ? filter + not_before(*created - 1min) : filter;
}

std::string among_pods(const std::vector<std::string>& names) { return pods_term("=~", names); }

std::string except_pods(const std::vector<std::string>& names) { return pods_term("!~", names); }

std::string not_before(const std::optional<Time>& time) {
  return time ? term("timestamp", ">=", format_time(*time)) : "";
}

std::string not_after(Time time) { return term("timestamp", "<=", fmt::format("{:%FT%TZ}", time)); }

std::string attempt_starts_only() { return term("textPayload", ":", std::string(attempt_words)); }

std::vector<std::string> main_containers(const k8s::JobSet& job_set) {
  std::vector<std::string> names;
  for (const k8s::ReplicatedJob& job : job_set.replicated_jobs)
    push_unique(names, job.pod.spec.main_container().name);
  return names;
}

LogLine line_of_entry(const gke::LogEntry& entry) {
  const Time time = parse_time(entry.timestamp).value_or(Time());
  std::string text = entry.text_payload;
  if (const Json& parts = entry.json_payload; !parts.is_null()) {
    const bool is_plain = parts == Json(StringMap{{"message", entry.message}});
    text = is_plain ? entry.message : glog_line(entry, time).value_or(compact_json(parts));
  }
  if (text.ends_with('\n')) text.pop_back();
  return {.time = time, .text = std::move(text), .pod = entry.pod};
}

workload::WorkerPod pod_of_entry(const gke::LogEntry& entry) {
  const auto label = [&](const std::string& key) { return value_of(entry.labels, entry_key(key)); };
  return {.worker = workload::worker_of(label), .name = entry.pod, .container = entry.container};
}

std::string run_id_of_entry(const gke::LogEntry& entry) {
  return value_of(entry.labels, entry_key(k8s::label::job_set_uid));
}

}  // namespace slipway::logs
