// Hardware that xpk lacks goes through the real deciders, and so does a TPU that exists only as one
// more row of the catalog.
#include "decide/cluster/capacity/quota.hpp"
#include "decide/cluster/capacity/supply.hpp"
#include "decide/cluster/description.hpp"
#include "decide/preflight/availability.hpp"
#include "decide/preflight/check.hpp"
#include "decide/workload/job_set.hpp"
#include "fake_cloud.hpp"
#include "model/catalog/view.hpp"
#include "world.hpp"

namespace slipway {
namespace {

std::vector<MachineSeries> with_made_up_tpu() {
  std::vector<MachineSeries> rows = known_series();
  // Its machine types do not start as any real TPU's do.
  rows.push_back({.prefix = "zz9-",
                  .title = "v9z",
                  .common = {.family = "v9z",
                             .accelerator = "tpu-v9z-slice",
                             .machine_type = "zz9-standard",
                             .minimum_gke = "1.40.0-gke.1"},
                  .shapes = {.small = {"2x2", "4x4"}},
                  .on_demand_quota = {"tpu_v9z"},
                  .pathways_type = "tpuv9z",
                  .boots_from_hyperdisk = true});
  return rows;
}

class MadeUpTpu : public testing::Test {
 protected:
  MadeUpTpu() {
    substitute_catalog(&catalog);
    const Json region = json(R"({"name": "us-east5", "quotas": [
      {"metric": "TPU_V9Z", "limit": 20, "usage": 0}, {"metric": "HDB_TOTAL_GB", "limit": 100}]})");
    cloud.replies["regions/us-east5"] = region;
    cloud.replies["/regions"] = Json::array({region});
    cloud.replies["aggregated/machineTypes"] =
        json(R"([{"name": "zz9-standard-4t", "zone": "us-east5-a"}])");
  }
  ~MadeUpTpu() override { substitute_catalog(nullptr); }

  static plan::Plan two_slices() {
    return cluster::steps_of(cluster::request(2, "v9z-16", cluster::Capacity::on_demand), {});
  }

  const Catalog catalog{with_made_up_tpu()};
  preflight::FakeCloud cloud;
};

TEST_F(MadeUpTpu, DevicesListsItsSizes) {
  const auto sizes = devices_matching("v9z");
  ASSERT_EQ(sizes.size(), 2U);
  EXPECT_SAYS(devices_table(sizes), "zz9-standard-4t");
  EXPECT_TRUE(
      includes(to_json(sizes[1]),
               json(R"({"name": "v9z-16", "kind": "TPU", "hosts": 4, "topology": "4x4"})")));
}

