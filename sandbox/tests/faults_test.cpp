#include "cloud/faults.hpp"

#include "fake_project.hpp"
#include "support/error.hpp"

namespace slipway::sandbox {
namespace {

FaultOutcome inject(FakeProject& project, const FaultRequest& request,
                    const std::set<std::string>& busy = {}) {
  check_fault_request(request);
  return inject_fault(project.cloud, request, busy, project.time);
}

TEST(Faults, RefuseWhatDoesNotApply) {
  FakeProject project = with_cluster();
  const std::string on_demand = project.pool("default-pool").nodes[0].name;
  project.create(clusters, a_cluster(R"({"name": "other"})"));
  const struct {
    FaultRequest request;
    std::string_view cause;
    ExitCode exit_code;
  } cases[] = {
      {{.fault = "dns"}, "not simulated", ExitCode::usage},
      {{.fault = "fire"}, "no such fault", ExitCode::usage},
      {{.fault = "preempt", .zone = "us-east5-a"}, "strikes a node", ExitCode::usage},
      {{.fault = "preempt", .clear = true}, "replaced without it", ExitCode::usage},
      {{.fault = "node-down"}, "more than one cluster", ExitCode::usage},
      {{"node-down", "absent"}, "no cluster absent", ExitCode::failure},
      {{"node-down", "demo", "absent"}, "no such node", ExitCode::failure},
      {{"preempt", "demo"}, "no Spot node", ExitCode::failure},
      {{.fault = "preempt", .node = on_demand}, "not a Spot node", ExitCode::failure},
  };
  for (const auto& [request, cause, exit_code] : cases) {
    try {
      inject(project, request);
      ADD_FAILURE() << "not refused: " << cause;
    } catch (const Error& error) {
      EXPECT_TRUE(error.cause().contains(cause)) << error.cause();
      EXPECT_EQ(error.exit_code(), exit_code) << cause;
    }
  }
}

TEST(Faults, PreferAnAcceleratorNodeThatRunsAPod) {
  FakeProject project = with_cluster();
  project.create(pools, a_pool());
  const auto slice = names_of(project.pool("slice").nodes);
  const std::set<std::string> busy = {project.pool("default-pool").nodes[0].name, slice[1]};
  EXPECT_EQ(inject(project, {"node-down"}, busy).node, slice[1]);
  EXPECT_EQ(inject(project, {"node-down"}, busy).node, slice[0]);
}

TEST(Faults, PreemptionReplacesAWholeSliceButOnlyOneSeparateHost) {
  for (const auto& [patch, replaced] : {std::pair{"{}", 2}, {R"({"placementPolicy": null})", 1}}) {
    SCOPED_TRACE(patch);
    FakeProject project = with_cluster();
    project.create(pools, a_pool(patch));
    const FaultOutcome outcome = inject(project, {"preempt"});
    EXPECT_EQ(outcome.nodes.size(), replaced);

    project.wait(1min);
    EXPECT_EQ(project.pool("slice").nodes.size(), 2 - replaced) << "the old ones are still there";
    project.settle();
    const auto names = names_of(project.pool("slice").nodes);
    EXPECT_EQ(names.size(), 2);
    EXPECT_EQ(std::ranges::find_first_of(names, outcome.nodes), names.end());
  }
}

TEST(Faults, ANodeStaysDownUntilItsSliceIsRepaired) {
  FakeProject project = with_cluster();
  project.create(pools, a_pool());
  const auto slice = names_of(project.pool("slice").nodes);
  inject(project, {.fault = "node-down", .node = slice[1]});
  project.settle();
  EXPECT_EQ(describe_nodes(project.demo()).back()["state"], "down");
  EXPECT_EQ(active_faults(project.cloud),
            Json::array({{{"fault", "node-down"}, {"cluster", "demo"}, {"node", slice[1]}}}));

  EXPECT_EQ(inject(project, {.fault = "node-down", .clear = true}).nodes, slice);
  project.settle();
  EXPECT_TRUE(active_faults(project.cloud).empty());
  EXPECT_EQ(project.pool("slice").nodes.size(), 2);
  EXPECT_TRUE(inject(project, {.fault = "node-down", .clear = true}).nodes.empty());
}

}  // namespace
}  // namespace slipway::sandbox
