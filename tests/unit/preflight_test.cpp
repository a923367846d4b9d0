#include <fmt/format.h>

#include "decide/preflight/check.hpp"
#include "fake_cloud.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/plan/paths.hpp"

namespace slipway::preflight {
namespace {

const std::string cluster_path = plan::cluster_path("p", "us-east5", "c");

Json patched(Json value, std::string_view patch) {
  value.merge_patch(json(patch));
  return value;
}

// Four v5e hosts of four chips.
Json a_pool(std::string_view patch = "{}") {
  return patched(json(R"({"initialNodeCount": 4, "config": {"machineType": "ct5lp-hightpu-4t"},
    "maxPodsConstraint": {"maxPodsPerNode": "15"}})"),
                 patch);
}

Json a_cluster(std::string_view patch = "{}") {
  return patched(json(R"({"name": "c", "location": "us-east5", "locations": ["us-east5-a"],
    "currentMasterVersion": "1.34.3-gke.1", "clusterIpv4Cidr": "10.4.0.0/14", "nodePools": [],
    "networkConfig": {"datapathProvider": "ADVANCED_DATAPATH", "enableMultiNetworking": true}})"),
                 patch);
}

Json with_pool(const std::string& name, const Json& pool, Json cluster = a_cluster()) {
  cluster["nodePools"].push_back(pool);
  cluster["nodePools"].back()["name"] = name;
  return cluster;
}

plan::Step create(const std::string& name, const Json& pool, const Strings& after = {}) {
  Json body;
  body["nodePool"] = pool;
  body["nodePool"]["name"] = name;
  return {"pool/" + name, "", "", plan::CreateResource{cluster_path + "/nodePools/" + name, body},
          after};
}

plan::Step create_cluster(std::string_view patch = "{}") {
  Json body;
  body["cluster"] =
      patched(json(R"({"initialClusterVersion": "1.34.3-gke.1", "locations": ["us-east5-a"],
    "nodePools": [{"name": "default-pool", "initialNodeCount": 6, "config": {"machineType": "e2-standard-16"},
                   "autoscaling": {"enabled": true, "totalMaxNodeCount": 1000}}]})"),
              patch);
  return {"cluster", "", "", plan::CreateResource{cluster_path, body}};
}

plan::Step update(const std::string& id, const std::string& rest, std::string_view body,
                  const Strings& after = {}) {
  return {id, "", "", plan::UpdateResource{"PUT", cluster_path + rest, json(body)}, after};
}

plan::Step upgrade(const std::string& pool, const Strings& after = {}) {
  return update(
      pool, "",
      R"({"update": {"desiredNodeVersion": "1.34.3-gke.1", "desiredNodePoolId": ")" + pool + "\"}}",
      after);
}

