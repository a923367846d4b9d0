#include <fmt/format.h>

#include <algorithm>

#include "app/cluster/controllers.hpp"
#include "app/cluster/own_controller.hpp"
#include "app/preflight/preflight.hpp"
#include "app/runs/places.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/preflight/node_access.hpp"
#include "decide/preflight/report.hpp"
#include "io/gcp/api.hpp"
#include "io/kube/client.hpp"
#include "model/plan/paths.hpp"

namespace slipway::app {
namespace {

using preflight::CheckResult;
using preflight::Diagnosis;

struct Ability {
  const char* name;
  bool in_namespace;
  preflight::Verdict if_denied;
  const char* remedy;
  // Each is "verb group resource", with "-" for the core group.
  std::vector<const char*> actions;
};

// A role in the whole project would take its holder past every queue's limits.
constexpr const char* join_a_queue =
    "name your queue's namespace with --namespace, or ask an admin to add you to a queue with "
    "`slipway queue update QUEUE --member`";

const Ability abilities[] = {
    {"run workloads",
     true,
     preflight::Verdict::failed,
     join_a_queue,
     {"create jobset.x-k8s.io jobsets", "delete jobset.x-k8s.io jobsets",
      "list kueue.x-k8s.io workloads", "get - configmaps"}},
    {"read logs",
     true,
     preflight::Verdict::failed,
     join_a_queue,
     {"list - pods", "get - pods/log"}},
    {"set up the cluster",
     false,
     preflight::Verdict::warning,
     "only admins need this; on GKE, they have roles/container.admin",
     {"create apiextensions.k8s.io customresourcedefinitions",
      "create rbac.authorization.k8s.io clusterroles", "patch kueue.x-k8s.io clusterqueues"}}};

// The line that `examine` gives, or else its error.
CheckResult attempt(const std::string& check, const std::function<CheckResult()>& examine) {
  try {
    CheckResult line = examine();
    line.check = check;
    return line;
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    return {check, preflight::Verdict::failed, error.sentence(),
            error.next().empty() ? "try again with --verbose" : error.next()};
  }
}

CheckResult fine(std::string detail) { return {"", preflight::Verdict::ok, std::move(detail)}; }

struct ServerVersion : View {
  std::string git_version = at("gitVersion");
};

struct ApiGroupList : View {
  struct Version : View {
    std::string name = at("groupVersion");
  };
  struct Group : View {
    std::vector<Version> versions = at("versions");
  };
  std::vector<Group> groups = at("groups");
};

// A SelfSubjectReview or a SelfSubjectAccessReview.
struct SubjectReview : View {
  std::string user = at("status", "userInfo", "username");
  bool is_allowed = at("status", "allowed");
};

Json ask_cluster(Session& session, const std::string& path, const Json& body) {
  http::Request request{.method = body.is_null() ? "GET" : "POST", .url = path, .repeatable = true};
  if (!body.is_null()) {
    request.headers["Content-Type"] = "application/json";
    request.body = compact_json(body);
  }
  return parse_json(session.kube().send(request, "read " + path).body, "the cluster's reply");
}

SubjectReview review(Session& session, const k8s::Kind& kind, const Json& body) {
  const k8s::Ref ref{kind};
  return decode<SubjectReview>(ask_cluster(session, ref.path(), k8s::make(ref, body)));
}

// For a member, it is their queue's. One with several is checked in the first.
std::string namespace_to_check(Session& session) {
  Places places;
  bool is_at_home = false;
  run_together({[&] { places = read_places(session); },
                [&] {
                  is_at_home =
                      may_list(session.kube(), {k8s::kinds::job_set, session.name_space()});
                }});
  return places.own.empty() || is_at_home ? places.home : *places.own.begin();
}

CheckResult ability_line(Session& session, const Ability& ability) {
  const k8s::Kind access_review{"authorization.k8s.io/v1", "SelfSubjectAccessReview"};
  const std::string name_space = ability.in_namespace ? namespace_to_check(session) : "";
  const auto denial_of = [&](const char* action) {
    const auto words = split(action, ' ');
    const auto resource = split(words[2], '/');
    Json body;
    body["spec"]["resourceAttributes"] =
        StringMap{{"verb", words[0]},
                  {"group", words[1] == "-" ? "" : words[1]},
                  {"resource", resource[0]},
                  {"subresource", resource.size() > 1 ? resource[1] : ""},
                  {"namespace", name_space}};
    return review(session, access_review, body).is_allowed ? "" : words[0] + " " + words[2];
  };
  preflight::Names denied = gather(ability.actions, denial_of);
  std::erase(denied, "");
  const std::string where = ability.in_namespace ? " in namespace " + name_space : "";
  if (denied.empty()) return fine("yes" + where);
  return {"", ability.if_denied, fmt::format("you may not {}{}", preflight::listed(denied), where),
          ability.remedy};
}

CheckResult line_of_served_controllers(const preflight::Findings& findings) {
  if (findings.empty()) return fine("the APIs of JobSet and Kueue are served");
  preflight::Names remedies;
  for (const preflight::Finding& finding : findings) push_unique(remedies, finding.remedy);
  const bool blocks = std::ranges::any_of(findings, &preflight::Finding::blocks);
  return {"", blocks ? preflight::Verdict::failed : preflight::Verdict::warning,
          joined(list_of(findings, &preflight::Finding::problem), "; "), joined(remedies, "; ")};
}

CheckResult controllers_line(Session& session) {
  const auto served = decode<ApiGroupList>(ask_cluster(session, "/apis", nullptr));
  preflight::Names missing;
  for (const auto& kind : {k8s::kinds::job_set, k8s::kinds::kueue_workload}) {
    const auto has_it = [&](const ApiGroupList::Group& group) {
      return find_named(group.versions, kind.api_version) != nullptr;
    };
    if (std::ranges::none_of(served.groups, has_it)) missing.push_back(kind.api_version);
  }
  if (missing.empty()) return line_of_served_controllers(examine_controllers(session));
  return {"", preflight::Verdict::failed,
          "the cluster does not serve " + preflight::listed(missing),
          "install them with `slipway cluster adapt`, or finish `slipway cluster create`"};
}

// Every command works without it, so it is never more than a warning.
CheckResult own_controller_line(Session& session) try {
  const cluster::ControllerStanding standing = read_controller_standing(session);
  if (standing.next.empty()) return fine(standing.message);
  return {"", preflight::Verdict::warning, standing.message, standing.next};
} catch (const Error& error) {
  return {"", preflight::Verdict::warning, "could not be checked: " + error.sentence(),
          "try again with --verbose"};
}

Diagnosis cluster_lines(Session& session) {
  const auto has_failed = [](const CheckResult& it) {
    return it.verdict == preflight::Verdict::failed;
  };
  const CheckResult found = attempt("cluster", [&] { return fine(session.kube().endpoint().url); });
  if (has_failed(found)) return {found};
  std::vector<std::pair<std::string, std::function<CheckResult()>>> checks;
  checks.emplace_back("cluster", [&] {
    const std::string version =
        decode<ServerVersion>(ask_cluster(session, "/version", nullptr)).git_version;
    return fine(
        fmt::format("{} answers, with Kubernetes {}", session.kube().endpoint().url, version));
  });
  checks.emplace_back("cluster user", [&] {
    try {
      return fine(review(session, k8s::kinds::self_review, Json::object()).user);
    } catch (const http::StatusError& error) {
      if (error.status() != 404) throw;
      return CheckResult{"", preflight::Verdict::warning, "the cluster does not say",
                         "Kubernetes 1.28 and later do"};
    }
  });
  checks.emplace_back("controllers", [&] { return controllers_line(session); });
  checks.emplace_back("slipway's controller", [&] { return own_controller_line(session); });
  for (const Ability& ability : abilities) {
    checks.emplace_back(fmt::format("may {}", ability.name),
                        [&session, &ability] { return ability_line(session, ability); });
  }
  Diagnosis lines = gather(checks, [](const auto& it) { return attempt(it.first, it.second); });
  // The others would only say the same.
  if (has_failed(lines.front())) lines.resize(1);
  return lines;
}

Diagnosis node_lines(Session& session) {
  const Target& target = session.target();
  gke::Cluster cluster;
  try {
    if (!target.cluster.empty()) cluster = session.cluster();
  } catch (const Error&) {
    // The cluster's own line says why.
    return {};
  }
  return with_facts(session, [&](preflight::Facts& facts) {
    return diagnose_node_access(target.project, plan::region_of(target.zone), cluster, facts);
  });
}

}  // namespace

Diagnosis diagnose(Session& session) {
  const Target& target = session.target();
  if (!target.context.empty()) return cluster_lines(session);
  Diagnosis lines = {attempt("credentials", [&] {
    session.credentials().token();
    const auth::Login& login = session.credentials().login();
    return fine(login.identity +
                (login.quota_project.empty() ? "" : ", with quota project " + login.quota_project));
  })};
  if (lines.back().verdict == preflight::Verdict::failed) return lines;
  Diagnosis project;
  Diagnosis nodes;
  Diagnosis of_cluster;
  const auto examine_project = [&](preflight::Facts& facts) {
    return diagnose_project(target.project, plan::region_of(target.zone),
                            session.credentials().login().identity, !target.cluster.empty(), facts);
  };
  run_together({[&] { project = with_facts(session, examine_project); },
                [&] { nodes = node_lines(session); },
                [&] {
                  if (!target.cluster.empty()) of_cluster = cluster_lines(session);
                }});
  append_all(lines, project);
  // Whatever failed there will only have kept these from being read.
  if (!std::ranges::contains(project, preflight::Verdict::failed, &CheckResult::verdict))
    append_all(lines, nodes);
  append_all(lines, of_cluster);
  return lines;
}

}  // namespace slipway::app
