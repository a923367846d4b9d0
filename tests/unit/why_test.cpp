#include "base/text.hpp"
#include "decide/why/view.hpp"
#include "expect.hpp"
#include "model/catalog/device.hpp"

// Situations that the sandbox cannot produce, or only slowly. The others are in test_why.py.
namespace slipway::why {
namespace {

using workload::Status;

std::string at(int minute) { return format_time(Time() + std::chrono::minutes(minute)); }

Json holding(const std::string& type, int minute = 0) {
  return StringMap{{"type", type}, {"status", "True"}, {"lastTransitionTime", at(minute)}};
}

template <class T>
Listed<T> listed(const Json& items) {
  return {decode<std::vector<T>>(items), !items.is_null()};
}

// Evidence as the servers send it.
struct Fixture {
  workload::Run run;
  Time now;
  Json job_set, kueue_workload, kueue_workloads, jobs, pods, all_pods, nodes;
  Json local_queues, cluster_queues, flavors;
  std::vector<Event> events, node_events;
  std::vector<Pool> pools;
  std::map<std::string, std::vector<PrintedLine>> logs;
  std::string interruption;

  operator Evidence() const {
    Evidence evidence;
    evidence.run = run;
    evidence.now = now;
    evidence.job_set = decode<k8s::JobSet>(job_set);
    evidence.kueue_workload = decode<k8s::KueueWorkload>(kueue_workload);
    evidence.kueue_workloads = listed<k8s::KueueWorkload>(kueue_workloads);
    evidence.jobs = listed<k8s::Job>(jobs);
    evidence.pods = listed<k8s::Pod>(pods);
    evidence.all_pods = listed<k8s::Pod>(all_pods);
    evidence.nodes = listed<k8s::Node>(nodes);
    evidence.local_queues = listed<k8s::LocalQueue>(local_queues);
    evidence.cluster_queues = listed<k8s::ClusterQueue>(cluster_queues);
    evidence.flavors = listed<k8s::ResourceFlavor>(flavors);
    evidence.events = events;
    evidence.node_events = node_events;
    evidence.pools = pools;
    evidence.logs = logs;
    evidence.interruption = interruption;
    return evidence;
  }
};

Event an_event(const std::string& name, const std::string& reason, const std::string& message = "",
               int minute = 0) {
  return decode<Event>(Json{{"involvedObject", {{"name", name}}},
                            {"reason", reason},
                            {"message", message},
                            {"lastTimestamp", at(minute)}});
}

Fixture a_run(Status status) {
  Fixture evidence{.run = {.name = "w", .id = "w", .name_space = "default", .created = at(0)},
                   .now = Time() + 60min,
                   .job_set = json(R"({"metadata": {"name": "w"},
                        "spec": {"replicatedJobs": [{"name": "slice-job"}]}})")};
  evidence.run.state = {.status = status, .since = at(50)};
  return evidence;
}

Json a_workload(const std::string& name, int chips, int priority, int most_minutes = 0) {
  Json entry = json(R"({"metadata": {"namespace": "default"}, "spec": {"queueName": "q",
      "podSets": [{"template": {"spec": {"terminationGracePeriodSeconds": 0,
        "containers": [{"resources": {"limits": {"google.com/tpu": "1"}}}]}}}]}})");
  entry["metadata"]["name"] = entry["metadata"]["uid"] = name;
  entry["spec"]["podSets"][0]["count"] = chips;
  entry["spec"]["priority"] = priority;
  entry["spec"]["maximumExecutionTimeSeconds"] = most_minutes * 60;
  return entry;
}

Json admitted(Json entry) {
  Json assignment;
  assignment["flavors"][tpu_resource] = "f";
  assignment["resourceUsage"][tpu_resource] = entry["spec"]["podSets"][0]["count"];
  entry["status"]["admission"]["clusterQueue"] = "c";
  entry["status"]["admission"]["podSetAssignments"].push_back(assignment);
  entry["status"]["conditions"] = Json::array({holding("QuotaReserved"), holding("Admitted")});
  return entry;
}

