#include "decide/cluster/controller_versions.hpp"
#include "decide/cluster/releases/kueue_gates.hpp"
#include "decide/why/answer.hpp"
#include "decide/workload/barrier.hpp"
#include "decide/workload/job_set.hpp"
#include "decide/workload/pathways/images.hpp"
#include "decide/workload/runs/pausing.hpp"
#include "world.hpp"

// Releases of Kueue and JobSet other than the sandbox's, and what depends on a release.
namespace slipway::cluster {
namespace {

Json& deployment_in(World& world, const PinnedController& controller) {
  return world.objects[deployment_of(controller).path()];
}

World running(const std::string& kueue, const std::string& job_set) {
  World world = made(request(1));
  for (const auto& [controller, tag] : {std::pair(pinned_kueue, kueue), {pinned_jobset, job_set}}) {
    deployment_in(world, controller)["spec"]["template"]["spec"]["containers"][0]["image"] =
        "mirror.example:5000/" + std::string(controller.name) + ":" + tag;
  }
  return world;
}

World configured(World world, const std::string& settings) {
  world.objects[kueue_config.path()]["data"]["controller_manager_config.yaml"] = settings;
  return world;
}

TEST(ControllerUpgrade, ChangesOnlyTheImageAndResumesWhereItStopped) {
  World world = running("v0.17.1@sha256:abc", "v0.10.1");
  const plan::Plan steps = plan_controller_upgrade(world).steps;
  EXPECT_EQ(all_ids(steps), (Strings{"upgrade/jobset", "image/jobset", "wait/jobset",
                                     "upgrade/kueue", "image/kueue", "wait/kueue", "trial"}));
  EXPECT_TRUE(waits_for(steps, "upgrade/kueue", "wait/jobset"));
  EXPECT_TRUE(step(steps, "upgrade/kueue").needs_consent);
  EXPECT_EQ(std::get<plan::PatchObject>(step(steps, "image/kueue").action).patch,
            json(R"({"spec": {"template": {"spec": {"containers":
                [{"name": "manager", "image": "mirror.example:5000/kueue:v0.19.2"}]}}}})"));

  world = running("v0.19.2", "v0.13.0");
  EXPECT_TRUE(plan_controller_upgrade(world).steps.empty());
  deployment_in(world, pinned_kueue)["status"].update({{"replicas", 2}, {"updatedReplicas", 1}});
  EXPECT_EQ(all_ids(plan_controller_upgrade(world).steps), (Strings{"wait/kueue", "trial"}));
}

TEST(ControllerUpgrade, NeverDowngradesAndRefusesWhatItCouldBreak) {
  const ControllerUpgrade newer = plan_controller_upgrade(running("v0.20.0", "main"));
  EXPECT_TRUE(newer.steps.empty());
  EXPECT_EQ(newer.versions, (StringMap{{"kueue", "v0.20.0"}, {"jobset", "main"}}));
  EXPECT_SAYS(newer.warnings.at(0), "JobSet is left as it is");
  EXPECT_EQ(plan_controller_upgrade(running("v0.15.2", "v0.13.0")).warnings.size(), 3);

  EXPECT_REFUSED(plan_controller_upgrade(World()), "cluster adapt");
  EXPECT_REFUSED(plan_controller_upgrade(running("v0.14.3", "v0.11.1")), "Kueue is too old");
  World world = running("v0.15.2", "v0.11.1");
  const std::string gate = "TASProfileLeastFreeCapacity: true\n";
  EXPECT_REFUSED(plan_controller_upgrade(configured(world, "featureGates:\n  " + gate)),
                 "no longer has");
  EXPECT_FALSE(plan_controller_upgrade(configured(world, "#  " + gate)).steps.empty());
  deployment_in(world, pinned_kueue)["metadata"]["labels"]["app.kubernetes.io/managed-by"] = "Helm";
  EXPECT_REFUSED(plan_controller_upgrade(world), "Helm manages it");
}