// A project with everything on and plenty of all, but for what a test takes away.
class Preflight : public testing::Test {
 protected:
  Preflight() {
    for (const char* metric :
         {"CPUS", "N2_CPUS", "SSD_TOTAL_GB", "IN_USE_ADDRESSES", "TPU_LITE_PODSLICE_V5",
          "PREEMPTIBLE_TPU_LITE_PODSLICE_V5", "NVIDIA_L4_GPUS", "PREEMPTIBLE_NVIDIA_L4_GPUS"}) {
      quota(metric, 1e6, 0);
    }
    quota("NETWORKS", 15, 1, "projects/p");
    cloud.replies[".googleapis.com"] = json(R"({"state": "ENABLED"})");
    cloud.replies[":testIamPermissions"] = json(R"({"permissions": ["container.clusters.create",
      "container.clusters.update", "container.operations.get", "iam.serviceAccounts.actAs", "compute.networks.create"]})");
    for (const char* machine :
         {"ct5lp-hightpu-4t", "ct6e-standard-4t", "g2-standard-24", "e2-standard-16"}) {
      cloud.replies[fmt::format("us-east5-a/machineTypes/{}", machine)] =
          json(fmt::format(R"({{"name": "{}", "guestCpus": 16, "memoryMb": 65536}})", machine));
    }
    cloud.replies["global/networks/default"] = Json::object();
    cloud.replies["projects/p"]["defaultServiceAccount"] = "1-compute@g";
    cloud.replies[":getIamPolicy"] = json(
        R"({"bindings": [{"role": "roles/editor", "members": ["serviceAccount:1-compute@g"]}]})");
    cloud.replies["subnetworks/default"] = json(R"({"ipCidrRange": "10.0.0.0/20"})");
  }

  void quota(const std::string& metric, double limit, double used,
             const std::string& holder = "regions/us-east5") {
    Json& quotas = cloud.replies[holder]["quotas"];
    quotas.insert(quotas.is_null() ? (quotas = Json::array()).begin() : quotas.begin(),
                  json(fmt::format(R"({{"metric": "{}", "limit": {:.1f}, "usage": {:.1f}}})",
                                   metric, limit, used)));
  }

  // A line for each finding, which starts with "!" if it blocks.
  std::string said(const plan::Plan& plan, const Json& cluster = a_cluster()) {
    findings = cloud.run(
        [&](Facts& facts) { return check(plan, cluster, {"p", "ann@example.com"}, facts); });
    return text_of(findings);
  }

  static std::string offline(const plan::Plan& plan, const Json& cluster = a_cluster()) {
    Facts facts(now());
    return text_of(check(plan, cluster, {"p", "", true}, facts));
  }

  static std::string text_of(const Findings& all) {
    std::string text;
    for (const Finding& one : all)
      text += (one.blocks ? "! " : "? ") + one.problem + " | " + one.remedy + "\n";
    return text;
  }

  FakeCloud cloud;
  Findings findings;
};

TEST_F(Preflight, WhatMayStopThePushOfTheControllersImageOnlyWarns) {
  const auto push = [](const std::string& image) {
    return plan::Plan{{.id = "image", .action = plan::PushImage{image}, .is_optional = true}};
  };
  EXPECT_EQ(said(push("gcr.io/p/c@x")),
            "? slipway's controller may be left out, as ann@example.com lacks "
            "artifactregistry.repositories.uploadArtifacts on project p | ask its owner to grant "
            "roles/artifactregistry.writer to ann@example.com\n");
  EXPECT_EQ(said(push("gcr.io/another/c@x")), "");
  cloud.replies[":testIamPermissions"] = 403;
  EXPECT_EQ(said(push("gcr.io/p/c@x")), "");
  cloud.replies[".googleapis.com"] = json(R"({"state": "DISABLED"})");
  EXPECT_SAYS(said(push("us-east5-docker.pkg.dev/p/slipway/c@x")),
              "? slipway's controller may be left out, as project p has not enabled artifactreg");
}

TEST_F(Preflight, SixtyFourSlicesThatFitTakeOneRoundOfFewReads) {
  plan::Plan plan = {create_cluster()};
  for (int i = 0; i < 64; ++i) plan.push_back(create(fmt::format("np-{}", i), a_pool()));
  EXPECT_EQ(said(plan, nullptr), "");
  EXPECT_EQ(cloud.rounds, 1);
  EXPECT_EQ(cloud.asked.size(), 10);
}

TEST_F(Preflight, APlanWithNoGoogleChangeReadsNothing) {
  EXPECT_EQ(said({{"queue", "", "", plan::ApplyObject{}},
                  {"wait", "", "", plan::AwaitResource{cluster_path}}},
                 with_pool("a", a_pool())),
            "");
  EXPECT_TRUE(cloud.asked.empty());
}

