#pragma once

#include "cloud/faults.hpp"
#include "cloud/progress.hpp"

// GKE's system metrics, under the names and labels that Cloud Monitoring gives them in PromQL.
namespace slipway::sandbox {

struct Point {
  Time time;
  double value = 0;
};

// By the labels of each series, which include `__name__`. Points are oldest first.
using Samples = std::map<StringMap, std::vector<Point>>;

// What stands in for the work of one container's chips: that of its pod on the CPU.
struct ChipUse {
  std::string node;
  std::string name_space;
  std::string pod;
  std::string container;
  std::int64_t chips = 0;
  // It declares the port from which GKE reads a TPU's runtime metrics.
  bool has_metrics_port = false;
  // In percent of one core.
  double user = 0;
  double system = 0;
  double bytes = 0;
};

// Holds samples until they are taken. Beyond a million, the older half is dropped.
class Recorder {
 public:
  // Call it at every change. It samples multi-host pools on each second that has passed, and times
  // their outages.
  void follow_pools(const Cloud& cloud, const Observed& observed, Time time);

  // One sample of each node and chip.
  void sample_nodes(const Cluster& cluster, const ClusterView& view,
                    const std::vector<ChipUse>& uses, Time time);

  // `cluster` is as it was before the fault.
  void count_interruptions(const Cluster& cluster, const FaultRequest& fault,
                           const std::vector<std::string>& nodes, Time time);

  Samples take();

 private:
  struct Slice {
    StringMap labels;
    std::string status;
    // Empty while it is available.
    std::string trouble;
    // It counts as neither available nor unavailable until it has first come up.
    bool has_come_up = false;
    Time interrupted;
    Time recovered;
  };

  void follow(Slice& slice, const Pool& pool, const ClusterView& view, Time time);
  void sample_chip(const StringMap& node, const Pool& pool, const ChipUse* use, Time time);
  void add(const std::string& metric, StringMap labels, double value, Time time);
  void drop_older_half(Time time);

  std::map<std::string, Slice> slices_;
  Time next_second_;
  Samples samples_;
  std::size_t count_ = 0;
};

// The body of a request to Prometheus's remote write API.
std::string remote_write_body(const Samples& samples);

}  // namespace slipway::sandbox