TEST(ControllerUpgrade, KeepsKueueActingAsItDid) {
  const auto added = [](const std::string& version, const std::string& settings) {
    World world =
        configured(running(version, "v0.13.0"), "kind: Configuration # ours\n" + settings);
    const k8s::FeatureGates before = kueue_settings(world).gates;
    world = after(plan_controller_upgrade(world).steps, world);
    EXPECT_SAYS(compact_json(world.object(kueue_config)), "# ours");
    Strings gates;
    for (const auto& [name, is_on] : kueue_settings(world).gates) {
      if (!before.contains(name)) gates.push_back((is_on ? "+" : "-") + name);
    }
    return replace_all(joined(gates, " "), "KueueDRA", "");
  };
  const std::string extensions = "-IntegrationExtendedResource -IntegrationPartitionableDevices";
  EXPECT_EQ(added("v0.17.8", "featureGates: {ReclaimablePods: false}"),
            "+DisableWaitForPodsReady -Integration " + extensions +
                " -RejectWorkloadsWhenDRADisabled -SchedulingEquivalenceHashing");
  EXPECT_EQ(added("v0.18.2", "waitForPodsReady: {timeout: 1h}"), "");
  EXPECT_EQ(added("v0.18.2", "waitForPodsReady: {enable: false}"), "+DisableWaitForPodsReady");
  EXPECT_EQ(added("v0.18.2", "featureGates: {KueueDRAIntegration: false}"),
            "+DisableWaitForPodsReady " + extensions);
  EXPECT_EQ(added("v0.19.0", ""), "");
}

TEST(ControllerUpgrade, AddsGatesToTheArgumentsOfAKueueThatHasThemThere) {
  World world = configured(running("v0.18.2", "v0.13.0"), "kind: Configuration");
  Json& manager = deployment_in(world, pinned_kueue)["spec"]["template"]["spec"]["containers"][0];
  manager["args"] = Strings{"--config=c", "--feature-gates", "PartialAdmission=false"};
  const plan::Plan steps = plan_controller_upgrade(world).steps;
  EXPECT_EQ(all_ids(steps), (Strings{"upgrade/kueue", "image/kueue", "wait/kueue", "trial"}));
  EXPECT_SAYS(compact_json(std::get<plan::PatchObject>(step(steps, "image/kueue").action).patch),
              "\"PartialAdmission=false,DisableWaitForPodsReady=true\"");
  manager["args"] = Strings{"--feature-gates=LendingLimit=true"};
  EXPECT_REFUSED(plan_controller_upgrade(world), "the feature gate LendingLimit");
}

// The objects that a step applies, of a manifest with one of each kind that matters.
Json applied_by(const plan::InstallController& install) {
  const std::string hooks = "admissionregistration.k8s.io/v1";
  std::vector<Json> manifest = {
      k8s::make(deployment_of(install.controller), nullptr), k8s::make(kueue_config, nullptr),
      k8s::make({{"v1", "Secret"}, "n", "s"}, nullptr),
      k8s::make({{"apiextensions.k8s.io/v1", "CustomResourceDefinition"}, "", "d"}, nullptr),
      k8s::make({{hooks, "MutatingWebhookConfiguration"}, "", "m"},
                json(R"({"webhooks": [{"name": "pod", "failurePolicy": "Fail", "rules": [2]},
                                      {"name": "new", "failurePolicy": "Fail"}]})"))};
  Json by_kind;
  for (const auto& round : install_rounds(std::move(manifest), install)) {
    for (const Json& object : round) by_kind[text_field(object, {"kind"})] = object;
  }
  return by_kind;
}

TEST(ControllerUpgrade, KeepsTheConfigurationTheCertificateAndTheReachOfWebhooks) {
  const Json present = json(R"({"kind": "MutatingWebhookConfiguration", "webhooks":
      [{"name": "pod", "failurePolicy": "Ignore", "namespaceSelector": {"a": 1}, "rules": [1]}]})");
  const Json applied = applied_by({pinned_kueue, nullptr, true, std::vector<Json>(1, present)});
  EXPECT_EQ(applied.size(), 2);
  EXPECT_TRUE(applied.contains("CustomResourceDefinition"));
  EXPECT_EQ(applied["MutatingWebhookConfiguration"]["webhooks"], json(R"([
      {"name": "pod", "failurePolicy": "Ignore", "namespaceSelector": {"a": 1}, "rules": [2]},
      {"name": "new", "failurePolicy": "Fail"}])"));
}

