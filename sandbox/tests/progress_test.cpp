#include "fake_project.hpp"

namespace slipway::sandbox {
namespace {

TEST(Progress, AClusterRunsOnceItAnswersAndItsNodesAreReady) {
  FakeProject project;
  const GoogleReply started = project.call("POST", clusters, a_cluster());
  project.wait(1min);
  EXPECT_EQ(project.operation(started)["status"], "RUNNING");
  EXPECT_FALSE(project.get(clusters + "/demo").contains("endpoint"));

  project.obey();
  project.wait(0s);
  EXPECT_EQ(project.operation(started)["status"], "DONE");
  Json cluster = project.get(clusters + "/demo");
  EXPECT_EQ(cluster["status"], "RUNNING");
  EXPECT_EQ(cluster["endpoint"], "127.0.0.1:4321");
  EXPECT_EQ(cluster["masterAuth"]["clusterCaCertificate"], "UEVN");
  EXPECT_FALSE(is_busy(project.cloud));
  EXPECT_FALSE(project.wait(1h));
}

TEST(Progress, APoolGetsItsNodesAfterTheDelayAndIsDoneWhenTheyAreReady) {
  FakeProject project = with_cluster();
  const GoogleReply started = project.call("POST", pools, a_pool());
  project.wait(Delays().pool - 1ms);
  EXPECT_TRUE(project.pool("slice").nodes.empty());
  project.wait(1ms);
  EXPECT_EQ(project.pool("slice").nodes.size(), 2);
  EXPECT_EQ(project.operation(started)["status"], "RUNNING");
  project.obey();
  project.wait(0s);
  EXPECT_EQ(project.operation(started)["status"], "DONE");
  EXPECT_EQ(project.pool("slice").nodes.size(), 2);
}

TEST(Progress, APoolIsDeletedOnlyWhenItsNodesAreGone) {
  FakeProject project = with_cluster();
  project.create(pools, a_pool());
  const std::string node = project.pool("slice").nodes[0].name;
  project.call("DELETE", pools + "/slice");
  project.obey();
  project.observed.clusters.at("demo.us-east5").leaving_nodes = {node};
  project.wait(1min);
  EXPECT_EQ(project.get(pools + "/slice")["status"], "STOPPING");
  project.settle();
  EXPECT_EQ(project.call("GET", pools + "/slice").status, 404);
}

TEST(Progress, AClusterIsDeletedOnlyWhenNothingOfItIsLeft) {
  FakeProject project = with_cluster();
  const GoogleReply started = project.call("DELETE", clusters + "/demo");
  project.wait(1min);
  EXPECT_EQ(project.get(clusters + "/demo")["status"], "STOPPING");
  project.settle();
  EXPECT_EQ(project.operation(started)["status"], "DONE");
  EXPECT_TRUE(project.cloud.clusters.empty());
}

TEST(Progress, ACrashingProgramFailsTheOperationAndLeavesAClusterToDelete) {
  FakeProject project;
  const GoogleReply started = project.call("POST", clusters, a_cluster());
  project.observed.clusters["demo.us-east5"].failure = "etcd keeps crashing";
  project.wait(0s);
  Json operation = project.operation(started);
  EXPECT_EQ(operation["status"], "DONE");
  EXPECT_EQ(operation["error"]["message"], "etcd keeps crashing");
  EXPECT_EQ(project.get(clusters + "/demo")["status"], "ERROR");
  EXPECT_TRUE(is_refusal(project.call("POST", pools, a_pool()), 400, "ERROR"));
  project.call("DELETE", clusters + "/demo");
  project.settle();
  EXPECT_TRUE(project.cloud.clusters.empty());
}

TEST(Progress, NodesThatNeverComeFailThePool) {
  FakeProject project = with_cluster();
  const GoogleReply started = project.call("POST", pools, a_pool());
  project.wait(1h);
  EXPECT_TRUE(project.operation(started).contains("error"));
  EXPECT_EQ(project.get(pools + "/slice")["status"], "ERROR");
}

TEST(Progress, AnOperationSurvivesADayOnDisk) {
  FakeProject before = with_cluster();
  const GoogleReply started = before.call("POST", pools, a_pool());
  const Time later = before.time + 24h;
  FakeProject after{
      cloud_from_json(Json::parse(cloud_to_json(before.cloud).dump())), {.since = later}, later};
  after.wait(1s);
  after.settle();
  EXPECT_EQ(after.operation(started)["status"], "DONE");
  EXPECT_EQ(after.get(pools + "/slice")["status"], "RUNNING");
  EXPECT_EQ(names_of(after.pool("default-pool").nodes),
            names_of(before.pool("default-pool").nodes));
}

}  // namespace
}  // namespace slipway::sandbox
