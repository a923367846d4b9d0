#pragma once

#include <nlohmann/json.hpp>

#include "model/k8s/metadata.hpp"

// How `workload rerun` finds its way in a run.
namespace slipway::k8s {

namespace annotation {
// On a JobSet whose image holds a shipped folder, and on one that has had a rerun. The second
// has the number of the last that was sent.
inline const std::string shipment = "slipway/shipment";
inline const std::string rerun = "slipway/rerun";
}  // namespace annotation

// A JobSet's pods cannot be changed, so from the start they mount a ConfigMap that the first rerun
// makes. Its one key is the JobSet's uid, so a later run of the same name takes nothing from it.
inline const std::string rerun_volume = "slipway-rerun";
inline const std::string rerun_folder = "/.slipway-rerun";
inline std::string rerun_map_name(const std::string& run) { return rerun_volume + "-" + run; }

// The supervisor's scratch folder, in each container that it runs in.
inline const std::string state_folder = "/.slipway-state";

// `annotation::shipment`.
struct Shipment : View {
  // Where the command finds the files; empty if there are none.
  std::string root = at("root");
  // The digests of the image's layers that hold them.
  std::vector<std::string> layers = at("layers");
};

inline Json to_json(const Shipment& shipment) {
  return {{"root", shipment.root}, {"layers", shipment.layers}};
}

}  // namespace slipway::k8s