TEST(SliceController, IsInstalledBeforeAQueueNamesItsCheckAndLeavesGkesDefinitionAlone) {
  World world = made(request(1));
  Request wanted = request(1, "tpu7x-4x4x4", Capacity::on_demand);
  wanted.groups[0].name = "cubes";
  wanted.groups[0].slicing = Slicing::super;
  const plan::Plan steps = steps_of(wanted, world);
  const std::string check = "wait/admissioncheck/ss-kueue-operator";
  EXPECT_TRUE(waits_for(steps, "install/slice-controller", "update/addonsConfig"));
  EXPECT_TRUE(waits_for(steps, check, "wait/slice-controller"));
  EXPECT_TRUE(waits_for(steps, "clusterqueue/cluster-queue", check));
  const Json applied = applied_by({pinned_slice_controller});
  EXPECT_TRUE(applied.contains("Deployment"));
  EXPECT_FALSE(applied.contains("CustomResourceDefinition"));
}

TEST(SliceController, GetsTheImageArgumentsAndRightsOfGooglesGuide) {
  const Json role = json(R"({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
      "metadata": {"name": "slice-controller-manager-role"}, "rules": [{"resources": ["pods"]}]})");
  const Json deployment =
      k8s::make(deployment_of(pinned_slice_controller), json(R"({"spec": {"template":
      {"spec": {"containers": [{"name": "manager", "image": "a/b:v0.8", "args": ["--x"]}]}}}})"));
  const auto rounds = install_rounds({role, deployment}, {pinned_slice_controller});
  EXPECT_EQ(rounds[1][0]["rules"][0], role["rules"][0]);
  EXPECT_SAYS(compact_json(rounds[1][0]), "slices/status");
  EXPECT_SAYS(compact_json(rounds[2][0]), R"("a/b:v0.10")");
  EXPECT_SAYS(compact_json(rounds[2][0]), R"(["--x","--feature-gates=)");
}

TEST(AdmissionChecks, AnAdministratorsCheckLetsGoOfAFlavorThatHasLeft) {
  World world = made(request(1));
  world.objects[cluster_queue.path()]["spec"]["admissionChecksStrategy"]["admissionChecks"] =
      json(R"([{"name": "all"}, {"name": "gone", "onFlavors": ["1xv6e-8"]},
               {"name": "some", "onFlavors": ["1xv6e-8", "1xv5p-16"]}])");
  EXPECT_EQ(made(request(1), world).object(cluster_queue)["spec"]["admissionChecksStrategy"],
            json(R"({"admissionChecks":
                [{"name": "all"}, {"name": "some", "onFlavors": ["1xv5p-16"]}]})"));
}

TEST(ControllerFaults, AreThoseOfTheReleaseAndItsSettings) {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"v0.17.0", "", ""},
      {"v0.17.1", "", "mark a new workload finished"},
      {"v0.16.7", "", "mark a new workload finished"},
      {"v0.17.2", "featureGates:\n  FinishOrphanedWorkloads: false", ""},
      {"v0.17.2", R"({"featureGates": {"FinishOrphanedWorkloads":  false}})", ""},
      {"v0.18.4", "", ""},
      {"v0.19.0", "", ""},
      {"v0.19.0", "kind: Configuration\n#waitForPodsReady:\n#  timeout: 5m", "within 30 minutes"},
      {"v0.19.0", "waitForPodsReady:\n  timeout: 24h", ""},
      {"v0.19.2", "featureGates: {DisableWaitForPodsReady: true}", ""},
      {"main", "", ""}};
  for (const auto& [version, settings, words] : cases) {
    const auto faults = faults_of_kueue(configured(running(version, "v0.13.0"), settings));
    ASSERT_EQ(faults.size(), words.empty() ? 0 : 1) << version << settings;
    if (!words.empty()) {
      EXPECT_SAYS(faults[0].problem, words);
    }
  }
  const auto warning_under = [](const std::string& version) {
    World world = running("v0.17.8", version);
    return pathways_deadlock(decode<k8s::Deployment>(deployment_in(world, pinned_jobset)));
  };
  EXPECT_SAYS(warning_under("v0.12.0"), "can hang");
  EXPECT_EQ(warning_under("v0.13.0"), "");
  EXPECT_EQ(outdated_controllers(running("v0.20.0", "v0.11.1")).size(), 1);
}

