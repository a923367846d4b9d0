#include "decide/cluster/capacity/cube_parts.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "decide/cluster/controllers.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::cluster {
namespace {

// From GKE's "Schedule dynamic slices with Kueue and TAS".
constexpr struct {
  PinnedController controller;
  std::string_view least;
} controllers_for_parts[] = {{pinned_kueue, "v0.18.2"}, {pinned_jobset, "v0.12.0"}};

}  // namespace

void check_cube_parts(const Holding& holding, const std::vector<Pool>& pools,
                      const std::string& version, const Observed& observed) {
  const MachineSeries& series = series_of(holding.device);
  // Kueue leaves out a node that lacks a label of its Topology, so no workload would start.
  const auto require = [&](const std::string& subject, const std::string& present) {
    if (!is_older(present, series.minimum_gke_for_cube_parts)) return;
    throw Error(ErrorCode::failed_precondition, "cannot divide cubes of " + series.title,
                fmt::format("that needs GKE {} or later, and {} has {}",
                            series.minimum_gke_for_cube_parts, subject, present),
                "choose a later --gke-version, or run `slipway cluster upgrade` first");
  };
  require("the cluster", version);
  for (const Pool& pool : holding.own(pools)) require("node pool " + pool.name, pool.version);

  std::vector<std::string> lacking;
  for (const auto& [controller, least] : controllers_for_parts) {
    const k8s::Ref ref = deployment_of(controller);
    const std::string present = observed.object(ref).is_null()
                                    ? std::string(controller.version)
                                    : installed_version(observed.get<k8s::Deployment>(ref));
    if (!is_older(present, least)) continue;
    lacking.push_back(fmt::format("{} {} or later, not {}", controller.title, least, present));
  }
  if (lacking.empty()) return;
  throw Error(ErrorCode::failed_precondition, "cannot divide cubes of " + series.title,
              "that needs " + joined(lacking, ", and needs "),
              "run `slipway cluster upgrade --controllers` first");
}

}  // namespace slipway::cluster
