#include "decide/recovery/fleet.hpp"
#include "decide/recovery/restarts.hpp"
#include "decide/recovery/strikes.hpp"
#include "decide/recovery/verdicts.hpp"
#include "decide/recovery/vigil.hpp"
#include "decide/workload/runs/after.hpp"
#include "expect.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::recovery {
namespace {

const Time midnight = parse_time("2026-03-01T00:00:00Z").value_or(Time());

k8s::Node slice_host(const std::string& pool, int index, const std::string& ready = "True") {
  k8s::Node node;
  node.name = fmt::format("{}{}", pool, index);
  node.uid = "uid-" + node.name;
  node.labels = {{node_label::pool, pool}, {node_label::tpu_topology, "2x2x2"}};
  node.conditions = {{.type = "Ready", .status = ready}};
  node.allocatable.amounts[k8s::tpu_resource] = {4};
  node.taints = {{.key = k8s::tpu_resource, .value = "present", .effect = "NoSchedule"}};
  return node;
}

// A slice of two hosts for each two letters: r is ready, s silent, t ready and tainted, - missing.
std::vector<k8s::Node> slices_like(const std::string& states) {
  std::vector<k8s::Node> nodes;
  for (int i = 0; i < std::ssize(states); ++i) {
    if (states[i] == '-') continue;
    const std::string pool(1, static_cast<char>('a' + i / 2));
    nodes.push_back(slice_host(pool, i % 2, states[i] == 's' ? "Unknown" : "True"));
    if (states[i] == 't') nodes.back().taints.push_back(broken_slice);
  }
  return nodes;
}

Fleet fleet_with(const std::vector<k8s::Node>& nodes) {
  Fleet fleet;
  for (const k8s::Node& node : nodes) fleet.add(node);
  return fleet;
}

TEST(Fleet, TellsAnOutageFromDeadNodes) {
  const std::map<std::string, bool> cases = {{"ss", false},
                                             {"ssrr", false},
                                             {"sssr", true},
                                             {"srsrrr", false},
                                             {"srsrsrrr", true},
                                             {"ssssrrrr", false},
                                             {"srsrsr" + std::string(26, 'r'), false}};
  for (const auto& [states, is_outage] : cases)
    EXPECT_EQ(fleet_with(slices_like(states)).is_in_outage(), is_outage) << states;
}

TEST(Fleet, KeepsPodsOffASliceUntilItIsWhole) {
  using Changes = std::map<std::string, bool>;
  const std::map<std::string, Changes> cases = {
      {"rrrr", {}}, {"srrr", {{"a1", true}}},  {"strr", {}},
      {"-trr", {}}, {"rtrr", {{"a1", false}}}, {"srsrsrtr", {{"d0", false}}}};
  for (const auto& [states, changes] : cases)
    EXPECT_EQ(fleet_with(slices_like(states)).taint_changes(), changes) << states;
  for (const std::string states : {"rrrr", "srrr", "rtrr"})
    EXPECT_EQ(fleet_with(slices_like(states)).has_broken_slice(), states != "rrrr");
}

TEST(Fleet, LeavesOpenTheHostsThatWorkWithoutTheDeadOne) {
  for (const auto& [key, value] : StringMap{{node_label::tpu_topology, "2x2x1"},
                                            {node_label::sub_slice("2x2"), "id"},
                                            {node_label::partition("2x2x1"), "id"}}) {
    auto nodes = slices_like("sr");
    for (k8s::Node& node : nodes) node.labels[key] = value;
    EXPECT_TRUE(fleet_with(nodes).taint_changes().empty()) << key;
  }
}

// One slice of two workers, of which the second is on a silent node.
struct StrandedRun {
  k8s::JobSet job_set;
  std::vector<k8s::Pod> pods;
  std::vector<k8s::Pod> departed;
  std::map<std::string, k8s::Node> nodes;
  Vigil vigil;
  Reach reach = Reach::unreachable;
  bool has_room = true;
  Time time = midnight;

