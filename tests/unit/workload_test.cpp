#include "catalog/catalog.hpp"
#include "expect.hpp"
#include "workload/fit.hpp"
#include "workload/log_cursor.hpp"
#include "workload/plans.hpp"
#include "workload/pods.hpp"

namespace slipway::workload {
namespace {

Spec spec(const std::string& device, int slices = 1) {
  return {.name = "train", .device = device_named(device), .slices = slices};
}

// Each condition is "Type" or "Type/Reason"; a leading "!" makes it false.
Json with_conditions(Json object, const Strings& conditions) {
  for (const auto& text : conditions) {
    const auto slash = std::min(text.find('/'), text.size());
    const bool holds = !text.starts_with('!');
    object["status"]["conditions"].push_back(
        {{"type", text.substr(0, slash).substr(holds ? 0 : 1)},
         {"status", holds ? "True" : "False"},
         {"reason", text.substr(std::min(slash + 1, text.size()))}});
  }
  return object;
}

Json job_set(bool suspended, int ready, const Strings& conditions = {}) {
  Json object = json(
      R"({"metadata": {"name": "a", "uid": "new", "labels": {"kueue.x-k8s.io/queue-name": "q"}},
                         "spec": {"replicatedJobs": [{"replicas": 2}]}})");
  object["spec"]["suspend"] = suspended;
  object["status"]["replicatedJobsStatus"].push_back({{"ready", ready}});
  return with_conditions(object, conditions);
}

Json queued(const Strings& conditions, bool active = true) {
  return with_conditions({{"spec", {{"active", active}}}}, conditions);
}

TEST(Status, TellsEachSituationApart) {
  const Json admitted = queued({"QuotaReserved", "Admitted"});
  const std::tuple<Json, Json, std::string> cases[] = {
      {job_set(true, 0), nullptr, "Queued Submitted"},
      {job_set(true, 0), queued({"!QuotaReserved/Pending"}), "Queued WaitingForQuota"},
      {job_set(true, 0), queued({"!QuotaReserved/Inadmissible"}), "Queued Inadmissible"},
      {job_set(true, 0), queued({"QuotaReserved"}), "Provisioning AdmissionChecks"},
      {job_set(true, 0), admitted, "Starting PodsNotReady"},
      {job_set(false, 1), admitted, "Starting PodsNotReady"},
      {job_set(false, 2), admitted, "Running PodsReady"},
      {job_set(false, 2), queued({"QuotaReserved", "Admitted", "Evicted/Preempted"}),
       "Queued Preempted"},
      {job_set(true, 0), queued({"!QuotaReserved", "!Admitted", "Evicted/Preempted"}),
       "Queued Preempted"},
      {job_set(false, 2), queued({"QuotaReserved", "Admitted", "!Evicted/QuotaReserved"}),
       "Running PodsReady"},
      {job_set(true, 0), queued({"Evicted/ClusterQueueStopped"}), "Queued Evicted"},
      {job_set(true, 0), queued({"Evicted/Deactivated"}, false), "Suspended Deactivated"},
      {job_set(true, 0), queued({"Evicted/DeactivatedDueToMaximumExecutionTimeExceeded"}, false),
       "Failed TimedOut"},
      {job_set(false, 0, {"Completed"}), admitted, "Succeeded Completed"},
      {job_set(false, 0, {"!Failed"}), admitted, "Starting PodsNotReady"},
      {job_set(false, 0, {"Failed/FailJobSetFailurePolicyAction"}), admitted,
       "Failed CommandFailed"},
      {job_set(false, 0, {"Failed/ReachedMaxRestarts"}), admitted, "Failed RestartsExhausted"}};
  for (const auto& [set, workload, expected] : cases) {
    const State state = state_of(set, workload);
    EXPECT_EQ(to_string(state.status) + " " + state.reason, expected) << compact_json(workload);
  }
}

TEST(Status, AnEarlierRunsQueueEntryIsNotThisRuns) {
  Json stale = queued({"Evicted/Preempted"});
  stale["metadata"]["ownerReferences"] = json(R"([{"name": "a", "uid": "old"}])");
  const auto runs =
      runs_of({{"items", Json::array({job_set(true, 0)})}}, {{"items", Json::array({stale})}});
  EXPECT_EQ(runs.at(0).state.reason, "Submitted");
}

TEST(Fit, ComparesDeviceShapeAndSize) {
  const Capacity capacity{
      json(R"({"v5p-1024": "256"})"), json(R"({"spec": {"resourceGroups": [{"flavors": [
        {"name": "f", "resources": [{"name": "google.com/tpu", "nominalQuota": "1024"}]}]}]}})"),
      json(
          R"({"items": [{"metadata": {"name": "f"}, "spec": {"nodeLabels": {"cloud.google.com/gke-tpu-topology": "8x8x8"}}}]})")};
  EXPECT_EQ(error_of([&] { check_fit(spec("v5p-8x8x8", 2), capacity); }), "");
  EXPECT_REFUSED(check_fit(spec("v5p-1024", 3), capacity), "use --num-slices 2");
  EXPECT_REFUSED(check_fit(spec("v5p-4x4x32"), capacity), "it has 8x8x8");
  EXPECT_REFUSED(check_fit(spec("n2-standard-32-1"), capacity), "it has v5p-1024");

  const Capacity queue_alone{nullptr, capacity.cluster_queue, capacity.flavors};
  EXPECT_REFUSED(check_fit(spec("v5p-1024", 3), queue_alone), "whole quota is 1024");
  EXPECT_REFUSED(check_fit(spec("n2-standard-32-1"), queue_alone), "no quota for cpu");
  EXPECT_EQ(error_of([&] { check_fit(spec("v5p-1024", 99), {}); }), "");
}

