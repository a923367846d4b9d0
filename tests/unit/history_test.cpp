#include <fmt/format.h>

#include "decide/history/plans.hpp"
#include "decide/history/view.hpp"
#include "decide/workload/job_set.hpp"
#include "expect.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::history {
namespace {

const Time today = parse_time("2026-06-01T00:00:00Z").value_or(Time());
const std::string uuid(32, 'a');

Json job_set(const std::string& name, const std::vector<workload::Variable>& variables = {}) {
  return workload::build_job_set({.name = name,
                                  .device = device_named("v5p-16"),
                                  .image = "python:3.10",
                                  .command = "true",
                                  .variables = variables,
                                  .submitter = "ana"});
}

k8s::ConfigMap record(const Json& object, const std::string& id = uuid, Time time = today) {
  return decode<k8s::ConfigMap>(
      build_record(submission_of({.uuid = id, .tags = {"big"}}, object, time)));
}

workload::Run run_in(workload::Status status, const std::string& id = "id-1") {
  return {.name = "train",
          .id = id,
          .name_space = "default",
          .state = {status, "Why", "", "2026-06-01T01:00:00Z"},
          .annotations = {{"slipway/run", uuid}}};
}

Entry entry_with(const k8s::ConfigMap& stored, const std::optional<workload::Run>& run = {}) {
  return entry_of(&stored, run);
}

k8s::ConfigMap saved(k8s::ConfigMap stored, const Entry& entry) {
  stored.annotations[outcome_annotation] =
      decode<k8s::Object>(record_patch(entry)).annotation(outcome_annotation);
  return stored;
}

TEST(History, NoSecretIsStored) {
  Json object =
      job_set("train", {{"HF_TOKEN", "hf_from_env"}, {"PASSWORD", "ab1"}, {"A", "kept-value"}});
  object["spec"]["extra"] = json(R"(["export WANDB_API_KEY='in-export'; run --api-key after-flag",
      "--token", "next-item", "git clone https://me:in-url@host/repo", "echo hf_from_env",
      "curl -H 'Authorization: Bearer in-header'", "use TOKEN=$HF_TOKEN"])");
  const Origin origin{
      .uuid = uuid,
      .operation = json(R"({"args": ["--x=in-param"]})"),
      .params = json(R"({"db_password": "in-param", "lr": 0.1, "cfg": {"api_key": "in-dict"}})")};
  const std::string text = compact_json(build_record(submission_of(origin, object, today)));
  for (const char* secret : {"hf_from_env", "ab1", "in-export", "after-flag", "next-item", "in-url",
                             "in-header", "in-param", "in-dict"}) {
    EXPECT_FALSE(text.contains(secret)) << secret;
  }
  for (const char* plain : {"kept-value", "TOKEN=$HF_TOKEN", "@host/repo", "0.1"}) {
    EXPECT_TRUE(text.contains(plain)) << plain;
  }
}

TEST(History, AnOutcomeOutlivesItsWorkloadOnlyIfItWasSeen) {
  const k8s::ConfigMap stored = record(job_set("train"));
  const k8s::ConfigMap running =
      saved(stored, entry_with(stored, run_in(workload::Status::running)));
  EXPECT_EQ(entry_with(running).outcome.status, "Unknown");
  const k8s::ConfigMap failed =
      saved(running, entry_with(running, run_in(workload::Status::failed)));
  EXPECT_EQ(entry_with(failed).outcome.status, "Failed");
  EXPECT_TRUE(record_patch(entry_with(failed, run_in(workload::Status::failed))).is_null());

  std::vector<k8s::ConfigMap> list;
  list.push_back(failed);
  EXPECT_EQ(entries_of(list, {run_in(workload::Status::failed)}).size(), 1U);
  EXPECT_EQ(entries_of(list, {run_in(workload::Status::running, "a-copy")}).size(), 2U);
}

