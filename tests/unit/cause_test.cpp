#include "decide/why/cause.hpp"

#include "base/text.hpp"
#include "decide/why/view.hpp"
#include "expect.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::why::causes {
namespace {

using workload::Status;

Time moment(int second) { return Time() + 24h + std::chrono::seconds(second); }
std::string when(int second) { return format_time(moment(second)); }

// Workers 0 and 1 are of slice 0, and 2 and 3 of slice 1.
std::string pod_of(int worker) {
  return fmt::format("w-slice-job-{}-{}-abcde", worker / 2, worker % 2);
}

const std::string heading =
    "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\n";
const std::string bug = heading + "ValueError: a batch has no labels";
const std::string lost_peer = heading + "ValueError: UNKNOWN: Gloo failed: [gloo/transport/tcp]";
const std::string gave_up =
    "F0102 10:00:00.1 7 client.h:80] Terminating process because the JAX distributed service "
    "detected fatal errors.";

struct Scene : Evidence {
  explicit Scene(Status status, bool is_supervised = false) {
    run = {.name = "w", .id = "w", .name_space = "default", .created = when(0)};
    run.state = {.status = status, .since = when(900)};
    now = moment(1000);
    job_set = decode<k8s::JobSet>(json(R"({"metadata": {"name": "w"}, "spec": {"replicatedJobs": [
        {"name": "slice-job", "template": {"spec": {"parallelism": 2, "template": {"spec": {
          "containers": [{"resources": {"limits": {"google.com/tpu": 4}}}]}}}}}]}})"));
    if (is_supervised) {
      job_set.annotations[k8s::annotation::supervisor] = "s";
      run.annotations = job_set.annotations;
    }
    for (int worker = 0; worker < 4; ++worker) {
      k8s::Pod& pod = pods.emplace_back();
      pod.name = pod_of(worker);
      pod.spec.containers.emplace_back();
      pod.spec.node_name = fmt::format("node-{}", worker);
    }
  }

  Scene& exits(int worker, int code, int second, const Json& left = {},
               const std::string& reason = "Error") {
    k8s::Pod& pod = pods.at(static_cast<std::size_t>(worker));
    pod.phase = "Failed";
    pod.container_statuses.emplace_back().terminated =
        k8s::Termination{.exit_code = code,
                         .reason = reason,
                         .message = left.is_null() ? "" : compact_json(left),
                         .finished_at = when(second)};
    return *this;
  }

  Scene& prints(int worker, int second, const std::string& text) {
    auto& log = logs[pod_of(worker)];
    for (const std::string& line : split(text, '\n')) log.push_back({moment(second), line});
    return *this;
  }

  Json failure() const { return to_json(explain(*this), *this)["failure"]; }
  // "code 0/1".
  std::string blame() const {
    const Json it = failure();
    return fmt::format("{} {}/{}", it["class"].get<std::string>(), it["slice"].dump(),
                       it["worker"].dump());
  }
};

Json reported(int worker, const std::string& kind, int second, const std::string& lines = "",
              const Json& code = {}) {
  Json failure = {{"kind", kind}, {"pod", pod_of(worker)}, {"time", when(second)}};
  failure["worker"] = {{"job", worker / 2}, {"index", worker % 2}, {"container", 0}};
  failure["lines"] = split(lines, '\n');
  if (!code.is_null()) failure["exit_code"] = code;
  return failure;
}

Json report_of(const std::string& end, const Json& first, const std::vector<Json>& others = {}) {
  const Json attempt = {{"index", 0}, {"end", when(200)}, {"failure", first}, {"others", others}};
  return {{"format", 1}, {"pods", pod_of(0)}, {"end", end}, {"attempts", Json::array({attempt})}};
}

