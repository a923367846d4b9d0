#include "app/logs/cloud_logs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "base/console.hpp"
#include "base/lists.hpp"
#include "decide/logs/query.hpp"
#include "io/gcp/api.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

using logs::LogLine;
using workload::WorkerPod;

constexpr std::int64_t largest_page = 1000;
// As long as a project keeps its logs unless it is told otherwise.
constexpr Duration usual_retention = 24h * 30;

gke::LogEntryPage log_page_in(std::string_view reply) try {
  std::optional<gke::LogEntryPage> page;
  view_json(reply, "Google's reply", [&](JsonView json) {
    if (json.is_object()) page.emplace(decode<gke::LogEntryPage>(json));
  });
  if (page) return std::move(*page);
  throw Error(ErrorCode::invalid_input, "cannot use Google's reply", "it is not a JSON object");
} catch (const Error& error) {
  throw http::garbled(error);
}

// Terms that leave out no line of any of the pods' spans.
std::string terms_for(const std::vector<std::string>& pods, const CloudLogs::Spans& spans,
                      const std::optional<Time>& since) {
  Time first = Time::max();
  Time last = Time::min();
  for (const std::string& pod : pods) {
    const logs::Span& span = value_of(spans, pod);
    first = std::min(first, span.since(since).value_or(Time::min()));
    last = std::max(last, span.until ? span.until->time : Time::max());
  }
  return (first == Time::min() ? "" : logs::not_before(first)) +
         (last == Time::max() ? "" : logs::not_after(last));
}

}  // namespace

bool CloudLogs::covers(const Session& session, const workload::Run& run) {
  return session.target().context.empty() && !run.is_service();
}

CloudLogs::CloudLogs(Session& session, const workload::Run& run,
                     const workload::WorkerChoice& choice)
    : session_(session) {
  std::vector<std::string> containers = {choice.container};
  if (choice.container.empty()) {
    const auto job_set = session.kube().get<k8s::JobSet>(run.ref());
    containers =
        logs::main_containers(job_set && job_set->uid == run.id ? *job_set : k8s::JobSet());
  }
  const gke::Cluster cluster = session.existing_cluster();
  filter_ = logs::run_filter(cluster.location, cluster.name, run, choice, containers);
  if (run.created.empty()) filter_ += logs::not_before(now() - usual_retention);
}

gke::LogEntryPage CloudLogs::read_page(const Json& request, Parts parts) {
  const std::string path = http::with_query(
      "logging/v2/entries:list",
      {{"prettyPrint", "false"}, {"fields", parts == Parts::line ? gke::log_line_fields : ""}});
  const http::Request post{.method = "POST",
                           .headers = {{"Content-Type", "application/json"}},
                           .body = compact_json(request),
                           .repeatable = true};
  for (const Stopwatch clock;; std::this_thread::sleep_for(1s)) {
    try {
      return log_page_in(session_.google().exchange(post, path).body);
    } catch (const http::StatusError& error) {
      const bool is_limited = error.status() == 429;
      if (!is_limited || clock.elapsed() >= patience_) {
        throw Error(error.code(), "cannot read Cloud Logging", error.cause(),
                    is_limited ? "wait a minute, and ask for less with --since or --tail"
                    : error.status() == 403 ? error.next()
                                            : "try again");
      }
      if (!has_waited_.exchange(true)) {
        console::note(
            "Waiting, since Cloud Logging allows a project 60 reads a minute. --since or --tail "
            "needs fewer.");
      }
    }
  }
}

void CloudLogs::search(const std::string& terms, bool newest_first, std::int64_t page_size,
                       Parts parts,
                       const std::function<bool(const std::vector<gke::LogEntry>&)>& take) {
  Json request = StringMap{{"filter", filter_ + terms},
                           {"orderBy", newest_first ? "timestamp desc" : "timestamp asc"}};
  request["resourceNames"].push_back("projects/" + session_.target().project);
  request["pageSize"] = std::min(page_size, largest_page);
  // An empty page with a token is a search that has not finished.
  while (true) {
    const gke::LogEntryPage page = read_page(request, parts);
    if ((!page.entries.empty() && !take(page.entries)) || page.next_page_token.empty()) return;
    request["pageToken"] = page.next_page_token;
  }
}

void CloudLogs::scan(const std::string& terms,
                     const std::function<bool(const std::vector<LogLine>&)>& take) {
  search(terms, false, largest_page, Parts::line,
         [&](const auto& entries) { return take(list_of(entries, logs::line_of_entry)); });
}

std::optional<gke::LogEntry> CloudLogs::newest_entry(const std::string& terms) {
  std::optional<gke::LogEntry> newest;
  search(terms, true, 1, Parts::all, [&](const auto& entries) {
    newest = entries.front();
    return false;
  });
  return newest;
}