TEST_F(Preflight, AllShortfallsComeTogetherAndAlikePoolsShareOne) {
  quota("TPU_LITE_PODSLICE_V5", 512, 16);
  quota("SSD_TOTAL_GB", 4096, 96);
  quota("IN_USE_ADDRESSES", 69, 0);
  plan::Plan plan;
  for (int i = 0; i < 64; ++i) plan.push_back(create(fmt::format("np-{}", i), a_pool()));
  const std::string text = said(plan, a_cluster(R"({"clusterIpv4Cidr": "10.4.0.0/20"})"));
  ASSERT_EQ(findings.size(), 4) << text;
  EXPECT_SAYS(
      text,
      "needs 1024 chips, and the quota \"TPU v5 Lite PodSlice chips\" in us-east5 has 496 free "
      "(limit 512, in use 16) | have that quota raised to 1040");
  EXPECT_SAYS(text, "needs 25600 GB of boot disk");
  EXPECT_SAYS(text, "needs 256 addresses");
  EXPECT_SAYS(text, "need 8192 addresses, and the pod range 10.4.0.0/20 has 4096");
  EXPECT_EQ(findings[0].pool_steps.size(), 64);
  EXPECT_TRUE(findings[1].pool_steps.empty());
  EXPECT_SAYS(refusal(findings).cause(), "\n4. the nodes need 8192");
}

TEST_F(Preflight, EachCapacityDrawsOnItsOwnQuota) {
  const Json spot = a_pool(R"({"config": {"spot": true}})");
  const Json reserved = a_pool(
      R"({"config": {"reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION"}}})");
  quota("TPU_LITE_PODSLICE_V5", 16, 0);
  quota("PREEMPTIBLE_TPU_LITE_PODSLICE_V5", 16, 0);
  EXPECT_EQ(said({create("a", a_pool()), create("b", spot), create("c", reserved)}), "");
  quota("PREEMPTIBLE_TPU_LITE_PODSLICE_V5", 0, 0);
  EXPECT_EQ(said({create("b", spot)}), "");
  EXPECT_SAYS(said({create("a", a_pool()), create("b", spot)}),
              "! the request needs 32 chips, and the quota \"TPU v5");
  quota("TPU_LITE_PODSLICE_V5", 0, 0);
  EXPECT_SAYS(said({create("b", spot)}),
              "! the request needs 16 chips, and the quota \"Preemptible TPU");
  EXPECT_SAYS(said({create("f", a_pool(R"({"initialNodeCount": 0, "config": {"flexStart": true},
                                           "autoscaling": {"enabled": true, "maxNodeCount": 4}})"))}),
              "? the pools cannot grow to their maximum, which takes 16 chips where \"Preemptible");
}

TEST_F(Preflight, SpotGpusUseTheOrdinaryQuotaOnlyIfTheProjectHasNoOther) {
  const plan::Plan plan = {
      create("a", a_pool(R"({"config": {"machineType": "g2-standard-24", "spot": true}})"))};
  quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 0, 0);
  EXPECT_EQ(said(plan), "");
  quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 4, 0);
  quota("GPUS_ALL_REGIONS", 9, 2, "projects/p");
  EXPECT_SAYS(said(plan),
              "8 GPUs, and the quota PREEMPTIBLE_NVIDIA_L4_GPUS in us-east5 has 4 free");
  EXPECT_SAYS(said(plan), "GPUS_ALL_REGIONS of project p has 7 free");
}

