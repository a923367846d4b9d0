#include "cloud/machines.hpp"
#include "fake_project.hpp"

namespace slipway::sandbox {
namespace {

TEST(Machines, KnowWhichSlicesTheyCanForm) {
  const struct {
    std::string_view machine, topology;
    int hosts;
  } cases[] = {
      {"ct3-hightpu-4t", "2x2", 1},       {"ct3-hightpu-4t", "4x4", 0},
      {"ct3p-hightpu-4t", "2x2", 0},      {"ct3p-hightpu-4t", "32x32", 256},
      {"ct4p-hightpu-4t", "2x2x1", 1},    {"ct4p-hightpu-4t", "16x16x16", 1024},
      {"ct4p-hightpu-4t", "16x16x20", 0}, {"ct5lp-hightpu-1t", "2x2", 0},
      {"ct5lp-hightpu-4t", "2x4", 2},     {"ct5lp-hightpu-8t", "2x4", 1},
      {"ct5lp-hightpu-8t", "4x4", 0},     {"ct5p-hightpu-4t", "16x20x28", 2240},
      {"ct5p-hightpu-4t", "2x4x8", 0},    {"ct5p-hightpu-4t", "4x4", 0},
      {"ct5p-hightpu-4t", "04x4x4", 0},   {"ct5p-hightpu-4t", "4x4x4x", 0},
      {"ct6e-standard-4t", "16x16", 64},  {"ct6e-standard-4t", "16x32", 0},
      {"tpu7-standard-4t", "4x8x12", 0},  {"tpu7x-standard-4t", "16x24x24", 2304},
      {"tpu7x-standard-1t", "1x1x1", 1},
  };
  for (const auto& [machine, topology, hosts] : cases) {
    EXPECT_EQ(hosts_in_slice(*find_machine(machine)->tpu, topology).value_or(0), hosts)
        << machine << " " << topology;
  }
}

TEST(Machines, GiveTheDevicePluginsVariables) {
  const struct {
    std::string_view machine, topology, type, hosts, wrap;
  } cases[] = {
      {"ct5p-hightpu-4t", "2x2x2", "v5p-16", "1,1,2", "false,false,false"},
      {"ct4p-hightpu-4t", "4x4x8", "v4-256", "2,2,8", "true,true,true"},
      {"ct6e-standard-4t", "8x16", "v6e-128", "4,8,1", "false,true,false"},
      {"ct5lp-hightpu-8t", "2x4", "v5litepod-8", "1,1,1", "false,false,false"},
  };
  for (const auto& [machine, topology, type, hosts, wrap] : cases) {
    SCOPED_TRACE(type);
    auto variables = device_plugin_variables(*find_machine(machine)->tpu, topology);
    EXPECT_EQ(variables["TPU_ACCELERATOR_TYPE"], type);
    EXPECT_EQ(variables["TPU_HOST_BOUNDS"], hosts);
    EXPECT_EQ(variables["TPU_TOPOLOGY_WRAP"], wrap);
    EXPECT_EQ(variables.contains("TPU_WORKER_ID"), hosts == "1,1,1");
  }
}

TEST(Nodes, CarryGkesLabelsTaintsAndCapacity) {
  FakeProject project = with_cluster();
  project.create(pools, a_pool(R"({"maxPodsConstraint": {"maxPodsPerNode": 15}, "config": {
      "labels": {"team": "a"},
      "taints": [{"key": "google.com/tpu", "value": "present", "effect": "NO_SCHEDULE"},
                 {"key": "team", "value": "a", "effect": "NO_EXECUTE"}]}})"));
  Json node = describe_nodes(project.demo()).back();
  Json labels = Json::parse(R"({
      "cloud.google.com/gke-accelerator-count": "4",
      "cloud.google.com/gke-nodepool": "slice",
      "cloud.google.com/gke-provisioning": "spot",
      "cloud.google.com/gke-spot": "true",
      "cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice",
      "cloud.google.com/gke-tpu-topology": "2x2x2",
      "cloud.google.com/machine-family": "ct5p",
      "kubernetes.io/arch": "amd64",
      "kubernetes.io/os": "linux",
      "node.kubernetes.io/instance-type": "ct5p-hightpu-4t",
      "slipway/simulated": "true",
      "team": "a",
      "topology.gke.io/zone": "us-east5-a",
      "topology.kubernetes.io/region": "us-east5",
      "topology.kubernetes.io/zone": "us-east5-a"})");
  labels["kubernetes.io/hostname"] = node["name"];
  EXPECT_EQ(node["labels"], labels);
  EXPECT_EQ(node["taints"], Json::parse(R"([
      {"key": "google.com/tpu", "value": "present", "effect": "NoSchedule"},
      {"key": "team", "value": "a", "effect": "NoExecute"}])"));
  EXPECT_EQ(node["capacity"], Json::parse(R"({"cpu": "208", "memory": "448Gi", "pods": "15",
      "ephemeral-storage": "100Gi", "google.com/tpu": "4"})"));
}

TEST(Nodes, HaveDistinctNamesThatFitInALabel) {
  Cloud cloud;
  const Cluster cluster{.name = std::string(40, 'c')};
  Pool pool{.name = std::string(40, 'p')};
  for (int i = 0; i < 5000; ++i) add_node(cloud, cluster, pool, "us-east5-a");
  const auto names = names_of(pool.nodes);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), 5000);
  EXPECT_LE(names[0].size(), 63);
}

}  // namespace
}  // namespace slipway::sandbox
