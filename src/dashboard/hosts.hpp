#pragma once

#include "dashboard/board.hpp"

namespace slipway::dashboard {

// Adds the map's sections to a board that has its `gaps`: `pools`, `totals` and `findings` as
// `cluster describe` has them, and `hosts` as `node list` does.
void add_map(Json& board, const World& world, const std::vector<workload::Run>& runs, Time now);

}  // namespace slipway::dashboard