TEST_F(Preflight, NewerFamiliesComeFromCloudQuotasAndMonitoring) {
  const plan::Plan plan = {
      create("a", a_pool(R"({"config": {"machineType": "ct6e-standard-4t"}})"))};
  cloud.replies["quotaInfos"] = json(R"([
    {"metric": "compute.googleapis.com/tpus_per_tpu_family", "dimensions": ["zone", "tpu_family"],
     "dimensionsInfos": [{"details": {"value": "-1"}}]},
    {"metric": "compute.googleapis.com/tpus_per_tpu_family", "dimensions": ["region", "tpu_family"], "dimensionsInfos": [
      {"details": {}, "applicableLocations": ["us-east5"]},
      {"dimensions": {"region": "us-east5", "tpu_family": "CT3"}, "details": {"value": "999"}},
      {"dimensions": {"region": "us-west1", "tpu_family": "CT6E"}, "details": {"value": "999"}},
      {"dimensions": {"region": "us-east5", "tpu_family": "CT6E"}, "details": {"value": "20"}}]}])");
  cloud.replies["timeSeries"] = json(R"([{"metric": {"labels": {"tpu_family": "CT6E"}},
    "resource": {"labels": {"location": "us-east5"}},
    "points": [{"value": {"int64Value": "8"}}, {"value": {"int64Value": "0"}}]}])");
  EXPECT_SAYS(said(plan),
              "! the request needs 16 chips, and the quota TPUS_PER_TPU_FAMILY (CT6E) in us-east5 "
              "has 12 free");

  cloud.replies["timeSeries"] = 403;
  EXPECT_SAYS(said(plan), "? could not check how much is in use of TPUS_PER_TPU_FAMILY (CT6E)");
  EXPECT_EQ(findings.size(), 1);

  cloud.replies["quotaInfos"] = 403;
  EXPECT_SAYS(said(plan), "? could not check the quota TPUS_PER_TPU_FAMILY (CT6E)");
  EXPECT_EQ(findings.size(), 1);

  cloud.replies["consumerQuotaMetrics"] =
      json(R"([{"metric": "compute.googleapis.com/tpus_per_tpu_family",
    "consumerQuotaLimits": [{"unit": "1/{project}/{region}/{tpu_family}", "quotaBuckets": [{"effectiveLimit": "8"}]}]}])");
  EXPECT_SAYS(said(plan),
              "! the request needs 16 chips, and the quota TPUS_PER_TPU_FAMILY (CT6E) in us-east5 "
              "has a limit of 8");
}

TEST_F(Preflight, WhatCannotBeReadIsOneWarningForEachService) {
  for (const int status : {0, 403, 404, 501}) {
    for (auto& [ending, reply] : cloud.replies) reply = status;
    cloud.replies["quotaInfos"] = status;
    // For a network, a 404 is an answer.
    if (status == 404) cloud.replies["global/networks/default"] = Json::object();
    const std::string text =
        said({create_cluster(), create("a", a_pool()), create("b", a_pool())}, nullptr);
    EXPECT_EQ(findings.size(), 4) << text;
    EXPECT_FALSE(text.contains("! ")) << text;
  }
}

TEST_F(Preflight, ADeletionFreesQuotaOnlyForThePoolsThatWaitForIt) {
  quota("TPU_LITE_PODSLICE_V5", 16, 16);
  const Json cluster = with_pool("old", a_pool());
  const plan::Step remove = {"remove", "", "",
                             plan::DeleteResource{cluster_path + "/nodePools/old"}};
  const plan::Step between = {"between", "", "", plan::ApplyObject{}, {"remove"}};
  EXPECT_EQ(said({remove, between, create("a", a_pool(), {"between"})}, cluster), "");
  EXPECT_SAYS(said({remove, create("a", a_pool())}, cluster), "! the request needs 16 chips,");
  EXPECT_SAYS(
      said({remove, create("a", a_pool(), {"remove"}), create("b", a_pool(), {"remove"})}, cluster),
      "! the request needs 16 chips more than it gives back");
}

TEST_F(Preflight, AResizeNeedsTheDifferenceInEachZone) {
  quota("TPU_LITE_PODSLICE_V5", 40, 32);
  const Json cluster = with_pool("a", a_pool(R"({"locations": ["us-east5-a", "us-east5-b"]})"));
  EXPECT_EQ(said({update("size", "/nodePools/a:setSize", R"({"nodeCount": 5})")}, cluster), "");
  EXPECT_SAYS(said({update("size", "/nodePools/a:setSize", R"({"nodeCount": 6})")}, cluster),
              "needs 16 chips");
}

