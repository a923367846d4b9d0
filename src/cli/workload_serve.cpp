#include <fmt/format.h>

#include "cli/changes.hpp"
#include "cli/hardware.hpp"
#include "cli/submit.hpp"
#include "cli/target.hpp"
#include "live/runs.hpp"
#include "live/services.hpp"
#include "objects/conventions.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

workload::Serving serving_of(const Arguments& arguments) {
  workload::Serving serving{.replicas = arguments.integer("replicas", 1, 1000),
                            .port = arguments.integer("port", 1, 65535),
                            .readiness_path = arguments.text("readiness-path")};
  validate(serving);
  if (arguments.has("collection")) {
    objects::check_label_name("collection", arguments.text("collection"));
    arguments.forbid_together("collection", "context");
  }
  return serving;
}

void report(const Arguments& arguments, const workload::Run& run, int port, bool changed) {
  const std::string address = fmt::format("{}.{}.svc:{}", run.name, run.name_space, port);
  if (arguments.wants_json()) {
    Json document = to_json(run);
    document["address"] = address;
    return console::print_json(document);
  }
  console::print(fmt::format("Workload {} is {}. Its address in the cluster is {}.\n", run.name,
                             changed ? "submitted" : "unchanged", address));
  console::note(
      fmt::format("Next: slipway workload logs {} --follow{}", run.name, as_flags(arguments)));
}

ExitCode run(const Arguments& arguments) {
  workload::Serving serving = serving_of(arguments);
  const workload::Spec asked = sized_for(spec_of(arguments), serving);
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  const bool offline = is_offline(arguments);
  if (arguments.has("collection")) {
    choose_collection(session, arguments.text("collection"), asked.device, offline, serving);
  }
  workload::Served served;
  if (!offline) served = live::observe_served(session.kube(), session.name_space(), asked.name);
  check_name_is_free(served);
  if (asked.device.kind == DeviceKind::tpu && asked.device.hosts > 1) {
    console::warn(fmt::format("{} has {} hosts, and each replica takes one of them by itself",
                              asked.device.name, asked.device.hosts));
  }

  Prepared prepared = prepare(arguments, session, asked);
  const workload::Spec& spec = prepared.spec;
  plan::Plan steps = plan_serve(spec, serving, prepared.situation, served);
  if (arguments.has("dry-run")) {
    Json owner = served.deployment;
    if (owner.is_null())
      (owner = build_deployment(spec, serving))["metadata"]["uid"] = plan::unknown;
    for (plan::Step step : plan_service(spec, serving, owner, served)) {
      step.after.push_back("deployment/" + spec.name);
      add(steps, std::move(step));
    }
  }
  live::Materials materials = prepared.image ? prepared.image->materials() : live::Materials{};
  const Outcome outcome = carry_out(arguments, session, steps, materials);
  if (outcome == Outcome::previewed) return ExitCode::success;
  if (outcome == Outcome::declined) throw declined_error();

  served = live::observe_served(session.kube(), spec.name_space, spec.name);
  const plan::Plan sequel = plan_service(spec, serving, served.deployment, served);
  carry_out(arguments, session, sequel, materials);
  report(arguments, live::require_run(session.kube(), spec.name_space, spec.name), serving.port,
         !steps.empty() || !sequel.empty());
  return ExitCode::success;
}

}  // namespace

Command workload_serve() {
  const workload::Serving usual;
  const Flags own = {
      workload_flag("The workload's name, and its Service's", true),
      {"replicas", "N", "How many, each on a host of its own", std::to_string(usual.replicas)},
      {"port", "N", "The port that the command listens on", std::to_string(usual.port)},
      {"readiness-path", "PATH", "Answers a GET once a replica is ready (default: an open port)"},
      {"collection", "NAME", "Run only on the nodes of this inference collection"}};
  Flags hardware = hardware_flags("");
  std::erase_if(hardware, [](const Flag& flag) { return flag.name == "num-slices"; });
  return {"workload serve", "Queue replicas of a server, behind a Service, until deleted",
          own + hardware + pod_flags() + workload_flags() + change_flags(), run};
}

}  // namespace slipway::cli
