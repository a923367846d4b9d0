#include "controller/job_sets.hpp"

#include "controller/requests.hpp"
#include "io/http/retry.hpp"

namespace slipway::controller {

std::optional<k8s::JobSet> change_if_current(kube::Client& kube, const k8s::JobSet& job_set,
                                             Json patch) try {
  const std::string name = job_set.name + (patch.contains("status") ? "/status" : "");
  patch["metadata"]["resourceVersion"] = job_set.resource_version;
  const Json changed = patch_once(kube, {k8s::kinds::job_set, job_set.name_space, name}, patch);
  if (changed.is_null()) return std::nullopt;
  return decode<k8s::JobSet>(changed);
} catch (const http::StatusError& error) {
  if (error.status() != 409) throw;
  return std::nullopt;
}

}  // namespace slipway::controller
