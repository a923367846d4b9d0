#include "dashboard/dashboard.hpp"

#include "app/health/health.hpp"
#include "app/runs/runs.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "dashboard/mirror.hpp"
#include "dashboard/past_routes.hpp"
#include "dashboard/run_routes.hpp"

namespace slipway::dashboard {
namespace {

// The page takes twice this silence for a sign that slipway is paused.
constexpr Duration longest_poll = 4s;

// The whole record, as `cluster readiness ID` has it.
Json read_validation(app::Session& session, Mirror& mirror, const std::string& id) {
  if (!mirror.row("validations", id).is_null()) {
    if (const auto map = session.kube().get<k8s::ConfigMap>(readiness::record_ref(id)))
      return readiness::record_in(*map);
  }
  throw Error(ErrorCode::not_found, "the validation was not found",
              "the cluster has no such record, or you may not list the records",
              "see `slipway cluster readiness`");
}

}  // namespace

void serve(Server& server, app::Session& session, const Options& options,
           const std::function<void(const About&)>& on_ready) {
  const app::Target& target = session.target();
  Mirror mirror(session);
  RunRoutes run_routes(session, options, mirror);
  const About about{target.context.empty() ? target.cluster : target.context,
                    app::current_user(session.kube())};

  Routes routes;
  routes["GET api/about"] = [&](const StringMap&) {
    return Json{{"cluster", about.cluster}, {"user", about.user}};
  };
  routes["GET api/board"] = [&](const StringMap& query) {
    return mirror.news(parse_integer(value_of(query, "after")).value_or(0),
                       query.contains("at_once") ? Duration() : longest_poll);
  };
  // A report shares its reads with all who use its session, and the mirror's must be fresh.
  app::Session report_session(target, options.is_verbose);
  std::mutex report_mutex;
  routes["GET api/use"] = [&](const StringMap& query) -> Json {
    const std::scoped_lock lock(report_mutex);
    return app::health_report(
        report_session,
        {health::parse_window(value_of(query, "since"), "0s", now()), options.prometheus});
  };
  routes["GET api/validation"] = [&](const StringMap& query) {
    return read_validation(session, mirror, value_of(query, "id"));
  };
  run_routes.add_to(routes);
  add_past_routes(routes, session);

  console::on_interrupt(stopped_message);
  on_ready(about);
  server.serve(routes);
}

}  // namespace slipway::dashboard
