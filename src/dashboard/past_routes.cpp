#include "dashboard/past_routes.hpp"

#include <limits>

#include "app/runs/ops.hpp"
#include "app/runs/places.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/usage/usage.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::dashboard {
namespace {

// `ops ls` passes over the records and ledgers that the user may not read.
std::vector<std::string> unread_history(app::Session& session) {
  kube::Client& kube = session.kube();
  const app::Places places = app::read_places(session);
  std::vector<k8s::Ref> collections;
  for (const std::string& space :
       places.sees_all ? std::vector<std::string>{""} : namespaces_to_read(kube, places, false)) {
    for (const k8s::Kind& kind : {k8s::kinds::job_set, k8s::kinds::config_map, k8s::kinds::ledger})
      collections.push_back({kind, space});
  }
  const std::vector<int> is_readable =
      gather(collections, [&](const k8s::Ref& it) { return app::may_list(kube, it) ? 1 : 0; });
  std::vector<std::string> unread;
  for (std::size_t i = 0; i < collections.size(); i += 3) {
    const std::string& space = collections[i].name_space;
    const std::string where = space.empty() ? "all namespaces" : "namespace " + space;
    // The board already says whose runs cannot be seen at all.
    if (is_readable[i] == 0) continue;
    if (is_readable[i + 1] == 0) unread.push_back("the records of " + where);
    if (is_readable[i + 2] == 0) unread.push_back("the ledgers of " + where);
  }
  return unread;
}

Json list_past_runs(app::Session& session) {
  std::vector<history::Entry> entries;
  std::vector<std::string> unread;
  bool is_recording = false;
  const history::Query any("");
  constexpr auto most = std::numeric_limits<std::size_t>::max();
  run_together({[&] { entries = app::list_history(session, std::nullopt, any, most); },
                [&] { unread = unread_history(session); },
                [&] { is_recording = app::is_controller_up(session.kube()); }});
  Json gaps = Json::array();
  const auto add_gap = [&](ErrorCode code, const std::string& cause, const std::string& next) {
    gaps.push_back(console::error_json({code, "past runs may be missing", cause, next})["error"]);
  };
  if (!unread.empty()) {
    add_gap(ErrorCode::permission_denied, "you may not read " + joined(unread, ", or "),
            "ask an administrator");
  }
  if (!is_recording) {
    add_gap(ErrorCode::not_found,
            "slipway's controller, which remembers those of other tools, was not seen running",
            "see `slipway cluster describe`");
  }
  Json runs = list_of(entries, history::summary_of);
  return {{"runs", std::move(runs)}, {"gaps", std::move(gaps)}};
}

}  // namespace

void add_past_routes(Routes& routes, app::Session& session) {
  routes["GET api/history"] = [&session](const StringMap&) { return list_past_runs(session); };
  routes["GET api/usage"] = [&session](const StringMap& query) {
    app::UsageQuery wanted{health::parse_period(value_of(query, "since"), "0s", now())};
    wanted.by = usage::grouping_of(split(value_of(query, "by"), ','));
    wanted.name_space = session.target().name_space;
    return to_json(app::report_usage(session, wanted));
  };
}

}  // namespace slipway::dashboard
