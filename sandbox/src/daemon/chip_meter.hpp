#pragma once

#include "cloud/metrics.hpp"
#include "daemon/cluster_setup.hpp"

namespace slipway::sandbox {

// Measures the processes of one cluster's pods, whose work stands in for that of their chips.
class ChipMeter {
 public:
  // For each container that runs and holds chips, since the last reading.
  std::vector<ChipUse> read(const ClusterSetup& setup);

  struct Counters {
    // In seconds.
    double user = 0;
    double system = 0;
    double bytes = 0;
  };

 private:
  // Both by the pod's uid.
  std::map<std::string, Counters> counters_;
  std::map<std::string, std::vector<ChipUse>> holders_;
  Stopwatch since_reading_;
};

}  // namespace slipway::sandbox
