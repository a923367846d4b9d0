#include "app/runs/workers.hpp"

#include <fmt/format.h>

#include <map>
#include <ranges>

#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "base/console.hpp"
#include "base/sharing/shared_reads.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

using workload::Run;
using workload::WorkerPod;

std::vector<WorkerPod> find_workers(kube::Client& kube, const Run& run,
                                    const workload::WorkerChoice& choice) {
  workload::WorkerFinder finder(run, choice);
  return finder.find(kube.list<k8s::Pod>({k8s::kinds::pod, run.name_space},
                                         {{"labelSelector", finder.selector()}}));
}

void expect_workers(kube::Client& kube, const std::string& name_space, const std::string& name,
                    const workload::WorkerChoice& choice) {
  const Run job{.name = name};
  kube.read_ahead({k8s::kinds::pod, name_space},
                  {{"labelSelector", workload::WorkerFinder(job, choice).selector()}});
}

RunningWorkers running_workers(Session& session, const std::string& name,
                               const workload::WorkerChoice& choice, workload::Purpose purpose) {
  kube::Client& kube = session.kube();
  const SharedReads sharing;
  std::optional<Run> found;
  const auto look = [&](const std::string& it) {
    const bool needs_status = purpose == workload::Purpose::change;
    found = (needs_status ? find_run : find_run_without_kueue)(kube, it, name);
    return found.has_value();
  };
  const std::string name_space =
      locate_run(session, name, purpose, look,
                 [&](const std::string& it) { expect_workers(kube, it, name, choice); });
  if (!found) throw workload_not_found(kube, name_space, name);
  Run run = std::move(*found);
  choice.check_within(run);
  std::map<workload::Worker, WorkerPod> newest;
  for (const WorkerPod& pod : find_workers(kube, run, choice)) {
    if (pod.stage == WorkerPod::Stage::running) newest[pod.worker] = pod;
  }
  if (newest.empty()) {
    run = require_run(kube, name_space, name);
    throw Error(
        ErrorCode::failed_precondition,
        fmt::format("{} of workload \"{}\" is running", choice.all ? "no worker" : "no such worker",
                    run.name),
        fmt::format("the workload is {}: {}", to_string(run.state.status), run.state.message),
        fmt::format("see `slipway workload why {}`", run.name));
  }
  const auto pods = newest | std::views::values | std::ranges::to<std::vector>();
  if (std::ssize(pods) < choice.count_in(run)) {
    console::warn(fmt::format("only {} of {} workers are running {}", pods.size(),
                              choice.count_in(run),
                              choice.container.empty() ? "now" : "that container"));
  }
  return {run, pods, choice.misses_some(run, std::ssize(pods))};
}

}  // namespace slipway::app