// The run needs `chips` of a quota of 16, all of which is held.
Fixture in_queue(int chips, const std::vector<Json>& others) {
  Fixture evidence = a_run(Status::queued);
  evidence.kueue_workload = a_workload("w", chips, 0);
  evidence.kueue_workloads = others;
  evidence.kueue_workloads.push_back(evidence.kueue_workload);
  evidence.local_queues = json(
      R"([{"metadata": {"name": "q", "namespace": "default"}, "spec": {"clusterQueue": "c"}}])");
  evidence.flavors =
      json(R"([{"metadata": {"name": "f"}, "spec": {"nodeLabels": {"kind": "a"}}}])");
  evidence.cluster_queues = json(R"([{"metadata": {"name": "c"},
      "spec": {"cohortName": "all", "resourceGroups": [{"flavors": [{"name": "f",
        "resources": [{"name": "google.com/tpu", "nominalQuota": "16"}]}]}]},
      "status": {"flavorsReservation": [{"name": "f",
        "resources": [{"name": "google.com/tpu", "total": "16"}]}]}}])");
  return evidence;
}

TEST(QueuePosition, TheLatestStartIsKnownOnlyWhereTimeLimitsBoundIt) {
  const Json soon = admitted(a_workload("soon", 8, 0, 100));
  const Json late = admitted(a_workload("late", 8, 0, 200));
  const Json endless = admitted(a_workload("endless", 8, 0));
  const struct {
    const char* name;
    int chips;
    std::vector<Json> others;
    std::string start;
  } cases[] = {
      {"the first to end is enough", 8, {late, soon}, at(100)},
      {"both must end", 16, {late, soon}, at(200)},
      {"one has no limit, and is not needed", 8, {endless, soon}, at(100)},
      {"one has no limit, and is needed", 16, {endless, soon}, ""},
      {"another goes first", 8, {endless, soon, a_workload("next", 8, 1, 30)}, at(130)},
      {"another goes first, for ever", 8, {endless, soon, a_workload("next", 8, 1)}, ""},
      {"one that can never fit has no position",
       8,
       {late, soon, a_workload("vast", 99, 1)},
       at(100)},
  };
  for (const auto& c : cases)
    EXPECT_EQ(queue_position_of(in_queue(c.chips, c.others)).value_or(QueuePosition{}).latest_start,
              c.start)
        << c.name;
}

TEST(QueuePosition, OnlyWorkThatWantsTheSameHardwareIsAhead) {
  Json elsewhere = a_workload("elsewhere", 8, 9);
  elsewhere["spec"]["podSets"][0]["template"]["spec"]["nodeSelector"]["kind"] = "b";
  Json paused = a_workload("paused", 8, 9);
  paused["spec"]["active"] = false;
  const Answer answer = explain(
      in_queue(8, {elsewhere, paused, a_workload("behind", 8, -1), a_workload("ahead", 8, 1)}));
  EXPECT_EQ(answer.reason, Reason::waiting_for_quota);
  EXPECT_EQ(answer.summary,
            "it needs 8 chips and is 8 chips short; it is at position 2 of 3 in the queue");
}

TEST(QueuePosition, ACheckMakesTheStartUnknowable) {
  Fixture evidence = in_queue(16, {admitted(a_workload("soon", 16, 0, 100))});
  evidence.cluster_queues[0]["spec"]["admissionChecksStrategy"] =
      json(R"({"admissionChecks": [{"onFlavors": ["f"]}]})");
  EXPECT_EQ(
      queue_position_of(evidence).value_or(QueuePosition{.latest_start = "none"}).latest_start, "");
}

TEST(QueuePosition, ASisterQueueLendsWhatItDoesNotUse) {
  Fixture evidence = in_queue(16, {admitted(a_workload("soon", 16, 0, 100))});
  Json sister = evidence.cluster_queues[0];
  sister["metadata"]["name"] = "sister";
  sister["status"]["flavorsReservation"][0]["resources"][0]["total"] = "12";
  evidence.cluster_queues.push_back(sister);
  const QueuePosition line = queue_position_of(evidence).value_or(QueuePosition{});
  EXPECT_EQ(std::tuple(line.quota, line.shortfall, line.latest_start), std::tuple(32, 12, ""));
}

