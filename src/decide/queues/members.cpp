#include "decide/queues/members.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "decide/queues/policy.hpp"
#include "decide/queues/rbac.hpp"

namespace slipway::queues {
namespace {

const std::string own_secrets_name = "slipway-own-secrets";

// The reply to a get, a list, a watch or a patch would hold the value. That to an update holds
// only what was sent.
Json own_secrets_role() {
  Json role = k8s::make({cluster_role, "", own_secrets_name}, nullptr);
  role["rules"].push_back(rule_of({"", "secrets", "create update delete"}));
  return role;
}

const std::string is_secret_canary =
    "(request.operation == 'CREATE' && request.dryRun && object.metadata.name == '" +
    own_secrets_name + "')";

const Expression own_secrets_rules[] = {
    {"the rules for members' Secrets are in force", "!" + is_secret_canary},
    {"only the member who set a Secret, or an admin, may replace or delete it",
     "request.operation == 'CREATE' || "
     "variables.oldNotes[?'slipway/owner'].orValue('') == request.userInfo.username"},
    // Kubernetes would put any service account's token into a Secret of the type for that.
    {"a member's Secret must be a plain one that names them as its owner: use `slipway secret set`",
     R"(request.operation == 'DELETE' || (
       object.type in ['Opaque', 'kubernetes.io/dockerconfigjson'] && size(variables.labels) == 0 &&
       variables.notes == {'slipway/owner': request.userInfo.username} &&
       !has(object.metadata.ownerReferences) && !has(object.metadata.finalizers)))"}};

Json own_secrets_policy() {
  const Json secrets = {{"apiGroups", Names{""}},
                        {"apiVersions", Names{"v1"}},
                        {"operations", Names{"CREATE", "UPDATE", "DELETE"}},
                        {"resources", Names{"secrets"}}};
  Json policy = policy_of(own_secrets_name, Json::array({secrets}), {}, own_secrets_rules);
  // Whoever may read the Secrets has their rights from elsewhere, and keeps them as they are.
  policy["spec"]["matchConditions"][0]["expression"] =
      is_secret_canary +
      " || !authorizer.group('').resource('secrets').namespace(request.namespace)"
      ".check('get').allowed()";
  return policy;
}

Json own_secrets_guard(const Queue& queue) {
  return policy_binding(own_secrets_name + "-" + queue.name, own_secrets_name, queue.name_space);
}

Json own_secrets_grant(const Queue& queue) {
  return binding_of(
      {k8s::kinds::role_binding, queue.name_space, "slipway-" + queue.name + ".secrets"},
      own_secrets_name, queue.members);
}

bool stands_for(const std::string& subject, const std::string& user, const Names& groups) {
  const std::string name = subject.substr(subject.find(':') + 1);
  if (subject.starts_with("group:")) return std::ranges::contains(groups, name);
  if (!subject.starts_with("serviceaccount:")) return name == user;
  return "system:serviceaccount:" + replace_all(name, "/", ":") == user;
}

}  // namespace

bool is_bound_to(const Queue& queue, const std::string& user, const Names& groups) {
  return std::ranges::any_of(queue.members + queue.approvers,
                             [&](const std::string& it) { return stands_for(it, user, groups); });
}

Names ways_into(const Queue& queue, const std::string& user) {
  Names named =
      those_of(queue.members, [&](const std::string& it) { return stands_for(it, user, {}); });
  if (!named.empty()) return named;
  return those_of(queue.members, [](const std::string& it) { return it.starts_with("group:"); });
}

std::vector<k8s::Ref> own_secrets_refs(const Queue& queue) {
  return {k8s::ref_of(own_secrets_role()), k8s::ref_of(own_secrets_policy()),
          k8s::ref_of(own_secrets_guard(queue)), k8s::ref_of(own_secrets_grant(queue))};
}

void plan_own_secrets(Planner& planner, const Queue& queue, bool is_new, const plan::Ids& after) {
  if (queue.members.empty() || queue.requires_approval()) {
    plan_own_secrets_removal(planner, queue, "no member may keep Secrets there");
    return;
  }
  plan::Plan& steps = planner.steps;
  const std::size_t first = steps.size();
  const std::string policy = planner.apply(own_secrets_policy(), after);
  std::string guarded = planner.apply(own_secrets_guard(queue), after + plan::Ids{policy});
  const bool is_granted = !planner.present(own_secrets_grant(queue)).is_null();
  if (!is_granted) {
    const Json canary = k8s::make({{"v1", "Secret"}, queue.name_space, own_secrets_name}, nullptr);
    guarded =
        add_once(steps, {"wait/secrets/" + queue.name, "wait for the rules on members' Secrets",
                         "the API server takes a moment to load a policy",
                         plan::TryObject{.object = canary, .until_refused = true},
                         after + plan::Ids{policy, guarded}});
  }
  planner.apply(own_secrets_grant(queue),
                after + plan::Ids{guarded, planner.apply(own_secrets_role(), after)});
  // A queue works without the right, so an older one that has never had it has not drifted.
  for (plan::Step& step : steps | std::views::drop(first))
    step.is_optional = !is_new && !is_granted;
}

plan::Ids plan_own_secrets_removal(Planner& planner, const Queue& queue,
                                   const std::string& reason) {
  const std::string revoked = planner.remove(own_secrets_grant(queue), reason, {});
  return {revoked, planner.remove(own_secrets_guard(queue), reason, {revoked})};
}

}  // namespace slipway::queues