TEST(Cause, AWorkerThatLingersIsBlamedAndNotTheFirstToExit) {
  Scene scene(Status::failed);
  scene.exits(0, 134, 400).prints(0, 400, gave_up);
  EXPECT_EQ(scene.blame(), "unknown 0/0");
  EXPECT_TRUE(explain(scene).summary.ends_with("while it waited for another worker"));
  EXPECT_EQ(list_of(logs_wanted(scene), &WantedLog::pod),
            (std::vector{pod_of(1), pod_of(2), pod_of(3)}));

  scene.prints(1, 100, "step 1").prints(3, 100, bug).prints(2, 405, heading + "OSError: stopped");
  EXPECT_EQ(scene.blame(), "code 1/1");
  EXPECT_EQ(explain(scene).summary,
            "worker 1 of slice 1 raised ValueError (a batch has no labels)");
  EXPECT_EQ(scene.failure()["lines"], Json(split(bug, '\n')));
  EXPECT_EQ(scene.failure()["time"], when(100));
}

TEST(Cause, TheEarliestErrorOfAllFailedWorkersWins) {
  const auto blame = [](const std::string& first, const std::string& second) {
    Scene scene(Status::failed);
    scene.exits(0, 1, 110).prints(0, 110, second).exits(2, 1, 120).prints(2, 100, first);
    return scene.blame();
  };
  const std::string full = heading + "OSError: No space left on device";
  const std::string vague = heading + "JaxRuntimeError: INTERNAL: it broke";
  EXPECT_EQ(blame(full, bug), "storage 1/0");
  EXPECT_EQ(blame(lost_peer, bug), "code 0/0");
  EXPECT_EQ(blame(vague, full), "storage 0/0");
  EXPECT_EQ(blame(vague, lost_peer), "unknown 1/0");
  EXPECT_EQ(blame(vague, "step 3"), "unknown 1/0");
  EXPECT_EQ(blame(lost_peer, "step 3"), "code 0/0");
}

TEST(Cause, TheLastLinesAreOfTheLastAttemptInAPod) {
  Scene scene(Status::failed, true);
  scene.exits(1, 42, 200, report_of("failed", reported(1, "exit", 200, "bye", 42)));
  scene.prints(1, 100, bug + "\nslipway: attempt 1 starts in place").prints(1, 200, "bye");
  EXPECT_EQ(scene.failure()["last_lines"], Json::array({"bye"}));

  Failure failure{.reason = Reason::command_failed, .pod = pod_of(1)};
  add_log(failure, scene);
  EXPECT_EQ(failure.last_lines, std::vector<std::string>{"bye"});
  EXPECT_TRUE(failure.lines.empty());
}

TEST(Cause, AnotherWorkersOldTracebackDoesNotHideAFailure) {
  Scene scene(Status::failed);
  scene.exits(2, 42, 400).prints(2, 400, "").prints(0, 100, bug);
  EXPECT_EQ(explain(scene).summary, "worker 0 of slice 1 exited with 42");
  EXPECT_TRUE(logs_wanted(scene).empty());

  Scene later(Status::failed);
  later.exits(0, 134, 9000).prints(0, 100, bug).prints(0, 9000, gave_up);
  EXPECT_EQ(later.blame(), "unknown 0/0");
}

TEST(Cause, NamedCulpritsAreBlamed) {
  const std::string hang = "Megascale detects a hang that is likely caused by bad TPU chips\n";
  const std::pair<std::string, const char*> cases[] = {
      {hang + "  Potential culprit workers: slice1-task1:some-cell", "hardware 1/1"},
      {hang + "  Potential culprit workers: job/7:node-2@tpu1:0, job/8:node-3", "hardware 1/0"},
      {hang + "  Potential culprit workers: slice9-task9:elsewhere", "hardware 0/0"},
      {"W0102 10:00:00.1 7 a.cc:1] The task with address w-slice-job-0-1.w:8471 missed 1 health "
       "checks.\nE0102 10:00:00.1 7 a.cc:1] Detected failure SLICE_FAILURE_CHIP_DRIVER_ERROR",
       "hardware 0/1"},
      {gave_up + " UNAVAILABLE: Task 3 heartbeat timeout. This indicates", "unknown 1/1"},
      {gave_up + " (stopped sending heartbeats):\n/job:jax_worker/replica:0/task:2", "unknown 1/0"},
      {"Barrier timed out. Id: Shutdown::1\nThe first task at the barrier: 1. Some timed out task "
       "names:\n2",
       "unknown 0/1"},
      {"Barrier timed out. Id: save\nThe first task at the barrier: 1. Some timed out task "
       "names:\n2",
       "unknown 1/0"},
  };
  for (const auto& [text, blame] : cases)
    EXPECT_EQ(Scene(Status::failed).exits(0, 134, 400).prints(0, 400, text).blame(), blame) << text;

  const Json two =
      Scene(Status::failed).exits(0, 134, 400).prints(0, 400, cases[1].first).failure();
  EXPECT_EQ(two["culprits"], Json({pod_of(2), pod_of(3)}));
  EXPECT_EQ(two["node"], "node-2");
  EXPECT_EQ(two["lines_from"], pod_of(0));
  EXPECT_EQ(two["exit_code"], nullptr);
}

