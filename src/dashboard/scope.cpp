#include "dashboard/scope.hpp"

#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "base/parallel.hpp"

namespace slipway::dashboard {
namespace {

Scope scope_around(kube::Client& kube, const NameSpaces& runs) {
  Scope scope{runs, runs, runs, runs};
  if (runs.contains("")) return scope;
  const auto widen = [&](NameSpaces& spaces, const k8s::Kind& kind) {
    if (app::may_list(kube, {kind})) spaces = NameSpaces{std::string()};
  };
  run_together({[&] { widen(scope.pods, k8s::kinds::pod); },
                [&] { widen(scope.kueue_workloads, k8s::kinds::kueue_workload); },
                [&] { widen(scope.local_queues, k8s::kinds::local_queue); }});
  return scope;
}

}  // namespace

Scope read_scope(app::Session& session, const Scope* earlier) {
  kube::Client& kube = session.kube();
  const app::Places places = app::read_places(session);
  NameSpaces runs;
  if (places.sees_all) {
    runs.emplace();
  } else {
    runs = std::ranges::to<NameSpaces>(namespaces_to_read(kube, places, earlier == nullptr));
    if (earlier != nullptr) runs.insert(earlier->runs.begin(), earlier->runs.end());
    std::erase_if(runs, [&](const std::string& it) {
      return it.empty() || !app::may_list(kube, {k8s::kinds::job_set, it});
    });
  }
  Scope scope = scope_around(kube, runs);
  scope.home = places.home;
  scope.is_home_named = !session.target().name_space.empty();
  return scope;
}

Scope first_scope(app::Session& session) {
  Scope scope = read_scope(session);
  if (scope.runs.empty()) app::list_runs(session.kube(), scope.home);
  return scope;
}

}  // namespace slipway::dashboard
