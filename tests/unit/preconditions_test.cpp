#include "model/plan/preconditions.hpp"

#include "expect.hpp"
#include "io/kube/observations.hpp"

namespace slipway::plan {
namespace {

Json queue_as_read() {
  return Json::parse(R"({"metadata": {"name": "q", "uid": "1", "resourceVersion": "7",
    "annotations": {"a": "1"}}, "spec": {"stopPolicy": "None", "cohortName": "c"}})");
}

Json queue_with(const char* patch) {
  Json queue = queue_as_read();
  queue.merge_patch(Json::parse(patch));
  return queue;
}

TEST(Preconditions, TheControllersNoteIsNoChange) {
  const char* note = R"({"metadata": {"annotations": {"slipway/supervision": "{}"}}})";
  EXPECT_TRUE(is_unchanged(queue_as_read(), queue_with(note)));
  EXPECT_TRUE(has_same_generation(Json::parse(R"({"metadata": {}})"), Json::parse(note)));
}

TEST(Preconditions, StatusAndBookkeepingAreNoChange) {
  EXPECT_TRUE(is_unchanged(queue_as_read(), queue_with(R"({"kind": "ClusterQueue",
    "status": {"pendingWorkloads": 3},
    "metadata": {"resourceVersion": "9", "finalizers": ["f"], "managedFields": [{}]}})")));
  for (const char* change :
       {R"({"spec": {"stopPolicy": "Hold"}})", R"({"spec": {"cohortName": null}})",
        R"({"metadata": {"annotations": {"b": "2"}}})", R"({"metadata": {"uid": "2"}})",
        R"({"metadata": {"deletionTimestamp": "now"}})"}) {
    EXPECT_FALSE(is_unchanged(queue_as_read(), queue_with(change))) << change;
  }
  EXPECT_FALSE(is_unchanged(nullptr, queue_as_read()));
  EXPECT_FALSE(is_unchanged(queue_as_read(), nullptr));
}

TEST(Preconditions, TheGenerationStandsForASpecThatWasNotKept) {
  const Json read = queue_with(R"({"metadata": {"generation": 3}})");
  const Json seen = kube::metadata_of(JsonView(read));
  EXPECT_TRUE(has_same_generation(seen, read));
  EXPECT_FALSE(has_same_generation(seen, queue_with(R"({"metadata": {"generation": 4}})")));
  EXPECT_FALSE(has_same_generation(
      seen, queue_with(R"({"metadata": {"generation": 3, "labels": {"new": "one"}}})")));
}

TEST(Preconditions, APatchMindsOnlyTheFieldsThatItSets) {
  const Json patch = Json::parse(R"({"metadata": {"annotations": {"b": "mine"}}})");
  const auto holds = [&](const char* change) {
    return is_unchanged_under(patch, queue_as_read(), queue_with(change));
  };
  EXPECT_TRUE(holds(R"({"metadata": {"annotations": {"a": "2", "c": "3"}}})"));
  EXPECT_FALSE(holds(R"({"metadata": {"annotations": {"b": "theirs"}}})"));
  EXPECT_FALSE(holds(R"({"metadata": {"uid": "2"}})"));
}

TEST(Observations, TheFirstReadCountsUntilAPlanHasRun) {
  const k8s::Ref ref{k8s::kinds::cluster_queue, "", "q"};
  const Json held = queue_with(R"({"spec": {"stopPolicy": "Hold"}})");
  kube::Observations observations;
  EXPECT_FALSE(observations.of(ref));
  observations.record(ref, queue_as_read());
  observations.record(ref, held);
  EXPECT_EQ(observations.of(ref)->object, queue_as_read());
  observations.begin_next_plan();
  observations.record(ref, held);
  EXPECT_EQ(observations.of(ref)->object, held);
}

TEST(Observations, OnlyAWholeListSaysWhatIsAbsent) {
  const k8s::Ref other{k8s::kinds::cluster_queue, "", "other"};
  const std::vector<Json> list(1, queue_as_read());
  kube::Observations observations;
  observations.record_list({k8s::kinds::cluster_queue}, list, true, false);
  EXPECT_FALSE(observations.of(other));
  observations.record_list({k8s::kinds::cluster_queue}, list, false, false);
  observations.record(other, queue_as_read());
  EXPECT_TRUE(observations.of(other)->object.is_null());
}

}  // namespace
}  // namespace slipway::plan
