#include "decide/project/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/addons/grants.hpp"
#include "decide/project/ranges.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/gke/setup.hpp"

namespace slipway::project {
namespace {

namespace setup = gke::setup;

// Service Usage's limit for one batchEnable.
constexpr int most_apis_at_once = 20;

// The MTU is that of Google's TPU recipes, and the largest that a VPC can have.
Json vpc_body() {
  return {{"autoCreateSubnetworks", false},
          {"mtu", 8896},
          {"routingConfig", {{"routingMode", "REGIONAL"}}}};
}

// The recipes' rule names no source, which opens every port to the internet. Nodes, pods and file
// servers are all in this private range.
Json internal_rule_body(const std::string& network) {
  Json body = {{"network", network}, {"direction", "INGRESS"}};
  body["sourceRanges"].push_back("10.0.0.0/8");
  for (const char* protocol : {"tcp", "udp", "icmp"})
    body["allowed"].push_back({{"IPProtocol", protocol}});
  return body;
}

Json nats() {
  Json nat = {{"name", setup::name},
              {"natIpAllocateOption", "AUTO_ONLY"},
              {"sourceSubnetworkIpRangesToNat", "ALL_SUBNETWORKS_ALL_IP_RANGES"}};
  return Json::array({std::move(nat)});
}

Error name_is_taken(const std::string& noun, const std::string& name) {
  return {ErrorCode::already_exists, fmt::format("cannot make the {} {}", noun, name),
          "the project has one of that name, which `slipway project setup` did not make",
          "delete it, or add --apis-only and name your own network and account when you create a "
          "cluster"};
}

class SetupPlanner {
 public:
  SetupPlanner(const Request& request, const Seen& seen)
      : request_(request), seen_(seen), steps_(plan_apis(request, seen)), apis_(all_ids(steps_)) {}

  plan::Plan run() {
    if (request_.region.empty()) return std::move(steps_);
    const plan::Ids network =
        apis_ + provide("network", gke::kinds::networks, setup::name, &seen_.network, vpc_body(),
                        "slices talk to each other faster with an MTU of 8896", apis_);
    provide("firewall rule", gke::kinds::firewalls, setup::firewall,
            find_named(seen_.firewalls, setup::firewall), internal_rule_body(link_),
            "nodes must reach each other", network);
    // A teardown finds a region by its router, so nothing else of the region comes before that.
    plan_repository(apis_ + plan_router(network));
    plan_account();
    plan_subnet(all_ids(steps_));
    return std::move(steps_);
  }

 private:
  template <class Resource>
  const Resource* in_region(const std::vector<Resource>& all) const {
    return first_passing(all, [&](const Resource& it) {
      return it.name == setup::name && it.region == request_.region;
    });
  }

  std::string create(const std::string& noun, const std::string& name, plan::CreateResource action,
                     const std::string& reason, const plan::Ids& after) {
    return add(steps_,
               {noun.substr(0, noun.find(' ')), fmt::format("create {} {}", noun, name),
                seen_.offline ? "if it is missing: " + reason : reason, std::move(action), after});
  }

  plan::Ids provide(const std::string& noun, const gke::ResourceKind& kind, const std::string& name,
                    const gke::NetworkResource* found, Json body, const std::string& reason,
                    const plan::Ids& after) {
    const std::string path = kind.path_of(request_.project, request_.region, name);
    if (found != nullptr && !found->name.empty()) {
      if (found->description != setup::mark) throw name_is_taken(noun, name);
      return {};
    }
    body.update({{"name", name}, {"description", setup::mark}});
    return {create(noun, name, {path, body}, reason, after)};
  }

  plan::Ids plan_router(const plan::Ids& after) {
    const std::string reason = "private nodes reach the internet through its NAT";
    const gke::Router* router = in_region(seen_.routers);
    plan::Ids ids = provide("router", gke::kinds::routers, setup::name, router,
                            {{"network", link_}, {"nats", nats()}}, reason, after);
    if (router == nullptr || router->has_nat) return ids;
    const plan::UpdateResource patch{
        "PATCH",
        gke::kinds::routers.path_of(request_.project, request_.region, setup::name),
        {{"nats", nats()}},
        {{"nats", nats()}},
        {{"/nats", Json()}}};
    return {add(steps_, {"nat", "add NAT to router " + setup::name, reason, patch, after})};
  }

