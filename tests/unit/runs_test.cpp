#include <fmt/format.h>

#include "decide/history/plans.hpp"
#include "decide/workload/plans.hpp"
#include "decide/workload/runs/filter.hpp"
#include "decide/workload/runs/workers.hpp"
#include "decide/workload/team_priority.hpp"
#include "expect.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::history {
namespace {

using workload::Status;

const Time ops_time = parse_time("2026-06-01T12:00:00Z").value_or(Time());

workload::Run listed_run(const std::string& name, Status status,
                         const std::string& submitter = "ana") {
  return {.name = name,
          .id = name + "-id",
          .name_space = "team",
          .submitter = submitter,
          .priority = "medium",
          .state = {status},
          .queue = "nlp",
          .kueue_workload = "jobset-" + name};
}

// Without a status, the workload has gone and only its record is left.
Entry recorded_entry(std::optional<Status> status, const StringMap& annotations = {}) {
  k8s::ConfigMap stored;
  stored.name = "slipway-run-ab";
  stored.name_space = "team";
  stored.uid = "record-id";
  stored.annotations = annotations;
  stored.annotations[submission_annotation] = R"({"format": 1, "uuid": "ab", "name": "train"})";
  return entry_of(&stored, status.transform([](Status it) { return listed_run("train", it); }));
}

// A step that needs consent ends in a question mark.
Strings step_names(const plan::Plan& steps) {
  Strings ids;
  for (const plan::Step& step : steps) ids.push_back(step.id + (step.needs_consent ? "?" : ""));
  return ids;
}

TEST(Supervision, ShowsInARunsStateAndCounts) {
  const std::string up = R"("replicatedJobsStatus": [{"name": "j", "ready": 1}])";
  const auto ended = [](const char* type, const char* reason) {
    return fmt::format(R"("conditions": [{{"type": "{}", "status": "True", "reason": "{}"}}])",
                       type, reason);
  };
  const std::string failed = ended("Failed", "FailJobSetFailurePolicyAction");
  const std::string stall = R"({"stall": {"summary": "no step"}, "restarts_in_place": 2})";
  const std::string end = R"({"reason": "TooManyRestarts", "message": "enough"})";
  const struct {
    std::string status, key, note, expected;
    int restarts;
  } cases[] = {
      {up, "supervision", stall, "Running (Stalled): no step", 3},
      {up, "supervision", R"({"restarts_in_place": 2})",
       "Running (PodsReady): all workers are up, after 3 restarts", 3},
      {R"("a": 0)", "supervision", stall, "Starting (PodsNotReady)", 3},
      {R"("a": 0)", "supervision", R"({"is_ending": true})", "Running (Stopping): its command", 1},
      {failed, "supervision", R"({"is_ending": true})", "Failed (CommandFailed)", 1},
      {up, "supervision", "not JSON", "Running (PodsReady)", 1},
      {up, "supervision", R"({"id": "its original", "restarts_in_place": 2})", "after 1 restart",
       1},
      {failed, "supervision", stall, "Failed (CommandFailed)", 3},
      {failed, "supervision", R"({"is_exhausted": true})", "Failed (RestartsExhausted)", 1},
      {up, "ended", end, "Failed (TooManyRestarts): enough", 1},
      {failed, "ended", end, "Failed (TooManyRestarts)", 1},
      {ended("Completed", ""), "ended", end, "Succeeded", 1},
      {failed, "ended", R"({"reason": "NodeFailed"})", "Failed (CommandFailed)", 1},
      {up, "ended", R"({"reason": "TooManyRestarts", "id": "its original"})", "Running", 1}};
  for (const auto& it : cases) {
    Json object = json(R"({"metadata": {"uid": "id"}, "spec": {"replicatedJobs": [{"name": "j",
        "replicas": 1}]}, "status": {"restarts": 1, )" +
                       it.status + "}}");
    object["metadata"]["annotations"]["slipway/" + it.key] = it.note;
    const auto job_set = decode<k8s::JobSet>(object);
    const workload::Run run = workload::run_of(job_set);
    EXPECT_SAYS(to_sentence(run), it.expected);
    EXPECT_EQ(workload::state_of(job_set, nullptr).message, run.state.message);
    EXPECT_EQ(std::tuple(run.restarts, run.restarts_counted, run.pod_restarts()),
              std::tuple(it.restarts, it.restarts - 1, 1));
  }
}