TEST_F(MadeUpTpu, ClusterCreateMakesItsPoolsAndQuota) {
  const plan::Plan plan = two_slices();
  EXPECT_TRUE(
      includes(cluster::body_of(plan, "pool/c-np-1")["nodePool"], json(R"({"initialNodeCount": 4,
    "config": {"machineType": "zz9-standard-4t"}, "placementPolicy": {"tpuTopology": "4x4"}})")));
  const auto world = cluster::after(plan, {});
  EXPECT_EQ(cluster::quotas(world), (StringMap{{"2xv9z-16", "32"}}));
  EXPECT_TRUE(cluster::steps_of(cluster::request(2, "v9z-16", cluster::Capacity::on_demand), world)
                  .empty());
}

TEST_F(MadeUpTpu, PreflightKnowsItsQuotaItsDiskAndItsVersion) {
  plan::Plan plan = two_slices();
  std::erase_if(plan, [](const plan::Step& step) { return !step.id.starts_with("pool/"); });
  const Json old = json(R"({"location": "us-east5", "currentMasterVersion": "1.39.0-gke.1"})");
  std::string problems;
  for (const preflight::Finding& finding : cloud.run([&](preflight::Facts& facts) {
         return preflight::check(plan, old, {"p", "ann@example.com"}, facts);
       })) {
    if (finding.blocks) problems += finding.problem + "\n";
  }
  EXPECT_SAYS(problems, "needs 32 chips, and the quota TPU_V9Z in us-east5 has 20 free");
  EXPECT_SAYS(problems, "needs 800 GB of boot disk, and the quota HDB_TOTAL_GB");
  EXPECT_SAYS(problems, "zz9-standard-4t needs GKE 1.40.0-gke.1 or later");
}

TEST_F(MadeUpTpu, QuotaShowsWhereItCanBeHad) {
  const Device slice = device_named("v9z-16");
  const auto found = cloud.run([&](preflight::Facts& facts) {
    return preflight::availability_of({"p", "", {slice}, slice}, facts);
  });
  EXPECT_TRUE(
      includes(availability_json(found), json(R"([{"accelerator": "v9z", "zones": ["us-east5-a"],
    "on_demand": {"free": 20, "slices": 1}}])")));
}

TEST_F(MadeUpTpu, PathwaysRunsOnIt) {
  workload::Spec spec{.name = "train", .device = device_named("v9z-16")};
  spec.kind = workload::Kind::pathways;
  const std::string job_set = compact_json(workload::build_job_set(spec));
  EXPECT_SAYS(job_set, "--instance_type=tpuv9z:4x4");
  EXPECT_SAYS(job_set, "tpu-v9z-slice");
}

// What preflight refuses, without reading anything, in a new pool of a cluster of this version.
std::string refusals_of(const std::string& config, const std::string& version) {
  plan::Step step = cluster::step(cluster::steps_of(cluster::request(1), {}), "pool/c-np-0");
  Json& pool = std::get<plan::CreateResource>(step.action).body["nodePool"];
  pool.erase("placementPolicy");
  pool["config"] = json(config);
  const Json present = {{"location", "us-east5"}, {"currentMasterVersion", version}};
  std::string problems;
  for (const preflight::Finding& finding : preflight::FakeCloud().run([&](preflight::Facts& facts) {
         return preflight::check({step}, present, {"p", "ann@example.com"}, facts);
       })) {
    if (finding.blocks && finding.problem.starts_with("node pool")) problems += finding.problem;
  }
  return problems;
}

TEST(NewGpus, PreflightRefusesWhatGoogleRulesOut) {
  const std::string reserved =
      R"(, "reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION"})";
  const std::string metal = R"("machineType": "a4x-maxgpu-4g-metal")";
  const std::string g4 = R"("machineType": "g4-standard-48")";
  const struct {
    std::string config, version, words;
  } cases[] = {
      {R"("machineType": "a3-highgpu-1g")", "1.35", "on demand, only as Spot or by flex-start"},
      {R"("machineType": "a3-highgpu-4g")" + reserved, "1.35", "not offered from a reservation"},
      {R"("machineType": "a3-highgpu-4g", "spot": true)", "1.35", ""},
      {R"("machineType": "a3-highgpu-8g")", "1.35", ""},
      {R"("machineType": "a3-ultragpu-8g")", "1.35", "not offered on demand"},
      {metal + R"(, "spot": true)", "1.35", "as Spot, only from a reservation"},
      {metal + reserved, "1.34.3-gke.1317999", "needs GKE 1.34.3-gke.1318000"},
      {metal + reserved, "1.34.3-gke.1318000", ""},
      {metal + reserved, "1.35.0-gke.1", "needs GKE 1.35.0-gke.2745000"},
      {metal + reserved + R"(, "imageType": "UBUNTU_CONTAINERD")", "1.35", "Container-Optimized"},
      {g4, "1.33.9-gke.1", "needs GKE 1.34.0-gke.1662000"},
      {g4 + R"(, "diskType": "pd-ssd")", "1.35", "cannot attach Persistent Disk"},
      {g4, "1.35", ""}};
  for (const auto& [config, version, words] : cases) {
    SCOPED_TRACE(config);
    const std::string problems = refusals_of("{" + config + "}", version);
    EXPECT_EQ(problems.empty(), words.empty()) << problems;
    EXPECT_SAYS(problems, words);
  }
}

TEST(NewGpus, QuotaShowsEachOnlyAsItIsSold) {
  preflight::FakeCloud cloud;
  cloud.replies["/regions"] = json(R"([{"name": "us-east5", "quotas": [
    {"metric": "PREEMPTIBLE_NVIDIA_H100_GPUS", "limit": 8, "usage": 0},
    {"metric": "PREEMPTIBLE_NVIDIA_B200_GPUS", "limit": 0, "usage": 0}]}])");
  cloud.replies["aggregated/machineTypes"] =
      json(R"([{"name": "a3-highgpu-8g", "zone": "us-east5-a"},
    {"name": "a3-highgpu-2g", "zone": "us-east5-b"}, {"name": "a4-highgpu-8g", "zone": "us-east5-a"}])");
  const auto rows_of = [&](const char* name) {
    return availability_json(cloud.run([&](preflight::Facts& facts) {
      return preflight::availability_of({"p", "", devices_matching(name)}, facts);
    }));
  };
  const Json h100 = rows_of("h100-80gb");
  ASSERT_EQ(h100.size(), 2U) << h100;
  EXPECT_EQ(h100[0]["machine_types"], json(R"(["a3-highgpu-8g"])"));
  EXPECT_FALSE(h100[0]["on_demand"].is_null());
  EXPECT_EQ(h100[1]["accelerator"], "h100-80gb-small");
  EXPECT_EQ(h100[1]["zones"], json(R"(["us-east5-b"])"));
  EXPECT_TRUE(h100[1]["on_demand"].is_null());
  EXPECT_EQ(h100[1]["spot"]["free"], 8);
  const Json b200 = rows_of("b200").at(0);
  EXPECT_TRUE(b200["on_demand"].is_null());
  EXPECT_EQ(b200["spot"]["limit"], 0);
}