TEST_F(Preflight, AnUpgradeNeedsSpareQuotaForItsStrategy) {
  quota("TPU_LITE_PODSLICE_V5", 16, 16);
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "needs 4 chips to spare"},
      {R"({"upgradeSettings": {"maxSurge": 2}})", "needs 8 chips to spare"},
      {R"({"upgradeSettings": {"strategy": "BLUE_GREEN"}})", "needs 16 chips to spare"},
      {R"({"upgradeSettings": {"maxUnavailable": 1}})", ""},
      {R"({"placementPolicy": {"tpuTopology": "4x4"}})", ""},
      {R"({"config": {"reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION"}}})",
       ""}};
  for (const auto& [patch, words] : cases) {
    const std::string text = said({upgrade("a")}, with_pool("a", a_pool(patch)));
    EXPECT_SAYS(text, words);
    EXPECT_EQ(text.empty(), *words == 0) << patch;
  }
  quota("TPU_LITE_PODSLICE_V5", 36, 32);
  const Json two = with_pool("b", a_pool(), with_pool("a", a_pool()));
  EXPECT_EQ(said({upgrade("a"), upgrade("b", {"a"})}, two), "");
  EXPECT_SAYS(said({upgrade("a"), upgrade("b")}, two), "needs 8 chips to spare");
}

TEST_F(Preflight, TheDefaultPoolCountsAtItsFirstSizeAndAutopilotHasNone) {
  quota("CPUS", 96, 0);
  EXPECT_EQ(said({create_cluster()}, nullptr), "");
  quota("CPUS", 24, 0);
  EXPECT_SAYS(said({create_cluster()}, nullptr), "! the request needs 96 vCPUs");
  EXPECT_TRUE(findings.at(0).pool_steps.empty());
  EXPECT_EQ(said({create_cluster(R"({"autopilot": {"enabled": true}})")}, nullptr), "");
}

TEST_F(Preflight, PrivateNodesAndOtherDisksSpareTheirQuotas) {
  quota("IN_USE_ADDRESSES", 0, 0);
  quota("SSD_TOTAL_GB", 0, 0);
  EXPECT_EQ(said({create("a", a_pool(R"({"config": {"diskType": "pd-standard"}})"))},
                 a_cluster(R"({"networkConfig": {"defaultEnablePrivateNodes": true}})")),
            "");
}

TEST_F(Preflight, NamesTheApisThePermissionsAndTheirRoles) {
  cloud.replies[".googleapis.com"] = json(R"({"state": "DISABLED"})");
  cloud.replies["testPermissions"] = Json::object();
  const std::string text =
      said({create_cluster(R"({"networkConfig": {"dnsConfig": {"clusterDns": "CLOUD_DNS"}}})"),
            {"wall", "", "", plan::CreateResource{gke::kinds::firewalls.path_of("p", "", "f")}},
            {"grant", "", "", plan::GrantRoles{"storage/storage/v1/b/bkt"}},
            {"board", "", "", plan::ProvideTensorboard{}}},
           nullptr);
  EXPECT_SAYS(text,
              "aiplatform.googleapis.com, compute.googleapis.com, container.googleapis.com and "
              "dns.googleapis.com | run `slipway project setup --project p --zone us-east5 --api "
              "aiplatform`");
  EXPECT_SAYS(
      text,
      "! ann@example.com lacks aiplatform.tensorboards.create, aiplatform.tensorboards.list, "
      "compute.firewalls.create and compute.networks.updatePolicy on project p");
  EXPECT_SAYS(
      text,
      "roles/aiplatform.user, roles/compute.networkAdmin and roles/compute.securityAdmin to ann@");
  EXPECT_SAYS(text, "lacks storage.buckets.setIamPolicy on bucket bkt");
}

