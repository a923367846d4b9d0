#include <fmt/format.h>

#include "cli/target.hpp"
#include "cluster/view.hpp"
#include "live/clusters.hpp"
#include "live/pool_sizes.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

// What GKE says of a cluster is worth showing even when the cluster itself does not answer.
live::Machines machines_if_reachable(live::Session& session, const Json& cluster) {
  try {
    session.connect_to(cluster);
    return live::read_machines(session);
  } catch (const Error& error) {
    console::warn(fmt::format("the nodes are unknown: {}: {}", error.what(), error.cause()));
    return {};
  }
}

Json capacity_if_readable(live::Session& session, const Json& cluster) {
  try {
    return cluster::capacity_of(live::read_holdings(session, cluster), cluster::pools_of(cluster));
  } catch (const Error& error) {
    console::warn(fmt::format("the quota is unknown: {}: {}", error.what(), error.cause()));
    return nullptr;
  }
}

ExitCode run(const Arguments& arguments) {
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  const Json cluster = arguments.has("context")
                           ? Json()
                           : live::with_present_sizes(session, session.require_cluster());
  const live::Machines machines =
      cluster.is_null() ? live::read_machines(session) : machines_if_reachable(session, cluster);
  Json description = cluster::description_of(cluster, machines.nodes, machines.pods);
  description["capacity"] =
      machines.nodes.is_null() ? Json() : capacity_if_readable(session, cluster);
  console::print(arguments.wants_json() ? pretty_json(description) + "\n"
                                        : cluster::description_text(description));
  return ExitCode::success;
}

}  // namespace

Command cluster_describe() {
  return {"cluster describe", "Show a cluster's node pools, their health and what runs on them",
          context_flags(), run};
}

}  // namespace slipway::cli
