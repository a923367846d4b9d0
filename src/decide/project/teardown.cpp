#include "decide/project/setup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/addons/grants.hpp"
#include "model/gke/iam_policy.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/gke/setup.hpp"
#include "model/plan/paths.hpp"

namespace slipway::project {
namespace {

bool is_setups(const gke::NetworkResource& resource) {
  return resource.description == gke::setup::mark;
}

bool is_on_our_network(const gke::Cluster& cluster) {
  const auto is_ours = [](const gke::NodeNetwork& it) {
    return last_part(it.network) == gke::setup::name;
  };
  return last_part(cluster.network) == gke::setup::name ||
         std::ranges::any_of(cluster.node_pools, [&](const gke::NodePool& pool) {
           return std::ranges::any_of(pool.node_networks, is_ours);
         });
}

class TeardownPlanner {
 public:
  TeardownPlanner(const std::string& project, const Seen& seen) : project_(project), seen_(seen) {}

  Teardown run(const std::string& only_region) {
    std::set<std::string> regions = regions_set_up(seen_);
    for (const auto& [region, repository] : seen_.repositories) {
      if (repository.description == gke::setup::mark) regions.insert(region);
    }
    for (const std::string& region : regions) {
      if (only_region.empty() || region == only_region) plan_region(region);
    }
    regions.erase(only_region);
    if (only_region.empty() || regions.empty()) {
      const plan::Ids regional = all_ids(result_.steps);
      plan_network(regional);
      plan_account(regional);
    }
    return std::move(result_);
  }

 private:
  void refuse_if_used(const std::string& what, const auto& uses) const {
    if (!seen_.clusters.missing_zones.empty()) {
      throw Error(ErrorCode::unavailable, "cannot tell whether a cluster uses " + what,
                  "GKE did not answer for " + seen_.clusters.missing_zones.front(), "try again");
    }
    const gke::Cluster* user = first_passing(seen_.clusters.clusters, uses);
    if (user == nullptr) return;
    throw Error(ErrorCode::failed_precondition, "will not remove " + what,
                fmt::format("cluster {} in {} uses it", user->name, user->location),
                "delete that cluster first, or name a region that has none with --zone");
  }

  plan::Ids remove(const std::string& noun, const gke::ResourceKind& kind,
                   const std::string& region, const std::string& name, const std::string& reason,
                   const plan::Ids& after) {
    const std::string id = noun.substr(0, noun.find(' '));
    return {add(result_.steps,
                {region.empty() ? id : id + "/" + region,
                 fmt::format("delete {} {}{}", noun, name, region.empty() ? "" : " in " + region),
                 reason, plan::DeleteResource{kind.path_of(project_, region, name)}, after, true})};
  }

  // The reverse of setup's order, so that a later run finds what an interrupted one left. Google
  // refuses to delete a subnet that has a VM in it, and the rest then stays too.
  void plan_region(const std::string& region) {
    refuse_if_used("the setup of " + region, [&](const gke::Cluster& it) {
      return plan::region_of(it.location) == region &&
             (gke::setup::is_used_by(it) || is_on_our_network(it));
    });
    const auto is_here = [&](const gke::NetworkResource& it) {
      return is_setups(it) && it.name == gke::setup::name && it.region == region;
    };
    plan::Ids after;
    if (std::ranges::any_of(seen_.subnets, is_here)) {
      after = remove("subnet", gke::kinds::subnetworks, region, gke::setup::name,
                     "new clusters there go back to the default network and account", after);
    }
    if (value_of(seen_.repositories, region).description == gke::setup::mark) {
      after = remove("repository", gke::kinds::repositories, region, gke::setup::name,
                     "every image in it is deleted with it, and cannot be brought back", after);
    }
    if (std::ranges::any_of(seen_.routers, is_here)) plan_router(region, after);
  }

