#pragma once

#include <map>
#include <mutex>

#include "base/time.hpp"
#include "decide/workload/runs/run.hpp"
#include "decide/workload/spec.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

// False too if its Lease cannot be read at once.
bool is_controller_up(kube::Client& kube);
// For a run that is submitted now. What cannot be read is taken to be absent.
workload::RestartCounting restart_counting(kube::Client& kube);

// Learns from runs' pods what the controller has not put on their JobSets: stalls, restarts in
// place, and whether those were used up. It takes some seconds at most, and leaves unknown what it
// cannot read. It remembers what it has read, so that a watch may call it at each change. Safe from
// any thread.
class SupervisionReader {
 public:
  // How often a running run's leader is asked again.
  static constexpr Duration interval = 5s;

  explicit SupervisionReader(kube::Client& kube) : kube_(kube) {}

  // A caller that does this while it reads the runs saves a round trip.
  void look_for_controller();

  // Returns whether it has learnt anything new.
  bool read(const std::vector<workload::Run>& runs);
  // Adds what it has learnt, with no request.
  void add_to(workload::Run& run) const;

  std::vector<workload::Run> completed(std::vector<workload::Run> runs);
  workload::Run completed(const workload::Run& run) { return completed(std::vector{run}).front(); }

 private:
  struct Memory {
    k8s::Supervision supervision;
    // Its last report has been looked for.
    bool has_ended = false;
    Stopwatch since_read;
    Stopwatch since_wanted;
  };

  bool has_controller();
  std::vector<const workload::Run*> due_among(const std::vector<workload::Run>& runs);
  k8s::Supervision best_known(const workload::Run& run) const;
  bool remember(const k8s::Supervision& supervision);

  kube::Client& kube_;
  mutable std::mutex mutex_;
  // By the run's id.
  std::map<std::string, Memory> memories_;
  bool has_controller_ = false;
  std::optional<Stopwatch> since_lease_;
};

}  // namespace slipway::app