TEST(History, PlacementComesFromItsOwnPods) {
  workload::Run run = run_in(workload::Status::running);
  run.image = "x:1";
  Entry entry = entry_with(record(job_set("train")), run);
  take_placement(entry, decode<std::vector<k8s::Pod>>(json(R"([
      {"metadata": {"labels": {"jobset.sigs.k8s.io/jobset-uid": "id-1"}},
       "spec": {"nodeName": "a", "containers": [{"name": "main", "image": "x:1"}]},
       "status": {"containerStatuses": [{"name": "main", "imageID": "docker.io/x@sha256:12"},
                                        {"name": "side", "imageID": "docker.io/y@sha256:34"}]}},
      {"metadata": {"labels": {"jobset.sigs.k8s.io/jobset-uid": "id-0"}}, "spec": {"nodeName": "b"}}])")),
                 decode<std::vector<k8s::Object>>(json(R"([
      {"metadata": {"name": "a", "labels": {"cloud.google.com/gke-nodepool": "np-0"}}},
      {"metadata": {"name": "b", "labels": {"cloud.google.com/gke-nodepool": "np-1"}}}])")));
  EXPECT_EQ(entry.outcome.pools, std::set<std::string>{"np-0"});
  EXPECT_EQ(entry.outcome.image_digest, "sha256:12");
}

TEST(History, NoRunCanPassForAnothersId) {
  const std::string id = "abcdef12-3456-4789-8abc-def123456789";
  std::vector<k8s::ConfigMap> list;
  list.push_back(decode<k8s::ConfigMap>(
      build_record(submission_of({.uuid = id, .title = id}, job_set(id), today))));
  EXPECT_REFUSED(find(entries_of(list, {}), id), "no run has that id");
  const auto entries = entries_of(list, {run_in(workload::Status::awaiting_approval, id)});
  EXPECT_EQ(find(entries, id).submission.name, "train");
}

TEST(History, KeepsTheNewestAndAllThatStillRuns) {
  const Json object = job_set("train");
  std::vector<k8s::ConfigMap> list;
  list.push_back(record(object, uuid, today - std::chrono::days(400)));
  for (int n = 0; n < 203; ++n) {
    list.push_back(record(object, fmt::format("{:032}", n), today - std::chrono::hours(n)));
  }
  const auto entries = entries_of(list, {run_in(workload::Status::running)});
  Strings gone;
  for (const Entry& entry : surplus(entries, today))
    gone.push_back(entry.submission.uuid.substr(29));
  EXPECT_EQ(gone, (Strings{"200", "201", "202"}));
  EXPECT_EQ(surplus(entries, today + std::chrono::days(90) - 90min).size(), 201U);
}

TEST(History, AHugeRunKeepsItsRecordWithoutItsManifest) {
  const k8s::ConfigMap stored = record(job_set("train", {{"A", std::string(300'000, 'x')}}));
  EXPECT_LT(compact_json(stored.annotations).size(), 2000U);
  EXPECT_REFUSED(repeat_of(entry_with(stored), nullptr, "b", "ben"), "too large");
}

TEST(History, ARestartGetsANewUuidAndTheSecretsOfItsJobSet) {
  const Json object = job_set("mnist-aaaaaa", {{"HF_TOKEN", "hf_secret"}, {"OUT", "/plx/" + uuid}});
  const Entry entry = entry_with(record(object));
  const std::string next(32, 'b');
  const Repeat repeat = repeat_of(entry, object, next, "ben");
  EXPECT_EQ(repeat.job_set["spec"],
            job_set("mnist-bbbbbb", {{"HF_TOKEN", "hf_secret"}, {"OUT", "/plx/" + next}})["spec"]);
  EXPECT_EQ(decode<k8s::Object>(repeat.job_set).name, "mnist-bbbbbb");
  EXPECT_EQ(repeat.origin.restart_of, uuid);
  EXPECT_REFUSED(repeat_of(entry, nullptr, next, "ben"), "looked secret");

  Entry forged = entry;
  forged.submission.manifest["metadata"]["namespace"] = "kube-system";
  EXPECT_REFUSED(repeat_of(forged, object, next, "ben"), "does not hold its JobSet");
}

TEST(History, ARunWhoseNameLooksSecretCanBeRestarted) {
  const Json object = job_set("accuracy-1", {{"METRIC_KEY", "accuracy"}});
  const Repeat repeat = repeat_of(entry_with(record(object)), object, "b", "ben");
  EXPECT_EQ(decode<k8s::Object>(repeat.job_set).name, "accuracy-1");
}

k8s::Ledger ledger_saying(const std::string& status, const std::string& reason,
                          const std::string& id = "id-1", const std::string& of_record = uuid) {
  k8s::Ledger ledger;
  ledger.name = id;
  ledger.name_space = "default";
  ledger.run = {.name = "train", .created = format_time(today), .uuid = of_record};
  ledger.outcome = {.status = status, .reason = reason, .since = "2026-06-01T02:00:00Z"};
  return ledger;
}

TEST(History, TheLedgerWinsOverWhatMembersWroteUnlessItMissedTheEnd) {
  const struct {
    const char *recorded, *status, *reason, *expected;
  } cases[] = {{"", "Failed", "CommandFailed", "Failed CommandFailed"},
               {"Succeeded", "Failed", "CommandFailed", "Failed CommandFailed"},
               {"Succeeded", "Stopped", "Deleted", "Stopped Deleted"},
               {"Stopped", "Stopped", "Deleted", "Stopped Written"},
               {"Succeeded", "Running", "PodsReady", "Succeeded Written"},
               {"Succeeded", "Unknown", "Vanished", "Succeeded Written"},
               {"", "Running", "PodsReady", "Unknown Vanished"}};
  for (const auto& it : cases) {
    std::vector<k8s::ConfigMap> list;
    list.push_back(record(job_set("train")));
    if (*it.recorded != 0) {
      const StatusChange end{{}, it.recorded, "Written", "", "2026-06-01T01:00:00Z"};
      list[0].annotations[outcome_annotation] = compact_json(to_json(Outcome{.id = "forged",
                                                                             .status = end.status,
                                                                             .reason = end.reason,
                                                                             .since = end.time,
                                                                             .finished = end.time,
                                                                             .statuses = {end}}));
    }
    const auto entries = entries_of(list, {}, {ledger_saying(it.status, it.reason)});
    ASSERT_EQ(entries.size(), 1U);
    const Outcome& outcome = entries[0].outcome;
    EXPECT_EQ(outcome.status + " " + outcome.reason, it.expected);
    EXPECT_EQ(outcome.id, "id-1");
    const auto statuses = statuses_of(entries[0]);
    ASSERT_EQ(statuses.size(), 2U) << it.expected;
    EXPECT_EQ(statuses.back().status, outcome.status);
    // The record keeps it once the ledger has gone.
    EXPECT_EQ(entry_with(saved(list[0], entries[0])).outcome.status, outcome.status);
  }
}

TEST(History, ADeletedRunLeavesThoughItsLedgerStays) {
  const std::vector ledgers = {ledger_saying("Succeeded", "Completed"),
                               ledger_saying("Failed", "Failed", "by-xpk", "")};
  std::vector<k8s::ConfigMap> list;
  list.push_back(record(job_set("train")));
  const auto entries = entries_of(list, {}, ledgers);
  ASSERT_EQ(entries.size(), 2U);
  for (const Entry& entry : entries) {
    const plan::Plan steps = plan_delete(entry, "ben");
    EXPECT_EQ(steps.size(), entry.record ? 2U : 1U);
    list.push_back(decode<k8s::ConfigMap>(std::get<plan::CreateObject>(steps[0].action).object));
  }
  const auto halfway = entries_of(list, {}, ledgers);
  ASSERT_EQ(halfway.size(), 1U);
  EXPECT_EQ(halfway[0].outcome.status, "Succeeded");
  EXPECT_EQ(plan_delete(halfway[0], "ben").size(), 1U);
  list.erase(list.begin());
  EXPECT_TRUE(entries_of(list, {}, ledgers).empty());
}

TEST(History, LedgersAloneNeverPushARecordOut) {
  std::vector<k8s::Ledger> ledgers;
  ledgers.reserve(most_kept + 3);
  for (std::size_t i = 0; i < most_kept + 3; ++i)
    ledgers.push_back(ledger_saying("Succeeded", "Completed", std::to_string(i), ""));
  std::vector<k8s::ConfigMap> list;
  list.push_back(record(job_set("older"), uuid, today - 1h));
  const auto left_out = surplus(entries_of(list, {}, ledgers), today);
  EXPECT_EQ(left_out.size(), 3U);
  for (const Entry& entry : left_out) EXPECT_FALSE(entry.record);
}

TEST(History, FindsRunsByNameUuidAndQuery) {
  const std::string other = "aaaab" + std::string(27, 'c');
  std::vector<k8s::ConfigMap> list;
  list.push_back(record(job_set("train")));
  list.push_back(record(job_set("train"), other, today + 1h));
  list.push_back(record(job_set("aaaaaaaa"), std::string(32, 'd')));
  const auto entries = entries_of(list, {});
  EXPECT_EQ(find(entries, "train").submission.uuid, other);
  EXPECT_EQ(find(entries, "aaaaaaaa").submission.uuid, uuid);
  EXPECT_REFUSED(find(entries, "aaaa"), "several runs");
  EXPECT_REFUSED(find(entries, "trian"), "nearest names are \"train\"");
  EXPECT_TRUE(Query("status:unknown|failed, tags:~small").holds(entries[0]));
  EXPECT_FALSE(Query("status:unknown, tags:~big").holds(entries[0]));
  EXPECT_REFUSED(Query{"metrics.loss:<1"}, "FIELD:VALUE");
}

}  // namespace
}  // namespace slipway::history
