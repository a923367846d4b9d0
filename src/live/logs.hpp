#pragma once

#include "kube/client.hpp"
#include "workload/run.hpp"

namespace slipway::live {

struct Worker {
  // For a service, the replica.
  int slice = 0;
  int index = 0;
  // The replicated job, where the JobSet has several.
  std::string job;
  // Empty for the main one.
  std::string container;
};

// Takes a batch of lines, without their line feeds. False stops the reading.
using LineSink = std::function<bool(const std::string& pod, const std::vector<std::string>& lines)>;

// What the worker's latest pod has written so far.
void read_log(kube::Client& kube, const workload::Run& run, const Worker& worker,
              const LineSink& sink);

// The worker's log from wherever the run is now to its end, through preemptions and restarts.
void follow_log(kube::Client& kube, const workload::Run& run, const Worker& worker,
                const LineSink& sink);

}  // namespace slipway::live