TEST(Supervision, CountsEachRestartOnceThroughReportsOfSeveralPods) {
  k8s::Supervision supervision;
  for (const auto& [pods, restarts, total] :
       {std::tuple("a", 2, 2), {"a", 2, 2}, {"a", 1, 2}, {"", 0, 2}, {"a", 3, 3}, {"b", 1, 4}}) {
    supervision.take_in({.pods = pods, .restarts = restarts});
    EXPECT_EQ(supervision.restarts_in_place, total);
    EXPECT_EQ(decode<k8s::Supervision>(to_json(supervision)), supervision);
  }
}

TEST(DeleteWorkloads, TakesAJobAndAServiceOfOneName) {
  const plan::Plan steps = workload::plan_delete(
      {{.name = "twin", .id = "a"}, {.name = "twin", .id = "b", .kind = "service"}}, false);
  EXPECT_EQ(steps.size(), 2U);
  EXPECT_NO_THROW(plan::check_ids(steps));
}

TEST(Ops, ApprovalJoinsTheQueueAndThenTellsTheRecord) {
  Entry entry = recorded_entry(Status::awaiting_approval);
  if (entry.run) entry.run->annotations[k8s::annotation::queue] = "nlp";
  const plan::Plan steps = plan_approval(entry, "ben", ops_time);
  ASSERT_EQ(step_names(steps), (Strings{"approve", "record"}));
  const auto patch = decode<k8s::Object>(std::get<plan::PatchObject>(steps[0].action).patch);
  EXPECT_EQ(patch.uid, "train-id");
  EXPECT_EQ(patch.label(k8s::label::queue), "nlp");
  EXPECT_EQ(steps[1].after, plan::Ids{"approve"});
  EXPECT_EQ(entry.approved_by, "ben");
  EXPECT_EQ(entry.approved_at, "2026-06-01T12:00:00Z");
  EXPECT_EQ(entry.outcome.status, "Queued");
}

TEST(Ops, ASecondApprovalOnlyFinishesTheApproversOwn) {
  const StringMap noted = {{k8s::annotation::approved_by, "ben"}};
  const std::tuple<StringMap, std::string, Strings> cases[] = {
      {StringMap(), "ben", {"record"}}, {StringMap(), "cy", {}}, {noted, "ben", {}}};
  for (const auto& [annotations, user, expected] : cases) {
    Entry entry = recorded_entry(Status::queued, annotations);
    entry.approved_by = "ben";
    EXPECT_EQ(step_names(plan_approval(entry, user, ops_time)), expected) << user;
    EXPECT_EQ(entry.approved_by, "ben");
  }
  Entry running = recorded_entry(Status::running);
  EXPECT_REFUSED(plan_approval(running, "ben", ops_time), "does not await approval");
  Entry failed = recorded_entry(Status::failed);
  EXPECT_REFUSED(plan_approval(failed, "ben", ops_time), "it is over, with the status Failed");
}

TEST(Ops, StoppingKeepsTheRecordAndDeletingDoesNot) {
  const std::tuple<std::optional<Status>, Strings, std::string, Strings> cases[] = {
      {Status::running, {"jobset/train?"}, "Stopped", {"jobset/train?", "record?"}},
      {Status::succeeded, {}, "Succeeded", {"jobset/train?", "record?"}},
      {std::nullopt, {}, "Unknown", {"record?"}}};
  for (const auto& [status, stopping, after, deleting] : cases) {
    Entry entry = recorded_entry(status);
    EXPECT_EQ(step_names(plan_delete(entry)), deleting) << after;
    EXPECT_EQ(step_names(plan_stop(entry, ops_time)), stopping) << after;
    EXPECT_EQ(entry.outcome.status, after);
  }
}