TEST_F(Preflight, SaysWhereAMachineTypeIsOnOffer) {
  cloud.replies["aggregated/machineTypes"] =
      json(R"([{"name": "ct5p-hightpu-4t", "zone": "europe-west4-b"},
    {"name": "ct5p-hightpu-4t", "zone": "zones/us-east5-c"}, {"name": "other", "zone": "us-east5-a"}])");
  plan::Plan plan;
  for (const char* name : {"a", "b", "c", "d", "e"})
    plan.push_back(create(name, a_pool(R"({"config": {"machineType": "ct5p-hightpu-4t"}})")));
  EXPECT_SAYS(
      said(plan),
      "! node pools a, b and 3 more: us-east5-a does not offer the machine type ct5p-hightpu-4t | "
      "use a zone that does: us-east5-c and europe-west4-b\n");
  EXPECT_EQ(findings.at(0).pool_steps.size(), 5);
  EXPECT_SAYS(said({create("a", a_pool(R"({"config": {"machineType": "n2/../x?y"}})"))}),
              "is not a machine type");
  for (const Question& question : cloud.asked) EXPECT_FALSE(question.path.contains("x?y"));
  EXPECT_SAYS(said({create("cpu-np", a_pool(R"({"config": {"machineType": "e2-standard-16"}})"))}),
              "! node pool cpu-np: Pathways needs 49 vCPUs and 238592 MB, and e2-standard-16 has "
              "16 and 65536");
}