TEST(NewGpus, EachMakesItsQuotaAndThenHasNothingToDo) {
  const StringMap cases = {
      {"rtx-6000-4", "8"}, {"a100-80gb-1", "2"}, {"a100-40gb-16", "32"}, {"h100-80gb-2", "4"}};
  for (const auto& [device, quota] : cases) {
    const auto wanted = cluster::request(std::nullopt, device);
    const plan::Plan plan = cluster::steps_of(wanted, {});
    EXPECT_FALSE(cluster::body_of(plan, "pool/c-np-0")["nodePool"].contains("networkConfig"));
    EXPECT_FALSE(std::ranges::contains(plan, "install/nccl-tcpx-installer", &plan::Step::id));
    const auto world = cluster::after(plan, {});
    EXPECT_EQ(cluster::quotas(world), (StringMap{{"1x" + device, quota}}));
    EXPECT_TRUE(cluster::steps_of(wanted, world).empty()) << device;
  }
}

TEST(NewGpus, TheUsersChoiceOfDisksStands) {
  const auto config_of = [](const char* device, const char* settings) {
    cluster::Group group = cluster::group(std::nullopt, device);
    group.settings["config"] = json(settings);
    const plan::Plan plan = cluster::steps_of(cluster::request(group), {});
    return cluster::body_of(plan, "pool/c-np-0")["nodePool"]["config"];
  };
  EXPECT_FALSE(config_of("a100-80gb-2", R"({"localNvmeSsdBlockConfig": {"localSsdCount": 2}})")
                   .contains("ephemeralStorageLocalSsdConfig"));
  EXPECT_FALSE(config_of("rtx-6000-1", R"({"bootDisk": {"diskType": "hyperdisk-balanced"}})")
                   .contains("diskType"));
}

TEST(NewGpus, Gb300ComesInRacksWithItsNicDaemon) {
  cluster::Group group = cluster::group(std::nullopt, "gb300-4");
  group.nodes = 20;
  const plan::Plan plan = cluster::steps_of(cluster::request(group), {});
  EXPECT_EQ(cluster::pool_steps(plan).size(), 2U);
  EXPECT_SAYS(std::get<plan::ApplyManifest>(cluster::step(plan, "install/asapd-lite").action).url,
              "/asapd-lite-installer/asapd-lite-installer-a4x-max-bm-cos.yaml");
  group.supply = cluster::Supply::auto_provisioning;
  EXPECT_REFUSED(cluster::steps_of(cluster::request(group), {}), "need huge pages");
}

TEST(NewGpus, AComputeClassIsNotMadeForCapacityThatIsNotSold) {
  cluster::Group group = cluster::group(std::nullopt, "h100-80gb-1", cluster::Capacity::on_demand);
  group.name = "small";
  group.supply = cluster::Supply::compute_class;
  EXPECT_REFUSED(cluster::steps_of(cluster::request(group), {}), "only as Spot or by flex-start");
}

TEST(NewGpus, SmallH100sDoNotShareTheFlavorOfDenselyPlacedOnes) {
  const auto refusal_of = [](bool is_dense, bool is_recorded) {
    const cluster::Holding large{.device = device_named("h100-80gb-8"), .is_dense = is_dense};
    const cluster::Holding small{.group = "small", .device = device_named("h100-80gb-2")};
    const cluster::Holdings both = {large, small};
    return error_of(
        [&] { cluster::check_new_gpus(both, is_recorded ? both : cluster::Holdings{large}); });
  };
  EXPECT_SAYS(refusal_of(true, false), "cannot tell their nodes apart");
  EXPECT_EQ(refusal_of(true, true), "");
  EXPECT_EQ(refusal_of(false, false), "");
}

TEST(ClusterList, CountsPoolsOfChipsWhoeverNamedThem) {
  const auto summary = cluster::summary_of(decode<gke::Cluster>(json(R"({"name": "c", "nodePools": [
    {"name": "system", "config": {"machineType": "e2-standard-16"}},
    {"name": "c-np-0", "config": {"machineType": "n2-standard-32"}},
    {"name": "theirs", "config": {"machineType": "ct6e-standard-4t"}},
    {"name": "nap-g4", "config": {"machineType": "g4-standard-48"}},
    {"name": "t4", "config": {"machineType": "n1-standard-8", "accelerators": [{}]}}]})")));
  EXPECT_EQ(summary.slices, 4);
  EXPECT_EQ(summary.machine_types, (std::set<std::string>{"ct6e-standard-4t", "g4-standard-48",
                                                          "n1-standard-8", "n2-standard-32"}));
}

