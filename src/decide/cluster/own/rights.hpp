#pragma once

#include <vector>

#include "base/json.hpp"

namespace slipway::cluster {

// The account of slipway's controller, with its roles and their bindings.
std::vector<Json> controller_rights();

}  // namespace slipway::cluster
