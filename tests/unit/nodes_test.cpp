#include "decide/cluster/capacity/quota.hpp"
#include "decide/cluster/capacity/release.hpp"
#include "decide/cluster/capacity/shrink.hpp"
#include "decide/nodes/cordoning.hpp"
#include "decide/nodes/findings.hpp"
#include "decide/nodes/listing.hpp"
#include "decide/nodes/replacing.hpp"
#include "decide/queues/view.hpp"
#include "decide/recovery/fleet.hpp"
#include "model/k8s/withheld.hpp"
#include "world.hpp"

namespace slipway::cluster::bad_nodes {
namespace {

using Chips = std::map<std::string, double>;

const char* const cordoned = R"({"spec": {"unschedulable": true}})";
const char* const convicted = R"({"status": {"conditions": [{"type": "Ready", "status": "True"},
    {"type": "FailedValidation", "status": "True", "message": "failed the speed check"}]}})";
const char* const dead = R"({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})";

// Gives each pool of the device its nodes, named POOL-N, and its instance group.
World with_nodes(World world, const std::string& type = "v5p-16") {
  const Device& device = device_named(type);
  world.nodes["items"] = Json::array();
  for (const Pool& pool : pools_of(world.gke())) {
    if (!pool.slice) continue;
    pool_called(world, pool.name)["instanceGroupUrls"] = {
        "https://x/projects/p/zones/us-east5-a/instanceGroupManagers/" + pool.name + "-grp"};
    for (int i = 0; i < pool.initial_node_count; ++i) {
      Json node = json(R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})");
      node["metadata"]["uid"] = node["metadata"]["name"] = pool.name + "-" + std::to_string(i);
      StringMap labels = node_labels(device);
      labels.insert({{node_label::pool, pool.name},
                     {node_label::machine_type, device.machine_type},
                     {"topology.kubernetes.io/zone", zone_a}});
      node["metadata"]["labels"] = labels;
      node["status"]["allocatable"][resource_name(device)] = device.chips_per_host;
      world.nodes["items"].push_back(node);
    }
  }
  return world;
}

World changed(World world, const std::string& node, const char* patch) {
  for (Json& item : world.nodes["items"]) {
    if (k8s::name_of(item) == node) item.merge_patch(json(patch));
  }
  return world;
}

nodes::FleetSight sight_of(const World& world, const Strings& busy = {}) {
  const Observed observed = world;
  nodes::FleetSight sight;
  sight.nodes = observed.nodes;
  sight.cluster_queues = observed.list<Json>(k8s::kinds::cluster_queue);
  sight.flavors = observed.list<k8s::ResourceFlavor>(k8s::kinds::resource_flavor);
  for (const std::string& node : busy) {
    Json pod = json(R"({"metadata": {"name": "train"},
        "spec": {"containers": [{"resources": {"limits": {"google.com/tpu": 4}}}]}})");
    pod["spec"]["nodeName"] = node;
    sight.pods.push_back(decode<k8s::Pod>(pod));
  }
  return sight;
}

World withheld(const World& world, const std::set<std::string>& lasting, const Strings& busy = {}) {
  plan::Plan steps;
  plan_withholding(steps, sight_of(world, busy), lasting);
  return after(steps, world);
}

std::vector<k8s::ClusterQueue> queues_in(const World& world) {
  return Observed(world).list<k8s::ClusterQueue>(k8s::kinds::cluster_queue);
}

Chips offered(const World& world) {
  Chips chips;
  for (const k8s::ClusterQueue& queue : queues_in(world))
    chips[queue.name] = queue.quotas.front().nominal;
  return chips;
}

Request shared_by_a_and_b(int slices) {
  Request wanted = request(slices);
  for (const char* name : {"a", "b"}) {
    wanted.queues.push_back(
        {.name = name, .name_space = name, .quota = {{"v5p-16", 1}}, .service_account = name});
  }
  return wanted;
}

