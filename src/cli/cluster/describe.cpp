#include "app/cluster/description.hpp"
#include "cli/target.hpp"
#include "decide/readiness/reports.hpp"

namespace slipway::cli {
namespace {

std::string cluster_text(const app::ClusterReport& report) {
  std::string text = cluster::description_text(report.description);
  if (report.capacity && !report.capacity->empty()) text += "\n" + capacity_table(*report.capacity);
  if (report.description.simulated) text += "\nThese nodes and their chips are simulated.\n";
  if (report.readiness && !report.readiness->empty())
    text += "\n" + standings_text(*report.readiness);
  if (report.controller && (report.controller->state != "up" || !report.controller->next.empty()))
    text += "\n" + to_text(*report.controller);
  return report.findings.empty() ? text : text + "\n" + findings_text(report.findings);
}

ExitCode run_cluster_describe(const Arguments& arguments) {
  app::Session session = cluster_session(arguments);
  const app::ClusterReport report = app::describe_cluster(session);
  Json document = report.description;
  document["findings"] = report.findings;
  document["readiness"] = report.readiness;
  document["capacity"] = report.capacity;
  document["controller"] = report.controller;
  return print_result(arguments, document, cluster_text(report));
}

}  // namespace

Command cluster_describe() {
  return {"cluster describe", "Show a cluster's node pools, their health and what runs on them",
          context_flags(), run_cluster_describe};
}

}  // namespace slipway::cli
