#include "decide/cluster/own/installation.hpp"
#include "decide/cluster/own/objects.hpp"
#include "decide/cluster/own/rights.hpp"
#include "decide/cluster/own/standing.hpp"
#include "decide/queues/rbac.hpp"
#include "world.hpp"

namespace slipway::cluster {
namespace {

const std::string our_image = "gcr.io/p/slipway-controller@sha256:1";
const ControllerWish our_wish{.edition = "0.2.0.50"};

plan::Plan own_steps(const ControllerSite& site, const ControllerWish& wish = our_wish) {
  plan::Plan steps;
  plan_own_controller(steps, wish, site);
  check_ids(steps);
  return steps;
}

Json& own_deployment(ControllerSite& site) {
  return site.objects[k8s::controller_deployment.path()];
}

ControllerSite site_after(const plan::Plan& steps, ControllerSite site) {
  for (const plan::Step& it : steps) {
    if (const auto* apply = std::get_if<plan::ApplyObject>(&it.action))
      site.objects[k8s::ref_of(apply->object).path()] = apply->object;
    if (const auto* removal = std::get_if<plan::DeleteObject>(&it.action))
      site.objects.erase(removal->ref.path());
  }
  return site;
}

ControllerSite running_site() {
  ControllerSite site = site_after(own_steps({.project = "p"}), {.project = "p"});
  own_deployment(site)["spec"]["template"]["spec"]["containers"][0]["image"] = our_image;
  own_deployment(site)["status"]["readyReplicas"] = 1;
  return site;
}

TEST(OwnController, NothingIsAppliedBeforeThePushAndNoStepCanFailThePlan) {
  plan::Plan steps = {{"cluster"}, {"wait/jobset"}, {"wait/kueue"}};
  plan_own_controller(steps, our_wish, {.project = "p"});
  EXPECT_EQ(step(steps, "image/controller").after, Strings{}) << "it overlaps with GKE's work";
  for (const plan::Step& it : steps | std::views::drop(4)) {
    EXPECT_TRUE(it.is_optional && waits_for(steps, it.id, "cluster")) << it.id;
    EXPECT_TRUE(waits_for(steps, it.id, "image/controller")) << it.id;
  }
  ASSERT_EQ(steps.back().id, "install/controller");
  for (const std::string& id : all_ids(steps))
    EXPECT_TRUE(id == steps.back().id || waits_for(steps, steps.back().id, id)) << id;
  EXPECT_TRUE(std::get<plan::ApplyObject>(steps.back().action).runs_pushed_image);
}

TEST(OwnController, OnlyALaterEditionReplacesOneThatRuns) {
  ControllerSite site = running_site();
  EXPECT_FALSE(needs_own_image(our_wish, site));
  EXPECT_EQ(all_ids(own_steps(site)), Strings{});
  for (const char* later : {"0.2.0.51", "0.10.0.0"})
    EXPECT_EQ(all_ids(own_steps(site, {later})),
              (Strings{"image/controller", "install/controller"}));

  site.objects.erase(k8s::ref_of(ledger_definition()).path());
  EXPECT_EQ(own_steps(site).size(), 1U);
  own_deployment(site)["status"] = nullptr;
  for (const char* earlier : {"0.2.0.49", "0.1.9.99"}) {
    const ControllerWish wish{.edition = earlier, .rebuilds = true};
    EXPECT_FALSE(needs_own_image(wish, site));
    EXPECT_EQ(all_ids(own_steps(site, wish)), Strings{});
  }
  EXPECT_REFUSED(own_steps(site, {"0.1.0.0", true, "r.example/x"}), "a later slipway");
}

TEST(OwnController, TheImageIsComparedIfItIsDownOrOnRequest) {
  ControllerSite site = running_site();
  EXPECT_TRUE(needs_own_image({.edition = our_wish.edition, .rebuilds = true}, site));
  EXPECT_TRUE(needs_own_image({our_wish.edition, true, "r.example/x"}, site));
  own_deployment(site)["status"] = nullptr;
  ASSERT_TRUE(needs_own_image(our_wish, site));
  const auto ids_with = [&](const OwnImage& image) {
    site.image = image;
    return all_ids(own_steps(site));
  };
  EXPECT_EQ(ids_with({our_image, true}), Strings{});
  EXPECT_EQ(ids_with({our_image, false}), Strings{"image/controller"});
  EXPECT_EQ(ids_with({our_image + "2", true}), Strings{"install/controller"});
  own_deployment(site)["spec"]["replicas"] = 0;
  EXPECT_EQ(ids_with({our_image, true}), Strings{"install/controller"});
}

TEST(OwnController, LeavingItOutIsRememberedAndKeepsTheLedgers) {
  const ControllerWish without{our_wish.edition, false};
  const plan::Plan removal = own_steps(running_site(), without);
  EXPECT_TRUE(std::ranges::none_of(removal, &plan::Step::is_optional));
  const ControllerSite site = site_after(removal, running_site());
  EXPECT_EQ(list_of(site.objects | std::views::values, k8s::name_of),
            (Strings{"slipway-system", "slipway-attribution", "slipway-attribution",
                     "auditrecords.slipway.internal", "capacitysheets.slipway.internal",
                     "ledgers.slipway.internal", "timesheets.slipway.internal"}));
  EXPECT_EQ(all_ids(own_steps(site, without)), Strings{});
  EXPECT_EQ(all_ids(own_steps(site, {"9.0.0.0"})), Strings{});
  const plan::Plan again = own_steps(site, {our_wish.edition, true});
  EXPECT_FALSE(again.front().is_optional);
  EXPECT_EQ(again.back().id, "install/controller");
}

TEST(OwnController, ItsImageGoesToTheProjectsRepository) {
  EXPECT_EQ(controller_repository(our_wish, {.project = "example.com:p"}),
            "gcr.io/example.com/p/slipway-controller");
  ControllerSite site{.project = "p"};
  site.take_in({.is_region_set_up = true}, request(1));
  EXPECT_EQ(controller_repository(our_wish, site),
            "us-east5-docker.pkg.dev/p/slipway/slipway-controller");
  site = running_site();
  site.project = "another";
  EXPECT_EQ(controller_repository(our_wish, site), "gcr.io/p/slipway-controller");
  EXPECT_REFUSED(own_steps({}), "--project or --image-repository");
}

TEST(OwnController, ASlipwayWithNoProgramForTheNodesPushesNothingAndHarmsNothing) {
  EXPECT_REFUSED(own_steps({.project = "p", .has_program = false}), "x86-64 Linux");
  ControllerSite site = running_site();
  site.has_program = false;
  EXPECT_EQ(all_ids(own_steps(site)), Strings{});
  EXPECT_REFUSED(own_steps(site, {"9.0.0.0"}), "x86-64 Linux");
  EXPECT_EQ(all_ids(own_steps(site, {our_wish.edition, false})),
            all_ids(own_steps(running_site(), {our_wish.edition, false})));
  own_deployment(site)["status"] = nullptr;
  EXPECT_FALSE(needs_own_image(our_wish, site));
  EXPECT_REFUSED(own_steps(site), "x86-64 Linux");
}

TEST(OwnController, AutopilotGetsNoAffinity) {
  Request wanted = request(1);
  for (const bool is_autopilot : {false, true}) {
    wanted.settings["autopilot"]["enabled"] = is_autopilot;
    ControllerSite site{.project = "p"};
    site.take_in({}, wanted);
    site = site_after(own_steps(site), site);
    const auto pod = decode<k8s::Deployment>(own_deployment(site)).pod.spec;
    EXPECT_EQ(pod.has_affinity_for({{node_label::gpu_accelerator, "nvidia-l4"}}), is_autopilot);
    EXPECT_EQ(pod.has_affinity_for({{node_label::tpu_accelerator, "tpu7x"}}), is_autopilot);
    EXPECT_TRUE(pod.has_affinity_for({}));
  }
}

TEST(OwnController, ItHasNoWildcardAndNoSecretButNamedOnesOfItsOwn) {
  for (const Json& object : controller_rights()) {
    for (const Json& rule : field(object, {"rules"})) {
      EXPECT_FALSE(compact_json(rule).contains('*'));
      if (!compact_json(rule["resources"]).contains("secrets")) continue;
      EXPECT_TRUE(object["kind"] == "Role" && rule.contains("resourceNames")) << rule;
    }
  }
}

TEST(OwnController, OlderQueuesGetTheLedgerFromItsInstallationAndShowNoDrift) {
  ControllerSite site = running_site();
  const std::vector<Json> roles = queues::cluster_roles({"a-map"});
  for (const Json& role : roles) site.objects[k8s::ref_of(role).path()] = role;
  const auto queue_steps = [&] {
    plan::Plan steps;
    queues::Planner planner{steps, site.objects};
    for (const Json& role : roles) plan_shared_role(planner, role, {});
    return steps;
  };
  EXPECT_EQ(all_ids(queue_steps()), Strings{});
  EXPECT_EQ(own_steps(site).size(), 3U);
  site = site_after(own_steps(site), site);
  EXPECT_EQ(all_ids(queue_steps()) + all_ids(own_steps(site)), Strings{});

  Json& member = site.objects[k8s::ref_of(roles[0]).path()];
  const Json whole = member;
  member["rules"].back()["verbs"].push_back("delete");
  EXPECT_EQ(std::get<plan::ApplyObject>(queue_steps().at(0).action).object, whole);
}

TEST(OwnController, ItsStandingSaysOnlyWhatWasSeen) {
  const char* fresh = R"({"metadata": {"name": "l"}, "spec": {"holderIdentity": "a",
    "leaseDurationSeconds": 15, "renewTime": "2027-01-01T11:59:55.000000Z"}})";
  const std::string stale = replace_all(fresh, "11:59", "11:00");
  const char* ready = R"({"metadata": {"name": "d"}, "spec": {"replicas": 1},
    "status": {"readyReplicas": 1}})";
  const char* unready = R"({"metadata": {"name": "d"}, "spec": {"replicas": 1}})";
  const char* rolling = R"({"metadata": {"name": "d"}, "spec": {"replicas": 1},
    "status": {"readyReplicas": 1, "replicas": 2, "updatedReplicas": 1}})";
  const char* unpulled = R"([{"status": {"containerStatuses": [{"state": {"waiting":
    {"reason": "ImagePullBackOff", "message": "403"}}}]}}])";
  const char* crashed = R"([{"status": {"containerStatuses": [{"lastState": {"terminated":
    {"exitCode": 137, "reason": "OOMKilled"}}}]}}])";
  const char* homeless = R"([{"status": {"conditions": [{"type": "PodScheduled",
    "reason": "Unschedulable", "message": "0/2 nodes"}]}}])";
  struct Case {
    // Empty is what may not be read.
    std::string lease, deployment, pods, state, words;
    bool is_starting = false;
  };
  const std::vector<Case> cases = {
      {fresh, ready, "[]", "up", "it is up\n"},
      {fresh, "", "[]", "up", "it is up\n"},
      {fresh, rolling, "[]", "up", "it is up\n", true},
      {fresh, rolling, unpulled, "up", "its new pod is not"},
      {"null", "null", "[]", "absent", "next: run `install`"},
      {"null", "", "[]", "absent", "ask an administrator to run `install`"},
      {"", "", "[]", "unknown", "you may not read"},
      {"null", unready, "[]", "down", "has not started yet", true},
      {"null", unready, unpulled, "down", "roles/artifactregistry.reader"},
      {"null", unready, homeless, "down", "0/2 nodes"},
      {fresh, unready, crashed, "down", "code 137 (OOMKilled)"},
      {stale, "", "[]", "down", "last up at 2027-01-01T11:00:55"},
      {stale, R"({"metadata": {"name": "d"}})", "[]", "down", "scaled to nothing"}};
  const Time noon = parse_time("2027-01-01T12:00:00Z").value();
  for (const Case& it : cases) {
    ControllerSigns signs{.pods = decode<std::vector<k8s::Pod>>(json(it.pods))};
    if (!it.lease.empty()) signs.lease = decode<k8s::Lease>(json(it.lease));
    if (!it.deployment.empty()) signs.deployment = decode<k8s::Deployment>(json(it.deployment));
    const ControllerStanding standing = standing_of(signs, noon, "install");
    EXPECT_EQ(standing.state, it.state) << it.words;
    EXPECT_EQ(standing.is_starting, it.is_starting) << it.words;
    EXPECT_SAYS(to_text(standing), it.words);
  }
  const ControllerStanding off =
      standing_of({.home = decode<k8s::Object>(controller_namespace(false))}, noon, "");
  EXPECT_EQ(off.state + off.next, "off");
}

}  // namespace
}  // namespace slipway::cluster