TEST(Checks, EachKindOfCheckHasItsAnswer) {
  const auto reason_for = [](const std::string& name, const std::string& message) {
    Fixture evidence = a_run(Status::provisioning);
    evidence.kueue_workload["metadata"]["name"] = "w";
    evidence.kueue_workload["status"]["conditions"].push_back(holding("QuotaReserved"));
    evidence.kueue_workload["status"]["admissionChecks"].push_back(
        StringMap{{"name", name}, {"state", "Pending"}, {"message", message}});
    return explain(evidence).reason;
  };
  EXPECT_EQ(reason_for("dws-prov", ""), Reason::waiting_for_capacity);
  EXPECT_EQ(reason_for("dws-prov", "Retrying after failure: no"), Reason::provisioning_failed);
  EXPECT_EQ(reason_for("slices", ""), Reason::waiting_for_check);

  Fixture rejected = a_run(Status::suspended);
  Json& eviction = rejected.kueue_workload["status"]["conditions"][0] = holding("Evicted");
  eviction["reason"] = "DeactivatedDueToAdmissionCheck";
  EXPECT_EQ(explain(rejected).reason, Reason::rejected_by_check);
}

Json a_pod(const std::string& name, const std::string& node, const std::string& job = "own") {
  Json pod =
      json(R"({"spec": {"containers": [{"resources": {"requests": {"google.com/tpu": 4}}}]}})");
  pod["metadata"] =
      StringMap{{"name", name}, {"namespace", "default"}, {"creationTimestamp", at(0)}};
  pod["metadata"]["ownerReferences"][0]["uid"] = job;
  pod["spec"]["nodeName"] = node;
  if (node.empty())
    pod["status"]["conditions"][0] =
        StringMap{{"type", "PodScheduled"}, {"reason", "Unschedulable"}};
  return pod;
}

Json a_node(const std::string& name, int chips = 4) {
  Json node;
  node["metadata"]["name"] = name;
  node["status"]["allocatable"][tpu_resource] = chips;
  node["status"]["conditions"].push_back(holding("Ready"));
  return node;
}

Fixture half_placed(const std::vector<Json>& nodes, const std::vector<Json>& others = {}) {
  Fixture evidence = a_run(Status::starting);
  evidence.nodes = nodes;
  evidence.pods = Json::array({a_pod("w-slice-job-0-0-a", "one"), a_pod("w-slice-job-0-1-b", "")});
  evidence.all_pods = evidence.pods;
  for (const Json& other : others) evidence.all_pods.push_back(other);
  return evidence;
}

TEST(Placement, TheGuidesKnownIssuesAreNamed) {
  EXPECT_EQ(explain(half_placed({a_node("one"), a_node("new", 0)})).reason,
            Reason::chips_unallocatable);
  EXPECT_EQ(explain(half_placed({a_node("one"), a_node("two")},
                                {a_pod("x", "two", "theirs"), a_pod("y", "", "theirs")}))
                .reason,
            Reason::scheduling_deadlock);

  Fixture scaling = half_placed({a_node("one")});
  scaling.events.push_back(an_event("w-slice-job-0-1-b", "TriggeredScaleUp"));
  EXPECT_EQ(explain(scaling).reason, Reason::scaling_up);
  scaling.now += 10h;
  EXPECT_EQ(explain(scaling).reason, Reason::scale_up_stalled);
}

TEST(Placement, MaintenanceShowsByALabelOrByATaint) {
  Fixture labelled = half_placed({a_node("one"), a_node("two")});
  Fixture tainted = labelled;
  labelled.nodes[1]["metadata"]["labels"]["cloud.google.com/active-node-maintenance"] = "ONGOING";
  EXPECT_EQ(explain(labelled).summary, "node two is under maintenance");
  tainted.nodes[1]["spec"]["taints"] =
      json(R"([{"key": "cloud.google.com/impending-node-termination", "effect": "NoSchedule"}])");
  EXPECT_EQ(explain(tainted).summary, "node two is under maintenance");
  std::swap(tainted.nodes[0]["spec"], tainted.nodes[1]["spec"]);
  EXPECT_EQ(explain(tainted).summary,
            "node one, which runs worker 0 of slice 0, is going down for maintenance");
}

