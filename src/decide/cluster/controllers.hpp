#pragma once

#include "decide/cluster/observed.hpp"
#include "model/k8s/deployment.hpp"
#include "model/plan/step.hpp"

namespace slipway::cluster {

// It asks GKE to join or divide cubes for a workload, and owns their AdmissionCheck. GKE's guide
// to dynamic slices names this version, and asks for LeaderWorkerSet where cubes are divided.
inline constexpr PinnedController pinned_slice_controller{
    "slice-controller", "the Kueue Slice Controller", "v0.10", ""};
inline constexpr PinnedController pinned_leader_worker_set{"lws", "LeaderWorkerSet", "v0.9.0", ""};

inline const k8s::Ref kueue_config{k8s::kinds::config_map, "kueue-system", "kueue-manager-config"};

k8s::Ref deployment_of(const PinnedController& controller);
std::string manifest_url_of(const PinnedController& controller);

// The container that runs a controller; empty if the Deployment has none.
k8s::Container manager_of(const k8s::Deployment& deployment);
// The tag of that container's image, which need not be a version.
std::string installed_version(const k8s::Deployment& deployment);
// The image stays in its registry, which may be the cluster's own mirror.
std::string with_tag(const std::string& image, std::string_view tag);
// Throws if it is older than slipway can work with.
void check_supported(const PinnedController& controller, const k8s::Deployment& deployment);

// The id of the step after which the controller answers. A plan lacks it if it answers already.
std::string ready_step(const PinnedController& controller);

// What decides the controllers' CPU and memory.
struct Load {
  int nodes = 0;
  bool super_slicing = false;
  bool checkpointing = false;
  bool divides_cubes = false;
};

// Installs JobSet, Kueue and what joining or dividing cubes needs where they are missing, and
// sizes them for the load. A supported version that is installed is kept, and an older one is an
// error.
void plan_controllers(plan::Plan& steps, const Observed& observed, const Load& load);

// A release's objects in rounds, each of which can be applied together. The Deployment is alone in
// the last, so that its presence shows that an install ran to its end. An upgrade has no
// Deployment.
std::vector<std::vector<Json>> install_rounds(std::vector<Json> manifest,
                                              const plan::InstallController& install);

}  // namespace slipway::cluster
