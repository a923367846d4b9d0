#include <fmt/format.h>

#include "cli/changes.hpp"
#include "cli/hardware.hpp"
#include "cli/target.hpp"
#include "cluster/create.hpp"
#include "cluster/view.hpp"
#include "live/clusters.hpp"
#include "plan/view.hpp"
#include "support/console.hpp"
#include "support/text.hpp"

namespace slipway::cli {
namespace {

cluster::Request request_of(const Arguments& arguments, const live::Target& target) {
  if (target.zone.empty()) {
    throw Error("no zone was given", "there is no --zone and no SLIPWAY_ZONE, and none is saved",
                "add one, such as --zone us-east5-a");
  }
  cluster::Request request{target.project, target.zone, target.cluster, chosen_device(arguments)};
  if (arguments.has("num-slices")) request.slices = chosen_slices(arguments);
  arguments.forbid_together("spot", "on-demand");
  if (arguments.has("spot")) request.capacity = cluster::Capacity::spot;
  if (arguments.has("on-demand")) request.capacity = cluster::Capacity::on_demand;
  validate(request);
  return request;
}

// The cluster is ready whether or not kubectl can be told of it.
Json point_kubectl(live::Session& session, const Json& cluster) {
  try {
    return live::write_kubeconfig(session, cluster);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    console::warn(fmt::format("the kubeconfig is unchanged: {}: {}", error.what(), error.cause()));
    return nullptr;
  }
}

ExitCode run(const Arguments& arguments) {
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  const cluster::Request request = request_of(arguments, session.target());
  const plan::Plan plan =
      plan_create(request, is_offline(arguments) ? cluster::Observed{.offline = true}
                                                 : live::observe_for_create(session, request));
  live::Materials materials;
  const Outcome outcome = carry_out(arguments, session, plan, materials);
  if (outcome == Outcome::previewed) return ExitCode::success;
  if (outcome == Outcome::declined) throw declined_error();

  const Json cluster = session.require_cluster();
  for (const cluster::Pool& pool : cluster::pools_of(cluster)) {
    if (pool.slice && pool.status == "RUNNING_WITH_ERROR") {
      console::warn("GKE reports errors in " + pool.name + "; see `slipway cluster describe`");
    }
  }
  Json result = cluster::summary_of(cluster);
  result["device"] = request.device.name;
  result["context"] = point_kubectl(session, cluster);
  result["steps"] = to_json(plan);
  if (arguments.wants_json()) {
    console::print_json(result);
    return ExitCode::success;
  }
  console::print(fmt::format("Cluster {} is ready, with {} of {}{}.{}\n", request.name,
                             count_of(integer_field(result, {"slices"}), "slice"),
                             request.device.name,
                             request.project == live::sandbox_project ? " (simulated)" : "",
                             plan.empty() ? " Nothing had to change." : ""));
  console::note(fmt::format(
      "Next: slipway workload create{} --workload hello --device-type {} --command 'echo hello'",
      as_flags(arguments), request.device.name));
  return ExitCode::success;
}

}  // namespace

Command cluster_create() {
  return {"cluster create", "Create a cluster with its slices and queue, or bring one in line",
          cluster_flags() +
              hardware_flags("How many slices (default: as many as there are, or 1)") +
              Flags{{"on-demand", "", "Get the slices on demand"},
                    {"spot", "", "Get the slices as Spot VMs, which Google may take back"}} +
              change_flags(),
          run};
}

}  // namespace slipway::cli