TEST(Placement, ASidecarCountsInAPodsRequests) {
  Fixture evidence = half_placed({a_node("two")});
  evidence.nodes[0]["status"]["allocatable"]["cpu"] = "8";
  Json& spec = evidence.pods[1]["spec"];
  spec["containers"][0]["resources"]["requests"]["cpu"] = "6";
  spec["initContainers"] = json(R"([{"resources": {"requests": {"cpu": "3"}}}])");
  // An ordinary init container has ended before the others start.
  EXPECT_EQ(explain(evidence).reason, Reason::unknown);
  spec["initContainers"][0]["restartPolicy"] = "Always";
  EXPECT_EQ(explain(evidence).reason, Reason::nodes_too_small);
  EXPECT_EQ(explain(evidence).summary, "node two offers 8 CPUs, and each worker needs 9 CPUs");
}

TEST(Placement, OnlyKueuesAnnotationsMarkAPodAsQueued) {
  const auto summary_with = [](const std::string& annotation) {
    Json occupant = a_pod("x", "two", "theirs");
    occupant["metadata"]["annotations"][annotation] = "a";
    return explain(half_placed({a_node("one"), a_node("two")}, {occupant})).summary;
  };
  const std::string holds = "pod default/x holds the chips of node two";
  EXPECT_EQ(summary_with("kueue.x-k8s.io/workload"), holds);
  EXPECT_EQ(summary_with("example.com/owner"), holds + ", outside the queue");
}

const StringMap v5p = {{node_label::tpu_accelerator, "tpu-v5p-slice"},
                       {node_label::tpu_topology, "2x2x2"}};
const StringMap v4 = {{node_label::tpu_accelerator, "tpu-v4-podslice"},
                      {node_label::tpu_topology, "2x2x2"}};

// The one node of pool "p" is taken by its first worker.
Fixture one_node_short() {
  Fixture evidence = half_placed({a_node("one")});
  evidence.nodes[0]["metadata"]["labels"] = evidence.pods[1]["spec"]["nodeSelector"] = v5p;
  evidence.nodes[0]["metadata"]["labels"][node_label::pool] = "p";
  return evidence;
}

TEST(Placement, TheAutoscalersLimitIsBlamedOnlyWhereAPoolThatSuitsItIsFull) {
  const char* full = "1 max node group size reached";
  const char* pausing = "1 in backoff after failed scale-up";
  const struct {
    const char* name;
    const char* words;
    std::vector<Pool> pools;
    Reason reason;
  } cases[] = {
      {"its pool is full", full, {{"p", v5p, 1}}, Reason::autoscaler_limit},
      {"its pool has lost a host", full, {{"p", v5p, 2}}, Reason::nodes_missing},
      {"its pool does not scale", full, {{"p", v5p, 0}, {"cpus", {}, 1}}, Reason::nodes_missing},
      {"another may grow", full, {{"p", v5p, 1}, {"q", v5p, 1}}, Reason::nodes_missing},
      {"the pools are not known", full, {}, Reason::nodes_missing},
      {"its pool pauses", pausing, {{"p", v5p, 2}}, Reason::scale_up_failed},
      {"other hardware pauses", pausing, {{"p", v5p, 0}, {"q", v4, 2}}, Reason::nodes_missing},
      {"no pool may be made", "1 max cluster cpu limit reached", {}, Reason::autoscaler_limit},
  };
  for (const auto& c : cases) {
    Fixture evidence = one_node_short();
    evidence.pools = c.pools;
    evidence.events = {an_event("w-slice-job-0-1-b", "NotTriggerScaleUp", c.words)};
    const Answer answer = explain(evidence);
    EXPECT_EQ(answer.reason, c.reason) << c.name;
    EXPECT_EQ(answer.evidence.back(), c.words) << c.name;
    // With room on a node, the scheduler has some other objection.
    evidence.nodes.push_back(evidence.nodes[0]);
    evidence.nodes[1]["metadata"]["name"] = "two";
    EXPECT_EQ(explain(evidence).reason, Reason::unknown) << c.name;
  }
}

