#pragma once

#include "base/time.hpp"
#include "model/k8s/metadata.hpp"

// The ConfigMaps that take the supervisor to a namespace's pods.
namespace slipway::submission {

Json supervisor_map(const k8s::Ref& ref, std::string_view program);

// Those of `maps` that no JobSet names and that are not `kept`. A new one stays, since its JobSet
// may be on its way.
std::vector<k8s::Object> unused_supervisors(const std::vector<k8s::Object>& maps,
                                            const std::vector<k8s::Object>& job_sets,
                                            const std::vector<std::string>& kept, Time time);

}  // namespace slipway::submission
