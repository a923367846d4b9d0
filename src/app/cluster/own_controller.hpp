#pragma once

#include <memory>

#include "app/changes/change.hpp"
#include "decide/cluster/own/installation.hpp"
#include "decide/cluster/own/standing.hpp"

namespace slipway::app {

// What the user may not read is left out.
cluster::ControllerStanding read_controller_standing(Session& session);

// Joins slipway's own controller to the plan of another use case, which must succeed without it.
// Whatever keeps it from being installed is only a warning at the end.
class ControllerInstaller {
 public:
  // Throws a usage error for a repository that cannot be pushed to.
  ControllerInstaller(Change& change, cluster::ControllerWish wish);
  ControllerInstaller(const ControllerInstaller&) = delete;
  ~ControllerInstaller();

  // Reads its objects, and can run beside other reads. Until then they are taken to be missing.
  void observe();
  // `request` counts only if the cluster is new.
  void plan(plan::Plan& steps, const cluster::Observed& observed,
            const cluster::Request& request = {});
  // For carrying out that plan.
  Materials& materials() { return materials_; }
  // Gives a controller that was just installed a moment to start, and warns unless it is up.
  void conclude();

 private:
  oci::Build& built_image(bool will_push);

  Change& change_;
  cluster::ControllerWish wish_;
  cluster::ControllerSite site_;
  bool is_unread_ = false;
  std::optional<Error> obstacle_;
  std::unique_ptr<oci::Build> build_;
  Materials materials_;
};

}  // namespace slipway::app