TEST(Ops, PriorityGoesWhereKueueWillKeepIt) {
  const auto patch_for = [](Entry entry) {
    return std::get<plan::PatchObject>(plan_priority(entry, "high").at(0).action);
  };
  Entry entry = recorded_entry(Status::queued);
  EXPECT_EQ(patch_for(entry).ref.name, "jobset-train");
  EXPECT_EQ(patch_for(entry).patch, json(R"({"spec": {"priority": 750}})"));
  EXPECT_TRUE(plan_priority(entry, "medium").empty());

  workload::Run& run = entry.run.value();
  run.labels[workload::priority_label] = "slipway-medium";
  EXPECT_EQ(patch_for(entry).ref.name, "train");
  EXPECT_EQ(decode<k8s::Object>(patch_for(entry).patch).label(workload::priority_label),
            "slipway-high");

  run.kueue_workload.clear();
  EXPECT_REFUSED(patch_for(entry), "no Kueue Workload");
  run.admitted = "2026-06-01T11:00:00Z";
  EXPECT_REFUSED(patch_for(entry), "has its quota already");
}

TEST(Ops, AnOutcomeKeepsTheFieldsOfALaterVersion) {
  const Entry entry = recorded_entry(Status::failed, {{outcome_annotation, R"({"cost": 3})"}});
  const Json stored = json(decode<k8s::Object>(record_patch(entry)).annotation(outcome_annotation));
  EXPECT_EQ(stored["cost"], 3);
  EXPECT_EQ(stored["status"], "Failed");
}

std::string listed_names(const std::vector<workload::Run>& runs) {
  std::string names;
  for (const workload::Run& run : runs) names += run.name + " ";
  return names;
}

TEST(RunFilter, EveryPartMustMatch) {
  const std::vector runs = {listed_run("a1", Status::starting),
                            listed_run("a2", Status::failed, "ben"),
                            listed_run("b", Status::awaiting_approval, "")};
  const std::pair<workload::Filter, std::string> cases[] = {
      {{}, "a1 a2 b "},
      {{.status = "RUNNING"}, "a1 "},
      {{.status = "QUEUED"}, "b "},
      {{.status = "FINISHED"}, "a2 "},
      {{.status = "SUCCESSFUL"}, ""},
      {{.part_of_name = "a"}, "a1 a2 "},
      {{.name = "a"}, ""},
      {{.part_of_name = "a", .submitter = "ben"}, "a2 "},
      {{.submitter = ""}, ""}};
  for (const auto& [filter, expected] : cases)
    EXPECT_EQ(listed_names(filter.applied_to(runs)), expected);
}

TEST(RunFilter, AWatchShowsARunOnceMoreWhenItCeasesToMatch) {
  workload::ListTracker tracker({.status = "RUNNING"});
  const auto update = [&](const std::vector<workload::Run>& runs) {
    const workload::ListChanges changes = tracker.update(runs);
    return fmt::format("{}| {}| {}", listed_names(changes.changed), listed_names(changes.unchanged),
                       listed_names(changes.deleted));
  };
  const workload::Run steady = listed_run("a", Status::running);
  EXPECT_EQ(update({steady, listed_run("b", Status::queued)}), "a | | ");
  EXPECT_EQ(update({steady, listed_run("b", Status::running)}), "b | a | ");
  EXPECT_EQ(update({steady, listed_run("b", Status::failed)}), "b | a | ");
  EXPECT_EQ(update({}), "| | a ");
}

TEST(WorkerChoice, StaysWithinTheRunAndKnowsWhomItMissed) {
  using workload::WorkerChoice;
  const workload::Run job{.slices = 2, .hosts = 8};
  const workload::Run sweep{.kind = "sweep", .slices = 1, .hosts = 2};
  EXPECT_REFUSED(WorkerChoice{.slice = 2}.check_within(job), "from 0 to 1");
  EXPECT_REFUSED(WorkerChoice{.index = 4}.check_within(job), "from 0 to 3");
  EXPECT_NO_THROW(WorkerChoice{.index = 3}.check_within(job));
  EXPECT_NO_THROW(WorkerChoice{.index = 9}.check_within(sweep));
  EXPECT_NO_THROW(WorkerChoice{.slice = 9}.check_within({}));

  const WorkerChoice all{.all = true};
  EXPECT_TRUE(all.misses_some(job, 7));
  EXPECT_FALSE(all.misses_some(job, 8));
  EXPECT_FALSE(all.misses_some(sweep, 1));
}

}  // namespace
}  // namespace slipway::history
