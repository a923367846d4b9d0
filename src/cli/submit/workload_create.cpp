// `workload create`, `create-pathways` and `serve`.
#include <fmt/format.h>

#include "base/console.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "cli/submit/hardware.hpp"
#include "cli/submit/submit.hpp"
#include "cli/submit/sweep_flags.hpp"
#include "cli/target.hpp"
#include "cli/workload/logs.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::cli {
namespace {

// A mistake in the flags is told before a missing cluster, so the session is made at its first use.
app::Session& opened(std::optional<app::Session>& session, const Arguments& arguments) {
  if (!session) session.emplace(cluster_target(arguments), arguments.has("verbose"));
  return *session;
}

// What the other flags mean depends on the device, so it is settled first.
std::pair<Device, app::ImpliedHardware> hardware_of(const Arguments& arguments, workload::Kind kind,
                                                    std::optional<app::Session>& session) {
  if (names_a_device(arguments)) return {workload_device(arguments), {}};
  if (is_offline(arguments))
    throw no_hardware("leave out --offline, or add one, such as --tpu-type v5p-16");
  workload::Spec known;
  known.name = arguments.text("workload");
  known.kind = kind;
  known.queue = arguments.text("queue");
  known.priority = arguments.text("priority");
  const auto implied =
      read_implied_hardware(opened(session, arguments), known, arguments.items("preset"));
  if (!implied.device.empty()) return {device_named(implied.device), implied};
  if (implied.choices.empty()) throw no_hardware("add one, such as --tpu-type v5p-16");
  throw no_hardware("add one; the cluster has " + joined(implied.choices, ", "));
}

app::Submitted submit_job(const Arguments& arguments, std::optional<app::Session>& session) {
  const SharedReads sharing;
  const auto [device, implied] = hardware_of(arguments, workload::Spec().kind, session);
  check_follow_flags(arguments);
  app::SubmitOptions options = job_options(arguments, device, implied.slices, implied.nodes);
  options.spec.sweep_of_runs = sweep_of(arguments);
  app::Session& reached = opened(session, arguments);
  return app::submit(reached, change_options(arguments), options);
}

ExitCode run_workload_create(const Arguments& arguments) {
  std::optional<app::Session> session;
  const app::Submitted submitted = submit_job(arguments, session);
  if (!arguments.has("follow") || !submitted.run) return report_submission(arguments, submitted);
  note_links(arguments, submitted);
  return follow_to_end(arguments, opened(session, arguments), *submitted.run);
}

workload::Serving serving_of(const Arguments& arguments) {
  workload::Serving serving{.replicas = arguments.integer("replicas", 1, 1000),
                            .port = arguments.integer("port", 1, 65535),
                            .readiness_path = arguments.text("readiness-path")};
  validate(serving);
  if (arguments.has("collection")) {
    k8s::check_label_name("collection", arguments.text("collection"));
    arguments.forbid_together("collection", "context");
  }
  return serving;
}

ExitCode run_workload_serve(const Arguments& arguments) {
  const workload::Serving serving = serving_of(arguments);
  std::optional<app::Session> unopened;
  const SharedReads sharing;
  // A preset counts slices or nodes, which a service's --replicas overrides.
  const Device device = hardware_of(arguments, workload::Kind::service, unopened).first;
  app::SubmitOptions options = service_options(arguments, device);
  options.serving = serving;
  options.collection = arguments.text_if_given("collection");
  app::Session& session = opened(unopened, arguments);
  if (device.kind == DeviceKind::tpu && device.hosts > 1) {
    console::warn(fmt::format("{} has {} hosts, and each replica takes one of them by itself",
                              device.name, device.hosts));
  }
  return report_submission(arguments, app::submit(session, change_options(arguments), options));
}

}  // namespace

Command workload_create() {
  return {"workload create", "Queue a command to run on every host of one or more slices",
          create_flags() + sweep_flags() + follow_flags(), run_workload_create};
}

Command workload_create_pathways() {
  return {"workload create-pathways", "Queue a command that directs its slices through Pathways",
          create_pathways_flags() + follow_flags(), run_workload_create};
}

Command workload_serve() {
  const workload::Serving usual;
  const Flags own = {
      workload_flag("The workload's name, and its Service's", true),
      {"replicas", "N", "How many, each on a host of its own", std::to_string(usual.replicas)},
      {"port", "N", "The port that the command listens on", std::to_string(usual.port)},
      {"readiness-path", "PATH", "Answers a GET once a replica is ready (default: an open port)"},
      {"collection", "NAME", "Run only on the nodes of this inference collection"}};
  const Flags hardware = workload_hardware_flags("") - Flags{{.name = "num-slices"}};
  return {"workload serve", "Queue replicas of a server, behind a Service, until deleted",
          own + hardware + pod_flags() + workload_flags() + change_flags(), run_workload_serve};
}

}  // namespace slipway::cli