TEST(Cause, AReportsVictimGivesWayAndTheCodeIsTheCommands) {
  Scene scene(Status::failed, true);
  scene.exits(0, 249, 200,
              report_of("exhausted", reported(0, "exception", 100, lost_peer, 1),
                        {reported(3, "exit", 101, "Killed", 9)}));
  EXPECT_EQ(explain(scene).summary, "worker 1 of slice 1 exited with 9");
  EXPECT_EQ(scene.failure()["exit_code"], 9);
  EXPECT_EQ(scene.failure()["node"], "node-3");
  EXPECT_TRUE(logs_wanted(scene).empty());

  for (const int code : {249, 251}) {
    Scene silent(Status::failed, true);
    EXPECT_EQ(silent.exits(1, code, 200).failure()["exit_code"], nullptr);
    EXPECT_EQ(silent.prints(1, 200, "EXIT_CODE=42").failure()["exit_code"], 42);
    EXPECT_EQ(Scene(Status::failed).exits(1, code, 200).failure()["exit_code"], code);
  }
}

TEST(Cause, AReportedExceptionHasTheClassOfItsMessage) {
  const auto blame = [](const std::string& lines) {
    const Json report = report_of("failed", reported(1, "exception", 100, lines, 1));
    return Scene(Status::failed, true).exits(0, 1, 200, report).blame();
  };
  EXPECT_EQ(blame(heading + "FloatingPointError: nan"), "numerics 0/1");
  EXPECT_EQ(blame("JaxRuntimeError: RESOURCE_EXHAUSTED: no room"), "device-memory 0/1");
  EXPECT_EQ(blame(lost_peer), "unknown 0/1");
}

TEST(Cause, EachKindInAReportHasItsAnswer) {
  const auto answer = [](const std::string& kind, const std::function<void(Scene&)>& also) {
    Scene scene(Status::failed, true);
    scene.exits(0, 251, 200, report_of("failed", reported(1, kind, 100)));
    also(scene);
    return to_string(explain(scene).reason) + " " + scene.blame();
  };
  const auto alone = [](Scene&) {};
  EXPECT_EQ(answer("exception", alone), "CommandFailed code 0/1");
  EXPECT_EQ(answer("stopped", alone), "Stalled unknown 0/1");
  EXPECT_EQ(answer("stalled", alone), "Stalled unknown 0/1");
  EXPECT_EQ(answer("lost", alone), "WorkerLost unknown 0/1");
  EXPECT_EQ(answer("lost", [](Scene& it) { it.exits(1, 137, 101, {}, "OOMKilled"); }),
            "OutOfMemory host-memory 0/1");
  EXPECT_EQ(answer("lost",
                   [](Scene& it) {
                     it.exits(1, 251, 200, report_of("cut_off", reported(0, "lost", 99)));
                     it.exits(2, 251, 200, report_of("cut_off", reported(1, "lost", 100)));
                   }),
            "WorkerLost network 0/1");
  EXPECT_EQ(answer("lost",
                   [](Scene& it) {
                     it.nodes.push_back(decode<k8s::Node>(json(R"({"metadata": {"name": "node-1"},
                        "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})")));
                   }),
            "NodeFailed hardware 0/1");
  EXPECT_EQ(answer("disruption", [](Scene& it) { it.pods[1].is_being_deleted = true; }),
            "PodDeleted disruption 0/1");
}

