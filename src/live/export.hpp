#pragma once

#include "live/session.hpp"
#include "terraform/export.hpp"

namespace slipway::live {

// The target cluster, and the policies and networks that its pools use.
terraform::Resources observe_for_export(Session& session);

}  // namespace slipway::live