TEST_F(Preflight, CountsNetworksAndTheAddressesOfEachSubnet) {
  quota("NETWORKS", 5, 5, "projects/p");
  const plan::Step network = {"net", "", "",
                              plan::CreateResource{gke::kinds::networks.path_of("p", "", "n")}};
  const plan::Step subnet = {
      "sub", "", "",
      plan::CreateResource{gke::kinds::subnetworks.path_of("p", "us-east5", "s"),
                           json(R"({"name": "s", "ipCidrRange": "192.168.1.0/24"})")}};
  const std::string text = said({network, subnet, create("a", a_pool(R"({"initialNodeCount": 253,
    "networkConfig": {"additionalNodeNetworkConfigs": [{"subnetwork": "s"}]}})"))});
  EXPECT_SAYS(text, "the quota NETWORKS of project p has 0 free");
  EXPECT_SAYS(text, "! the nodes need 253 addresses, and the subnet s (192.168.1.0/24) has 252");

  cloud.replies["projects/host/regions/us-east5/subnetworks/shared"] =
      json(R"({"ipCidrRange": "10.0.0.0/29",
    "secondaryIpRanges": [{"rangeName": "pods", "ipCidrRange": "10.8.0.0/22"}]})");
  const std::string shared =
      said({create_cluster(R"({"subnetwork": "projects/host/regions/us-east5/subnetworks/shared",
    "ipAllocationPolicy": {"clusterSecondaryRangeName": "pods"}})")},
           nullptr);
  EXPECT_SAYS(shared, "need 1536 addresses, and the pod range 10.8.0.0/22 has 1024");
  EXPECT_SAYS(shared, "need 6 addresses, and the subnet shared (10.0.0.0/29) has 4");
  EXPECT_SAYS(said({create_cluster(R"({"subnetwork": "typo"})")}, nullptr),
              "! project p has no subnet typo in us-east5");
}

TEST_F(Preflight, ForbiddenCombinationsNeedNoReading) {
  const std::string reserved =
      R"("reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION"})";
  const std::string collection =
      R"("labels": {"cloud.google.com/gke-workload-type": "HIGH_AVAILABILITY"})";
  const std::string queued =
      R"("queuedProvisioning": {"enabled": true}, "autoscaling": {"enabled": true})";
  const std::string compact_gpu =
      R"("config": {"machineType": "a2-highgpu-8g"}, "placementPolicy": {"type": "COMPACT"})";
  const std::pair<std::string, const char*> cases[] = {
      {R"("config": {"spot": true, "flexStart": true})", "Spot cannot be combined with flex-start"},
      {R"("config": {"spot": true, )" + reserved + "}", "Spot VMs cannot come from a reservation"},
      {R"("config": {"flexStart": true, )" + reserved + "}", "flex-start VMs cannot come from"},
      {R"("config": {"spot": true}, )" + queued, "Spot cannot be combined with queued"},
      {R"("queuedProvisioning": {"enabled": true})", "needs autoscaling"},
      {R"("config": {"spot": true, "machineType": "ct6e-standard-4t", )" + collection + "}",
       "collection cannot use Spot"},
      {R"("config": {)" + collection + "}", "only TPU v6e has collections"},
      {R"("config": {"spot": true, "machineType": "ct3p-hightpu-4t"})", "not offered as Spot"},
      {R"("config": {"machineType": "a4x-highgpu-4g"})", "only from a reservation"},
      {R"("initialNodeCount": 19, "placementPolicy": {"policyName": "w"}, "config": {"machineType": "a4x-highgpu-4g", )" +
           reserved + "}",
       "at most 18"},
      {R"("placementPolicy": {"tpuTopology": "4x8"})", "all the hosts of its topology"},
      {R"("placementPolicy": {"tpuTopology": "4x4"}, "locations": ["a", "b"])", "lies in one zone"},
      {R"("placementPolicy": {"tpuTopology": "2x2x4"}, "config": {"machineType": "tpu7x-standard-4t"})",
       "needs a workload policy"},
      {compact_gpu + R"(, "locations": ["a", "b"])", "needs a single zone"},
      {compact_gpu + R"(, "upgradeSettings": {"strategy": "BLUE_GREEN"})", "with blue-green"},
      {compact_gpu + ", " + queued, "placement cannot be combined with queued"},
      {R"("upgradeSettings": {"strategy": "SHORT_LIVED"})", "only for flex-start"},
      {R"("networkConfig": {"acceleratorNetworkProfile": "auto"})",
       "has no accelerator network profile"},
      {R"("config": {"machineType": "a4-highgpu-8g", "spot": true}, "networkConfig": {"acceleratorNetworkProfile": "auto",
          "additionalNodeNetworkConfigs": [{}]})",
       "cannot be combined with additional networks"},
      {R"("config": {"workloadMetadataConfig": {"mode": "GKE_METADATA"}})",
       "needs Workload Identity"}};
  for (const auto& [fields, words] : cases) {
    const std::string text = offline({create("a", a_pool("{" + fields + "}"))});
    EXPECT_SAYS(text, words);
    EXPECT_TRUE(text.starts_with("! node pool a: ")) << text;
    EXPECT_EQ(std::ranges::count(text, '\n'), 1) << text;
  }
}

