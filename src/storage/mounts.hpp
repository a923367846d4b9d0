#pragma once

#include "plan/step.hpp"

// What a workload's pods need in order to mount Storages.
namespace slipway::storage {

// xpk runs a pod that mounts anything as this account.
inline const std::string usual_account = "xpk-sa";

struct Use {
  // Those of --storage. The auto-mounted ones are added.
  std::vector<std::string> names;
  std::string name_space;
  // Empty for the usual one.
  std::string service_account;
  // How many nodes mount the volumes at once.
  int nodes = 1;
};

struct Mounts {
  // Arrays, for the pod and for each of the user's containers.
  Json volumes = Json::array();
  Json volume_mounts = Json::array();
  StringMap pod_annotations;
  bool needs_host_network = false;
  // The account that is given access, and that the pods must run as. Empty with nothing to mount.
  std::string service_account;
  // All must succeed before the workload is created.
  plan::Plan steps;
};

}  // namespace slipway::storage
