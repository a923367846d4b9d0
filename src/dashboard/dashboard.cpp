#include "dashboard/dashboard.hpp"

#include "app/health/health.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "dashboard/mirror.hpp"
#include "dashboard/past_routes.hpp"
#include "dashboard/run_routes.hpp"

namespace slipway::dashboard {
namespace {

constexpr Duration longest_poll = 20s;

// Just "", which stands for all, if the user may see all. Otherwise, those of the user's queues.
std::set<std::string> visible_namespaces(app::Session& session) {
  const app::Places places = app::read_places(session);
  if (places.sees_all) return {""};
  auto spaces = std::ranges::to<std::set>(namespaces_to_read(session.kube(), places, true));
  std::erase_if(spaces, [&](const std::string& it) {
    return !app::may_list(session.kube(), {k8s::kinds::job_set, it});
  });
  if (!spaces.empty()) return spaces;
  // This throws the error that says why nothing is visible.
  app::list_runs(session.kube(), session.name_space());
  return {session.name_space()};
}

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
  Mirror mirror(session, visible_namespaces(session));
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
  routes["GET api/use"] = [&](const StringMap& query) -> Json {
    return app::health_report(
        session, {health::parse_window(value_of(query, "since"), "0s", now()), options.prometheus});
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
