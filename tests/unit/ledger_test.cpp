#include <rapidcheck.h>
#include <unistd.h>

#include <cstdlib>

#include "controller/world.hpp"
#include "decide/ledger/bounds.hpp"
#include "io/kube/kubeconfig.hpp"
#include "ledger_story.hpp"

namespace slipway::ledger {
namespace {

const StringMap supervised_run = {{"slipway/supervisor", "x"},
                                  {"slipway/submitter", "ana"},
                                  {"slipway/project", "vision"},
                                  {"slipway/device", "v5p-2x2x2"}};

// "Failed 30 counted": how each attempt ended, and its seconds.
Strings lines_in(const k8s::Ledger& ledger) {
  return list_of(ledger.attempts, [](const k8s::LedgerAttempt& it) {
    return (it.is_open() ? "open" : fmt::format("{} {}", it.ending, it.chip_seconds / it.chips)) +
           (it.is_in_place() ? " in-place" : "") + (it.is_counted ? " counted" : "") +
           (it.is_exact ? "" : " inexact");
  });
}

std::int64_t chip_seconds_in(const k8s::Ledger& ledger) {
  std::int64_t sum = 0;
  for (const k8s::LedgerUse& use : ledger.totals.use) sum += use.chip_seconds;
  return sum;
}

// It has waited for 5 seconds and run for 30.
Story running_story(const StringMap& annotations = {}) {
  Story story(annotations);
  story.look();
  story.pass(5);
  story.admit();
  story.look();
  story.pass(30);
  return story;
}

TEST(Ledger, KeepsWhatABillNeeds) {
  Story story = running_story(supervised_run);
  story.finish(true);
  const k8s::Ledger& ledger = story.look();
  EXPECT_TRUE(includes(to_json(ledger), json(R"({"metadata": {"name": "id", "namespace": "team",
      "labels": {"slipway/name": "train", "slipway/open": "true"}},
    "spec": {"format": 1, "outcome": {"status": "Succeeded", "gone": null},
      "run": {"queue": "q", "submitter": "ana", "project": "vision", "chips": 8},
      "totals": {"attempts": 1, "queued_seconds": 5,
        "use": [{"device": "v5p-2x2x2", "capacity": "spot", "chip_seconds": 240}]},
      "attempts": [{"key": "2026-03-01T00:00:05Z/0/0", "start": "2026-03-01T00:00:05Z",
        "running": "2026-03-01T00:00:05Z", "end": "2026-03-01T00:00:35Z", "exact": true,
        "nodes": ["host-0", "host-1"], "pools": ["np-0"], "cause": null}]}})")))
      << to_json(ledger);
}

TEST(Ledger, TheNodesSayWhichDeviceAndCapacityItWas) {
  for (const StringMap& annotations : {StringMap(), StringMap{{"slipway/device", "l4-1"}}})
    EXPECT_EQ(running_story(annotations).look().attempts.at(0).device, "v5p-16");

  Story story = running_story();
  story.evict("Preempted");
  story.look();
  story.node["metadata"]["labels"].erase("cloud.google.com/gke-spot");
  story.admit();
  story.pass(10);
  story.finish(true);
  EXPECT_EQ(to_json(story.look().totals)["use"], json(R"([
    {"device": "v5p-16", "capacity": "on-demand", "chip_seconds": 80},
    {"device": "v5p-16", "capacity": "spot", "chip_seconds": 240}])"));
}

TEST(Ledger, SaysWhyEachStopHappened) {
  const struct {
    const char *reason, *line, *status;
  } stops[] = {{"Preempted", "Preempted 30", "Queued"},
               {"PodsReadyTimeout", "Evicted 30", "Queued"},
               {"Deactivated", "Suspended 30", "Suspended"},
               {"DeactivatedDueToMaximumExecutionTimeExceeded", "TimedOut 30", "Failed"}};
  for (const auto& stop : stops) {
    Story story = running_story();
    story.evict(stop.reason);
    EXPECT_EQ(story.look().outcome.status, stop.status);
    story.pass(100);
    story.workload["spec"]["active"] = true;
    story.admit();
    EXPECT_EQ(lines_in(story.look()), (Strings{stop.line, "open"}));
    EXPECT_EQ(story.look().totals.queued_seconds, 105);
  }
}

TEST(Ledger, AFailureWithNoSupervisorIsReadFromTheLogBeforeThePodGoes) {
  Story story = running_story();
  EXPECT_TRUE(logs_wanted(story.sighting()).empty());
  story.end_pod(1, 1);
  const std::string pod = story.name_of(1);
  const auto wanted = logs_wanted(story.sighting());
  ASSERT_FALSE(wanted.empty());
  EXPECT_EQ(wanted[0].pod + " " + wanted[0].container, pod + " main");
  story.logs[pod] = {{story.time, "RESOURCE_EXHAUSTED: Out of memory with hunter2-hunter2"}};
  story.pass(2);
  story.restart();
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(lines_in(ledger), (Strings{"Failed 30 counted", "open"}));
  EXPECT_TRUE(includes(to_json(ledger.attempts[0])["cause"], json(R"({"class": "device-memory",
    "worker": "0/1", "node": "host-1", "exit_code": 1,
    "lines": ["RESOURCE_EXHAUSTED: Out of memory with <masked>"]})")))
      << to_json(ledger);
  EXPECT_TRUE(logs_wanted(story.sighting()).empty());
}

TEST(Ledger, CountsRestartsInPlaceWithJobSetsOwn) {
  Story story = running_story(supervised_run);
  story.restart_in_place();
  // The controller has added it to JobSet's count.
  story.job_set.merge_patch(
      payment_for(decode<k8s::JobSet>(story.job_set), story.name_of(0), 1, story.time));
  EXPECT_EQ(story.look().totals.restarts_counted, 1);
  story.pass(10);
  story.end_pod(0, 42);
  story.restart();
  story.look();
  story.pass(20);
  story.end_pod(0, 251);
  story.restart(false);
  story.look();
  story.restart_in_place();
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(lines_in(ledger), (Strings{"Failed 30 counted", "Failed 10 in-place counted",
                                       "Failed 20", "Failed 0 counted", "open in-place"}));
  EXPECT_EQ(ledger.totals.restarts_counted, 3);
  EXPECT_EQ(ledger.attempts[0].last_step, 7);
  // The report named another.
  EXPECT_EQ(ledger.attempts[0].cause.value_or(k8s::LedgerCause()).node, "host-1");
}

TEST(Ledger, ARerunIsAnAttemptAndNoRestart) {
  Story story = running_story(supervised_run);
  story.restart_in_place();
  story.look();
  story.pass(10);
  // The report has dropped the attempt that the first rerun began.
  story.report["attempts"] = Json::array({{{"index", 3}, {"reruns", 2}, {"start", story.stamp()}}});
  story.report["reruns"] = 2;
  story.report["kept"] = {{"since", story.stamp()}, {"seconds", 60}, {"exit_code", 3}};
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(list_of(ledger.attempts, &k8s::LedgerAttempt::ending),
            (Strings{"Failed", "Rerun", "Rerun", ""}));
  EXPECT_EQ(ledger.totals.restarts_counted, 1);
  const k8s::Supervision due =
      supervision_due(story.sighting(), ledger).value_or(k8s::Supervision());
  EXPECT_EQ(due.restarts_in_pods, 1);
  EXPECT_EQ(workload::supervised({workload::Status::running, "PodsReady"}, 1, due).reason,
            "KeptAlive");
}

TEST(Ledger, GoesOnWithARunWhoseFailureWasUndone) {
  Story story = running_story();
  story.end_pod(0, 134);
  story.finish(false);
  story.look();
  story.pass(50);
  story.node["status"]["conditions"][0]["status"] = "Unknown";
  story.job_set.merge_patch(revival_of(decode<k8s::JobSet>(story.job_set)));
  story.job_set["spec"]["suspend"] = true;
  story.workload = {{"metadata", {{"name", "jobset-train"}}}};
  EXPECT_EQ(story.look().outcome.status, "Queued");
  story.pass(10);
  story.admit();
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(lines_in(ledger), (Strings{"Failed 30", "open"}));
  EXPECT_EQ(ledger.attempts[0].cause.value_or(k8s::LedgerCause()).reason, "NodeFailed");
  EXPECT_EQ(ledger.attempts[1].pods_attempt, 1);
}

TEST(Ledger, RemembersHowAKeptCommandEndedUntilARerunOrOtherPods) {
  Story story = running_story(supervised_run);
  const auto kept = [&] {
    const auto due = supervision_due(story.sighting(), story.look()).value_or(k8s::Supervision());
    story.job_set["metadata"]["annotations"][k8s::annotation::supervision] =
        compact_json(to_json(due));
    return due.kept.has_value();
  };
  story.report["kept"] = {{"since", story.stamp()}, {"seconds", 60}, {"revision", 0}};
  EXPECT_TRUE(kept());
  story.job_set["metadata"]["annotations"]["slipway/rerun"] = "1";
  EXPECT_FALSE(kept());
  story.report["kept"]["revision"] = 1;
  EXPECT_TRUE(kept());
  story.evict("Preempted");
  EXPECT_TRUE(kept());
  story.pass(10);
  story.admit();
  EXPECT_FALSE(kept());
}

TEST(Ledger, ARestartThatIsGivenBackIsNoLongerCounted) {
  Story story = running_story(supervised_run);
  for (int i = 0; i < 2; ++i) {
    story.end_pod(0, 134);
    story.restart();
    story.look();
    story.pass(10);
  }
  story.restart_in_place();
  story.look();
  story.job_set["status"]["restartsCountTowardsMax"] = 1;
  story.look();
  story.end_pod(0, 134);
  story.restart();
  EXPECT_EQ(lines_in(story.look()), (Strings{"Failed 30 counted", "Failed 10", "Failed 10 counted",
                                             "Failed 0 in-place counted", "open"}));
}

TEST(Ledger, AnAttemptThatHangsLastsUntilItIsEnded) {
  Story story = running_story(supervised_run);
  const std::string fell_silent = story.stamp();
  story.pass(600);
  story.restart_in_place();
  Json& hung = story.report["attempts"][0];
  hung["failure"]["kind"] = "stalled";
  hung["failure"]["time"] = fell_silent;
  hung.erase("last_progress");
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(lines_in(ledger), (Strings{"Failed 630 counted", "open in-place"}));
  EXPECT_EQ(ledger.attempts[0].last_progress, fell_silent);
}

TEST(Ledger, TheAnnotationFollowsTheLeader) {
  Story story = running_story(supervised_run);
  const auto due = [&] {
    const k8s::Ledger& ledger = story.look();
    return supervision_due(story.sighting(), ledger).value_or(k8s::Supervision());
  };
  story.restart_in_place();
  story.report["stall"] = {{"summary", std::string(9000, 'x')}};
  EXPECT_EQ(due().stall.value_or(k8s::Stall()).summary.size(), 500U);
  EXPECT_EQ(due().restarts_in_place, 1);
  story.report["end"] = "exhausted";
  story.end_pod(0, 249, std::exchange(story.report, nullptr));
  EXPECT_FALSE(due().stall || due().is_final);
  story.finish(false);
  EXPECT_TRUE(due().is_final && due().is_exhausted);
  EXPECT_EQ(story.look().outcome.reason, "RestartsExhausted");
}

TEST(Ledger, WaitsForThePodsWatchButNotForEver) {
  Story story = running_story();
  story.job_set["status"]["restarts"] = 1;
  story.changed = story.time;
  EXPECT_FALSE(brought_up_to_date(story.sighting()));
  story.pass(10);
  EXPECT_EQ(story.look().attempts.size(), 2U);
}

TEST(Ledger, ADeletionIsAStopUnlessTheRunHadEnded) {
  Story story = running_story();
  story.is_gone = true;
  story.workload = nullptr;
  EXPECT_EQ(lines_in(story.look()), Strings{"Deleted 30"});
  EXPECT_EQ(story.look().outcome.status, "Stopped");
  EXPECT_EQ(story.look().outcome.gone, story.stamp());

  story = running_story();
  story.evict("DeactivatedDueToMaximumExecutionTimeExceeded");
  story.look();
  story.workload = nullptr;
  story.look();
  story.is_gone = true;
  EXPECT_EQ(story.look().outcome.reason, "TimedOut");

  // A TTL of zero leaves one look.
  story = running_story();
  story.finish(true);
  story.is_gone = true;
  story.workload = nullptr;
  EXPECT_EQ(lines_in(story.look()), Strings{"Succeeded 30"});
  EXPECT_EQ(story.look().outcome.status, "Succeeded");
}

TEST(Ledger, AnAnnotationCannotRewriteWhyARunFailed) {
  const std::string note = R"({"reason": "TooManyRestarts", "message": "enough"})";
  Story story = running_story();
  story.end_pod(1, 1);
  story.finish(false);
  EXPECT_EQ(story.look().outcome.reason, "CommandFailed");
  story.job_set["metadata"]["annotations"]["slipway/ended"] = note;
  EXPECT_EQ(story.look().outcome.reason, "CommandFailed");

  story = running_story();
  story.job_set["metadata"]["annotations"]["slipway/ended"] = note;
  EXPECT_EQ(story.look().outcome.reason, "TooManyRestarts");
  story.job_set["metadata"]["annotations"]["slipway/ended"] = R"({"reason": "Idle"})";
  EXPECT_EQ(story.look().outcome.message, "enough");
}

TEST(Ledger, MarksWhatItCouldNotSee) {
  const auto after = [](const std::function<void(Story&)>& unseen) {
    Story story = running_story();
    const Time from = story.time;
    story.pass(100);
    unseen(story);
    story.pass(1000);
    story.end_outage(from);
    return story.look();
  };
  const k8s::Ledger vanished = after([](Story& it) { it.job_set = nullptr, it.is_gone = true; });
  EXPECT_EQ(lines_in(vanished), Strings{"Unknown 30 inexact"});
  EXPECT_EQ(vanished.outcome.status, "Unknown");
  EXPECT_EQ(lines_in(after([](Story& it) { it.finish(true); })), Strings{"Succeeded 130"});
  EXPECT_EQ(lines_in(after([](Story& it) { it.restart(), it.pass(50), it.restart(false); })),
            (Strings{"Failed 30 counted inexact", "Failed 150 inexact", "open"}));
  // Kueue knows how long it was admitted for.
  const auto preempt = [](Story& it) {
    it.evict("Preempted"), it.pass(9), it.admit(), it.pass(20);
  };
  EXPECT_EQ(lines_in(after(preempt)), (Strings{"Preempted 130", "open"}));
  EXPECT_EQ(lines_in(after([&](Story& it) { preempt(it), preempt(it); })),
            (Strings{"Unknown 150 inexact", "open"}));

  Story late;
  late.admit();
  late.pass(40);
  preempt(late);
  EXPECT_EQ(lines_in(late.look()), (Strings{"Unknown 40 inexact", "open"}));
}

TEST(Ledger, ARunThatOnlySeemedToHaveGoneIsTakenUpAgain) {
  Story story = running_story();
  const Json job_set = std::exchange(story.job_set, nullptr);
  story.look();
  story.job_set = job_set;
  story.pass(10);
  story.finish(true);
  EXPECT_EQ(lines_in(story.look()), Strings{"Succeeded 40 inexact"});
  EXPECT_EQ(story.look().outcome.gone, "");
}

TEST(Ledger, TotalsSurviveTheAttemptsThatAreDropped) {
  Story story = running_story(supervised_run);
  for (int i = 0; i < 70; ++i) {
    story.restart_in_place(Strings(20, std::string(280, 'x')));
    story.pass(1);
    if (i % 35 == 34) story.look();
  }
  story.finish(true);
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(ledger.attempts.size(), most_attempts);
  EXPECT_EQ(ledger.attempts.back().number, 70);
  EXPECT_EQ(ledger.totals.attempts - ledger.totals.dropped, std::ssize(ledger.attempts));
  EXPECT_EQ(ledger.totals.restarts_in_place, 70);
  EXPECT_EQ(chip_seconds_in(ledger), Story::chips * story.held);
  // The same turn moves its lines to the timesheets.
  k8s::Ledger filed = ledger;
  filed.filing.unfiled.clear();
  EXPECT_LT(compact_json(to_json(filed)).size(), most_bytes + 2000);
  EXPECT_FALSE(ledger.attempts[most_attempts - 2].cause.value_or(k8s::LedgerCause()).lines.empty());
}

TEST(Ledger, EachTrialOfASweepIsEnteredOnceThoughItsPodOutlastsTheEntry) {
  Story story = running_story({{"slipway/kind", "sweep"}});
  for (int trial = 0; trial < 60; ++trial) {
    story.add_pod(trial);
    if (trial % 20 == 0) story.look();
    story.pass(10);
    story.end_pod(story.pods.size() - 1, trial == 58 ? 3 : 0);
  }
  story.add_pod(60);
  story.look();
  story.pass(5);
  story.evict("Preempted");
  const k8s::Ledger& ledger = story.look();
  EXPECT_EQ(ledger.totals.attempts, 61);
  EXPECT_EQ(ledger.totals.queued_seconds, 5);
  EXPECT_EQ(chip_seconds_in(ledger), 4 * 605);
  const Strings lines = lines_in(ledger);
  EXPECT_EQ(Strings(lines.end() - 3, lines.end()),
            (Strings{"Failed 10", "Succeeded 10", "Preempted 5"}));
  EXPECT_EQ(ledger.attempts.back().trial, 60);
}

TEST(Ledger, EachNamespaceKeepsItsNewest) {
  const Time time = Story().time;
  std::vector<ClosedLedger> closed = {{"b", "old", "", format_time(time - 91 * 24h)},
                                      {"b", "recent", "", format_time(time - 89 * 24h)}};
  for (int i = 0; i <= 1000; ++i)
    closed.push_back({"a", std::to_string(i), "", format_time(time - i * 1s)});
  EXPECT_EQ(list_of(surplus(closed, time), &ClosedLedger::name), (Strings{"1000", "old"}));
}

TEST(Controller, InAPodItReadsItsTokenForEachRequest) {
  const Path account = Path(testing::TempDir()) / fmt::format("slipway-account-{}", ::getpid());
  write_private_file(account / "ca.crt", "the authority");
  write_private_file(account / "token", "first\n");
  ::setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  ::setenv("KUBERNETES_SERVICE_PORT", "443", 1);
  const kube::Connection connection = kube::connection_in_pod(account).value();
  ::unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_FALSE(kube::connection_in_pod(account));
  EXPECT_EQ(connection.endpoints.at(0).url, "https://[::1]:443");
  EXPECT_EQ(connection.endpoints.at(0).route.authority, "the authority");
  EXPECT_EQ(connection.tokens(""), "first");
  write_private_file(account / "token", "second");
  EXPECT_EQ(connection.tokens(""), "second");
  std::filesystem::remove_all(account);
}

TEST(Controller, ItKeepsAFinishedRunsPodsOnlyUntilTheLedgerHasItsEnd) {
  Story story = running_story();
  story.finish(true);
  Json pod = story.pods.at(0);
  pod["metadata"]["namespace"] = "team";
  pod["metadata"]["labels"][k8s::label::job_set_uid] = "id";
  Json impostor = pod;
  impostor["metadata"]["namespace"] = "other";
  controller::Agenda agenda;
  controller::World world(agenda);
  world.take(
      kube::Changes<controller::WatchedJobSet>{
          {"team/train", decode<controller::WatchedJobSet>(story.job_set)}},
      true);
  world.take(
      kube::Changes<controller::WatchedPod>{{"team/a", decode<controller::WatchedPod>(pod)},
                                            {"other/a", decode<controller::WatchedPod>(impostor)}},
      true);
  world.tidy("id");
  EXPECT_EQ(world.run("id").pods.size(), 1U);
  EXPECT_FALSE(world.is_needless(JsonView(pod)));
  world.remember(story.look());
  world.tidy("id");
  EXPECT_TRUE(world.run("id").pods.empty());
  EXPECT_TRUE(world.is_needless(JsonView(pod)));
}

// After each event the controller may be down, or may lose its write, or may look twice.
TEST(Ledger, NoHistoryOfOutagesEntersAnythingTwice) {
  const auto property = [] {
    Story story(supervised_run);
    const bool has_outages = *rc::gen::arbitrary<bool>();
    std::map<std::string, std::int64_t> numbers;
    std::optional<Time> down_since;
    const auto look = [&] {
      if (down_since) story.end_outage(*std::exchange(down_since, std::nullopt));
      const k8s::Ledger first = story.look();
      RC_ASSERT(story.look() == first);
      std::string end;
      for (const k8s::LedgerAttempt& it : first.attempts) {
        RC_ASSERT(numbers.try_emplace(it.key, it.number).first->second == it.number);
        RC_ASSERT(it.start >= std::exchange(end, it.is_open() ? "never" : it.end));
      }
      RC_ASSERT(std::ssize(numbers) == first.totals.attempts);
      RC_ASSERT(first.totals.attempts <= story.attempts);
    };
    const auto up_to = [](int most) {
      return *rc::gen::resize(100, rc::gen::inRange(0, most + 1));
    };
    for (int step = up_to(10); step >= 0; --step) {
      const Time before = story.time;
      story.pass(10 + up_to(100));
      const int event = up_to(3);
      if (!story.is_admitted) {
        story.workload["spec"]["active"] = true;
        story.admit();
      } else if (event == 0) {
        story.restart_in_place();
      } else if (event == 1) {
        story.end_pod(1, 42);
        story.restart(up_to(1) == 0);
      } else {
        story.evict(event == 2 ? "Preempted" : "Deactivated");
      }
      if (has_outages && up_to(1) == 0) {
        down_since = down_since.value_or(before);
      } else {
        look();
      }
    }
    story.pass(10);
    if (story.is_admitted) story.finish(true);
    look();
    const k8s::Ledger& ledger = story.look();
    RC_ASSERT(chip_seconds_in(ledger) == Story::chips * story.held);
    RC_ASSERT(has_outages ||
              (ledger.totals.attempts == story.attempts && ledger.totals.inexact == 0));
  };
  // A history takes long, so there are a tenth as many as other properties have cases.
  rc::detail::TestParams fewer = rc::detail::configuration().testParams;
  fewer.maxSuccess /= 10;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), fewer);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << result;
}

}  // namespace
}  // namespace slipway::ledger
