#include "formats/terraform/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/text.hpp"
#include "formats/terraform/fields.hpp"
#include "model/gke/maintenance.hpp"
#include "model/plan/paths.hpp"

namespace slipway::terraform {
namespace {

// Gathers resources in order, so that each can refer to those before it.
class Module {
 public:
  explicit Module(const Resources& source) : source_(source) {}

  Block& add(const ResourceType& type, const Json& resource) {
    const gke::Cluster& cluster = source_.cluster;
    const std::string region = plan::region_of(cluster.location);
    const std::string name = text_field(resource, {"name"});
    std::string label = name;
    std::ranges::replace_if(label, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    const std::string address = fmt::format("{}.{}", type.name, label);
    const std::string collection =
        fmt::format(fmt::runtime(type.collection), region, cluster.location, cluster.name);
    result_.imports.push_back(
        {address, fmt::format("projects/{}/{}/{}", source_.project, collection, name)});

    Block& block = resources_.emplace_back(fmt::format(R"(resource "{}" "{}")", type.name, label));
    block.set("name", literal(name));
    block.set("project", literal(source_.project));
    if (collection.starts_with("regions/")) block.set("region", literal(region));
    if (&type == &pool_type) {
      block.set("location", literal(cluster.location));
      block.set("cluster", addresses_.at({"cluster", cluster.name}) + ".name");
    }
    const auto omit = [&](const std::string& setting, const std::string& value) {
      block.comments.push_back(fmt::format("Not exported: {} = {}", setting, value));
      result_.omissions.push_back({address, setting, value});
    };
    for (const auto& [setting, value] : map_fields(resource, type, addresses_, block))
      omit(setting, value);
    if (&type == &cluster_type) {
      for (const auto& [kind, value] : source_.belongings) omit(kind, compact_json(value));
    }
    addresses_[{std::string(type.named_by), name}] = address;
    return block;
  }

  Export finish() && {
    Block terraform{"terraform"};
    terraform.set("required_version", literal(">= 1.6"));
    // By the provider's changelog, 7.40 added a pool's maintenance_policy.
    const bool has_exclusions =
        std::ranges::any_of(source_.cluster.node_pools, &gke::NodePool::has_exclusion);
    terraform.child("required_providers")
        .set("google",
             fmt::format("{{\n  source  = \"hashicorp/google\"\n  version = \"~> {}\"\n}}",
                         has_exclusions ? "7.40" : "7.33"));
    std::vector<std::string> parts{
        "# Written by `slipway cluster export`. Read the plan before you apply it.\n",
        to_hcl(terraform)};
    for (const Block& resource : resources_) parts.push_back(to_hcl(resource));
    parts.emplace_back("# These adopt what exists. Remove them to make a copy elsewhere.\n");
    for (const auto& [address, id] : result_.imports) {
      parts.push_back(
          to_hcl({.header = "import", .attributes = {{"to", address}, {"id", literal(id)}}}));
    }
    result_.text = joined(parts, "\n");
    return std::move(result_);
  }

 private:
  const Resources& source_;
  std::list<Block> resources_;
  Addresses addresses_;
  Export result_;
};

void add_cluster(Module& module, const gke::Cluster& cluster) {
  Block& block = module.add(cluster_type, cluster_settings(cluster));
  // An empty list turns them off, where no list would mean GKE's default.
  for (const std::string kind : {"logging", "monitoring"}) {
    if (field(cluster.whole, {kind + "Config", "componentConfig"}).is_object()) {
      block.child(kind + "_config").set("enable_components", "[]");
    }
  }
  if (flag_field(cluster.whole, {"ipAllocationPolicy", "useRoutes"}))
    block.set("networking_mode", literal("ROUTES"));

  // Left out, it would put a copy in a channel, which refuses pools without auto-upgrade.
  if (!gke::has_release_channel(cluster))
    block.child("release_channel").set("channel", literal("UNSPECIFIED"));

  std::string for_new_clusters = "min_master_version";
  if (!cluster.is_autopilot) {
    block.set("initial_node_count", "1");
    block.set("remove_default_node_pool", "true");
    for_new_clusters += ", initial_node_count, remove_default_node_pool";
  }
  Block& lifecycle = block.child("lifecycle");
  lifecycle.comments = {"These are for a new cluster. They must not touch an adopted one."};
  lifecycle.set("ignore_changes", "[" + for_new_clusters + "]");
}

// Whether GKE makes and deletes the pool by itself.
bool is_gke_pool(const gke::NodePool& pool, const gke::Cluster& cluster) {
  return cluster.is_autopilot ||
         (pool.autoscaling.is_autoprovisioned && pool.name.starts_with("nap-"));
}

// GKE itself creates the resources whose names start with gke-, and deletes them with the cluster.
void note_dependency(const std::string& path, const std::string& project,
                     std::vector<std::string>& names) {
  const std::string name = last_part(path);
  const bool is_elsewhere =
      path.contains("projects/") && !path.contains("projects/" + project + "/");
  if (!name.empty() && !name.starts_with("gke-") && !is_elsewhere) push_unique(names, name);
}

}  // namespace

Dependencies dependencies_of(const gke::Cluster& cluster, const std::string& project) {
  Dependencies found;
  for (const gke::NodePool& pool : cluster.node_pools) {
    if (is_gke_pool(pool, cluster)) continue;
    note_dependency(pool.policy_name, project, found.policies);
    if (!pool.network_profile.empty()) continue;
    for (const gke::NodeNetwork& nic : pool.node_networks) {
      note_dependency(nic.network, project, found.networks);
      note_dependency(nic.subnetwork, project, found.subnetworks);
    }
  }
  return found;
}

Export export_cluster(const Resources& resources) {
  Module module(resources);
  for (const Json& network : resources.networks) module.add(network_type, network);
  for (const Json& subnetwork : resources.subnetworks) module.add(subnetwork_type, subnetwork);
  for (const Json& firewall : resources.firewalls) {
    const std::string network = last_part(text_field(firewall, {"network"}));
    const auto is_its_network = [&](const Json& each) { return field(each, {"name"}) == network; };
    if (std::ranges::any_of(resources.networks, is_its_network) &&
        !text_field(firewall, {"name"}).starts_with("gke-")) {
      module.add(firewall_type, firewall);
    }
  }
  for (const Json& policy : resources.policies) module.add(policy_type, policy);
  const gke::Cluster& cluster = resources.cluster;
  add_cluster(module, cluster);
  for (std::size_t index = 0; index < cluster.node_pools.size(); ++index) {
    const auto& node_pool = cluster.node_pools[index];
    if (is_gke_pool(node_pool, cluster)) continue;
    const int size = resources.resized_cluster.node_pools.at(index).initial_node_count;
    Block& block = module.add(pool_type, pool_settings(node_pool, cluster));
    // Any other initial count would make Terraform replace the pool.
    block.set(size == node_pool.initial_node_count ? "initial_node_count" : "node_count",
              literal(size));
  }
  return std::move(module).finish();
}

}  // namespace slipway::terraform
