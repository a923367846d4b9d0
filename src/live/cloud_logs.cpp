#include "live/cloud_logs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "workload/log_query.hpp"

namespace slipway::live {
namespace {

using workload::LogLine;
using workload::WorkerPod;

constexpr std::int64_t largest_page = 1000;
// As long as a project keeps its logs unless it is told otherwise.
constexpr Duration usual_retention = 24h * 30;

}  // namespace

bool CloudLogs::covers(const Session& session, const workload::Run& run) {
  return session.target().context.empty() && run.kind != "service";
}

CloudLogs::CloudLogs(Session& session, const workload::Run& run,
                     const workload::WorkerChoice& choice)
    : session_(session) {
  std::vector<std::string> containers = {choice.container};
  if (choice.container.empty()) {
    const Json job_set =
        session.kube().get_if_present({objects::job_set, run.name_space, run.name});
    containers = workload::main_containers(objects::uid_of(job_set) == run.id ? job_set : Json());
  }
  const Json cluster = session.require_cluster();
  filter_ = run_filter(text_field(cluster, {"location"}), text_field(cluster, {"name"}), run,
                       choice, containers);
  if (run.created.empty()) filter_ += workload::not_before(now() - usual_retention);
}

void CloudLogs::search(const std::string& terms, bool newest_first, std::int64_t page_size,
                       const std::function<bool(const Json& entries)>& take) {
  Json request = StringMap{{"filter", filter_ + terms},
                           {"orderBy", newest_first ? "timestamp desc" : "timestamp asc"}};
  request["resourceNames"].push_back("projects/" + session_.target().project);
  request["pageSize"] = std::min(page_size, largest_page);
  // An empty page with a token is a search that has not finished.
  while (true) {
    Json page;
    try {
      page = session_.google().ask("logging/v2/entries:list", request);
    } catch (const http::StatusError& error) {
      throw Error("cannot read Cloud Logging", error.cause(),
                  error.status() == 403   ? "enable its API, and ask for roles/logging.viewer"
                  : error.status() == 429 ? "wait a minute, and ask for less with --since or --tail"
                                          : "try again");
    }
    const Json& entries = field(page, {"entries"});
    if (!entries.empty() && !take(entries)) return;
    const std::string token = text_field(page, {"nextPageToken"});
    if (token.empty()) return;
    request["pageToken"] = token;
  }
}

Json CloudLogs::newest_entry(const std::string& terms) {
  Json newest;
  search(terms, true, 1, [&](const Json& entries) {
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
    if (known.size() > workload::most_filtered_pods) {
      throw Error(
          "cannot read Cloud Logging",
          fmt::format("the workload has had more than {} pods", workload::most_filtered_pods),
          "choose fewer workers with --slice or --worker");
    }
    has_grown = false;
    search(workload::but_for_pods(known), true, largest_page, [&](const Json& entries) {
      for (const Json& entry : entries) {
        WorkerPod pod = workload::pod_of_entry(entry);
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

void CloudLogs::read(const std::vector<WorkerPod>& pods, const std::optional<Time>& since,
                     const std::optional<int>& tail, const LineSink& sink) {
  if (pods.empty() || tail == 0) return;
  std::vector<std::string> names;
  std::map<std::string, workload::Worker> workers;
  for (const WorkerPod& pod : pods) {
    names.push_back(pod.name);
    workers[pod.name] = pod.worker;
  }
  std::map<std::string, int> counts;
  const auto lacks_lines = [&](const std::string& pod) { return !tail || counts[pod] < *tail; };
  std::vector<workload::MergedLine> lines;
  search(workload::among_pods(names) + workload::not_before(since), tail.has_value(),
         tail ? *tail * std::ssize(pods) : largest_page, [&](const Json& entries) {
           for (const Json& entry : entries) {
             const LogLine line = workload::line_of_entry(entry);
             if (!workers.contains(line.pod) || !lacks_lines(line.pod)) continue;
             if (tail) ++counts[line.pod];
             lines.push_back({line, {workers[line.pod]}});
           }
           return tail ? std::ranges::any_of(names, lacks_lines) : sink(std::exchange(lines, {}));
         });
  std::ranges::reverse(lines);
  sink(lines);
}

}  // namespace slipway::live
