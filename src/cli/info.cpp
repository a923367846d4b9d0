#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/target.hpp"
#include "cluster/usage.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"
#include "support/pinned.hpp"

namespace slipway::cli {
namespace {

ExitCode run(const Arguments& arguments) {
  arguments.forbid_together("clusterqueue", "localqueue");
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  kube::Client& kube = session.kube();
  const bool shows_local = !arguments.has("clusterqueue");
  Json local;
  Json shared;
  run_together({[&] { shared = kube.list({objects::cluster_queue}); },
                [&] {
                  if (shows_local) local = kube.list({objects::local_queue, session.name_space()});
                }});
  if (shared.is_null()) {
    throw Error(
        "cannot read the cluster's queues",
        fmt::format("it does not serve the API of Kueue {} or later",
                    pinned_kueue.oldest_supported),
        "check that it is the right cluster; `slipway cluster adapt` installs what is missing");
  }

  Json document;
  std::vector<std::string> tables;
  const auto show = [&](const char* key, const std::string& title, const Json& queues) {
    document[key] = cluster::usage_of(queues, shared);
    tables.push_back(title + "\n" + cluster::usage_table(document[key]));
  };
  if (shows_local) show("local_queues", "Local Queues usage", local);
  if (!arguments.has("localqueue")) show("cluster_queues", "Cluster Queues usage", shared);
  console::print(arguments.wants_json() ? pretty_json(document) + "\n"
                                        : fmt::to_string(fmt::join(tables, "\n")));
  return ExitCode::success;
}

}  // namespace

Command info() {
  return {"info", "Show each queue's workloads, and how much of its quota they hold",
          Flags{{"localqueue", "", "Only the namespace's queues"},
                {"clusterqueue", "", "Only the cluster's queues"},
                {"namespace", "NAME", "The namespace of the local queues"}} +
              context_flags(),
          run};
}

}  // namespace slipway::cli