TEST(Placement, NodesThatCouldNeverHoldItAreBesideThePoint) {
  Json without_chips = a_node("cpu");
  without_chips["status"]["allocatable"].clear();
  without_chips["spec"]["unschedulable"] = true;
  Json small = a_node("small", 1);
  small["metadata"]["labels"]["cloud.google.com/gke-accelerator-count"] = "1";
  const std::vector<Json> squatter = {a_pod("x", "two", "theirs")};
  EXPECT_EQ(explain(half_placed({without_chips, small, a_node("two")}, squatter)).reason,
            Reason::nodes_occupied);
  EXPECT_EQ(explain(half_placed({without_chips, small})).summary,
            "node small offers 1 chip, and each worker needs 4 chips");
  EXPECT_EQ(explain(half_placed({without_chips, small})).reason, Reason::nodes_too_small);
  EXPECT_EQ(explain(half_placed({without_chips})).reason, Reason::nodes_missing);
  EXPECT_EQ(explain(half_placed({})).reason, Reason::nodes_missing);
}

TEST(Placement, NobodyIsToldToWaitForADriverThatTheTeamMustInstall) {
  Json node = a_node("two", 0);
  node["metadata"]["labels"] =
      StringMap{{node_label::pool, "gpus"}, {node_label::gpu_accelerator, "nvidia-l4"}};
  const auto answer = [&] {
    Fixture evidence = half_placed({node});
    evidence.pods[1]["spec"]["containers"][0]["resources"]["requests"] = {{gpu_resource, 1}};
    return explain(evidence);
  };
  EXPECT_TRUE(answer().summary.ends_with("GKE does not install the GPU driver on pool gpus"));
  EXPECT_TRUE(answer().next.starts_with("ask the cluster's owner to install"));
  node["metadata"]["labels"][node_label::gpu_driver] = "latest";
  EXPECT_TRUE(answer().next.starts_with("wait:"));
}

TEST(Placement, TheAutoscalersWordsAreWeighed) {
  const std::string pod = "w-slice-job-0-1-b";
  Fixture retrying = half_placed({a_node("one")});
  retrying.events = {an_event(pod, "FailedScaleUp", "GCE out of resources"),
                     an_event(pod, "TriggeredScaleUp")};
  EXPECT_EQ(explain(retrying).reason, Reason::stockout);

  Fixture hopeless = half_placed({a_node("one")});
  hopeless.events = {an_event(pod, "NotTriggerScaleUp", "max node group size")};
  hopeless.pods[1]["spec"]["nodeSelector"]["disk"] = "ssd";
  EXPECT_EQ(explain(hopeless).reason, Reason::selector_mismatch);
}

TEST(Placement, APodThatWantsNoChipsIsNotSentToThem) {
  Fixture evidence = half_placed({a_node("one"), a_node("small", 0)});
  evidence.nodes[0]["status"]["allocatable"]["cpu"] = "200";
  evidence.nodes[1]["status"]["allocatable"]["cpu"] = "2";
  evidence.nodes[0]["spec"]["taints"][0]["key"] = tpu_resource;
  evidence.pods[1]["spec"]["containers"][0]["resources"]["requests"] = json(R"({"cpu": "99"})");
  EXPECT_EQ(explain(evidence).reason, Reason::nodes_too_small);
}

TEST(Placement, MissingNodesAreAStockoutOnlyIfGoogleSaysSo) {
  Fixture evidence = one_node_short();
  const std::vector stockout = {decode<gke::StatusCondition>(json(R"({"code": "GCE_STOCKOUT"})"))};
  evidence.pools = {{"other", v4, 0, stockout}};
  EXPECT_EQ(explain(evidence).reason, Reason::nodes_missing);
  evidence.pools.push_back({"p", v5p, 0, stockout});
  EXPECT_EQ(explain(evidence).reason, Reason::stockout);

  evidence.pools = {{"vague", {{node_label::workload_policy, "cube"}}, 0, stockout}};
  EXPECT_EQ(explain(evidence).reason, Reason::nodes_missing);
  evidence.nodes[0]["metadata"]["labels"][node_label::workload_policy] = "cube";
  evidence.pods[1]["spec"]["nodeSelector"][node_label::workload_policy] = "cube";
  EXPECT_EQ(explain(evidence).reason, Reason::stockout);
}

