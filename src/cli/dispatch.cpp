#include "cli/dispatch.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/parser.hpp"
#include "live/sandbox_link.hpp"
#include "support/console.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace slipway::cli {
namespace {

using Words = std::vector<std::string>;

std::vector<Command> all_commands() {
  return {cluster_create(),
          cluster_create_pathways(),
          cluster_create_ray(),
          cluster_adapt(),
          cluster_list(),
          cluster_describe(),
          cluster_use(),
          cluster_cacheimage(),
          cluster_upgrade(),
          cluster_export(),
          cluster_release(),
          cluster_delete(),
          workload_create(),
          workload_create_pathways(),
          workload_serve(),
          workload_list(),
          workload_logs(),
          workload_wait(),
          workload_delete(),
          storage_create(),
          storage_attach(),
          storage_list(),
          storage_detach(),
          storage_delete(),
          devices(),
          quota(),
          doctor(),
          // Its own program, which parses its own words.
          {"sandbox", "Rehearse on this machine: up, down, status, reset, inject"},
          auth_token(),
          version()};
}

void print_overview(const std::vector<Command>& commands, const std::string& group) {
  console::Table rows;
  for (const Command& command : commands) {
    if (command.name.starts_with(group)) rows.push_back({"  " + command.name, command.summary});
  }
  console::print(
      "slipway gets TPUs and GPUs on GKE and runs queued workloads on them.\n\n"
      "Usage: slipway COMMAND [FLAGS]\n\n" +
      console::format_table(rows) + "\nAdd --help to a command for its flags.\n");
}

Error unknown_command(const std::vector<Command>& commands, const std::string& typed) {
  if (typed.starts_with('-') || typed.contains(" -")) {
    return usage_error(fmt::format("there is no command \"{}\"", typed),
                       "flags come after the command's name",
                       "write it as in `slipway cluster list --project local`");
  }
  Words names;
  for (const Command& command : commands) names.push_back(command.name);
  return usage_error(fmt::format("there is no command \"{}\"", typed),
                     fmt::format("the nearest is `slipway {}`", nearest(typed, names, 1).front()),
                     "see them all with `slipway --help`");
}

}  // namespace

ExitCode dispatch(const Words& words) {
  const auto commands = all_commands();
  if (words == Words{"--version"}) return dispatch({"version"});
  for (const Command& command : commands) {
    const Words name = split(command.name, ' ');
    if (std::ranges::mismatch(name, words).in1 != name.end()) continue;
    Words rest(words.begin() + std::ssize(name), words.end());
    if (command.run == nullptr) {
      rest.insert(rest.begin(), live::sandbox_program());
      replace_process(rest);
    }
    const auto arguments = parse(command, rest);
    return arguments ? command.run(*arguments) : ExitCode::success;
  }

  const auto in_group = [&](const Command& command) {
    return command.name.starts_with(words[0] + " ");
  };
  const std::size_t known = !words.empty() && std::ranges::any_of(commands, in_group) ? 1 : 0;
  const std::string group = known == 1 ? words[0] + " " : "";
  if (words.size() > known && words[known] != "--help" && words[known] != "-h" &&
      words[known] != "help") {
    throw unknown_command(commands, group + words[known]);
  }
  print_overview(commands, group);
  return ExitCode::success;
}

bool asks_for_json(const Words& words) {
  const auto is_pair = [](const std::string& flag, const std::string& value) {
    return (flag == "-o" || flag == "--output") && value == "json";
  };
  return std::ranges::adjacent_find(words, is_pair) != words.end() ||
         std::ranges::contains(words, "--output=json") || std::ranges::contains(words, "-ojson");
}

}  // namespace slipway::cli