// A run that is not admitted, whose Kueue Workload has this status.
why::Evidence queued_with(std::string_view status, bool is_active = true) {
  why::Evidence evidence;
  evidence.job_set = decode<k8s::JobSet>(json(R"({"metadata": {"name": "w", "uid": "w"},
      "spec": {"suspend": true, "replicatedJobs": [{"name": "slice-job", "replicas": 1}]}})"));
  evidence.kueue_workload =
      decode<k8s::KueueWorkload>(Json{{"metadata", {{"name", "k"}, {"uid", "k1"}}},
                                      {"spec", {{"active", is_active}, {"queueName", "q"}}},
                                      {"status", json(status)}});
  evidence.run = workload::run_of(evidence.job_set, &evidence.kueue_workload);
  return evidence;
}

TEST(OtherKueues, EachReasonForHavingNoQuotaHasItsStatusAndItsAnswer) {
  const std::string bypassed = "Bypassed scheduling evaluation";
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"Misconfigured", "invalid namespace selector", "Inadmissible Inadmissible"},
      {"Suspended", "LocalQueue q is inactive", "Inadmissible Inadmissible"},
      {"PendingEvaluation", "Workload is pending evaluation", "Submitted Submitted"},
      {"WaitingForQuota", bypassed, "WaitingForQuota WaitingForQuota"},
      {"ExceedsMaxQuota", bypassed, "WaitingForQuota ExceedsQuota"},
      {"NoMatchingFlavor", bypassed, "WaitingForQuota NoMatchingQuota"},
      {"TopologyPlacementFailed", bypassed, "WaitingForQuota NoRoomInTopology"},
      {"Waiting", "waiting for all admitted workloads to be in PodsReady condition",
       "WaitingForQuota AdmissionBlocked"}};
  for (const auto& [reason, message, expected] : cases) {
    Json status;
    status["conditions"][0] = StringMap{
        {"type", "QuotaReserved"}, {"status", "False"}, {"reason", reason}, {"message", message}};
    const why::Evidence evidence = queued_with(compact_json(status));
    EXPECT_EQ(evidence.run.state.reason + " " + to_string(explain(evidence).reason), expected);
  }
}

TEST(OtherKueues, AWorkloadFinishedByMistakeIsNamedAndResumed) {
  const why::Evidence evidence = queued_with(
      R"({"conditions": [{"type": "Finished", "status": "True", "reason": "OwnerNotFound"}]})");
  EXPECT_EQ(explain(evidence).reason, why::Reason::abandoned);
  const auto deletion = std::get<plan::DeleteObject>(plan_resume(evidence.run).at(0).action);
  EXPECT_EQ(deletion.ref.label() + " " + deletion.uid, "workload/k k1");
  EXPECT_REFUSED(plan_suspend(evidence.run), "resume it first");
}

TEST(OtherKueues, AnEvictionForSlowWorkersSaysWhatTheyWaitedFor) {
  why::Evidence evidence = queued_with(R"({
      "conditions": [{"type": "Evicted", "status": "True", "reason": "PodsReadyTimeout"}],
      "schedulingStats": {"evictions": [{"reason": "PodsReadyTimeout", "count": 2},
                                        {"reason": "PodsReadyTimeout", "count": 1}]}})");
  evidence.events = decode<std::vector<k8s::Event>>(json(R"([{"reason": "Pulling",
      "message": "Pulling image big", "involvedObject": {"kind": "Pod", "name": "p"}}])"));
  const why::Answer answer = explain(evidence);
  EXPECT_EQ(answer.reason, why::Reason::pods_ready_timeout);
  EXPECT_SAYS(joined(answer.evidence, "|"), "Pulling image big|Kueue has stopped it 3 times");

  evidence = queued_with(R"({"conditions": [{"type": "Evicted", "status": "True",
      "reason": "DeactivatedDueToRequeuingLimitExceeded"}]})",
                         false);
  EXPECT_SAYS(evidence.run.state.message, "Kueue took it out");
  EXPECT_SAYS(explain(evidence).summary, "given up");
}

