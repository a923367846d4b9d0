#include <fmt/format.h>

#include "app/project/setup.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "cli/changes.hpp"
#include "cli/commands.hpp"
#include "cli/target.hpp"
#include "decide/project/roles.hpp"
#include "model/gke/setup.hpp"
#include "model/plan/paths.hpp"

namespace slipway::cli {
namespace {

std::set<std::string> buckets_named(const Arguments& arguments) {
  std::set<std::string> buckets;
  for (const std::string& given : arguments.items("bucket")) {
    const std::string bucket = given.starts_with("gs://") ? given.substr(5) : given;
    if (!is_lower_word(bucket, "-_.", 222)) {
      throw usage_error(fmt::format("\"{}\" is not the name of a bucket", given),
                        "a name has only lower-case letters, digits, hyphens, underscores and dots",
                        "give the bucket's name, without a folder");
    }
    buckets.insert(bucket);
  }
  return buckets;
}

project::Request setup_request(const Arguments& arguments, const app::Target& target) {
  project::Request request{target.project};
  for (const std::string& api : arguments.items("api")) {
    constexpr std::string_view domain = ".googleapis.com";
    request.more_apis.insert(
        api.substr(0, api.size() - (api.ends_with(domain) ? domain.size() : 0)));
  }
  if (arguments.has("apis-only")) {
    arguments.forbid_together("apis-only", "zone");
    arguments.forbid_together("apis-only", "bucket");
    return request;
  }
  if (target.zone.empty()) {
    throw usage_error("no zone was given",
                      "the subnet, the router and the repository need a region",
                      "add the zone or region of your first cluster, such as --zone us-east5-a");
  }
  request.region = plan::region_of(target.zone);
  request.buckets = buckets_named(arguments);
  return request;
}

ExitCode run_project_setup(const Arguments& arguments) {
  app::Session session = session_for(project_target(arguments), arguments);
  const project::Request request = setup_request(arguments, session.target());
  const app::ChangeResult change = app::set_up_project(session, request, change_options(arguments));
  Json result = {{"project", request.project}, {"apis", project::apis_of(request)}};
  if (request.region.empty())
    return report_change(arguments, change, "The project's APIs are enabled.", result);
  const std::string account = gke::setup::account(request.project);
  const std::string repository = gke::setup::repository(request.project, request.region);
  result.update({{"region", request.region},
                 {"network", gke::setup::name},
                 {"subnet", gke::setup::name},
                 {"node_account", account},
                 {"repository", repository}});
  return report_change(
      arguments, change,
      fmt::format("Project {} is ready. New clusters in {} use the network {} and the account {}, "
                  "and their shipped code goes to {}.",
                  request.project, request.region, gke::setup::name, account, repository),
      result);
}

ExitCode run_project_teardown(const Arguments& arguments) {
  if (is_offline(arguments)) {
    throw usage_error("cannot plan a teardown offline",
                      "the plan follows from what setup made, and from what uses it",
                      "leave out --offline");
  }
  // It is usually an unset shell variable, and must not stand for every region.
  if (arguments.has("zone") && arguments.text("zone").empty())
    throw usage_error("--zone is empty", "it names no region", "leave it out to remove them all");
  const std::set<std::string> buckets = buckets_named(arguments);
  app::Session session = session_for(project_target(arguments), arguments);
  // A saved zone says where a cluster is, and not what is to go.
  const std::string region = arguments.has("zone") ? plan::region_of(session.target().zone) : "";
  return report_deletion(
      arguments, app::tear_down_project(session, region, buckets, change_options(arguments)));
}

ExitCode run_project_roles(const Arguments& arguments) {
  Json list = Json::array();
  std::vector<std::string> paragraphs;
  for (const project::Task& task : project::all_tasks()) {
    if (arguments.has("task") && arguments.text("task") != task.name) continue;
    list.push_back({{"task", task.name}, {"summary", task.summary}, {"roles", task.roles}});
    paragraphs.push_back(
        arguments.has("task")
            ? joined(task.roles, "\n") + "\n"
            : fmt::format("{}: {}\n  {}\n", task.name, task.summary, joined(task.roles, "\n  ")));
  }
  return print_result(arguments, list, joined(paragraphs, "\n"));
}

}  // namespace

std::vector<Command> project_commands() {
  const auto with_zone = [](const char* help) {
    const Flags zone = {{"zone", "ZONE", help}};
    return (project_flags() - zone) + zone;
  };
  const Flags own = {
      {"api", "NAME", "Also enable this API, such as lustre; may be repeated"},
      {"apis-only", "", "Enable the APIs, and make nothing"},
      {"bucket", "NAME", "Let the nodes' account read and write this bucket; may be repeated"}};
  const Flags foreign = {
      {"bucket", "NAME", "Also take back the grant on another project's bucket; may be repeated"}};
  const Flag task =
      as_positional(with_choices({"task", "TASK", "Print only its roles"},
                                 list_of(project::all_tasks(), &project::Task::name)));
  return {{"project setup", "Give a project its APIs, network, image repository and nodes' account",
           with_zone("A zone or region that clusters will be in") + own + change_flags(),
           run_project_setup},
          {"project roles", "Print the IAM roles that a person needs", {task}, run_project_roles},
          {"project teardown", "Remove what `project setup` made, with the repository's images",
           with_zone("Only that zone's region (default all regions)") + foreign + change_flags(),
           run_project_teardown}};
}

}  // namespace slipway::cli