std::vector<WorkerPod> CloudLogs::pods(
    std::vector<std::string> known,
    const std::function<bool(const std::vector<WorkerPod>&)>& enough) {
  std::vector<WorkerPod> found;
  std::set<std::string> seen(known.begin(), known.end());
  // Each search leaves out the pods of those before, so its first page names at least one more.
  for (bool has_grown = true; has_grown && !enough(found);) {
    if (known.size() > logs::most_filtered_pods) {
      throw Error(ErrorCode::failed_precondition, "cannot read Cloud Logging",
                  fmt::format("the workload has had more than {} pods", logs::most_filtered_pods),
                  "choose fewer workers with --slice or --worker");
    }
    has_grown = false;
    search(logs::except_pods(known), true, largest_page, Parts::all, [&](const auto& entries) {
      for (const gke::LogEntry& entry : entries) {
        WorkerPod pod = logs::pod_of_entry(entry);
        if (!seen.insert(pod.name).second) continue;
        known.push_back(pod.name);
        found.push_back(std::move(pod));
        has_grown = true;
      }
      return false;
    });
  }
  return found;
}

CloudLogs::Starts CloudLogs::attempt_starts(const std::string& terms) {
  Starts starts;
  scan(logs::attempt_starts_only() + terms, [&](const std::vector<LogLine>& lines) {
    for (const LogLine& line : lines) note_start(starts[line.pod], line);
    return true;
  });
  return starts;
}

std::vector<LogLine> CloudLogs::tails(std::vector<std::string> pods, const std::string& terms,
                                      int count, const Spans& spans) {
  std::map<std::string, std::vector<LogLine>> found;
  // Without the lines that may be a later attempt's.
  std::map<std::string, int> counts;
  const auto is_full = [&](const std::string& pod) { return counts[pod] >= count; };
  for (bool starts_anew = true; starts_anew && !pods.empty();) {
    starts_anew = false;
    for (const std::string& pod : pods) {
      found[pod].clear();
      counts[pod] = 0;
    }
    search(logs::among_pods(pods) + terms, true, count * std::ssize(pods), Parts::line,
           [&](const auto& page) {
             std::size_t wasted = 0;
             for (const gke::LogEntry& entry : page) {
               if (is_full(entry.pod)) {
                 ++wasted;
               } else {
                 const LogLine& line = found[entry.pod].emplace_back(logs::line_of_entry(entry));
                 const auto& until = value_of(spans, entry.pod).until;
                 if (!until || line.time < until->time) ++counts[entry.pod];
               }
             }
             // Pods that log much would hide a quiet one for many pages, so search again without
             // them.
             starts_anew = wasted > page.size() / 2 && std::ranges::any_of(pods, is_full);
             return !starts_anew && !std::ranges::all_of(pods, is_full);
           });
    std::erase_if(pods, is_full);
  }
  std::vector<LogLine> lines;
  for (auto& [pod, own] : found) {
    std::ranges::reverse(own);
    if (spans.contains(pod)) {
      logs::AttemptPicker picker(spans.at(pod), count);
      picker.add(std::move(own));
      own = picker.flush();
    }
    append_all(lines, std::move(own));
  }
  std::ranges::stable_sort(lines, {}, &LogLine::time);
  return lines;
}

void CloudLogs::read(const std::vector<WorkerPod>& pods, const std::optional<Time>& since,
                     const std::optional<int>& tail, const LineSink& sink, const Spans& spans) {
  if (pods.empty() || tail == 0) return;
  const auto names = list_of(pods, &WorkerPod::name);
  std::map<std::string, workload::Worker> workers;
  for (const WorkerPod& pod : pods) workers[pod.name] = pod.worker;
  std::vector<logs::MergedLine> batch;
  const auto add = [&](LogLine& line) {
    const auto worker = workers.find(line.pod);
    if (worker != workers.end()) batch.push_back({std::move(line), {worker->second}});
  };
  const std::string recent = terms_for(names, spans, since);
  if (tail) {
    std::ranges::for_each(tails(names, recent, *tail, spans), add);
    sink(batch);
    return;
  }
  std::map<std::string, logs::AttemptPicker> pickers;
  for (const std::string& name : names)
    pickers.try_emplace(name, value_of(spans, name), std::nullopt);
  scan(logs::among_pods(names) + recent, [&](const std::vector<LogLine>& lines) {
    for (const LogLine& line : lines) {
      const auto picker = pickers.find(line.pod);
      if (picker != pickers.end()) std::ranges::for_each(picker->second.add({line}), add);
    }
    return sink(std::exchange(batch, {}));
  });
}

}  // namespace slipway::app
