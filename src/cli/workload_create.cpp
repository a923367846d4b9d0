#include <fmt/format.h>

#include <limits>

#include "cli/changes.hpp"
#include "cli/hardware.hpp"
#include "cli/target.hpp"
#include "live/submission.hpp"
#include "objects/conventions.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"
#include "support/paths.hpp"
#include "workload/plans.hpp"

namespace slipway::cli {
namespace {

constexpr int most_int = std::numeric_limits<int>::max();

workload::Spec spec_of(const Arguments& arguments) {
  workload::Spec spec{
      .name = arguments.required("workload"),
      .device = chosen_device(arguments),
      .slices = chosen_slices(arguments),
      .command = arguments.required("command"),
      .variables = workload::parse_variables(arguments.all("env")),
      .container = arguments.text("docker-name"),
      .priority = arguments.text("priority"),
      .max_restarts = arguments.integer("max-restarts", 0, most_int),
      .restart_exit_codes = workload::parse_exit_codes(arguments.text("restart-on-exit-codes")),
      .ttl_seconds = arguments.integer("ttl-seconds-after-finished", 0, most_int),
      .grace_seconds = arguments.integer("termination-grace-period-seconds", 0, most_int)};
  validate(spec);
  return spec;
}

// The user's folder, and the image to make of it.
struct Shipment {
  Path folder;
  image::Reference base;
  image::Reference destination;
};

Shipment shipment_of(const Arguments& arguments, const live::Target& target) {
  const Path folder = arguments.text("script-dir");
  if (!is_directory(folder)) {
    throw usage_error(fmt::format("cannot ship \"{}\"", folder.string()), "it is not a folder",
                      "check --script-dir");
  }
  if (target.project.empty() && !arguments.has("image-repository")) {
    throw usage_error("there is nowhere to push the image",
                      "a kubeconfig context names no registry",
                      "add --project or --image-repository, or give a ready --docker-image");
  }
  const auto destination =
      image::parse_reference(arguments.has("image-repository")
                                 ? arguments.text("image-repository")
                                 : image::default_repository(target.project, environment("USER")));
  if (destination.version != "latest") {
    throw usage_error("cannot use a tag in --image-repository", "images are named by their digest",
                      "leave the tag out");
  }
  return {folder, image::parse_reference(arguments.text("base-docker-image")), destination};
}

// Packing and pushing a folder can take long, so it waits until the workload is known to fit.
workload::Situation observe(live::Session& session, workload::Spec& spec,
                            const std::optional<Shipment>& shipment,
                            std::optional<oci::Build>& build) {
  live::Destination destination;
  run_together({[&] { destination = live::observe_destination(session, spec); },
                [&] {
                  if (!shipment)
                    live::check_image_exists(session, image::parse_reference(spec.image));
                }});
  check_fit(spec, destination.capacity);
  spec.submitter = destination.submitter;
  spec.workload_policy = workload_policy_in(destination.capacity, spec.device);
  if (shipment) {
    console::set_status_line("packing " + shipment->folder.string());
    build.emplace(session.registries(), shipment->folder, shipment->base, shipment->destination,
                  spec.device.architecture);
    console::set_status_line("");
    spec.image = build->name().text();
  }
  return {.namesake = destination.namesake, .image_needs_push = build && !build->is_pushed()};
}

ExitCode run(const Arguments& arguments) {
  workload::Spec spec = spec_of(arguments);
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  std::optional<Shipment> shipment;
  if (arguments.has("docker-image")) {
    for (const char* other : {"script-dir", "base-docker-image", "image-repository"}) {
      arguments.forbid_together("docker-image", other);
    }
    spec.image = arguments.text("docker-image");
    image::parse_reference(spec.image);
  } else {
    shipment = shipment_of(arguments, session.target());
    spec.image = fmt::format("{}/{}@{}", shipment->destination.registry,
                             shipment->destination.repository, plan::unknown);
  }

  std::optional<oci::Build> build;
  workload::Situation situation{.image_needs_push = shipment.has_value(), .offline = true};
  spec.submitter = plan::unknown;
  spec.name_space = chosen_namespace(arguments, session);
  if (!is_offline(arguments)) situation = observe(session, spec, shipment, build);

  live::Materials materials{.image = build ? &*build : nullptr};
  const Outcome outcome = carry_out(arguments, session, plan_submit(spec, situation), materials);
  if (outcome == Outcome::previewed) return ExitCode::success;
  if (outcome == Outcome::declined) throw declined_error();

  const workload::Run run = workload::run_of(materials.created, nullptr);
  if (arguments.wants_json()) {
    console::print_json(to_json(run));
  } else {
    console::print(fmt::format("Workload {} is submitted.\n", run.name));
    console::note(
        fmt::format("Next: slipway workload logs {} --follow{}", run.name, as_flags(arguments)));
  }
  return ExitCode::success;
}

}  // namespace

Command workload_create() {
  const workload::Spec defaults;
  std::vector<std::string> priorities;
  priorities.reserve(objects::priorities.size());
  for (const auto& priority : objects::priorities) priorities.emplace_back(priority.name);
  const Flags own = {
      workload_flag("The workload's name", false),
      {"command", "TEXT", "What bash runs on every worker"},
      {"env", "NAME=VALUE", "A variable; $(NAME) in its value expands. May be repeated"},
      {"priority", "LEVEL", "Higher displaces lower", defaults.priority, priorities},
      {"max-restarts", "N", "How often it may restart after a restartable exit code",
       std::to_string(defaults.max_restarts)},
      {"restart-on-exit-codes", "LIST", "Restartable codes besides 42 and 127-255, such as 1,5-9"},
      {"ttl-seconds-after-finished", "N", "How long a finished workload and its logs are kept",
       std::to_string(defaults.ttl_seconds)},
      {.name = "termination-grace-period-seconds",
       .value = "N",
       .help = "The time between SIGTERM and SIGKILL",
       .fallback = std::to_string(defaults.grace_seconds),
       .alias = "-tgps"},
      {"script-dir", "FOLDER", "What to ship as /app, less what .dockerignore hides", "."},
      {"base-docker-image", "IMAGE", "The image under that folder", "python:3.10"},
      {"image-repository", "NAME", "Where to push it (default gcr.io/PROJECT/USER-runner)"},
      {"docker-image", "IMAGE", "A ready image to run, instead of shipping a folder"},
      {"docker-name", "NAME", "The container's name", defaults.container}};
  return {"workload create", "Queue a command to run on every host of one or more slices",
          own + hardware_flags("How many slices (default 1)") + workload_flags() + change_flags(),
          run};
}

}  // namespace slipway::cli