TEST(Withholding, ASliceThatCannotRunWorkIsNoQuotaUntilItCan) {
  const World whole = with_nodes(made(request(2)));
  World short_of_a_host = whole;
  short_of_a_host.nodes["items"].erase(0);
  for (const World& broken :
       {changed(whole, "c-np-0-1", cordoned), changed(whole, "c-np-0-1", dead), short_of_a_host}) {
    EXPECT_EQ(offered(withheld(broken, {})), (Chips{{"cluster-queue", 16}}));
    World world = withheld(broken, {"c-np-0"});
    EXPECT_EQ(offered(world), (Chips{{"cluster-queue", 8}}));
    // A controller that has just started does not know how long that has lasted.
    EXPECT_EQ(offered(withheld(world, {})), (Chips{{"cluster-queue", 8}}));
    EXPECT_TRUE(steps_of(request(2), world).empty());
    EXPECT_EQ(offered(made(request(3), world)), (Chips{{"cluster-queue", 16}}));
    EXPECT_EQ(queues::within_reach(queues_in(world)[0], {}).quotas.front().nominal, 16);

    world.nodes = whole.nodes;
    health::Findings findings;
    nodes::add_quota_findings(findings, queues_in(world), sight_of(world).nodes);
    EXPECT_EQ(findings.at(0).reason, "QuotaWithheld");
    EXPECT_EQ(offered(withheld(world, {})), (Chips{{"cluster-queue", 16}}));
  }
}

TEST(Withholding, HealthyChipsAlwaysKeepTheirQuota) {
  const World broken = changed(with_nodes(made(request(2))), "c-np-0-1", cordoned);
  EXPECT_EQ(offered(withheld(broken, {"c-np-0"}, {"c-np-0-0", "c-np-0-1"})).at("cluster-queue"),
            16);
  // The quota of a slice that is being released has gone already.
  const World releasing = after(
      {step(plan_release({"p", {"c-np-0"}}, broken).steps, "clusterqueue/cluster-queue")}, broken);
  EXPECT_EQ(offered(withheld(releasing, {"c-np-0"})).at("cluster-queue"), 8);
}

TEST(Withholding, AQuotaThatSomebodyHasSetSinceIsTakenAsItIs) {
  World world = withheld(changed(with_nodes(made(request(2))), "c-np-0-1", cordoned), {"c-np-0"});
  Json& queue = world.objects[cluster_queue.path()];
  queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = "16";
  EXPECT_TRUE(k8s::withheld_from(queue).empty());
  EXPECT_TRUE(steps_of(request(2), world).empty());
}

TEST(Withholding, TakesQuotaThatIsNotInUseAndLetsItsQueueBorrowAsMuch) {
  World world = changed(with_nodes(made(shared_by_a_and_b(2))), "c-np-0-1", cordoned);
  EXPECT_EQ(offered(withheld(world, {"c-np-0"})),
            (Chips{{"a", 8}, {"b", 0}, {"cluster-queue", 0}}));
  world.objects[k8s::Ref{k8s::kinds::cluster_queue, "", "b"}.path()]["status"] = json(
      R"({"flavorsReservation": [{"name": "2xv5p-16", "resources": [{"name": "google.com/tpu", "total": "8"}]}]})");
  world = withheld(world, {"c-np-0"});
  EXPECT_EQ(offered(world), (Chips{{"a", 0}, {"b", 8}, {"cluster-queue", 0}}));
  const auto all = queues_in(world);
  EXPECT_EQ(all[0].quotas.front().borrowing_limit, 8);
  EXPECT_EQ(queues::within_reach(all[0], all).quotas.front().nominal, 8);
  EXPECT_TRUE(steps_of(shared_by_a_and_b(2), world).empty());
  world = withheld(with_nodes(world), {});
  EXPECT_EQ(queues_in(world)[0].quotas.front().borrowing_limit, 0);
  EXPECT_TRUE(steps_of(shared_by_a_and_b(2), world).empty());
}

