#include "fake_project.hpp"

namespace slipway::sandbox {
namespace {

TEST(GoogleApi, RefusesWhatItCannotFindOrDo) {
  const struct {
    std::string method, path;
    int status;
    std::string_view words;
    StringMap query;
  } cases[] = {
      {"GET", "v1/projects/other/locations/-/clusters", 403, "project other"},
      {"GET", "compute/v1/projects/other/regions/us-east5/resourcePolicies", 403, "project other"},
      {"GET", clusters + "/absent", 404, "clusters/absent"},
      {"GET", "v1/projects/local/locations/us-east5-a/clusters/demo", 404, "us-east5-a"},
      {"GET", "v1/projects/local/locations/-/clusters/demo", 400, "does not exist"},
      {"GET", "v1/projects/local/locations/mars/serverConfig", 400, "does not exist"},
      {"DELETE", pools + "/absent", 404, "nodePools/absent"},
      {"GET", in_region + "/operations/absent", 404, "operations/absent"},
      {"GET", policies + "/absent", 404, "was not found"},
      {"POST", pools, 400, "Expected an object"},
      {"POST", pools + "/default-pool:rollback", 501, "does not simulate"},
      {"GET", clusters, 400, "filter", {{"filter", "a"}}},
      {"POST", policies, 400, "UUID", {{"requestId", "1"}}},
  };
  FakeProject project = with_cluster();
  for (const auto& [method, path, status, words, query] : cases) {
    EXPECT_TRUE(is_refusal(project.call(method, path, nullptr, query), status, words)) << path;
  }
}

TEST(GoogleApi, WantsTheToken) {
  Cloud cloud;
  const GoogleReply reply = answer_google(
      cloud, {.service = "container", .method = "GET", .path = clusters, .authorized = false}, {},
      {});
  EXPECT_EQ(reply.status, 401);
  EXPECT_EQ(text_field(reply.body, {"error", "status"}), "UNAUTHENTICATED");
}

TEST(GoogleApi, LeavesOutEmptyListsAndOtherLocations) {
  FakeProject project = with_cluster();
  EXPECT_EQ(project.get("v1/projects/local/locations/-/clusters")["clusters"].size(), 1);
  EXPECT_EQ(project.get("v1/projects/local/locations/us-west1/clusters"), Json::object());
  EXPECT_FALSE(project.get(policies).contains("items"));
}

TEST(GoogleApi, KeepsBetaFieldsOutOfV1AndAnswersInGooglesTypes) {
  const std::string v1_pools = "v1/projects/local/locations/us-east5/clusters/demo/nodePools";
  const Json pool = a_pool(R"({"initialNodeCount": "2", "maxPodsConstraint": {"maxPodsPerNode": 15},
      "config": {"hostMaintenancePolicy": {"maintenanceInterval": "AS_NEEDED"}}})");
  FakeProject project = with_cluster();
  EXPECT_TRUE(is_refusal(project.call("POST", v1_pools, pool), 400, "hostMaintenancePolicy"));
  project.create(pools, pool);

  Json shown = project.get(v1_pools + "/slice");
  EXPECT_FALSE(shown["config"].contains("hostMaintenancePolicy"));
  EXPECT_TRUE(project.get(pools + "/slice")["config"].contains("hostMaintenancePolicy"));
  EXPECT_EQ(shown["initialNodeCount"], 2);
  EXPECT_EQ(shown["maxPodsConstraint"]["maxPodsPerNode"], "15");
}

TEST(GoogleApi, LetsOnlyOperationsOnDifferentPoolsOverlap) {
  struct Call {
    std::string method, path;
    Json body;
  };
  const Call add{"POST", pools, a_pool()};
  const Call add_other{"POST", pools, a_pool(R"({"name": "other"})")};
  const Call drop_cluster{"DELETE", clusters + "/demo"};
  const struct {
    Call first, second;
    bool clashes;
  } cases[] = {
      {add, add_other, false},
      {add, {"DELETE", pools + "/default-pool"}, false},
      {add, {"DELETE", pools + "/slice"}, true},
      {add, drop_cluster, true},
      {drop_cluster, add, true},
      {drop_cluster, drop_cluster, true},
      {drop_cluster, {"POST", clusters, a_cluster(R"({"name": "other"})")}, false},
  };
  for (const auto& [first, second, clashes] : cases) {
    SCOPED_TRACE(first.method + " " + first.path + ", then " + second.method + " " + second.path);
    FakeProject project = with_cluster();
    const GoogleReply running = project.call(first.method, first.path, first.body);
    GoogleReply reply = project.call(second.method, second.path, second.body);
    EXPECT_EQ(reply.status, clashes ? 400 : 200);
    if (!clashes) continue;
    EXPECT_TRUE(is_refusal(reply, 400, text_field(running.body, {"name"})));
    EXPECT_EQ(reply.body["error"]["status"], "FAILED_PRECONDITION");
    EXPECT_EQ(reply.body["error"]["details"][0]["reason"], "CLUSTER_ALREADY_HAS_OPERATION");
  }
}

TEST(ComputeApi, AnswersARepeatedRequestWithTheSameOperation) {
  const StringMap query = {{"requestId", "123e4567-e89b-42d3-a456-426614174000"}};
  FakeProject project;
  const GoogleReply first = project.call("POST", policies, a_policy(), query);
  ASSERT_EQ(first.status, 200);
  EXPECT_EQ(project.call("POST", policies, a_policy(), query).body, first.body);
  EXPECT_EQ(project.call("POST", policies, a_policy()).status, 409);
  EXPECT_EQ(project.cloud.resources.size(), 1);
}

TEST(ComputeApi, KeepsAPolicyWhileAPoolUsesIt) {
  FakeProject project = with_cluster();
  project.create(policies, a_policy());
  project.create(pools, a_pool(R"({"placementPolicy": {"policyName": "cube"}})"));
  GoogleReply refused = project.call("DELETE", policies + "/cube");
  EXPECT_EQ(refused.status, 400);
  EXPECT_EQ(refused.body["error"]["errors"][0]["reason"], "resourceInUseByAnotherResource");

  project.call("DELETE", pools + "/slice");
  project.settle();
  EXPECT_EQ(project.call("DELETE", policies + "/cube").status, 200);
  EXPECT_EQ(project.get(policies + "/cube")["status"], "DELETING");
  project.settle();
  EXPECT_EQ(project.call("GET", policies + "/cube").status, 404);
}

TEST(ComputeApi, ListsInPages) {
  FakeProject project;
  for (const char* name : {"c", "a", "b"}) {
    project.create(policies, a_policy(Json{{"name", name}}.dump()));
  }
  Json first = project.call("GET", policies, nullptr, {{"maxResults", "2"}}).body;
  EXPECT_EQ(first["items"].size(), 2);
  Json last = project.call("GET", policies, nullptr, {{"pageToken", first["nextPageToken"]}}).body;
  ASSERT_EQ(last["items"].size(), 1);
  EXPECT_EQ(last["items"][0]["name"], "c");
  EXPECT_FALSE(last.contains("nextPageToken"));
}

}  // namespace
}  // namespace slipway::sandbox
