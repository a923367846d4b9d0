#include "app/why/worker_logs.hpp"

#include <map>

#include "app/logs/cloud_logs.hpp"
#include "app/logs/pod_log.hpp"
#include "base/parallel.hpp"

namespace slipway::app {
namespace {

std::vector<why::PrintedLine> tail_on_node(kube::Client& kube, const why::Evidence& evidence,
                                           const why::WantedLog& wanted) {
  std::vector<why::PrintedLine> lines;
  const k8s::Pod* pod = find_named(evidence.pods, wanted.pod);
  // Asking a node that has stopped answering would only wait.
  if (pod == nullptr ||
      why::named(evidence.nodes, pod->spec.node_name).condition("Ready").status == "Unknown")
    return lines;
  const workload::WorkerPod source{
      .name = pod->name,
      .container = wanted.container.empty() ? pod->spec.main_container().name : wanted.container};
  try {
    LineMixer mixer(0s, [&](const std::vector<logs::MergedLine>& batch) {
      for (const logs::MergedLine& merged : batch) {
        if (merged.line.kind == logs::LogLine::Kind::output)
          lines.push_back({merged.line.time, merged.line.text});
      }
      return true;
    });
    std::optional<PodLog> log;
    mixer.run({[&](const Crew::Wake& wake) {
      if (!log) {
        log.emplace(LogStream(kube, evidence.run.name_space, source, 1, wake), std::nullopt, mixer);
        log->start({.tail = why::lines_examined});
      }
      return log->advance();
    }});
    mixer.finish();
  } catch (const Error&) {
    lines.clear();
  }
  return lines;
}

void add_tails_from_cloud(Session& session, const std::string& container,
                          const std::vector<std::string>& pods, why::Evidence& evidence) {
  try {
    CloudLogs cloud(session, evidence.run, {.all = true, .container = container});
    cloud.hurry();
    for (logs::LogLine& line : cloud.tails(pods, "", why::lines_examined))
      evidence.logs[line.pod].push_back({line.time, std::move(line.text)});
  } catch (const Error& error) {
    push_unique(evidence.unread, error.sentence());
  }
}

}  // namespace

void read_worker_logs(Session& session, const std::vector<why::WantedLog>& wanted,
                      why::Evidence& evidence) {
  kube::Client& kube = session.kube();
  auto tails =
      gather(wanted, [&](const why::WantedLog& it) { return tail_on_node(kube, evidence, it); });
  std::map<std::string, std::vector<std::string>> missing_by_container;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (tails[i].empty()) missing_by_container[wanted[i].container].push_back(wanted[i].pod);
    evidence.logs[wanted[i].pod] = std::move(tails[i]);
  }
  if (!CloudLogs::covers(session, evidence.run)) return;
  for (const auto& [container, pods] : missing_by_container)
    add_tails_from_cloud(session, container, pods, evidence);
}

}  // namespace slipway::app