TEST(Withholding, TheListOfQueuesShowsWhatAShrinkHasLeft) {
  const World world = made(request(1), made(shared_by_a_and_b(2)));
  const auto all = queues_in(world);
  const auto flavors = sight_of(world).flavors;
  const auto summaries = list_of(queues::queues_in(all), [&](const queues::Queue& queue) {
    return queues::summary_of(queue, all, flavors);
  });
  EXPECT_SAYS(queues::to_table(summaries), "v5p-16=0 (of 1)");
  EXPECT_EQ(to_json(summaries.at(1))["available"], json(R"({"v5p-16": 1})"));
  EXPECT_EQ(to_json(summaries.at(2))["available"], json(R"({"v5p-16": 0})"));
  EXPECT_EQ(to_json(summaries.at(2))["quota"], json(R"({"v5p-16": 1})"));
}

TEST(Cordons, CloseTheWholeSliceAndTheControllerLeavesItClosed) {
  const World world = with_nodes(made(request(2)));
  const k8s::Cordon cordon{.reason = "fan", .user = "ana", .time = "2030-01-01T00:00:00Z"};
  EXPECT_EQ(all_ids(nodes::plan_cordons(sight_of(world), {{"c-np-1-0", cordon}})),
            (Strings{"cordon/c-np-1-0", "fence/c-np-1-1", "withhold/cluster-queue"}));
  const World fenced = changed(changed(world, "c-np-1-0", cordoned), "c-np-1-1",
                               R"({"spec": {"taints": [{"key": "slipway/broken-slice"}]}})");
  recovery::Fleet fleet;
  for (const k8s::Node& node : sight_of(fenced).nodes) fleet.add(node);
  EXPECT_TRUE(fleet.taint_changes().empty());
  EXPECT_EQ(all_ids(nodes::plan_uncordons(sight_of(fenced), {"c-np-1-0"})),
            (Strings{"uncordon/c-np-1-0", "fence/c-np-1-1"}));
}

TEST(Cordons, ANoteThatKubectlLeftBehindExplainsNoLaterCordon) {
  auto node = decode<k8s::Node>(json(R"({"spec": {"unschedulable": true, "taints": [
      {"key": "node.kubernetes.io/unschedulable", "timeAdded": "2030-01-01T00:00:01Z"}]}})"));
  for (const auto& [time, is_current] :
       {std::pair("2030-01-01T00:00:00Z", true), std::pair("2029-12-31T00:00:00Z", false)}) {
    node.annotations[k8s::cordon_annotation] = k8s::to_annotation({.reason = "fan", .time = time});
    EXPECT_EQ(k8s::cordon_of(node).has_value(), is_current);
  }
  node.annotations[k8s::cordon_annotation] = "[not a note";
  EXPECT_FALSE(k8s::cordon_of(node));
}

Request gpus(int count) {
  Request wanted = request({}, "l4-1");
  wanted.groups[0].nodes = count;
  return wanted;
}

TEST(Shrinking, TakesTheConvictedThenTheIdleAndLeavesTheBusy) {
  Observed observed = changed(with_nodes(made(gpus(4)), "l4-1"), "c-np-0-2", convicted);
  observed.node_occupants = {{"c-np-0-0", {"train"}}, {"c-np-0-3", {"tune"}}};
  const auto going = [&](int count) {
    const plan::Plan steps = plan_create(gpus(count), observed).steps;
    const plan::Step retire = step(steps, "retire/c-np-0-grp");
    EXPECT_TRUE(retire.needs_consent);
    EXPECT_TRUE(waits_for(steps, "drain/c-np-0", "clusterqueue/cluster-queue"));
    EXPECT_TRUE(waits_for(steps, "resize-pool/c-np-0", retire.id));
    return std::pair(std::get<plan::RetireNodes>(retire.action).body()["instances"], retire.reason);
  };
  EXPECT_EQ(going(3).first, json(R"(["zones/us-east5-a/instances/c-np-0-2"])"));
  EXPECT_EQ(going(2).second,
            "c-np-0-2 failed the speed check; c-np-0-1 has no known fault; no work is interrupted");
  EXPECT_SAYS(going(1).second, "this interrupts \"train\"");
}

