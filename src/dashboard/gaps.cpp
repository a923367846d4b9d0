#include "dashboard/gaps.hpp"

#include "base/console.hpp"

namespace slipway::dashboard {
namespace {

namespace kinds = k8s::kinds;

Json gap_row(const Error& error) {
  Json row = console::error_json(error)["error"];
  if (error.next().empty())
    row["next"] = "slipway keeps trying; `slipway doctor` checks your setup";
  return row;
}

// The first problem whose subject is one of those, in any namespace. Null if there is none.
Json any_problem(const Problems& problems, std::initializer_list<std::string> subjects) {
  for (const std::string& wanted : subjects) {
    const auto found = problems.lower_bound(wanted);
    if (found != problems.end() && found->first.starts_with(wanted)) return gap_row(found->second);
  }
  return nullptr;
}

Json not_allowed(const std::string& what, const std::string& cause, const std::string& next) {
  return gap_row({ErrorCode::permission_denied, what, cause, next});
}

Json out_of_scope(const Scope& scope, const std::string& what) {
  if (!scope.is_home_named || scope.runs.empty()) {
    return not_allowed(what + " are not shown", "you may not read them",
                       "an admin can add you to a queue with `slipway queue update`");
  }
  return {{"code", "filtered"},
          {"what", what + " are not shown"},
          {"cause", "the dashboard was started with --namespace " + scope.home},
          {"next", "start it without that flag to see all that you may"}};
}

Json gap_in_namespace(const Problems& problems, const Scope& scope, const std::string& name_space) {
  if (!scope.shows(name_space)) return out_of_scope(scope, "the runs of namespace " + name_space);
  for (const k8s::Kind& kind : {kinds::job_set, kinds::kueue_workload}) {
    for (const std::string& it : {subject_of(kind), subject_of(kind, name_space)}) {
      if (problems.contains(it)) return gap_row(problems.at(it));
    }
  }
  return nullptr;
}

}  // namespace

std::string subject_of(const k8s::Kind& kind, const std::string& name_space) {
  return kind.name + "s" + (name_space.empty() ? "" : " of " + name_space);
}

Json gaps_of(const Problems& problems, const Scope& scope, const std::vector<queues::Queue>& all) {
  Json gaps = Json::object();
  // The first reason stands.
  const auto add = [&](const std::string& key, Json row) {
    if (!row.is_null() && !gaps.contains(key)) gaps[key] = std::move(row);
  };
  const auto blame = [&](const std::string& key, std::initializer_list<std::string> subjects) {
    add(key, any_problem(problems, subjects));
  };
  const std::string nodes = subject_of(kinds::node);
  const std::string cluster_queues = subject_of(kinds::cluster_queue);
  blame("connection", {subject::connection});
  blame("hosts", {nodes});
  blame("pools", {subject::gke, subject::groups});
  blame("strikes", {subject::strikes});
  blame("verdicts", {subject::standings});
  blame("occupants", {subject_of(kinds::pod)});
  if (!scope.pods.contains("")) {
    add("occupants",
        not_allowed("other hosts may be in use too", "you may not list the pods of all namespaces",
                    "the Queues view shows how much quota each queue holds"));
  }
  blame("runs", {subject_of(kinds::job_set), subject_of(kinds::kueue_workload), subject::services,
                 subject::access, subject::supervisors});
  if (!scope.runs.contains("")) add("runs", out_of_scope(scope, "other namespaces' runs"));
  blame("queues", {cluster_queues});
  blame("places",
        {cluster_queues, subject_of(kinds::local_queue), subject_of(kinds::resource_flavor)});
  blame("classes", {subject::standings, nodes, cluster_queues, subject::gke});
  blame("validations", {subject::validations});

  NameSpaces known = scope.runs;
  known.erase("");
  known.insert(scope.home);
  for (const queues::Queue& queue : all) {
    const std::string name_space = queue.is_default() ? k8s::default_namespace : queue.name_space;
    known.insert(name_space);
    add("queues/" + queue.name, gap_in_namespace(problems, scope, name_space));
  }
  for (const std::string& it : known) add("runs/" + it, gap_in_namespace(problems, scope, it));
  return gaps;
}

}  // namespace slipway::dashboard
