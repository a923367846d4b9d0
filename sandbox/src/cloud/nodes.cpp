#include "cloud/nodes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cloud/machines.hpp"
#include "cloud/names.hpp"
#include "support/encoding.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::string_view tpu_resource = "google.com/tpu";

Machine machine_of(const Pool& pool) {
  return find_machine(text_field(pool.spec, {"config", "machineType"})).value();
}

// Looks random, but repeats only after 36^4 nodes, since the factor shares no divisor with 36.
std::string name_suffix(std::int64_t serial) {
  constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::string suffix;
  for (auto rest = serial * 1'000'003; suffix.size() < 4; rest /= 36) suffix += digits[rest % 36];
  return suffix;
}

StringMap pool_labels(const Pool& pool, const Machine& machine) {
  const bool spot = flag_field(pool.spec, {"config", "spot"});
  StringMap labels = {
      {"cloud.google.com/gke-nodepool", pool.name},
      {"cloud.google.com/gke-provisioning", spot ? "spot" : "standard"},
      {"cloud.google.com/machine-family", machine.name.substr(0, machine.name.find('-'))},
      {"kubernetes.io/arch", "amd64"},
      {"kubernetes.io/os", "linux"},
      {"node.kubernetes.io/instance-type", machine.name},
      {"slipway/simulated", "true"},
  };
  if (spot) labels["cloud.google.com/gke-spot"] = "true";
  if (machine.tpu) {
    labels["cloud.google.com/gke-tpu-accelerator"] = machine.tpu->accelerator;
    labels["cloud.google.com/gke-tpu-topology"] = pool.topology;
    labels["cloud.google.com/gke-accelerator-count"] =
        std::to_string(chip_count(machine.tpu->host_topology));
  }
  const auto policy = text_field(pool.spec, {"placementPolicy", "policyName"});
  if (!policy.empty()) labels["cloud.google.com/placement-policy-name"] = policy;
  labels.merge(string_map_field(pool.spec, {"config", "labels"}));
  return labels;
}

Json pool_taints(const Pool& pool, const Machine& machine) {
  static const StringMap effects = {{"NO_SCHEDULE", "NoSchedule"},
                                    {"PREFER_NO_SCHEDULE", "PreferNoSchedule"},
                                    {"NO_EXECUTE", "NoExecute"}};
  Json taints = Json::array();
  // The API server refuses two taints of one key and effect.
  const auto add = [&](std::string_view key, std::string_view value, std::string_view effect) {
    const Json identity = {{"key", key}, {"effect", effect}};
    if (std::ranges::none_of(taints,
                             [&](const Json& taint) { return includes(taint, identity); })) {
      taints.push_back({{"key", key}, {"value", value}, {"effect", effect}});
    }
  };
  if (machine.tpu) add(tpu_resource, "present", "NoSchedule");
  for (const auto& taint : field(pool.spec, {"config", "taints"})) {
    add(text_field(taint, {"key"}), text_field(taint, {"value"}),
        effects.at(text_field(taint, {"effect"})));
  }
  return taints;
}

// What all the nodes of the pool have in common.
Json describe_pool(const Pool& pool) {
  const Machine machine = machine_of(pool);
  Json node = {{"labels", pool_labels(pool, machine)},
               {"taints", pool_taints(pool, machine)},
               {"capacity",
                {{"cpu", std::to_string(machine.cpus)},
                 {"memory", fmt::format("{}Gi", machine.memory_gib)},
                 {"pods", text_field(pool.spec, {"maxPodsConstraint", "maxPodsPerNode"})},
                 {"ephemeral-storage",
                  fmt::format("{}Gi", integer_field(pool.spec, {"config", "diskSizeGb"}))}}},
               {"kubeletVersion", "v" + text_field(pool.spec, {"version"})},
               {"env", Json::object()}};
  if (machine.tpu) {
    node["capacity"][tpu_resource] = std::to_string(chip_count(machine.tpu->host_topology));
    node["env"] = device_plugin_variables(*machine.tpu, pool.topology);
  }
  return node;
}

}  // namespace

std::vector<std::string> names_of(const std::vector<Node>& nodes) {
  std::vector<std::string> names(nodes.size());
  std::ranges::transform(nodes, names.begin(), &Node::name);
  return names;
}

bool is_multi_host(const Pool& pool) {
  const auto tpu = machine_of(pool).tpu;
  return tpu && pool.topology != tpu->host_topology;
}

void add_node(Cloud& cloud, const Cluster& cluster, Pool& pool, const std::string& zone) {
  // The name is also a label's value, which holds at most 63 characters.
  const std::string stem = pool.topology.empty()
                               ? fmt::format("{:.20}-{:.20}", cluster.name, pool.name)
                               : std::string("tpu");
  const std::string group = sha256_hex(cluster.id + pool.name + zone).substr(0, 8);
  pool.nodes.push_back(
      {fmt::format("gke-{}-{}-{}", stem, group, name_suffix(++cloud.serial)), zone});
}

void retire_nodes(Pool& pool, const std::vector<std::string>& names, Time time) {
  const auto is_named = [&](const Node& node) { return std::ranges::contains(names, node.name); };
  std::ranges::copy_if(pool.nodes, std::back_inserter(pool.leaving), is_named);
  std::erase_if(pool.nodes, is_named);
  pool.left_at = time;
}

Json describe_nodes(const Cluster& cluster) {
  Json nodes = Json::array();
  for (const auto& pool : cluster.pools) {
    const Json common = describe_pool(pool);
    for (const auto& node : pool.nodes) {
      Json described = common;
      described["name"] = node.name;
      described["state"] = node.down ? "down" : "up";
      described["labels"].update({{"kubernetes.io/hostname", node.name},
                                  {"topology.gke.io/zone", node.zone},
                                  {"topology.kubernetes.io/zone", node.zone},
                                  {"topology.kubernetes.io/region", region_of(node.zone)}});
      nodes.push_back(std::move(described));
    }
  }
  return nodes;
}

}  // namespace slipway::sandbox