TEST_F(Preflight, MinimumVersionsCompareAsNumbers) {
  const char* flex = R"({"config": {"flexStart": true}})";
  const char* high =
      R"({"config": {"machineType": "a3-highgpu-8g"}, "networkConfig": {"additionalNodeNetworkConfigs": [{}]}})";
  const char* b200 =
      R"({"config": {"machineType": "a4-highgpu-8g", "spot": true}, "networkConfig": {"additionalNodeNetworkConfigs": [{}]}})";
  const char* profile =
      R"({"config": {"machineType": "ct6e-standard-4t"}, "networkConfig": {"acceleratorNetworkProfile": "auto"}})";
  const char* mega =
      R"({"config": {"machineType": "a3-megagpu-8g"}, "networkConfig": {"additionalNodeNetworkConfigs": [{}]}})";
  const struct {
    const char* pool;
    const char* version;
    std::string minimum;
  } cases[] = {
      {flex, "1.33.0-gke.999", "1.33.0-gke.1712000"},
      {flex, "1.33.0-gke.1712000", ""},
      {flex, "1.33", ""},
      {flex, "1.32", "1.33.0-gke.1712000"},
      {flex, "<unknown>", ""},
      {R"({"config": {"machineType": "tpu7x-standard-4t"}})", "1.33.9-gke.1", "1.34.0-gke.2201000"},
      {mega, "1.29.99-gke.1", "1.30.4-gke.1129000"},
      {mega, "1.31.1-gke.1", "1.31.1-gke.2008000"},
      {mega, "1.32.2-gke.1489000", "1.32.2-gke.1489001"},
      {mega, "1.32.9-gke.1", ""},
      {high, "1.33.0-gke.1", ""},
      {high, "1.34.3-gke.1", "1.34.5-gke.1153000"},
      {high, "1.35.2-gke.1", "1.35.2-gke.1485000"},
      {high, "1.36.0-gke.1", ""},
      {b200, "1.32.1-gke.1729000", "1.32.2-gke.1475000"},
      {profile, "1.34.1-gke.1829001", "1.34.1-gke.2037000"},
      {mega, "1.33.0-gke.1", ""}};
  for (const auto& [pool, version, minimum] : cases) {
    Json cluster = a_cluster();
    cluster["currentMasterVersion"] = version;
    const std::string text = offline({create("a", a_pool(pool))}, cluster);
    EXPECT_EQ(text.empty(), minimum.empty()) << version << text;
    EXPECT_SAYS(text, minimum);
  }
}

TEST_F(Preflight, ExtraNetworksAreRefusedWhereGooglesGuidesForbidThem) {
  const Json profile = a_pool(R"({"config": {"machineType": "ct6e-standard-4t"},
    "networkConfig": {"acceleratorNetworkProfile": "auto"}})");
  EXPECT_EQ(offline({create("a", profile)}), "");
  EXPECT_SAYS(
      offline({create("a", profile)},
              a_cluster(R"({"networkConfig": {"network": "projects/host/global/networks/n"}})")),
      "cannot be used in a Shared VPC");
  EXPECT_SAYS(offline({create("a", patched(profile, R"({"locations": ["a", "b"]})"))}),
              "needs a single zone");
  const Json mega = a_pool(R"({"config": {"machineType": "a3-megagpu-8g"},
    "networkConfig": {"additionalNodeNetworkConfigs": [{}]}})");
  EXPECT_SAYS(
      offline({create("a", patched(mega, R"({"config": {"fastSocket": {"enabled": true}}})"))}),
      "Fast Socket cannot be combined with GPUDirect");
  EXPECT_SAYS(
      offline({create("a", patched(mega, R"({"config": {"imageType": "UBUNTU_CONTAINERD"}})"))}),
      "needs Container-Optimized OS");
}

TEST_F(Preflight, AnUpdateAnswersOnlyForWhatItBrings) {
  const Json cluster = with_pool("a", a_pool(R"({"version": "1.34.0-gke.2201000",
    "config": {"machineType": "tpu7x-standard-4t", "spot": true, "flexStart": true}})"));
  EXPECT_EQ(offline({update("a", "/nodePools/a:setSize", R"({"nodeCount": 5})")}, cluster), "");
  EXPECT_SAYS(
      offline({update("a", "/nodePools/a",
                      R"({"kubeletConfig": {"topologyManager": {"policy": "best-effort"}}})")},
              cluster),
      "NUMA alignment on TPU7x needs GKE 1.34.1-gke.1100000 or later, not 1.34.0-gke.2201000");
  const auto slices = update(
      "s", "",
      R"({"update": {"desiredAddonsConfig": {"sliceControllerConfig": {"enabled": true}}}})");
  EXPECT_SAYS(offline({slices}), "! the slice controller needs GKE 1.35.2-gke.1842000");
  EXPECT_EQ(
      offline({update("v", "", R"({"update": {"desiredMasterVersion": "1.35.3-gke.1"}})"), slices}),
      "");
}

}  // namespace
}  // namespace slipway::preflight