TEST(Cause, AWorkerThatCrashesAsItIsStoppedDoesNotHideAHang) {
  Scene scene(Status::failed, true);
  Json hang = {{"kind", "stalled"}, {"time", when(100)}, {"lines", Strings{"none prints"}}};
  Json report = report_of("failed", hang, {reported(0, "exit", 190, "", 134)});
  report["attempts"][0]["stacks"] = "3 workers:\n  wait";
  scene.exits(0, 142, 200, report).report = decode<k8s::SupervisorReport>(report);
  EXPECT_EQ(explain(scene).summary,
            "it stalled for longer than --hang-timeout allows (none prints)");
  EXPECT_EQ(scene.blame(), "unknown null/null");
  EXPECT_EQ(scene.failure()["lines"], Json(Strings{"3 workers:", "  wait"}));
}

TEST(Cause, ASecretIsMaskedBeforeItsLineIsCut) {
  Scene scene(Status::failed);
  scene.secrets = {"hunter2-hunter2"};
  scene.exits(0, 1, 100).prints(
      0, 100,
      heading + "ValueError: \x1b]0;a\x07" + std::string(268, '.') + "hunter2-hunter2 more");
  const Failure failure = cause_in_pods(scene);
  const std::string all = joined(failure.lines, "") + joined(failure.last_lines, "");
  EXPECT_FALSE(all.contains("hun")) << all;
  EXPECT_FALSE((failure.summary + joined(failure.lines, "")).contains('\x1b'));

  scene.secrets = {"hunter2" + std::string(99, 'x')};
  const Strings cut =
      last_lines_of({std::string(270, '.') + "hunter2" + std::string(43, 'x')}, scene);
  EXPECT_EQ(cut, Strings{std::string(270, '.') + "<masked>"});
}

Scene mended(Status status, const std::string& reason, const Json& stall = {}) {
  Scene scene(status, true);
  scene.run.state.reason = reason;
  scene.run.unsupervised_state = scene.run.state;
  Json report = report_of("", reported(1, "exception", 100, bug, 1));
  report["restarts"] = 1;
  report["attempts"].push_back({{"index", 1}, {"last_step", 12}});
  if (!stall.is_null()) report["stall"] = stall;
  scene.report = decode<k8s::SupervisorReport>(report);
  workload::take_report(scene.run, *scene.report);
  return scene;
}

TEST(Cause, ARestartInPlaceIsExplained) {
  const Answer running = explain(mended(Status::running, "PodsReady"));
  EXPECT_EQ(running.summary,
            "it has had 1 restart, 1 counted; the last one was in place, and happened because "
            "worker 1 of slice 0 raised ValueError (a batch has no labels)");
  EXPECT_TRUE(running.next.contains("--slice 0 --worker 1 --previous")) << running.next;

  const Scene done = mended(Status::succeeded, "Completed");
  const Json answer = to_json(explain(done), done);
  EXPECT_EQ(answer["reason"], "Completed");
  EXPECT_EQ(answer["failure"], nullptr);
  EXPECT_EQ(answer["earlier_failure"]["worker"], 1);
}

TEST(Cause, AStallSaysWhatWasSeenAndWhatToDo) {
  const Json worker = {{"job", 1}, {"index", 0}};
  const Answer answer =
      explain(mended(Status::running, "PodsReady",
                     {{"since", when(700)}, {"summary", "idle"}, {"worker", worker}}));
  EXPECT_EQ(answer.reason, Reason::stalled);
  EXPECT_EQ(answer.summary, "idle");
  EXPECT_EQ(answer.evidence, (std::vector<std::string>{
                                 "it has made no progress since " + when(700) + ", which is 5m ago",
                                 "the last step that it logged was 12",
                                 "worker 0 of slice 1, on node node-2, stands out"}));
  EXPECT_TRUE(answer.next.contains("workload stacks w") && answer.next.contains("--hang-timeout"));
  EXPECT_TRUE(answer.is_failure_earlier);
}

