#pragma once

#include <functional>
#include <optional>

#include "support/json.hpp"

namespace slipway::live {

// Nothing if the user may not read it.
std::optional<Json> if_allowed(const std::function<Json()>& read);

}  // namespace slipway::live