cluster::Request of_cubes(bool divides) {
  cluster::Group group = cluster::group(1, "tpu7x-4x4x4");
  group.slicing = Slicing::super;
  group.divides_cubes = divides;
  return cluster::request(group);
}

cluster::World at_version(cluster::World world, const char* master, const char* pool) {
  world.cluster["currentMasterVersion"] = master;
  cluster::pool_called(world, "c-np-0")["version"] = pool;
  return world;
}

cluster::World with_image(cluster::World world, const PinnedController& controller,
                          const char* image) {
  world.objects[cluster::deployment_of(controller).path()]["spec"]["template"]["spec"]["containers"]
               [0]["image"] = image;
  return world;
}

TEST(CubeParts, AreLevelsOfANewTopologyOverTheSamePools) {
  const char* version = "1.36.0-gke.3712000";
  const auto joined = at_version(cluster::made(of_cubes(false)), version, version);
  EXPECT_FALSE(compact_json(joined.object(cluster::holdings_map)).contains("divides_cubes"));
  const plan::Plan plan = cluster::steps_of(of_cubes(true), joined);
  EXPECT_EQ(cluster::pool_steps(plan), Strings{});
  const auto world = cluster::after(plan, joined);
  const k8s::Ref topology{{"kueue.x-k8s.io/v1beta2", "Topology"}, "", "dynamic-slice-topology"};
  Strings levels;
  for (const Json& level : world.object(topology)["spec"]["levels"])
    levels.push_back(last_part(text_field(level, {"nodeLabel"})));
  EXPECT_EQ(levels,
            (Strings{"gce-topology-block", "gke-tpu-partition-4x4x4-id",
                     "gke-tpu-partition-2x4x4-id", "gke-tpu-partition-2x2x4-id",
                     "gke-tpu-partition-2x2x2-id", "gke-tpu-partition-2x2x1-id", "hostname"}));
  EXPECT_EQ(cluster::quotas(world), (StringMap{{"1xtpu7x-128.2", "64"}}));
  // A request that says nothing of slicing keeps them.
  EXPECT_TRUE(cluster::steps_of(cluster::request(1, "tpu7x-4x4x4"), world).empty());
}

TEST(CubeParts, NeedNewNodesAndNewControllers) {
  const auto joined = cluster::made(of_cubes(false));
  const char* old = "1.36.0-gke.3711999";
  const char* version = "1.36.0-gke.3712000";
  EXPECT_REFUSED(cluster::steps_of(of_cubes(true), at_version(joined, old, old)),
                 "and the cluster has 1.36.0-gke.3711999");
  EXPECT_REFUSED(cluster::steps_of(of_cubes(true), at_version(joined, version, old)),
                 "and node pool c-np-0 has");
  const cluster::World world = at_version(joined, version, version);
  EXPECT_REFUSED(cluster::steps_of(of_cubes(true), with_image(world, pinned_kueue, "k:v0.17.8")),
                 "needs Kueue v0.18.2 or later");
  const auto installs = [](bool divides, const cluster::World& seen, const std::string& name) {
    return std::ranges::contains(all_ids(cluster::steps_of(of_cubes(divides), seen)),
                                 "install/" + name);
  };
  const auto xpks = with_image(world, cluster::pinned_slice_controller, "s:v0.8.0-156-g3225138");
  EXPECT_TRUE(installs(true, xpks, "slice-controller"));
  EXPECT_FALSE(installs(false, xpks, "slice-controller"));
  EXPECT_FALSE(installs(true, world, "slice-controller"));
  EXPECT_TRUE(installs(true, world, "lws"));
  EXPECT_FALSE(installs(false, world, "lws"));
}

TEST(Cubes, TheirQuotaFallsWithoutWaitingForACheckThatIsInactive) {
  cluster::World world = cluster::made(of_cubes(false));
  const k8s::Ref check{k8s::kinds::admission_check, "", "ss-kueue-operator"};
  world.objects.at(check.path()).erase("status");
  const cluster::Holdings left = cluster::recounted(cluster::recorded_holdings(world, "c"), {});
  cluster::Draft draft;
  cluster::plan_quota(draft, "c", left, {}, world, {});
  EXPECT_FALSE(draft.steps.empty());
  EXPECT_FALSE(std::ranges::contains(draft.steps, "wait/" + check.label(), &plan::Step::id));
}

TEST(CubeParts, AWrongDeviceIsToldOfRightOnes) {
  cluster::Group group = cluster::group(1, "tpu7x-2x2x2");
  group.slicing = Slicing::sub;
  EXPECT_REFUSED(cluster::validate(cluster::request(group)), "such as v6e-4x4 or tpu7x-4x4x4");
  group.slicing = Slicing::super;
  EXPECT_REFUSED(cluster::validate(cluster::request(group)), "such as --tpu-type tpu7x-4x4x4");
}

}  // namespace
}  // namespace slipway