Fixture failed_with(const std::vector<std::pair<int, int>>& codes_and_minutes) {
  Fixture evidence = a_run(Status::failed);
  for (const auto& [code, minute] : codes_and_minutes) {
    const auto worker = evidence.pods.size();
    Json pod = a_pod(fmt::format("w-slice-job-0-{}-a", worker), fmt::format("node-{}", worker));
    Json& end = pod["status"]["containerStatuses"][0]["state"]["terminated"];
    end["exitCode"] = code;
    end["finishedAt"] = at(minute);
    evidence.pods.push_back(pod);
  }
  return evidence;
}

TEST(Failure, TheFirstWorkerIsBlamedAndNoBystander) {
  EXPECT_EQ(explain(failed_with({{143, 40}, {3, 40}})).summary,
            "worker 1 of slice 0 exited with 3");
  EXPECT_EQ(explain(failed_with({{1, 41}, {0, 30}, {9, 40}})).summary,
            "worker 2 of slice 0 exited with 9");

  Fixture tied = failed_with({{1, 40}, {3, 40}});
  tied.job_set["status"] = json(
      R"j({"conditions": [{"type": "Failed", "message": "(first failed job: w-slice-job-0)"}]})j");
  tied.jobs = json(R"([{"metadata": {"name": "w-slice-job-0"}, "status": {"conditions": [
      {"type": "Failed", "status": "True", "message": "pod default/w-slice-job-0-1-a failed"}]}}])");
  EXPECT_EQ(explain(tied).summary, "worker 1 of slice 0 exited with 3");
}

TEST(Failure, ANodesShutdownIsToBlameOnlyIfItCameJustBefore) {
  const auto reason_for = [](int minute, const std::string& interruption = "") {
    Fixture evidence = failed_with({{1, 40}, {1, 41}});
    evidence.node_events.push_back(an_event("node-1", "Shutdown", "", minute));
    evidence.interruption = interruption;
    return explain(evidence).reason;
  };
  EXPECT_EQ(reason_for(39), Reason::node_shutdown);
  EXPECT_EQ(reason_for(39, "PreemptionEvent"), Reason::spot_preempted);
  EXPECT_EQ(reason_for(39, "MaintenanceEvent"), Reason::maintenance);
  EXPECT_EQ(reason_for(45), Reason::command_failed);
  EXPECT_EQ(reason_for(5), Reason::command_failed);
}

TEST(Failure, AGonePodOfTheNextAttemptDoesNotHideTheCause) {
  Fixture evidence = a_run(Status::running);
  evidence.run.restarts = 1;
  evidence.events = {an_event("w-slice-job-0-0-a", "Scheduled", "assigned it to node-0", 30),
                     an_event("w-slice-job-0", "PodFailurePolicy",
                              "Pod default/w-slice-job-0-0-a has condition DisruptionTarget", 40),
                     an_event("w", "RestartJobSet", "(first failed job: w-slice-job-0)", 40),
                     an_event("w-slice-job-0-0-b", "Scheduled", "assigned it to node-1", 40)};
  evidence.node_events = {an_event("node-0", "Shutdown", "", 40)};
  EXPECT_EQ(explain(evidence).reason, Reason::node_shutdown);
}

// Both workers of a run were stopped in minute 40, and it restarted. Only events are left.
Fixture restarted_by(const std::string& job_reason, const std::string& job_message) {
  Fixture evidence = a_run(Status::running);
  evidence.run.restarts = 1;
  evidence.events = {an_event("w-slice-job-0-0-a", "Scheduled", "assigned it to node-0", 30),
                     an_event("w-slice-job-0-1-a", "Scheduled", "assigned it to node-1", 30)};
  for (const char* pod : {"w-slice-job-0-0-a", "w-slice-job-0-1-a"}) {
    evidence.events.push_back(an_event(pod, "Killing", "Stopping container main", 40));
    evidence.events.back().field_path = "spec.containers{main}";
  }
  append_all(evidence.events,
             std::vector{an_event("w-slice-job-0", "SuccessfulDelete",
                                  "Deleted pod: w-slice-job-0-0-a", 40),
                         an_event("w-slice-job-0", job_reason, job_message, 41),
                         an_event("w", "RestartJobSet", "(first failed job: w-slice-job-0)", 41)});
  return evidence;
}

