#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/target.hpp"
#include "live/logs.hpp"
#include "live/runs.hpp"
#include "support/console.hpp"
#include "workload/pathways.hpp"

namespace slipway::cli {
namespace {

Json entry_of(const std::string& pod, const std::string& line) {
  return {{"pod", pod}, {"line", line}};
}

ExitCode run(const Arguments& arguments) {
  const std::string name = workload_name(arguments);
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  console::on_interrupt("Interrupted. The workload goes on.");
  const workload::Run run = live::require_run(session.kube(), session.name_space(), name);
  const auto slices = std::max(1, static_cast<int>(run.slices));
  live::Worker worker{arguments.integer("slice", 0, slices - 1),
                      arguments.integer("worker", 0, static_cast<int>(run.hosts) / slices - 1)};
  worker.container = arguments.text("container");
  if (run.kind == "pathways") {
    const bool names_worker = arguments.has("slice") || arguments.has("worker");
    worker.job = names_worker ? workload::pathways_worker_job : workload::pathways_head_job;
  }

  const bool json = arguments.wants_json();
  if (json && !arguments.has("follow")) {
    Json entries = Json::array();
    live::read_log(session.kube(), run, worker, [&](const auto& pod, const auto& lines) {
      for (const auto& line : lines) entries.push_back(entry_of(pod, line));
      return true;
    });
    console::print_json(entries);
    return ExitCode::success;
  }
  const auto print = [&](const std::string& pod, const std::vector<std::string>& lines) {
    std::string text;
    for (const auto& line : lines) text += (json ? compact_json(entry_of(pod, line)) : line) + "\n";
    return console::print_raw(text);
  };
  (arguments.has("follow") ? live::follow_log : live::read_log)(session.kube(), run, worker, print);
  return ExitCode::success;
}

}  // namespace

Command workload_logs() {
  return {"workload logs", "Print one worker's log",
          Flags{workload_flag("The workload", true),
                {.name = "follow",
                 .help = "Go on until the workload ends, through any restarts",
                 .alias = "-f"},
                {"slice", "N", "The worker's slice, or a served workload's replica", "0"},
                {"worker", "N",
                 "The worker within that slice; with neither, Pathways shows its head", "0"},
                {"container", "NAME", "Another container of the pod, such as a sidecar"}} +
              workload_flags(),
          run};
}

}  // namespace slipway::cli