TEST(PlanSubmit, AReplacementIsCheckedBeforeTheOldOneGoes) {
  const workload::Run old{.name = "train", .id = "0123-4567"};
  const auto plan = plan_submit(spec("v5p-16"), {.namesake = old, .image_needs_push = true});
  ASSERT_EQ(plan.size(), 4U);
  EXPECT_EQ(objects::name_of(std::get<plan::TryObject>(plan[0].action).object), "q0123");
  EXPECT_EQ(plan[2].after, (Strings{"check", "image"}));
  EXPECT_TRUE(plan[2].needs_consent);
  EXPECT_EQ(plan_submit(spec("v5p-16"), {}).size(), 1U);
}

TEST(Spec, ReadsVariablesAndExitCodes) {
  const auto variables = parse_variables({"B=1", "A=x=y", "B="});
  ASSERT_EQ(variables.size(), 2U);
  EXPECT_EQ(variables[0].name + variables[0].value + variables[1].value, "Bx=y");
  EXPECT_REFUSED(parse_variables({"1A=b"}), "NAME=VALUE");
  EXPECT_EQ(parse_exit_codes("1, 5-7"), (std::set{1, 5, 6, 7}));
  for (const char* bad : {"0", "256", "7-5", "1,,2", "a", "-3"}) {
    EXPECT_REFUSED(parse_exit_codes(bad), "from 1 to 255") << bad;
  }
}

TEST(LogCursor, SkipsWhatAResumedStreamRepeats) {
  LogCursor cursor;
  const auto shown = [&](const Strings& lines) {
    std::string text;
    for (const auto& line : lines) text += cursor.take("2026-01-01T00:00:0" + line).value_or("");
    return text;
  };
  EXPECT_EQ(cursor.resume(), "");
  EXPECT_EQ(shown({"1.0Z a", "2.0Z b", "2.0Z b"}), "abb");
  EXPECT_EQ(cursor.resume(), "2026-01-01T00:00:02Z");
  EXPECT_EQ(shown({"2.0Z b", "2.0Z b", "2.5Z c", "3.0Z d"}), "cd");
  // After the kubelet rotates the log, the lines to skip are no longer there.
  cursor.resume();
  EXPECT_EQ(shown({"4.0Z e"}), "e");
}

TEST(Pods, TheFirstFailureIsNotAWorkerThatWasStoppedBecauseOfIt) {
  const auto pod = [](const char* worker, int code) {
    Json object = json(R"({"metadata": {"labels": {"jobset.sigs.k8s.io/job-index": "0"}},
      "spec": {"containers": [{"name": "m"}]}, "status": {"containerStatuses": [{"name": "m"}]}})");
    object["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"] = worker;
    object["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = code;
    return object;
  };
  EXPECT_TRUE(first_failure({pod("0", 143), pod("1", 3)}, {})
                  .starts_with("worker 1 of slice 0 exited with 3;"));
}

}  // namespace
}  // namespace slipway::workload
