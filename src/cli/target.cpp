#include "cli/target.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "auth/gcloud_settings.hpp"
#include "cluster/request.hpp"
#include "objects/conventions.hpp"
#include "support/paths.hpp"
#include "support/stored.hpp"

namespace slipway::cli {
namespace {

Path config_file() { return config_dir() / "config.json"; }

// What was saved for one project says nothing of another.
std::string setting(const Arguments& arguments, const std::string& name, const char* variable,
                    const std::string& project) {
  if (arguments.has(name)) return arguments.text(name);
  if (auto value = environment(variable); !value.empty()) return value;
  const Json saved = read_stored(config_file());
  return project.empty() || text_field(saved, {"project"}) == project ? text_field(saved, {name})
                                                                      : "";
}

Error missing(const std::string& name, const char* variable) {
  return {fmt::format("no {} was given", name),
          fmt::format("there is no --{} and no {}, and none is saved", name, variable),
          fmt::format("add --{}, or save a default with `slipway cluster use`{}", name,
                      name == "project" ? "; --project local is the sandbox" : "")};
}

// These become parts of URLs.
void check_project(const std::string& project) {
  if (project.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.:") == std::string::npos &&
      !project.starts_with('.')) {
    return;
  }
  throw usage_error(fmt::format("\"{}\" is not a project ID", project),
                    "an ID has only lower-case letters, digits and hyphens",
                    "use the project's ID, not its display name");
}

void check_zone(const std::string& zone) {
  objects::check_name("zone", zone, 63);
  const std::string region = cluster::region_of(zone);
  if (region.contains('-') && std::isdigit(region.back()) != 0) return;
  throw usage_error(zone + " is not a zone or a region",
                    "their names are like us-east5-a and us-east5", "check --zone");
}

std::string find_project(const Arguments& arguments) {
  std::string project = setting(arguments, "project", "SLIPWAY_PROJECT", "");
  // An empty flag is usually an unset shell variable, and must not fall back to another project.
  if (project.empty() && !arguments.has("project")) project = auth::gcloud_setting("core/project");
  check_project(project);
  return project;
}

}  // namespace

Flags project_flags() {
  return {{"project", "ID", "The Google Cloud project, or `local` for the sandbox"},
          {"zone", "ZONE", "The zone of the cluster's slices"}};
}

Flags cluster_flags() { return project_flags() + Flags{{"cluster", "NAME", "The cluster"}}; }

Flags context_flags() {
  return cluster_flags() +
         Flags{{"context", "NAME", "A kubeconfig context to use instead of a GKE cluster"}};
}

Flags workload_flags() {
  return context_flags() + Flags{{"namespace", "NAME", "The workload's Kubernetes namespace"}};
}

Flag workload_flag(const std::string& help, bool positional) {
  return {.name = "workload", .value = "WORKLOAD", .help = help, .positional = positional};
}

std::string workload_name(const Arguments& arguments) {
  std::string name = arguments.required("workload");
  objects::check_label_name("workload", name);
  return name;
}

live::Target project_target(const Arguments& arguments) {
  live::Target target{.project = find_project(arguments)};
  if (target.project.empty()) throw missing("project", "SLIPWAY_PROJECT");
  target.zone = setting(arguments, "zone", "SLIPWAY_ZONE", target.project);
  if (target.zone.empty() && !arguments.has("zone"))
    target.zone = auth::gcloud_setting("compute/zone");
  if (!target.zone.empty()) check_zone(target.zone);
  return target;
}

live::Target cluster_target(const Arguments& arguments) {
  live::Target target;
  if (arguments.has("context")) {
    for (const char* other : {"cluster", "zone"}) arguments.forbid_together("context", other);
    // The project only says where images go.
    target = {.project = find_project(arguments), .context = arguments.text("context")};
    if (target.context.empty()) throw usage_error("--context is empty", "", "name a context");
  } else {
    target = project_target(arguments);
    target.cluster = setting(arguments, "cluster", "SLIPWAY_CLUSTER", target.project);
    if (target.cluster.empty()) throw missing("cluster", "SLIPWAY_CLUSTER");
    objects::check_name("cluster", target.cluster, 40);
  }
  target.name_space = arguments.text("namespace");
  if (!target.name_space.empty()) objects::check_label_name("namespace", target.name_space);
  return target;
}

void save_target(const live::Target& target) {
  Json config = read_stored(config_file());
  config["project"] = target.project;
  config["zone"] = target.zone;
  config["cluster"] = target.cluster;
  write_stored(config_file(), config);
}

std::string as_flags(const Arguments& arguments) {
  std::string text;
  for (const Flag& flag : workload_flags()) {
    if (arguments.has(flag.name))
      text += fmt::format(" --{} {}", flag.name, arguments.text(flag.name));
  }
  return text;
}

}  // namespace slipway::cli