TEST(Shrinking, LeavesTheChoiceToGkeWhereAllNodesAreAlike) {
  const plan::Plan steps = steps_of(gpus(1), with_nodes(made(gpus(3)), "l4-1"));
  EXPECT_FALSE(has_step(steps, "drain/c-np-0"));
  EXPECT_EQ(pool_steps(steps), Strings{"resize node pool c-np-0!"});
}

TEST(Shrinking, TakesASliceWithABadHostFirst) {
  for (const char* fault : {convicted, cordoned}) {
    const World world = changed(with_nodes(made(request(3))), "c-np-0-1", fault);
    EXPECT_EQ(pool_steps(steps_of(request(2), world)), Strings{"delete node pool c-np-0!"});
  }
}

TEST(Shrinking, EndsNoWorkForAnotherToolsCordon) {
  World world = changed(with_nodes(made(request(3))), "c-np-0-1", cordoned);
  world.occupants["c-np-0"] = {"train"};
  EXPECT_EQ(pool_steps(steps_of(request(2), world)), Strings{"delete node pool c-np-2!"});

  Observed observed = changed(with_nodes(made(gpus(2)), "l4-1"), "c-np-0-0", cordoned);
  observed.node_occupants = {{"c-np-0-0", {"train"}}};
  EXPECT_EQ(step(plan_create(gpus(1), observed).steps, "retire/c-np-0-grp").reason,
            "c-np-0-1 has no known fault; no work is interrupted");
}

TEST(Replacing, ASliceGetsItsSuccessorFirstAndAnInterruptedRunGoesOn) {
  const World world = with_nodes(made(request(2)));
  EXPECT_TRUE(nodes::needs_new_pool(world, "c-np-0-1"));
  Request wanted = request({}, "v5p-16", {});
  wanted.groups[0].pool_to_replace = "c-np-0";
  const plan::Plan steps = steps_of(wanted, world);
  EXPECT_EQ(pool_steps(steps), (Strings{"create node pool c-np-2", "delete node pool c-np-0!"}));
  EXPECT_TRUE(waits_for(steps, "drain/c-np-0", "pool/c-np-2"));
  EXPECT_EQ(body_of(steps, "pool/c-np-2")["nodePool"]["config"]["spot"], true);
  EXPECT_EQ(pool_steps(steps_of(wanted, after({step(steps, "pool/c-np-2")}, world))),
            Strings{"delete node pool c-np-0!"});
}

TEST(Replacing, ASingleNodeIsRecreatedOrLeftToTheAutoscaler) {
  World world = with_nodes(made(gpus(2)), "l4-1");
  const auto path = [&] {
    const plan::Plan steps = nodes::plan_replacement(world, "c-np-0-1");
    EXPECT_EQ(std::get<plan::DrainPool>(steps.at(0).action).nodes,
              std::set<std::string>{"c-np-0-1"});
    return std::get<plan::RetireNodes>(steps.at(1).action).path();
  };
  EXPECT_SAYS(path(), "/instanceGroupManagers/c-np-0-grp/recreateInstances");
  pool_called(world, "c-np-0")["autoscaling"]["enabled"] = true;
  EXPECT_SAYS(path(), "/deleteInstances");
  world.cluster["autopilot"]["enabled"] = true;
  EXPECT_REFUSED(path(), "Autopilot");
}

Request reserved_or_spot(int slices, bool moves_back = false) {
  Request wanted = request(slices);
  wanted.groups[0].sources = {{Capacity::reservation, zone_a, "r"}, {Capacity::spot, zone_a}};
  wanted.moves_back = moves_back;
  return wanted;
}

World with_room(World world, int hosts) {
  world.rooms[{"", zone_a}] = {{"r", "r", hosts}};
  return world;
}

std::string warnings_of(const Draft& draft) {
  return joined(list_of(draft.findings, &preflight::Finding::as_warning), "\n");
}

