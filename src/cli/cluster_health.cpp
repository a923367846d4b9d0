#include "cli/health_report.hpp"
#include "cli/target.hpp"
#include "cli/window_flags.hpp"
#include "health/report.hpp"
#include "live/metrics.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

ExitCode run_cluster_health(const Arguments& arguments) {
  const health::Window window = window_of(arguments);
  const std::string prometheus = arguments.text("prometheus");
  if (arguments.has("prometheus")) live::check_prometheus_url(prometheus);
  live::Session session = cluster_session(arguments);
  const Json report = health_report(session, window, prometheus);
  console::print(arguments.wants_json() ? pretty_json(report) + "\n" : health::report_text(report));
  return ExitCode::success;
}

}  // namespace

Command cluster_health() {
  return {"cluster health",
          "Show how busy and how available the chips were, and what interrupted them",
          window_flags() + Flags{prometheus_flag()} + context_flags(), run_cluster_health};
}

}  // namespace slipway::cli