  StrandedRun() {
    job_set.labels[k8s::label::workload] = "train";
    job_set.annotations = {{k8s::annotation::format, "1"},
                           {k8s::annotation::exclusive_topology, node_label::pool}};
    k8s::ReplicatedJob job{.name = "slice-job", .replicas = 1, .parallelism = 2};
    job.pod.spec.containers.emplace_back().limits.amounts[k8s::tpu_resource] = {4};
    job.pod.spec.node_selector[node_label::tpu_topology] = "2x2x2";
    job_set.replicated_jobs = {job};
    for (const k8s::Node& node : slices_like("rs")) {
      nodes[node.name] = node;
      k8s::Pod& pod = pods.emplace_back();
      pod.name = "on-" + node.name;
      pod.labels = {{k8s::label::replicated_job, job.name}, {k8s::label::restart_attempt, "0"}};
      pod.spec.node_name = node.name;
      pod.spec.containers.emplace_back();
      pod.phase = "Running";
    }
  }

  void fail_peer(int code, const std::string& report = "", const std::string& after = "10") {
    pods[0].phase = "Failed";
    pods[0].container_statuses.emplace_back().terminated =
        k8s::Termination{.exit_code = code,
                         .message = report,
                         .started_at = "2026-03-01T00:00:00Z",
                         .finished_at = "2026-03-01T00:" + after + ":00Z"};
  }

  // As JobSet does, and the live kubelet.
  void restart() {
    ++job_set.restarts;
    departed = {pods.front()};
    pods.erase(pods.begin());
    pods[0].is_being_deleted = true;
  }

  Rescue look() {
    const RunSight run{job_set, pods, departed, nodes};
    vigil.observe(run, time);
    for (const k8s::Pod* pod : stranded_pods(run)) vigil.note_reach(pod->name, reach, time);
    Rescue rescue = vigil.judge(run, [&](const k8s::Pod&) { return has_room; }, time);
    departed.clear();
    return rescue;
  }

