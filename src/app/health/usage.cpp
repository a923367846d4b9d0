#include "app/health/usage.hpp"

#include <fmt/format.h>

#include "app/cluster/description.hpp"
#include "base/parallel.hpp"
#include "base/pinned.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

usage::Report read_chip_hours(Session& session, const health::Window& window) {
  return report_usage(session, {.window = window, .by = usage::for_summary, .with_prices = false});
}

Usage read_usage(Session& session, const UsageOptions& options) {
  const gke::Cluster gke = options.with_chips ? sized_cluster(session) : gke::Cluster();
  if (gke.exists) session.connect_to(gke);
  kube::Client& kube = session.kube();
  std::vector<k8s::LocalQueue> local;
  std::optional<std::vector<k8s::ClusterQueue>> shared;
  Usage usage;
  std::vector<Task> reads = {
      [&] { shared = kube.list_if_served<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); },
      [&] {
        if (options.with_local_queues)
          local = kube.list<k8s::LocalQueue>({k8s::kinds::local_queue, session.name_space()});
      }};
  const auto describe = [&] {
    usage.description = cluster::description_of(gke, read_snapshot(kube));
  };
  const auto count_hours = [&] { usage.chip_hours = read_chip_hours(session, options.window); };
  if (options.with_chips) {
    reads.emplace_back([&] { unless_unreadable("the chips are", describe); });
    reads.emplace_back([&] { unless_unreadable("the chip-hours are", count_hours); });
  }
  run_together(reads);
  if (!shared) {
    throw Error(
        ErrorCode::failed_precondition, "cannot read the cluster's queues",
        fmt::format("it does not serve the API of Kueue {} or later",
                    pinned_kueue.oldest_supported),
        "check that it is the right cluster; `slipway cluster adapt` installs what is missing");
  }
  for (const auto& queue : local) usage.local_queues.push_back(cluster::usage_of(queue, *shared));
  for (const auto& queue : *shared) usage.cluster_queues.push_back(cluster::usage_of(queue));
  return usage;
}

}  // namespace slipway::app