  // Google would delete it, though its NAT serves every subnet that the network has in the region.
  void plan_router(const std::string& region, const plan::Ids& after) {
    const gke::Subnetwork* served = first_passing(seen_.subnets, [&](const gke::Subnetwork& it) {
      return it.network == gke::setup::name && it.region == region && !is_setups(it);
    });
    if (served == nullptr) {
      remove("router", gke::kinds::routers, region, gke::setup::name, "its NAT goes too", after);
      return;
    }
    result_.warnings.push_back(
        fmt::format("the router {} in {} stays, since its NAT serves the subnet {}; delete that, "
                    "and run the command again",
                    gke::setup::name, region, served->name));
  }

  std::vector<std::string> others_in_network() const {
    std::vector<std::string> others;
    const auto look_at = [&](const char* noun, const auto& all) {
      for (const gke::NetworkResource& it : all) {
        if (it.network == gke::setup::name && !is_setups(it))
          others.push_back(fmt::format("{} {}", noun, it.name));
      }
    };
    look_at("subnet", seen_.subnets);
    look_at("router", seen_.routers);
    look_at("firewall rule", seen_.firewalls);
    look_at("address range", seen_.addresses);
    return others;
  }

  void plan_network(plan::Ids after) {
    if (!is_setups(seen_.network)) return;
    refuse_if_used("the network " + gke::setup::name, is_on_our_network);
    if (const auto others = others_in_network(); !others.empty()) {
      result_.warnings.push_back(fmt::format(
          "the network {} and its firewall rule stay, since setup did not make its {}; delete "
          "those, and run the command again",
          gke::setup::name, joined(others, ", ")));
      return;
    }
    const gke::NetworkResource* rule = find_named(seen_.firewalls, gke::setup::firewall);
    if (rule != nullptr && is_setups(*rule)) {
      after = after + remove("firewall rule", gke::kinds::firewalls, "", rule->name,
                             "its network goes", after);
    }
    remove("network", gke::kinds::networks, "", gke::setup::name, "no region is left in it", after);
  }

  plan::Ids revoke(const std::string& id, const std::string& resource, const Json& policy,
                   const std::string& where, const plan::Ids& after) {
    const std::string email = gke::setup::account(project_);
    plan::GrantRoles step{resource, "serviceAccount:" + email, {}, true};
    for (const gke::IamBinding& binding : decode<gke::IamPolicy>(policy).bindings) {
      if (!binding.has_condition && binding.members.contains(step.member))
        step.roles.push_back(binding.role);
    }
    if (step.roles.empty()) return {};
    return {add(result_.steps, {id, "revoke the roles of " + email + where,
                                "it has " + joined(step.roles, ", "), step, after, true})};
  }

  void plan_account(plan::Ids after) {
    if (seen_.account.description != gke::setup::mark) return;
    const std::string email = gke::setup::account(project_);
    refuse_if_used("the account " + email, [&](const gke::Cluster& it) {
      return gke::setup::is_used_by(it) || it.provisioning_account == email ||
             std::ranges::contains(it.node_pools, email, &gke::NodePool::account);
    });
    result_.removes_account = true;
    // Google would keep the bindings of a deleted account in each policy.
    plan::Ids revoked =
        revoke("revoke/project", addons::project_resource(project_), seen_.policy, "", after);
    for (const auto& [bucket, policy] : seen_.bucket_policies) {
      append_all(revoked, revoke("revoke/bucket/" + bucket, addons::bucket_resource(bucket), policy,
                                 " on bucket " + bucket, after));
    }
    if (!revoked.empty()) after = std::move(revoked);
    remove("account", gke::kinds::service_accounts, "", email,
           "anything else that runs as it loses its access", after);
  }

  const std::string& project_;
  const Seen& seen_;
  Teardown result_;
};

}  // namespace

std::set<std::string> regions_set_up(const Seen& seen) {
  std::set<std::string> regions;
  for (const gke::Subnetwork& it : those_of(seen.subnets, is_setups)) regions.insert(it.region);
  for (const gke::Router& it : those_of(seen.routers, is_setups)) regions.insert(it.region);
  return regions;
}

Teardown plan_teardown(const std::string& project, const std::string& region, const Seen& seen) {
  return TeardownPlanner(project, seen).run(region);
}

}  // namespace slipway::project
