#pragma once

#include "app/session/session.hpp"
#include "base/files.hpp"
#include "decide/workload/runs/whereabouts.hpp"
#include "decide/workload/runs/workers.hpp"

// Finding a run's workers, and reaching their ports.
namespace slipway::app {

// The chosen workers' pods in which the container has started, oldest first.
std::vector<workload::WorkerPod> find_workers(kube::Client& kube, const workload::Run& run,
                                              const workload::WorkerChoice& choice);

// Starts that read, for a job of this name.
void expect_workers(kube::Client& kube, const std::string& name_space, const std::string& name,
                    const workload::WorkerChoice& choice);

struct RunningWorkers {
  // If the purpose is to read, its status is only a guess.
  workload::Run run;
  // One for each worker, in the workers' order.
  std::vector<workload::WorkerPod> pods;
  // Some chosen workers are not running, though they should be.
  bool misses_some = false;
};

// For a use case that acts in pods. Warns if some are not running, and throws if none is.
RunningWorkers running_workers(Session& session, const std::string& name,
                               const workload::WorkerChoice& choice,
                               workload::Purpose purpose = workload::Purpose::change);

struct ForwardedPort {
  Descriptor listener;
  int local = 0;
  int remote = 0;
};

// Listens on 127.0.0.1. A `local` of 0 takes any free port.
ForwardedPort listen_for(int local, int remote);

// Joins each connection to the pod that the worker has at that moment, until the run ends.
void forward_ports(Session& session, const workload::Run& run, const workload::WorkerChoice& worker,
                   const std::vector<ForwardedPort>& ports);

}  // namespace slipway::app