  // Someone else's repository of that name serves as well, if images can be pushed to it.
  void plan_repository(const plan::Ids& after) {
    const gke::Repository& found = value_of(seen_.repositories, request_.region);
    if (found.exists) {
      if (!found.takes_images) throw name_is_taken("repository", setup::name);
      return;
    }
    const Json body = {
        {"format", "DOCKER"}, {"mode", "STANDARD_REPOSITORY"}, {"description", setup::mark}};
    create("repository", setup::name,
           {gke::kinds::repositories.path_of(request_.project, request_.region, setup::name), body},
           "shipped code is pushed there", after);
  }

  void plan_account() {
    const std::string email = setup::account(request_.project);
    plan::Ids after = apis_;
    if (!seen_.account.exists) {
      const Json body = {
          {"accountId", setup::account_id},
          {"serviceAccount", {{"displayName", "slipway's nodes"}, {"description", setup::mark}}}};
      after = {create("account", email,
                      {gke::kinds::service_accounts.path_of(request_.project, "", email), body},
                      "nodes run as it", after)};
    } else if (seen_.account.description != setup::mark) {
      throw name_is_taken("account", email);
    } else if (seen_.account.is_disabled) {
      throw Error(ErrorCode::failed_precondition, "cannot use the account " + email,
                  "it is disabled", "enable it again in the console's Service Accounts page");
    }
    const std::string member = "serviceAccount:" + email;
    addons::plan_grant(
        steps_, "a node",
        {addons::project_resource(request_.project), member, {setup::node_role, setup::pull_role}},
        seen_.policy, after);
    for (const std::string& bucket : request_.buckets) {
      const std::string id = addons::plan_grant(
          steps_, "--bucket", {addons::bucket_resource(bucket), member, {addons::writer_role}},
          value_of(seen_.bucket_policies, bucket), after);
      if (!id.empty()) steps_.back().id += "/" + bucket;
    }
  }

  void plan_subnet(const plan::Ids& after) {
    std::vector<std::string> taken;
    for (const gke::Subnetwork& subnet : seen_.subnets) {
      if (subnet.network != setup::name) continue;
      taken.push_back(subnet.range);
      append_all(taken, list_of(subnet.secondary_ranges, &gke::SecondaryRange::range));
    }
    for (const gke::AddressRange& address : seen_.addresses) {
      if (address.network == setup::name) taken.push_back(address.range);
    }
    const gke::Subnetwork* found = in_region(seen_.subnets);
    const std::string range = found == nullptr ? free_node_range(taken) : found->range;
    provide("subnet", gke::kinds::subnetworks, setup::name, found,
            {{"network", link_}, {"ipCidrRange", range}, {"privateIpGoogleAccess", true}},
            fmt::format("nodes in {} get their addresses from {}", request_.region, range), after);
  }

  const Request& request_;
  const Seen& seen_;
  plan::Plan steps_;
  const plan::Ids apis_;
  const std::string link_ =
      gke::resource_name_in(gke::kinds::networks.path_of(request_.project, "", setup::name));
};

}  // namespace

std::set<std::string> apis_of(const Request& request) {
  std::set<std::string> apis = setup::apis;
  for (const std::string& api : request.more_apis) {
    if (!is_lower_word(api, "-", 63)) {
      throw usage_error(fmt::format("\"{}\" is not the name of an API", api),
                        "a name has only lower-case letters, digits and hyphens",
                        "give one such as lustre or lustre.googleapis.com");
    }
    apis.insert(api);
  }
  return apis;
}

plan::Plan plan_apis(const Request& request, const Seen& seen) {
  const auto missing =
      those_of(apis_of(request), [&](const auto& it) { return !seen.enabled_apis.contains(it); });
  plan::Plan steps;
  for (std::ptrdiff_t first = 0; first < std::ssize(missing); first += most_apis_at_once) {
    const auto batch = missing | std::views::drop(first) | std::views::take(most_apis_at_once);
    const auto names = list_of(batch, [](const std::string& it) { return it + ".googleapis.com"; });
    const plan::UpdateResource enable{
        "POST",
        gke::kinds::services.list_path(request.project) + ":batchEnable",
        {{"serviceIds", names}}};
    add(steps,
        {fmt::format("apis/{}", steps.size()), "enable " + count_of(std::ssize(names), "API"),
         (seen.offline ? "if they are off: " : "these are off: ") + joined(batch, ", "), enable,
         all_ids(steps)});
  }
  return steps;
}

plan::Plan plan_setup(const Request& request, const Seen& seen) {
  return SetupPlanner(request, seen).run();
}

}  // namespace slipway::project