TEST(InactiveChecks, AreNamedByWhyAndByDoctor) {
  why::Evidence evidence = queued_with("{}");
  evidence.local_queues = {decode<std::vector<k8s::LocalQueue>>(json(R"([{"metadata": {"name": "q"},
      "spec": {"clusterQueue": "c"}}])")),
                           true};
  Json queues = json(R"([{"metadata": {"name": "c"}, "status": {"conditions": [{"type": "Active",
      "status": "False", "message": "Can't admit: references inactive AdmissionCheck(s): ss."}]}}])");
  evidence.cluster_queues = {decode<std::vector<k8s::ClusterQueue>>(queues), true};
  EXPECT_SAYS(explain(evidence).summary, "has made admission check ss active");
  EXPECT_SAYS(stopped_queues(evidence.cluster_queues).at(0).problem, "AdmissionCheck(s): ss");
  queues[0]["spec"]["stopPolicy"] = "Hold";
  EXPECT_TRUE(stopped_queues(decode<std::vector<k8s::ClusterQueue>>(queues)).empty());
}

TEST(Leaders, ASliceThatJobSetWillNeverFillIsNamed) {
  const auto summary_for = [](const Strings& phases, Duration age) {
    why::Evidence evidence;
    evidence.run.name = "w";
    evidence.run.state.status = workload::Status::starting;
    evidence.now = Time() + std::chrono::duration_cast<std::chrono::seconds>(age);
    evidence.job_set = decode<k8s::JobSet>(json(R"({"metadata": {"name": "w"}, "spec":
        {"replicatedJobs": [{"name": "slice-job", "template": {"spec": {"parallelism": 2}}}]}})"));
    for (const std::string& phase : phases) {
      Json pod = json(R"({"spec": {"nodeName": "n"}, "metadata": {"name": "w-slice-job-0-0-abcde",
          "labels": {"jobset.sigs.k8s.io/replicatedjob-name": "slice-job"}}})");
      pod["metadata"]["annotations"][k8s::annotation::exclusive_topology] = "pool";
      pod["metadata"]["creationTimestamp"] = format_time(Time());
      pod["status"]["phase"] = phase;
      evidence.pods.push_back(decode<k8s::Pod>(pod));
    }
    return explain_leaders(evidence).value_or(why::Answer()).summary;
  };
  EXPECT_SAYS(summary_for({"Succeeded"}, 5min), "ended before");
  EXPECT_SAYS(summary_for({"Failed", "Running"}, 5min), "was replaced");
  EXPECT_EQ(summary_for({"Succeeded"}, 5s), "");
  EXPECT_EQ(summary_for({"Running"}, 5min), "");
}

TEST(Leaders, OfOneSliceWaitForTheirFollowers) {
  const auto waits = [](const std::string& device) {
    return !workload::barrier_arguments({.name = "w", .device = device_named(device)}).empty();
  };
  EXPECT_TRUE(waits("v5p-16"));
  EXPECT_TRUE(waits("n2-standard-32-2"));
  EXPECT_FALSE(waits("v6e-4"));
  workload::Spec probe{.name = "p", .device = device_named("v5p-16"), .image = "x", .command = "y"};
  probe.labels[workload::probe_label] = "1";
  EXPECT_FALSE(compact_json(build_job_set(probe)).contains("exclusive-topology"));
}

TEST(PathwaysImages, ComeFromOneRelease) {
  const std::string google = "us-docker.pkg.dev/cloud-tpu-v2-images/";
  const auto chosen = [&](const std::string& proxy, const std::string& server,
                          const std::string& sidecar = "") {
    workload::Pathways pathways{.colocated_python_image = sidecar};
    choose_images(pathways, proxy, server);
    return replace_all(pathways.proxy_image + " " + pathways.server_image, google, "");
  };
  EXPECT_EQ(chosen("", ""),
            "cloud-pathways/proxy_server:20261117-jax_0.12.0.1 "
            "cloud-pathways/server:20261117-jax_0.12.0.1");
  EXPECT_EQ(chosen("", google + "pathways/server:jax-0.9.0"),
            "pathways/proxy_server:jax-0.9.0 pathways/server:jax-0.9.0");
  EXPECT_EQ(chosen(google + "pathways/proxy_server@sha256:a", ""),
            "pathways/proxy_server@sha256:a pathways/server:latest");
  EXPECT_EQ(chosen("", "", google + "cloud-pathways/colocated_python_sidecar:jax-0.11.2"),
            "cloud-pathways/proxy_server:jax-0.11.2 cloud-pathways/server:jax-0.11.2");
  EXPECT_EQ(chosen("", "", "mine"), "pathways/proxy_server:latest pathways/server:latest");
  EXPECT_EQ(chosen("a", "b"), "a b");
}

}  // namespace
}  // namespace slipway::cluster