TEST(Failure, APodThatItsJobDidNotStopWasDeletedBySomebody) {
  Fixture evidence = restarted_by("BackoffLimitExceeded", "Job has reached the backoff limit");
  const Answer answer = explain(evidence);
  EXPECT_EQ(answer.reason, Reason::pod_deleted);
  EXPECT_EQ(answer.failure->summary, "somebody deleted the pod of worker 1 of slice 0");

  evidence.events[3].message = "Container main failed liveness probe";
  EXPECT_EQ(explain(evidence).failure->summary,
            "the cause is unknown, because no pod or event shows it");
  evidence.events.clear();
  EXPECT_TRUE(explain(evidence).summary.ends_with("events last about an hour"));
}

TEST(Failure, ANodeThatWasDrainedBeforeItShutDownWasNotPreempted) {
  const auto reason_for = [](const std::vector<std::pair<std::string, int>>& reasons_and_minutes) {
    Fixture evidence = restarted_by("PodFailurePolicy",
                                    "Pod default/w-slice-job-0-1-a has condition DisruptionTarget");
    evidence.pools = {{"spot", {{spot_label, "true"}}}};
    for (const auto& [reason, minute] : reasons_and_minutes)
      evidence.node_events.push_back(an_event("node-1", reason, "", minute));
    return explain(evidence).reason;
  };
  const std::string cordon = "NodeNotSchedulable";
  EXPECT_EQ(reason_for({{"Shutdown", 40}}), Reason::spot_preempted);
  EXPECT_EQ(reason_for({{cordon, 39}, {"Shutdown", 41}}), Reason::node_drained);
  EXPECT_EQ(reason_for({{cordon, 39}, {"Shutdown", 41}, {"NodeNotReady", 41}}),
            Reason::node_drained);
  EXPECT_EQ(reason_for({{cordon, 39}, {"NodeSchedulable", 41}}), Reason::node_drained);
  EXPECT_EQ(reason_for({{cordon, 35}, {"NodeSchedulable", 36}, {"Shutdown", 40}}),
            Reason::spot_preempted);
  EXPECT_EQ(reason_for({{cordon, 35}, {"Shutdown", 39}}), Reason::spot_preempted);
  EXPECT_EQ(reason_for({{"NodeNotReady", 35}, {cordon, 39}}), Reason::node_failed);
}

TEST(Failure, APodThatItsKubeletRejectedIsNamedWithTheKubeletsWords) {
  for (const std::string reason : {"UnexpectedAdmissionError", "OutOfgoogle.com/tpu"}) {
    Fixture failed = failed_with({{143, 41}});
    failed.pods.push_back(a_pod("w-slice-job-0-1-a", "node-1"));
    failed.pods[1]["status"] = {{"phase", "Failed"}, {"reason", reason}, {"message", "no chips"}};
    Fixture restarted = restarted_by("BackoffLimitExceeded", "");
    restarted.events[3] = an_event("w-slice-job-0-1-a", reason, "no chips", 40);
    for (const Answer& answer : {explain(failed), explain(restarted)}) {
      EXPECT_EQ(answer.reason, Reason::pod_rejected);
      EXPECT_EQ(answer.failure->summary, "node node-1 refused to run worker 1 of slice 0");
      EXPECT_EQ(answer.evidence, std::vector{reason + ": no chips"});
    }
  }
}

