#include "decide/preflight/node_access.hpp"
#include "decide/project/ranges.hpp"
#include "decide/project/roles.hpp"
#include "decide/project/setup.hpp"
#include "fake_cloud.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/gke/setup.hpp"
#include "world.hpp"

namespace slipway::project {
namespace {

const std::string our_account = "slipway-nodes@p.iam.gserviceaccount.com";

template <class T>
T made_by_setup(std::string_view patch = "{}") {
  Json body = {{"name", "slipway"}, {"description", gke::setup::mark}, {"network", "n/slipway"}};
  body.merge_patch(json(patch));
  return decode<T>(body);
}

Json policy_of(const std::string& member, const Strings& roles) {
  Json policy = Json::object();
  for (const std::string& role : roles)
    policy["bindings"].push_back({{"role", role}, {"members", Strings{member}}});
  return policy;
}

void add_region(Seen& seen, const std::string& region, const std::string& range) {
  seen.subnets.push_back(
      made_by_setup<gke::Subnetwork>(compact_json({{"region", region}, {"ipCidrRange", range}})));
  seen.routers.push_back(
      made_by_setup<gke::Router>(compact_json({{"region", region}, {"nats", Strings{"nat"}}})));
  seen.repositories[region] = made_by_setup<gke::Repository>(R"({"format": "DOCKER"})");
}

Seen set_up_in_east() {
  Seen seen;
  seen.enabled_apis = apis_of({});
  seen.network = made_by_setup<gke::NetworkResource>();
  seen.firewalls = {made_by_setup<gke::NetworkResource>(R"({"name": "slipway-internal"})")};
  seen.account = made_by_setup<gke::ServiceAccount>();
  seen.policy =
      policy_of("serviceAccount:" + our_account, {gke::setup::node_role, gke::setup::pull_role});
  add_region(seen, "us-east5", "10.0.0.0/18");
  return seen;
}

TEST(ProjectSetup, TheSubnetComesLastAndASecondRunIsEmpty) {
  const plan::Plan steps = plan_setup({"p", "us-east5"}, {});
  check_ids(steps);
  EXPECT_EQ(all_ids(steps), (Strings{"apis/0", "network", "firewall", "router", "repository",
                                     "account", "grant/project", "subnet"}));
  EXPECT_EQ(steps.back().after.size(), steps.size() - 1);
  EXPECT_TRUE(plan_setup({"p", "us-east5"}, set_up_in_east()).empty());
  EXPECT_EQ(all_ids(plan_setup({"p"}, {})), Strings{"apis/0"});
}

TEST(ProjectSetup, ASecondRegionAvoidsNodesPodsAndFileServers) {
  Seen seen = set_up_in_east();
  seen.subnets[0].secondary_ranges = {
      decode<gke::SecondaryRange>(json(R"({"ipCidrRange": "10.0.64.0/20"})"))};
  seen.addresses = {
      made_by_setup<gke::AddressRange>(R"({"address": "10.0.176.0", "prefixLength": 20})")};
  seen.subnets.push_back(made_by_setup<gke::Subnetwork>(
      R"({"name": "elsewhere", "network": "other", "ipCidrRange": "10.0.0.0/8"})"));
  const plan::Plan steps = plan_setup({"p", "europe-west4"}, seen);
  EXPECT_EQ(all_ids(steps), (Strings{"router", "repository", "subnet"}));
  EXPECT_EQ(std::get<plan::CreateResource>(steps.back().action).body["ipCidrRange"],
            "10.0.192.0/18");
  EXPECT_EQ(free_node_range({"10.0.0.0/14", "", "fd00::/64"}), "10.4.0.0/18");
  EXPECT_REFUSED(free_node_range({"8.0.0.0/6"}), "no /18");
}

TEST(ProjectSetup, MendsWhatWasTakenAwayAndTakesOverNothing) {
  Seen seen = set_up_in_east();
  seen.routers[0].has_nat = false;
  seen.policy = policy_of("serviceAccount:" + our_account, {gke::setup::node_role});
  EXPECT_EQ(all_ids(plan_setup({"p", "us-east5"}, seen)), (Strings{"nat", "grant/project"}));
  seen.account.description = "Ours";
  EXPECT_REFUSED(plan_setup({"p", "us-east5"}, seen), "cannot make the account");
  seen.network.description = "";
  EXPECT_REFUSED(plan_setup({"p", "us-east5"}, seen), "cannot make the network slipway");
}

TEST(ProjectSetup, TheRolesThatItPrintsAreThoseThatItsStepsNeed) {
  const Strings& printed = find_named(all_tasks(), "setup")->roles;
  for (const plan::Plan& steps :
       {plan_setup({"p", "us-east5"}, {}), plan_teardown("p", "", set_up_in_east()).steps}) {
    EXPECT_GE(permissions_for(steps).size(), 8);
    for (const std::string& permission : permissions_for(steps))
      EXPECT_TRUE(std::ranges::contains(printed, gke::role_with(permission))) << permission;
  }
  EXPECT_EQ(gke::setup::account("example.com:ml"),
            "slipway-nodes@ml.example.com.iam.gserviceaccount.com");
}

TEST(ProjectTeardown, WhatIsSharedGoesWithTheLastRegionAndAllNeedsConsent) {
  Seen seen = set_up_in_east();
  const Strings regional = {"subnet/us-east5", "repository/us-east5", "router/us-east5"};
  const plan::Plan all = plan_teardown("p", "us-east5", seen).steps;
  check_ids(all);
  EXPECT_EQ(all_ids(all), (regional + Strings{"firewall", "network", "revoke/project", "account"}));
  EXPECT_TRUE(std::ranges::all_of(all, &plan::Step::needs_consent));
  EXPECT_SAYS(all[1].reason, "every image in it is deleted");
  add_region(seen, "us-west4", "10.0.64.0/18");
  EXPECT_EQ(all_ids(plan_teardown("p", "us-east5", seen).steps), regional);
  EXPECT_TRUE(plan_teardown("p", "asia-east1", seen).steps.empty());
  EXPECT_EQ(plan_teardown("p", "", seen).steps.size(), 10);
}

TEST(ProjectTeardown, TakesBackTheGrantsOnBucketsBeforeTheAccountGoes) {
  Seen seen = set_up_in_east();
  seen.bucket_policies = {{"data", policy_of("serviceAccount:" + our_account, {"roles/a"})},
                          {"theirs", policy_of("user:a@b.example", {"roles/a"})}};
  const plan::Plan steps = plan_teardown("p", "", seen).steps;
  EXPECT_EQ(steps.back().after, (Strings{"revoke/project", "revoke/bucket/data"}));
  add_region(seen, "us-west4", "10.0.64.0/18");
  EXPECT_EQ(plan_teardown("p", "us-east5", seen).steps.size(), 3);
}

TEST(ProjectTeardown, LeavesWhatOthersMade) {
  Seen seen = set_up_in_east();
  seen.repositories["us-east5"].description = seen.account.description = "Ours";
  seen.addresses = {made_by_setup<gke::AddressRange>(R"({"name": "peers", "description": ""})")};
  const Teardown teardown = plan_teardown("p", "", seen);
  EXPECT_EQ(all_ids(teardown.steps), (Strings{"subnet/us-east5", "router/us-east5"}));
  EXPECT_SAYS(teardown.warnings.at(0), "address range peers");
}

TEST(ProjectTeardown, LeavesTheNatOfAnotherSubnet) {
  Seen seen = set_up_in_east();
  add_region(seen, "us-west4", "10.0.64.0/18");
  seen.subnets.push_back(made_by_setup<gke::Subnetwork>(
      R"({"name": "vms", "description": "", "region": "us-east5"})"));
  const Teardown teardown = plan_teardown("p", "us-east5", seen);
  EXPECT_EQ(all_ids(teardown.steps), (Strings{"subnet/us-east5", "repository/us-east5"}));
  EXPECT_SAYS(teardown.warnings.at(0), "its NAT serves the subnet vms");
  EXPECT_EQ(plan_teardown("p", "us-west4", seen).steps.back().id, "router/us-west4");
}

TEST(ProjectTeardown, NeverRemovesWhatAClusterUses) {
  for (const auto& [cluster, words] : std::vector<std::pair<std::string, std::string>>{
           {R"("location": "us-east5", "resourceLabels": {"slipway-project-setup": "1"})",
            "the setup of us-east5"},
           {R"("location": "us-east5-a", "network": "slipway")", "the setup of us-east5"},
           {R"("location": "us-west4", "network": "slipway")", "the network"},
           {R"("nodePools": [{"config": {"serviceAccount": ")" + our_account + "\"}}]",
            "the account"}}) {
    Seen seen = set_up_in_east();
    seen.clusters.clusters = {decode<gke::Cluster>(json("{" + cluster + "}"))};
    EXPECT_REFUSED(plan_teardown("p", "", seen), "will not remove " + words);
  }
  Seen seen = set_up_in_east();
  seen.clusters.clusters = {
      decode<gke::Cluster>(json(R"({"location": "us-east5", "network": "default"})"))};
  EXPECT_EQ(plan_teardown("p", "", seen).steps.size(), 7);
  seen.clusters.missing_zones = {"us-east5-b"};
  EXPECT_REFUSED(plan_teardown("p", "", seen), "cannot tell");
}

plan::Plan steps_with_defaults(const cluster::Request& wanted, const cluster::World& world) {
  cluster::Observed observed = world;
  observed.is_region_set_up = true;
  return plan_create(wanted, observed).steps;
}

Strings accounts_in(const cluster::World& world) {
  return list_of(world.gke().node_pools, &gke::NodePool::account);
}

TEST(ProjectDefaults, ANewClusterAndItsLaterPoolsGetThem) {
  cluster::World world = cluster::after(steps_with_defaults(cluster::request(1), {}), {});
  EXPECT_EQ(world.gke().network + " " + world.gke().subnetwork, "slipway slipway");
  EXPECT_TRUE(plan_create(cluster::request(1), world).drift.empty());
  EXPECT_TRUE(steps_with_defaults(cluster::request(1), world).empty());
  cluster::Request more = cluster::request(1);
  more.pathways_machine = "n2-standard-64";
  world = cluster::after(steps_with_defaults(more, world), world);
  EXPECT_EQ(accounts_in(world), Strings(3, our_account));
}

TEST(ProjectDefaults, FlagsAndOlderClustersAreLeftAsTheyAre) {
  cluster::Request own = cluster::request(1);
  own.settings["network"] = "mine";
  own.groups[0].settings["config"]["serviceAccount"] = "default";
  const cluster::World named = cluster::after(steps_with_defaults(own, {}), {});
  EXPECT_EQ(named.gke().network + " " + named.gke().subnetwork, "mine ");
  EXPECT_EQ(accounts_in(named), (Strings{our_account, "default"}));

  const cluster::World older = cluster::made(cluster::request(1));
  EXPECT_TRUE(steps_with_defaults(cluster::request(1), older).empty());
  EXPECT_EQ(accounts_in(cluster::after(steps_with_defaults(cluster::request(2), older), older)),
            Strings(3, ""));
}

TEST(ProjectDefaults, PoolsThatGkeMakesGetTheAccountToo) {
  cluster::Request autopilot = cluster::request(1);
  autopilot.settings["autopilot"]["enabled"] = true;
  cluster::Request provisioned = cluster::request(2);
  provisioned.groups[0].supply = cluster::Supply::auto_provisioning;
  for (const cluster::Request& wanted : {autopilot, provisioned}) {
    EXPECT_EQ(cluster::after(steps_with_defaults(wanted, {}), {}).gke().provisioning_account,
              our_account);
  }
}

TEST(ProjectDefaults, SoDoThoseOfAutoProvisioningThatIsTurnedOnLater) {
  cluster::World world = cluster::after(steps_with_defaults(cluster::request(1), {}), {});
  world.cluster["autoscaling"]["autoprovisioningNodePoolDefaults"]["serviceAccount"] = "default";
  cluster::Request later = cluster::request(1);
  later.groups[0].supply = cluster::Supply::auto_provisioning;
  later.groups[0].most_chips = 64;
  const plan::Plan steps = steps_with_defaults(later, world);
  const plan::Step* update = find_by(steps, std::string("update/autoscaling"), &plan::Step::id);
  ASSERT_NE(update, nullptr);
  EXPECT_SAYS(compact_json(std::get<plan::UpdateResource>(update->action).body), our_account);
}

struct NodeAccess : testing::Test {
  preflight::FakeCloud cloud;

