#pragma once

#include <optional>
#include <string>

#include "gcp/api.hpp"

// Changes that Google carries out as long-running operations. `path` names the resource.
// Each returns when the change is done, and is safe to run again after an interruption.
namespace slipway::gcp {

// False if it was there already, and so may differ from `body`.
bool create(Api& api, const std::string& path, const Json& body);
void remove(Api& api, const std::string& path);

// Waits out an operation that someone else started on the resource.
void await_ready(Api& api, const std::string& path);
void await_gone(Api& api, const std::string& path);

// What went wrong in a finished operation of GKE or Compute Engine, if anything.
std::optional<std::string> failure_of(const Json& operation);

}  // namespace slipway::gcp
