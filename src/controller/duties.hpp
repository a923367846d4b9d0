#pragma once

#include "controller/world.hpp"

namespace slipway::controller {

// All that the controller does besides keeping the ledger. They take their turns in this order.
std::vector<std::unique_ptr<Duty>> all_duties(http::Client& http);

}  // namespace slipway::controller
