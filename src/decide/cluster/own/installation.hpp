#pragma once

#include <optional>

#include "decide/cluster/observed.hpp"
#include "decide/queues/planner.hpp"

// Installing, upgrading and removing slipway's own controller.
namespace slipway::cluster {

struct ControllerWish {
  // This slipway's release, and then the time of its commit, so that later editions are greater.
  std::string edition;
  // Unset keeps the cluster's last choice, which is at first to have it.
  std::optional<bool> is_wanted;
  // Empty keeps the one that it is run from.
  std::string repository;
  // Also replaces another build of this edition that is running, and one on an older base image.
  bool rebuilds = false;
};

// An image of this slipway, by digest.
struct OwnImage {
  std::string name;
  bool is_pushed = false;
};

struct ControllerSite {
  // Read from `controller_site_refs`.
  queues::Present objects;
  // Empty if only a kubeconfig context is known.
  std::string project;
  // Set if the cluster uses the repository that `project setup` made in that region.
  std::string setup_region;
  bool is_autopilot = false;
  // False if this slipway has no program for the controller's nodes, as on a Mac.
  bool has_program = true;
  // See `needs_own_image`.
  std::optional<OwnImage> image;

  // Sets the region and the kind of cluster. `request` counts only if the cluster is new.
  void take_in(const Observed& observed, const Request& request);
  bool has_controller() const;
  // It has a pod that runs, and none of another image.
  bool is_controller_running() const;
};

std::vector<k8s::Ref> controller_site_refs();

// Where the image goes; empty if no place is known.
std::string controller_repository(const ControllerWish& wish, const ControllerSite& site);

// Whether the plan depends on the image's digest. Otherwise the image is made by the step that
// pushes it, if there is one.
bool needs_own_image(const ControllerWish& wish, const ControllerSite& site);

// A later edition is left as it is. So is another build of this one that runs, or two users would
// each put in their own. The cluster works without the controller, so all steps are optional but
// those that carry out a change of mind. Throws, having added only those, if the image has no
// program or no place.
void plan_own_controller(plan::Plan& steps, const ControllerWish& wish, const ControllerSite& site);

}  // namespace slipway::cluster