TEST(MovingBack, IsOfferedAndThenDoneForAsManyIdleSlicesAsFit) {
  const World fallen = made(reserved_or_spot(3), with_room({}, 0));
  EXPECT_EQ(warnings_of(plan_create(reserved_or_spot(3), fallen)), "");
  World world = with_room(fallen, 5);
  world.occupants["c-np-0"] = {"train"};
  const Draft offer = plan_create(reserved_or_spot(3), world);
  EXPECT_TRUE(offer.steps.empty() && offer.drift.empty());
  EXPECT_SAYS(warnings_of(offer), "reservation r has room for c-np-1 and c-np-2");

  // `cluster update` takes the reservation from the record.
  Request update = request({}, "v5p-16", {});
  update.moves_back = true;
  for (const Request& wanted : {reserved_or_spot(3, true), update}) {
    const plan::Plan steps = steps_of(wanted, world);
    EXPECT_EQ(pool_steps(steps), (Strings{"create node pool c-np-3", "create node pool c-np-4",
                                          "delete node pool c-np-1!", "delete node pool c-np-2!"}));
    EXPECT_EQ(body_of(steps, "pool/c-np-3")["nodePool"]["config"]["reservationAffinity"]["values"],
              json(R"(["r"])"));
  }
  world = with_room(made(update, world), 2);
  const Draft busy = plan_create(update, world);
  EXPECT_TRUE(busy.steps.empty());
  EXPECT_SAYS(warnings_of(busy), "work is running on c-np-0");
  world.occupants.clear();
  world = made(update, world);
  EXPECT_TRUE(recorded_holdings(world, "c").at(0).preferred.empty());
  EXPECT_REFUSED(steps_of(update, world), "no reservation is known");
}

TEST(MovingBack, NamingAReservationForAnOlderFallbackIsNoDrift) {
  const World world = with_room(made(request(2)), 0);
  EXPECT_TRUE(steps_of(reserved_or_spot(2), world).empty());
}

TEST(UnusableUnits, LoseTheirQuotaOnlyAfterTwoMinutesWithoutABreak) {
  using Units = std::set<std::string>;
  const Time start = Time() + 24h;
  nodes::UnusableUnits units;
  EXPECT_FALSE(units.take({"dead", "flapping"}, start));
  EXPECT_TRUE(units.take({"dead"}, start + 60s));
  EXPECT_FALSE(units.take({"dead", "flapping"}, start + 61s));
  EXPECT_EQ(units.lasting(start + 119s), Units{});
  EXPECT_EQ(units.lasting(start + 120s), Units{"dead"});
  EXPECT_EQ(units.lasting(start + 181s), (Units{"dead", "flapping"}));
  EXPECT_TRUE(units.take({}, start + 182s));
  EXPECT_EQ(units.lasting(start + 182s), Units{});
}

Strings group_findings(const World& world, bool asks_gke) {
  const Observed observed = world;
  health::Findings findings;
  nodes::add_group_findings(findings, recorded_holdings(observed, "c"),
                            asks_gke ? observed.cluster : gke::Cluster(), observed.nodes);
  return list_of(findings, &health::Finding::key);
}

TEST(GroupEmpty, IsFoundHoweverTheNodesWereLostButNotIfTheyWereGivenUp) {
  const World whole = with_nodes(made(request(1)));
  const World deleted = with_nodes(after({{.action = plan::DeleteResource{"x/c-np-0"}}}, whole));
  const World repaired = after(plan_quota_repair({}, deleted), deleted);
  World released = with_nodes(after(plan_release({"p", {"c-np-0"}}, whole).steps, whole));
  released = after(plan_quota_repair({}, released), released);
  const World waiting_for_work = with_nodes(made(request(1, "v5p-16", Capacity::flex_start)));
  for (const bool asks_gke : {true, false}) {
    EXPECT_EQ(group_findings(deleted, asks_gke), Strings{"GroupEmpty/v5p-16"});
    EXPECT_EQ(group_findings(repaired, asks_gke), Strings{"GroupEmpty/v5p-16"});
    for (const World& well :
         {whole, released, waiting_for_work, with_nodes(made(request(1), repaired))})
      EXPECT_EQ(group_findings(well, asks_gke), Strings{});
  }
}

}  // namespace
}  // namespace slipway::cluster::bad_nodes
