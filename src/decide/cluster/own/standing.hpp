#pragma once

#include <optional>

#include "model/k8s/controller.hpp"
#include "model/k8s/deployment.hpp"

// Whether slipway's own controller is at work, and what to do if it is not.
namespace slipway::cluster {

// Each is unset if the user may not read it, and has no name if it does not exist.
struct ControllerSigns {
  std::optional<k8s::Object> home;
  std::optional<k8s::Lease> lease;
  std::optional<k8s::Deployment> deployment;
  std::vector<k8s::Pod> pods;
};

struct ControllerStanding {
  // "up", "down", "absent", "off" or "unknown".
  std::string state;
  std::string message;
  // Empty if all is as it should be.
  std::string next;
  std::string edition;
  std::string image;
  // It is being started or replaced, and nothing is seen to stand in the way.
  bool is_starting = false;
};

// `command` installs it, as "slipway cluster update".
ControllerStanding standing_of(const ControllerSigns& signs, Time time, const std::string& command);

void to_json(Json& json, const ControllerStanding& standing);
std::string to_text(const ControllerStanding& standing);

}  // namespace slipway::cluster