  // What is done first in the next hour, and after how many seconds.
  std::string next_act() {
    for (int seconds = 0; seconds < 3600; ++seconds, time += 1s) {
      if (const Rescue rescue = look(); !rescue.is_empty())
        return fmt::format("{} {}", rescue.restart.empty() ? "release" : "restart", seconds);
    }
    return "nothing";
  }
};

struct RescueCase {
  const char* name;
  void (*arrange)(StrandedRun&);
  const char* act;
};

void make_pathways(StrandedRun& run) {
  run.job_set.replicated_jobs.push_back({.name = "pathways-head"});
}

void make_sweep(StrandedRun& run) {
  run.job_set.annotations["slipway/kind"] = "sweep";
  run.reach = Reach::unknown;
}

TEST(Vigil, RestartsOnlyARunThatIsKnownToBeBroken) {
  const RescueCase cases[] = {
      {"unreachable", [](auto&) {}, "restart 20"},
      {"supervised", [](auto& it) { it.job_set.annotations["slipway/supervisor"] = "x"; },
       "restart 60"},
      {"only its kubelet is silent", [](auto& it) { it.reach = Reach::answers; }, "nothing"},
      {"no witness", [](auto& it) { it.reach = Reach::unknown; }, "restart 300"},
      {"no room", [](auto& it) { it.has_room = false; }, "nothing"},
      {"no room, but evicted",
       [](auto& it) {
         it.has_room = false;
         it.pods[1].is_being_deleted = true;
       },
       "restart 20"},
      {"a peer has aborted",
       [](auto& it) {
         it.has_room = false;
         it.fail_peer(134);
       },
       "restart 0"},
      {"not ready, but heard", [](auto& it) { it.nodes["a1"].conditions[0].status = "False"; },
       "nothing"},
      {"a failure on live nodes",
       [](auto& it) {
         it.nodes["a1"] = slice_host("a", 1);
         it.fail_peer(1);
       },
       "nothing"},
      {"its worker had finished", [](auto& it) { it.pods[1].phase = "Succeeded"; }, "nothing"},
      {"suspended", [](auto& it) { it.job_set.is_suspended = true; }, "nothing"},
      {"another tool's", [](auto& it) { it.job_set.labels.clear(); }, "nothing"},
      {"a worker of Pathways", make_pathways, "nothing"},
      {"the head of Pathways fails",
       [](auto& it) {
         make_pathways(it);
         it.pods[0].labels[k8s::label::replicated_job] = "pathways-head";
         it.fail_peer(1);
       },
       "restart 0"},
      {"a trial", make_sweep, "release 300"},
      {"a trial beside a failed one",
       [](auto& it) {
         make_sweep(it);
         it.fail_peer(1);
       },
       "release 300"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    arrange(run);
    EXPECT_EQ(run.next_act(), act) << name;
  }
}

std::string report_of_loss(const std::string& pod, const std::string& end = "cut_off",
                           bool is_formed = true) {
  Json report = {{"format", 1}, {"end", end}, {"is_formed", is_formed}};
  report["attempts"][0]["failure"] = {{"kind", "lost"}, {"pod", pod}};
  return compact_json(report);
}

TEST(Vigil, ReplacesAPodOnlyOnceItCannotBeWriting) {
  const RescueCase cases[] = {{"no supervisor", [](auto& it) { it.restart(); }, "release 70"},
                              {"no witness",
                               [](auto& it) {
                                 it.reach = Reach::unknown;
                                 it.restart();
                               },
                               "release 300"},
                              {"it answers",
                               [](auto& it) {
                                 it.reach = Reach::answers;
                                 it.restart();
                               },
                               "nothing"},
                              {"its peers lost it",
                               [](auto& it) {
                                 it.fail_peer(251, report_of_loss("on-a1"));
                                 it.restart();
                               },
                               "release 10"},
                              {"they lost another",
                               [](auto& it) {
                                 it.fail_peer(251, report_of_loss("other"));
                                 it.restart();
                               },
                               "release 55"},
                              {"they were being stopped",
                               [](auto& it) {
                                 it.fail_peer(251, report_of_loss("on-a1", "disrupted"));
                                 it.restart();
                               },
                               "release 55"},
                              {"they had no group",
                               [](auto& it) {
                                 it.fail_peer(251, report_of_loss("on-a1", "cut_off", false));
                                 it.restart();
                               },
                               "release 70"},
                              {"a command's own 251",
                               [](auto& it) {
                                 it.fail_peer(251);
                                 it.restart();
                               },
                               "release 70"},
                              {"a peer still runs",
                               [](auto& it) {
                                 ++it.job_set.restarts;
                                 it.pods[1].is_being_deleted = true;
                               },
                               "nothing"},
                              {"nobody has deleted it",
                               [](auto& it) {
                                 it.restart();
                                 it.pods[0].is_being_deleted = false;
                               },
                               "nothing"},
                              {"its run is being deleted",
                               [](auto& it) {
                                 it.restart();
                                 it.job_set.restarts = 0;
                                 it.job_set.is_being_deleted = true;
                               },
                               "release 70"},
                              {"a release was cut short",
                               [](auto& it) {
                                 it.restart();
                                 it.pods[0].phase = "Failed";
                               },
                               "release 0"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    arrange(run);
    EXPECT_EQ(run.next_act(), act) << name;
  }
}

TEST(Vigil, RemembersWhatSupervisorsSaidBeforeTheNodeFellSilent) {
  StrandedRun run;
  run.nodes["a1"] = slice_host("a", 1);
  run.fail_peer(251, report_of_loss("on-a1"));
  run.restart();
  EXPECT_TRUE(run.look().is_empty());
  run.time += 6s;
  run.nodes["a1"] = slice_host("a", 1, "Unknown");
  EXPECT_EQ(run.next_act(), "release 4");
}

TEST(Vigil, StartsToWaitAnewAfterAnySignOfLife) {
  for (const bool is_heard_by_kubernetes : {false, true}) {
    StrandedRun run;
    EXPECT_TRUE(run.look().is_empty());
    run.time += 19s;
    run.reach = Reach::answers;
    if (is_heard_by_kubernetes) run.nodes["a1"] = slice_host("a", 1);
    EXPECT_TRUE(run.look().is_empty());
    run.reach = Reach::unreachable;
    run.nodes["a1"] = slice_host("a", 1, "Unknown");
    EXPECT_EQ(run.next_act(), "restart 20");
  }
}

TEST(Vigil, DoesNotCountTheFailureOfWorkersWhosePeersHadNoNode) {
  const auto act = [](int restarts, const std::string& minutes, bool is_placed) {
    StrandedRun run;
    run.job_set.restarts = restarts;
    for (k8s::Pod& pod : run.pods)
      pod.labels[k8s::label::restart_attempt] = std::to_string(restarts);
    run.pods[1].spec.node_name = "";
    if (!is_placed) {
      run.pods[1].conditions = decode<std::vector<k8s::Condition>>(
          json(R"([{"type": "PodScheduled", "reason": "Unschedulable"}])"));
    }
    run.fail_peer(134, "", minutes);
    return run.next_act();
  };
  EXPECT_EQ(act(1, "05", false), "restart 0");
  EXPECT_EQ(act(1, "00", false), "nothing");
  EXPECT_EQ(act(1, "05", true), "nothing");
  EXPECT_EQ(act(0, "05", false), "nothing");
}

TEST(Vigil, DoesNotCountADisruptionOfXpksWorkload) {
  const struct {
    bool is_xpks, is_deleted;
    const char *reason, *message, *act;
  } cases[] = {
      {true, false, "TerminationByKubelet",
       "Pod was terminated in response to imminent node shutdown.", "restart 0"},
      {true, false, "TerminationByKubelet", "The node was low on resource: memory.", "nothing"},
      {true, true, "EvictionByEvictionAPI", "", "restart 0"},
      {true, false, "EvictionByEvictionAPI", "", "nothing"},
      {false, true, "EvictionByEvictionAPI", "", "nothing"}};
  for (const auto& [is_xpks, is_deleted, reason, message, act] : cases) {
    StrandedRun run;
    if (is_xpks) run.job_set.annotations.erase(k8s::annotation::format);
    run.nodes["a1"] = slice_host("a", 1);
    run.pods[1].is_being_deleted = is_deleted;
    run.pods[1].conditions = {
        {.type = "DisruptionTarget", .status = "True", .reason = reason, .message = message}};
    EXPECT_EQ(run.next_act(), act) << reason << message;
  }
}

TEST(Vigil, DoesNotCountACrashBesideAPodThatIsBeingTakenAway) {
  const RescueCase cases[] = {
      {"no supervisor", [](auto&) {}, "restart 0"},
      {"supervised", [](auto& it) { it.job_set.annotations["slipway/supervisor"] = "x"; },
       "nothing"},
      {"that pod has ended", [](auto& it) { it.pods[1].phase = "Failed"; }, "nothing"},
      {"its Job stopped the other", [](auto& it) { it.pods[0].is_being_deleted = true; },
       "nothing"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    run.nodes["a1"] = slice_host("a", 1);
    run.pods[1].is_being_deleted = true;
    run.pods[1].conditions = {
        {.type = "DisruptionTarget", .status = "True", .reason = "EvictionByEvictionAPI"}};
    run.fail_peer(1);
    arrange(run);
    EXPECT_EQ(run.next_act(), act) << name;
  }
}

TEST(Review, IsPromisedWhereAHealthyJobCouldFailTheRun) {
  const RescueCase cases[] = {
      {"two slices", [](auto&) {}, "yes"},
      {"one", [](auto& it) { it.job_set.replicated_jobs[0].replicas = 1; }, "no"},
      {"supervised", [](auto& it) { it.job_set.annotations["slipway/supervisor"] = "x"; }, "no"},
      {"Pathways",
       [](auto& it) {
         make_pathways(it);
         it.job_set.annotations["slipway/supervisor"] = "x";
       },
       "yes"},
      {"a sweep", make_sweep, "no"},
      {"a probe", [](auto& it) { it.job_set.labels["slipway/probe"] = "x"; }, "no"},
      {"another tool's", [](auto& it) { it.job_set.labels.clear(); }, "no"},
      {"queued", [](auto& it) { it.job_set.is_suspended = true; }, "no"},
      {"marked", [](auto& it) { it.job_set.annotations["slipway/review"] = "id"; }, "no"},
      {"a copy", [](auto& it) { it.job_set.annotations["slipway/review"] = "other"; }, "yes"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    run.job_set.uid = "id";
    run.job_set.replicated_jobs[0].replicas = 2;
    arrange(run);
    EXPECT_STREQ(needs_review_mark(run.job_set) ? "yes" : "no", act) << name;
  }
}

void fail_with_mark(StrandedRun& run) {
  run.job_set.uid = run.job_set.annotations["slipway/review"] = "id";
  run.job_set.conditions = {
      {.type = "Failed", .status = "True", .last_transition_time = format_time(midnight)}};
  run.fail_peer(134);
  run.nodes["a1"].conditions[0].last_transition_time = format_time(midnight + 50s);
}

TEST(Review, UndoesOnlyAFailureThatADeadNodeCameBefore) {
  const RescueCase cases[] = {
      {"it died", [](auto&) {}, "node died"},
      {"it is not called silent yet", [](auto& it) { it.nodes["a1"] = slice_host("a", 1); },
       "undecided"},
      {"its pod answers", [](auto& it) { it.reach = Reach::answers; }, "confirmed"},
      {"its pod has ended", [](auto& it) { it.pods[1].phase = "Failed"; }, "confirmed"},
      {"an earlier attempt's pod", [](auto& it) { it.job_set.restarts = 1; }, "confirmed"},
      {"it died later",
       [](auto& it) {
         it.nodes["a1"].conditions[0].last_transition_time = format_time(midnight + 61s);
       },
       "undecided"},
      {"the time is over", [](auto& it) { it.time += 75s; }, "confirmed"},
      {"it is being deleted", [](auto& it) { it.job_set.is_being_deleted = true; }, "confirmed"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    fail_with_mark(run);
    arrange(run);
    const Review review = review_of(
        {run.job_set, run.pods, run.departed, run.nodes}, nullptr,
        [&](const k8s::Pod&) { return run.reach == Reach::answers; }, run.time);
    const std::vector<std::string> names = {"undecided", "confirmed", "node died"};
    EXPECT_EQ(names.at(std::to_underlying(review.finding)), act) << name;
  }
}

void drain(StrandedRun& run, Time time) {
  run.nodes["a1"] = slice_host("a", 1);
  run.pods[1].is_being_deleted = true;
  run.pods[1].conditions = {{.type = "DisruptionTarget",
                             .status = "True",
                             .reason = "EvictionByEvictionAPI",
                             .last_transition_time = format_time(time)}};
}

TEST(Review, UndoesAFailureBesideAPodThatWasBeingTakenAway) {
  const RescueCase cases[] = {
      {"drained just before", [](auto&) {}, "undone"},
      {"and gone since",
       [](auto& it) {
         it.departed.push_back(it.pods[1]);
         it.pods.erase(it.pods.begin() + 1);
       },
       "undone"},
      {"drained afterwards", [](auto& it) { drain(it, midnight + 1s); }, "stands"},
      {"drained long before", [](auto& it) { drain(it, midnight - 11min); }, "stands"},
      {"in an earlier attempt", [](auto& it) { it.job_set.restarts = 1; }, "stands"},
      {"it filled its node's disk",
       [](auto& it) { it.pods[1].conditions[0].reason = "TerminationByKubelet"; }, "stands"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    fail_with_mark(run);
    drain(run, midnight - 5s);
    arrange(run);
    const Review review = review_of(
        {run.job_set, run.pods, run.departed, run.nodes}, nullptr,
        [](const k8s::Pod&) { return true; }, run.time);
    EXPECT_EQ(review.finding, std::string_view(act) == "undone" ? Review::Finding::node_taken
                                                                : Review::Finding::confirmed)
        << name;
  }
}

TEST(Review, HoldsBackAFailureForLongerThanItCanBeUndone) {
  StrandedRun run;
  fail_with_mark(run);
  const auto status = [&](Duration later) {
    return to_string(
        workload::unsupervised_state_of(run.job_set, nullptr, midnight + later).status);
  };
  EXPECT_EQ(status(k8s::time_for_review + 59s), "Running");
  EXPECT_EQ(status(k8s::time_for_review + 60s), "Failed");
  run.job_set.annotations.erase("slipway/review");
  EXPECT_EQ(status(0s), "Failed");
}

TEST(Keeping, EndsARunThatLosesItsPodsBeforeNewOnesRun) {
  const RescueCase cases[] = {
      {"undisturbed", [](auto&) {}, "goes on"},
      {"its time is over", [](auto& it) { it.pods[0].phase = "Succeeded"; }, "goes on"},
      {"preempted", [](auto& it) { it.job_set.is_suspended = true; }, "ends"},
      {"restarted", [](auto& it) { it.restart(); }, "ends"},
      {"a new leader is on its way",
       [](auto& it) {
         it.pods[0].name = "new";
         it.pods[0].phase = "Pending";
       },
       "ends"},
      {"a new leader runs", [](auto& it) { it.pods[0].name = "new"; }, "goes on"},
      {"preempted after a rerun",
       [](auto& it) {
         it.job_set.is_suspended = true;
         it.job_set.annotations["slipway/rerun"] = "2";
       },
       "goes on"}};
  for (const auto& [name, arrange, act] : cases) {
    StrandedRun run;
    run.pods[0].labels[k8s::label::global_job] = run.pods[0].labels[k8s::label::worker] = "0";
    run.job_set.annotations[k8s::annotation::supervision] =
        R"({"pods": "on-a0", "kept": {"exit_code": 0, "revision": 1}})";
    arrange(run);
    const bool ends = end_of_keeping({run.job_set, run.pods, run.departed, run.nodes}).has_value();
    EXPECT_STREQ(ends ? "ends" : "goes on", act) << name;
  }
}

TEST(Keeping, LetsLaterRunsStartOnlyAfterASuccess) {
  using workload::Status;
  for (const auto& [code, status] : {std::pair(0, Status::succeeded), {3, Status::running}}) {
    const auto noted = decode<k8s::Supervision>(Json{{"kept", {{"exit_code", code}}}});
    EXPECT_EQ(status_for_sequel(workload::supervised({Status::running, "PodsReady"}, 0, noted)),
              status);
  }
}

TEST(Room, NeedsWholeHealthySlicesThatNobodyElseHolds) {
  using Nodes = std::vector<k8s::Node>;
  const auto fits = [](const Nodes& nodes, int slices = 1, const std::string& held = "",
                       bool is_by_pool = true) {
    StrandedRun run;
    run.job_set.replicated_jobs[0].replicas = slices;
    if (!is_by_pool) run.job_set.annotations.clear();
    Room room(run.job_set, run.pods[1]);
    for (const k8s::Node& node : nodes) room.add(node, {.chips = node.name == held ? 1 : 0});
    return room.is_enough();
  };
  EXPECT_TRUE(fits(slices_like("rsrr")));
  EXPECT_TRUE(fits(slices_like("rsrrrr"), 2));
  EXPECT_FALSE(fits(slices_like("rsrr"), 2));
  EXPECT_FALSE(fits(slices_like("rsrr"), 1, "b0"));
  EXPECT_FALSE(fits(slices_like("rsr-")));
  EXPECT_FALSE(fits(slices_like("rsrt")));
  EXPECT_TRUE(fits(slices_like("rsr-"), 1, "", false));
  Nodes cordoned = slices_like("rsrr");
  cordoned[3].is_cordoned = true;
  EXPECT_FALSE(fits(cordoned));
  Nodes other_shape = slices_like("rsrr");
  other_shape[3].labels[node_label::tpu_topology] = "2x2x4";
  EXPECT_FALSE(fits(other_shape));
}

// A ledger that grows by attempts, each after the one before.
struct GrowingLedger {
  k8s::Ledger ledger;
  Time time = midnight;

  GrowingLedger() { ledger.run.max_restarts = 1000; }

  GrowingLedger& fail(int times, Duration each, std::optional<std::int64_t> step = {}, int gain = 0,
                      bool is_counted = true) {
    for (int i = 0; i < times; ++i, time += each) {
      ledger.attempts.push_back(
          {.start = format_time(time),
           .end = format_time(time + each),
           .last_step = step.transform([&](auto it) { return it + std::int64_t{i} * gain; }),
           .is_counted = is_counted,
           .is_exact = true});
      ledger.totals.restarts_counted += is_counted ? 1 : 0;
    }
    return *this;
  }

  std::string verdict(Duration later = 1s) const {
    k8s::Ledger restarted = ledger;
    restarted.attempts.push_back({.start = format_time(time)});
    const auto ending = ending_for(restarted, time + later);
    return ending ? ending->reason + ": " + ending->message : "";
  }
};

TEST(Restarts, EndARunOnlyAfterALongRowOfFailuresWithoutProgress) {
  using Run = GrowingLedger;
  EXPECT_EQ(Run().fail(10, 4min).verdict(), "");
  EXPECT_EQ(Run().fail(11, 4min).verdict(),
            "TooManyRestarts: it failed 11 times in a row without progress");
  EXPECT_EQ(Run().fail(30, 1s).verdict(), "");
  EXPECT_SAYS(Run().fail(31, 1s).verdict(), "31 times");
  EXPECT_SAYS(Run().fail(12, 20min, 480).verdict(),
              "11 times in a row without getting past step 480");
  EXPECT_SAYS(Run().fail(1, 1h, 900).fail(11, 2min).verdict(), "past step 900");
  // Progress: higher steps, or long work whatever the steps say.
  EXPECT_EQ(Run().fail(50, 1min, 1, 1).verdict(), "");
  EXPECT_EQ(Run().fail(50, 30min, 480).verdict(), "");
  EXPECT_EQ(Run().fail(50, 5min).verdict(), "");
  EXPECT_EQ(Run().fail(10, 4min).fail(1, 1min, 7).fail(10, 4min).verdict(), "");
  // Preemptions are no sign either way.
  EXPECT_EQ(Run().fail(50, 1min, {}, 0, false).fail(1, 1min).verdict(), "");
  EXPECT_EQ(Run().fail(11, 4min).fail(1, 1min, {}, 0, false).verdict(), "");
  EXPECT_SAYS(Run().fail(6, 4min).fail(3, 1min, {}, 0, false).fail(5, 4min).verdict(), "11 times");
  // It has been well since, while no controller looked.
  EXPECT_EQ(Run().fail(31, 1s).verdict(1h), "");

  Run hung = Run().fail(11, 1h);
  EXPECT_EQ(hung.verdict(), "");
  for (auto& attempt : hung.ledger.attempts) attempt.last_progress = attempt.start;
  EXPECT_SAYS(hung.verdict(), "11 times");
  hung.ledger.attempts[5].is_exact = false;
  EXPECT_EQ(hung.verdict(), "");
}

TEST(Restarts, SpareARunThatAsksForOneAfterEachPieceOfWork) {
  const auto is_ended = [](int code, const char* failure_class, Duration each,
                           std::optional<std::int64_t> step = {}) {
    GrowingLedger run;
    for (k8s::LedgerAttempt& attempt : run.fail(50, each, step).ledger.attempts) {
      attempt.cause.emplace().failure_class = failure_class;
      attempt.cause->exit_code = code;
    }
    return !run.verdict().empty();
  };
  EXPECT_FALSE(is_ended(42, "code", 1min));
  EXPECT_TRUE(is_ended(42, "code", 59s));
  EXPECT_TRUE(is_ended(42, "code", 4min, 480));
  EXPECT_TRUE(is_ended(42, "device-memory", 4min));
  EXPECT_TRUE(is_ended(139, "code", 4min));
}

TEST(Restarts, EndOnlyARunThatHasStartedAgainAndIsNoSweep) {
  GrowingLedger run;
  EXPECT_SAYS(run.fail(31, 1s).verdict(), "TooManyRestarts");
  EXPECT_FALSE(ending_for(run.ledger, run.time).has_value());
  run.ledger.run.kind = "sweep";
  EXPECT_EQ(run.verdict(), "");
}

TEST(Restarts, AreGivenBackIfANodeHadDiedBeforeKubernetesSaidSo) {
  // How long after the first failure the node is called silent, and the restarts to give back.
  for (const auto& [delay, count] : std::map<Duration, int>{{-5s, 2}, {50s, 2}, {2min, 0}}) {
    StrandedRun run;
    run.job_set.restarts = run.job_set.restarts_count_towards_max = 2;
    run.nodes.at("a1").conditions[0].last_transition_time = format_time(midnight + 10s + delay);
    GrowingLedger grown;
    std::vector<k8s::LedgerAttempt>& attempts = grown.fail(3, 10s).ledger.attempts;
    for (int i = 0; i < 3; ++i) attempts[i].pods_attempt = i;
    attempts[2].end.clear();
    attempts[2].is_counted = false;
    const RunSight sight{run.job_set, run.pods, run.departed, run.nodes};
    EXPECT_EQ(restarts_to_give_back(grown.ledger, sight), count) << delay.count();
    attempts[0].is_counted = attempts[1].is_counted = false;
    EXPECT_EQ(restarts_to_give_back(grown.ledger, sight), 0);
  }
}

TEST(Restarts, AreGivenBackIfAPodWasBeingTakenAway) {
  // How long after the failure the pod is drained, and the restarts to give back.
  for (const auto& [delay, count] : std::map<Duration, int>{{-5s, 1}, {0s, 1}, {5s, 0}}) {
    StrandedRun run;
    run.job_set.restarts = run.job_set.restarts_count_towards_max = 1;
    drain(run, midnight + 10s + delay);
    GrowingLedger grown;
    std::vector<k8s::LedgerAttempt>& attempts = grown.fail(2, 10s).ledger.attempts;
    for (int i = 0; i < 2; ++i) attempts[i].pods_attempt = i;
    attempts[1].end.clear();
    attempts[1].is_counted = false;
    const RunSight sight{run.job_set, run.pods, run.departed, run.nodes};
    EXPECT_EQ(restarts_to_give_back(grown.ledger, sight), count) << delay.count();
    attempts[0].is_counted = false;
    EXPECT_EQ(restarts_to_give_back(grown.ledger, sight), 0);
  }
}

k8s::LedgerAttempt blaming(int number, Duration after, const std::string& reason = "CommandFailed",
                           const std::string& failure_class = "hardware") {
  return {
      .number = number,
      .running = format_time(midnight),
      .end = format_time(midnight + after),
      .cause = k8s::LedgerCause{.failure_class = failure_class, .reason = reason, .node = "a0"}};
}

TEST(Strikes, AreForCausesThatPointAtTheHost) {
  EXPECT_TRUE(points_at_host(blaming(0, 1h)));
  EXPECT_TRUE(points_at_host(blaming(0, 1h, "NodeFailed", "unknown")));
  EXPECT_FALSE(points_at_host(blaming(0, 1h, "SpotPreempted", "disruption")));
  for (const char* failure_class : {"code", "device-memory", "host-memory", "network", "unknown"})
    EXPECT_FALSE(points_at_host(blaming(0, 1h, "CommandFailed", failure_class)));
}

TEST(Strikes, AreCountedOnceAndMakeAnOffenderOnlyAcrossRuns) {
  const k8s::Node node = slice_host("a", 0);
  StringMap data;
  const auto strike = [&](const std::string& run, const k8s::LedgerAttempt& attempt) {
    data = with_strike(data, machine_of(node), run, attempt, midnight + 24h);
    const StruckHost host = struck_hosts(data, {node}, midnight + 24h).at(0);
    return fmt::format("{} {}", host.strikes, host.is_repeat_offender());
  };
  EXPECT_EQ(strike("one", blaming(0, 1h, "NodeFailed")), "1 false");
  EXPECT_EQ(strike("one", blaming(0, 1h, "NodeFailed")), "1 false");
  EXPECT_EQ(strike("neighbour", blaming(4, 61min, "NodeFailed")), "1 false");
  for (int number = 1; number < 20; ++number) strike("one", blaming(number, 2h));
  EXPECT_EQ(strike("one", blaming(20, 2h)), "3 false");
  EXPECT_EQ(strike("two", blaming(0, 3h)), "4 true");
  EXPECT_EQ(struck_hosts(data, {node}, midnight + strike_life + 150min).at(0).strikes, 1);
  EXPECT_TRUE(
      with_strike(data, "other", "old", blaming(0, 1h), midnight + strike_life + 4h).empty());
}

TEST(Strikes, StayWithTheMachineAndNotWithItsName) {
  k8s::Node before = slice_host("a", 0);
  k8s::Node after = before;
  after.uid = "another";
  after.creation_time = format_time(midnight + 30min);
  EXPECT_NE(machine_of(before), machine_of(after));
  EXPECT_TRUE(ran_on(blaming(0, 1h), before));
  EXPECT_FALSE(ran_on(blaming(0, 1h), after));
  after.name = "renamed";
  before.labels["cloud.google.com/gce-topology-host"] = "same";
  after.labels = before.labels;
  EXPECT_EQ(machine_of(before), machine_of(after));
}

TEST(Strikes, AreBounded) {
  StringMap data;
  for (int i = 0; i < 20; ++i)
    data = with_strike(data, "busy", fmt::format("{:036}", i), blaming(0, 1h), midnight);
  const std::string full = data.at("busy");
  for (int i = 0; i < 600; ++i) data[fmt::format("node-{:036}", i)] = full;
  data = with_strike(data, "newest", "run", blaming(0, 2h), midnight);
  EXPECT_EQ(data.size(), 500);
  EXPECT_TRUE(data.contains("newest"));
  EXPECT_LT(compact_json(data).size(), 700'000);
}

}  // namespace
}  // namespace slipway::recovery