k8s::Ledger ledger_with(const std::string& reason, const std::string& failure_class) {
  k8s::Ledger ledger;
  ledger.attempts.push_back({.end = when(200),
                             .cause = k8s::LedgerCause{.failure_class = failure_class,
                                                       .reason = reason,
                                                       .message = "it was noted",
                                                       .pod = pod_of(3)}});
  return ledger;
}

TEST(Cause, TheLedgerExplainsWhatLeftNoEvent) {
  Scene freed(Status::running);
  freed.run.restarts = 1;
  freed.has_controller = false;
  EXPECT_EQ(explain(freed).reason, Reason::unknown);
  EXPECT_TRUE(explain(freed).evidence.back().starts_with("slipway's controller is not running"));
  freed.ledger = ledger_with("NodeFailed", "hardware");
  EXPECT_EQ(explain(freed).summary,
            "it has had 1 restart, 0 counted; the last one happened because it was noted");
  EXPECT_EQ(freed.blame(), "hardware 1/1");
  // That entry is of the restart before.
  freed.run.restarts = 2;
  EXPECT_EQ(explain(freed).reason, Reason::unknown);

  Scene ended(Status::failed);
  ended.pods.clear();
  ended.run.restarts = 9;
  ended.run.state = {Status::failed, "TooManyRestarts", "it got no further", when(900)};
  ended.job_set.annotations[k8s::annotation::ended] = R"({"reason": "TooManyRestarts"})";
  ended.ledger = ledger_with("CommandFailed", "numerics");
  EXPECT_EQ(explain(ended).reason, Reason::too_many_restarts);
  EXPECT_EQ(explain(ended).summary,
            "slipway's controller ended it: it got no further; the last time, it was noted");
  EXPECT_EQ(ended.blame(), "numerics 1/1");
}

TEST(Cause, ADeletedPodsLogOutweighsALedgerThatSawOnlyAVictim) {
  Scene scene(Status::failed);
  scene.pods.clear();
  for (const int worker : {0, 1}) {
    Event& event = scene.events.emplace_back();
    event.name = pod_of(worker);
    event.reason = "Scheduled";
    event.time = when(1);
  }
  Event& end = scene.events.emplace_back();
  end.reason = "PodFailurePolicy";
  end.message =
      "Container main for pod default/" + pod_of(0) + " failed with exit code 134 matching";
  scene.ledger = ledger_with("CommandFailed", "unknown");
  EXPECT_EQ(scene.blame(), "unknown 1/1");
  scene.prints(0, 899, gave_up).prints(1, 600, bug);
  EXPECT_EQ(scene.blame(), "code 0/1");
}

TEST(Cause, ADeadNodeIsPromisedNoRestartThatWillNotCome) {
  Scene scene(Status::starting, true);
  scene.nodes.push_back(decode<k8s::Node>(json(R"({"metadata": {"name": "node-1"},
      "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})")));
  EXPECT_TRUE(explain(scene).next.contains("it has no restart left")) << explain(scene).next;
  scene.job_set.max_restarts = 1;
  EXPECT_TRUE(explain(scene).next.contains("may use one of its restarts"));
  scene.has_controller = true;
  scene.job_set.labels[k8s::label::workload] = "w";
  EXPECT_TRUE(explain(scene).next.contains("moves it to healthy nodes"));
  // The controller asks before any pod has failed.
  EXPECT_EQ(cause_in_pods(scene).reason, Reason::node_failed);
  EXPECT_EQ(cause_in_pods(scene).node, "node-1");
}

TEST(Cause, NamesAreReadBack) {
  EXPECT_EQ(reason_named("OutOfMemory"), Reason::out_of_memory);
  EXPECT_EQ(reason_named("OfALaterRelease"), Reason::unknown);
  EXPECT_EQ(failure_class_named("device-memory"), FailureClass::device_memory);
  EXPECT_EQ(failure_class_named(""), FailureClass::unknown);
}

}  // namespace
}  // namespace slipway::why::causes