  NodeAccess() {
    cloud.replies["networks/default"] = Json::object();
    cloud.replies["compute/v1/projects/p"]["defaultServiceAccount"] = "1-compute@g";
  }

  // A line for each finding, which starts with "!" if it blocks.
  std::string said(const cluster::World& world = {}) {
    const preflight::Demand demand =
        preflight::demand_of(cluster::steps_of(cluster::request(2), world), "p", world.cluster);
    std::string text;
    for (const preflight::Finding& finding : cloud.run([&](preflight::Facts& facts) {
           preflight::Report report;
           check_node_access(demand, facts, report);
           return report.findings();
         })) {
      text += (finding.blocks ? "!" : "?") + finding.as_warning() + "\n";
    }
    return text;
  }

  void give(const Strings& roles, const std::string& member = "serviceAccount:1-compute@g") {
    cloud.replies[":getIamPolicy"] = policy_of(member, roles);
  }
};

TEST_F(NodeAccess, AnyRolesThatDoTheJobWillDo) {
  for (const Strings& roles : std::vector<Strings>{
           {"roles/editor"},
           {gke::setup::node_role, gke::setup::pull_role},
           {"roles/logging.logWriter", "roles/monitoring.metricWriter", gke::setup::pull_role},
           {"projects/p/roles/ours"}}) {
    give(roles);
    EXPECT_EQ(said(), "") << roles[0];
  }
}

TEST_F(NodeAccess, OnlyAnAccountWithNoRoleAtAllStopsANewCluster) {
  give({});
  EXPECT_SAYS(said(), "!the nodes' account 1-compute@g has no role on project p");
  EXPECT_SAYS(said(), "`slipway project setup --project p --zone us-east5`");
  EXPECT_SAYS(said(cluster::made(cluster::request(1))), "?the nodes' account");
  give({"roles/editor"}, "group:robots@example.com");
  EXPECT_SAYS(said(), "?the nodes' account");
  give({gke::setup::node_role});
  EXPECT_SAYS(said(), "?the nodes' account 1-compute@g has too few roles");
  EXPECT_SAYS(said(), "cannot pull the project's images; grant it roles/artifactregistry.reader");
  cloud.replies[":getIamPolicy"] = 403;
  EXPECT_SAYS(said(), "?could not check the nodes' account");
}

TEST_F(NodeAccess, ANewClusterNeedsANetwork) {
  give({"roles/editor"});
  cloud.replies.erase("networks/default");
  EXPECT_SAYS(said(), "!project p has no default network; run `slipway project setup");
  EXPECT_EQ(said(cluster::made(cluster::request(1))), "");
}

}  // namespace
}  // namespace slipway::project