TEST(Failure, AnEvictionNamesWhatRanOut) {
  const auto answer_to = [](const std::string& message) {
    Fixture evidence = failed_with({{143, 41}, {250, 40}});
    evidence.pods[1]["status"]["conditions"].push_back(holding("DisruptionTarget", 40));
    if (!message.empty())
      evidence.pods[1]["status"].update({{"reason", "Evicted"}, {"message", message}});
    const Answer answer = explain(evidence);
    return to_string(answer.reason) + ": " + answer.summary;
  };
  const std::string host = "NodePressure: node node-1, which ran worker 1 of slice 0, ";
  EXPECT_EQ(answer_to("The node was low on resource: ephemeral-storage. Threshold quantity: 1"),
            host + "ran out of disk, and evicted it");
  EXPECT_EQ(answer_to("The node was low on resource: memory. "),
            host + "ran out of memory, and evicted it");
  EXPECT_EQ(answer_to(""), host + "had run out of disk or memory when it was stopped");
  EXPECT_TRUE(answer_to(R"(Usage of EmptyDir volume "a" exceeds the limit "1Gi". )")
                  .starts_with("OutOfDisk: worker 1"));
}

TEST(Failure, ARunThatGaveUpSaysSo) {
  Fixture evidence = failed_with({{1, 40}});
  evidence.logs["w-slice-job-0-0-a"] = {{.text = "slipway: this run gives up after 100 restarts"}};
  EXPECT_EQ(explain(evidence).reason, Reason::too_many_restarts);
  EXPECT_TRUE(explain(evidence).summary.starts_with("it gave up after 100 restarts,"));
}

TEST(Answer, AFailureIsToldApartOnlyWhereSomethingElseBlocksTheRun) {
  Fixture evidence = a_run(Status::starting);
  evidence.run.restarts = 1;
  const auto text = [&] { return to_text(explain(evidence), evidence); };
  EXPECT_TRUE(text().contains("1 restart")) << text();
  EXPECT_FALSE(text().contains("Before that")) << text();
  evidence.pods = Json::array({a_pod("w-slice-job-0-0-a", "")});
  EXPECT_TRUE(text().contains("Before that:\n  the cause is unknown")) << text();
}

TEST(Answer, AReasonIsNamedInCamelCase) {
  EXPECT_EQ(to_string(Reason::running), "Running");
  EXPECT_EQ(to_string(Reason::waiting_for_capacity), "WaitingForCapacity");
  EXPECT_EQ(to_string(Reason::unknown), "Unknown");
}

TEST(Answer, ALongSilenceIsUnknownWithTheWarnings) {
  Fixture evidence = a_run(Status::starting);
  evidence.events.push_back(an_event("", "Odd", "strange", 55));
  evidence.events.push_back(an_event("", "FailedCreate", "follower pod node selector", 55));
  for (Event& event : evidence.events) event.type = "Warning";
  EXPECT_EQ(explain(evidence).reason, Reason::starting);
  evidence.now += 1h;
  const Answer answer = explain(evidence);
  EXPECT_EQ(answer.reason, Reason::unknown);
  EXPECT_TRUE(answer.evidence.back().ends_with("Odd: strange"));
  EXPECT_FALSE(joined(answer.evidence, " ").contains("follower"));
}

TEST(Events, ThoseOfANamesakeOrOfALongerNameAreNotTheRuns) {
  Fixture evidence = a_run(Status::running);
  evidence.run.created = at(10);
  const auto is_its = [&](const std::string& kind, const std::string& name, int minute = 10) {
    Event event = an_event(name, "", "", minute);
    event.kind = kind;
    return concerns(event, evidence);
  };
  EXPECT_TRUE(is_its("Pod", "w-slice-job-10-2-abcde"));
  EXPECT_TRUE(is_its("Job", "w-slice-job-10"));
  EXPECT_FALSE(is_its("Job", "w-slice-job-10", 9));
  EXPECT_FALSE(is_its("Job", "w-slice-job-1-slice-job-0"));
}

TEST(Printable, LetsThroughOnlyWholeHarmlessCharacters) {
  EXPECT_EQ(printable("é☃😀\n"), "é☃😀\n");
  EXPECT_EQ(printable("\x9b|\xc2\x9b|\xc0\x9b|\xe2\x80"), R"(\x9b|\x9b|\xc0\x9b|\xe2\x80)");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
}

}  // namespace
}  // namespace slipway::why
