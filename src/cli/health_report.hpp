#pragma once

#include "cli/command.hpp"
#include "health/window.hpp"
#include "live/session.hpp"

// What `cluster health` and the dashboard share.
namespace slipway::cli {

Flag prometheus_flag();

// `prometheus` is that server's address, or empty for Cloud Monitoring.
Json health_report(live::Session& session, const health::Window& window,
                   const std::string& prometheus);

}  // namespace slipway::cli
