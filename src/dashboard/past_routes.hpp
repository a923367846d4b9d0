#pragma once

#include "app/session/session.hpp"
#include "dashboard/server.hpp"

namespace slipway::dashboard {

// What `ops ls` and `usage` print.
void add_past_routes(Routes& routes, app::Session& session);

}  // namespace slipway::dashboard
