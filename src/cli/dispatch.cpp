#include "cli/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>

#include "app/cluster/clusters.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/parser.hpp"
#include "cli/target.hpp"
#include "cli/tools/completion.hpp"
#include "cli/tools/sandbox_commands.hpp"

namespace slipway::cli {
namespace {

using Words = std::vector<std::string>;

using Commands = std::vector<Command>;

template <auto... make>
Commands commands_made_by() {
  Commands commands;
  (commands.push_back(make()), ...);
  return commands;
}

// It has no `run`, because it is a program of its own.
Command sandbox_program() {
  return {"sandbox", "Rehearse on this machine: up, down, status, reset, inject, reserve"};
}

Command dashboard() { return dashboard_command("dashboard"); }

// In the order of the help. Making the flags of all would slow every start, so those whose `start`
// fits the command line are tried first.
constexpr struct {
  std::string_view start;
  Commands (*make)();
} command_groups[] = {
    {"project", project_commands},
    {"cluster", provision_commands},
    {"cluster", commands_made_by<cluster_list, cluster_describe, cluster_health, cluster_use,
                                 cluster_validate, cluster_readiness, cluster_cacheimage,
                                 cluster_upgrade, cluster_export, cluster_release, cluster_delete>},
    {"node", node_commands},
    {"workload create", commands_made_by<workload_create>},
    {"workload create-", commands_made_by<workload_create_pathways>},
    {"workload serve", commands_made_by<workload_serve>},
    {"workload list", commands_made_by<workload_list>},
    {"workload",
     commands_made_by<workload_why, workload_describe, workload_logs, workload_stacks,
                      workload_rerun, workload_exec, workload_cp, workload_port_forward,
                      workload_wait, workload_suspend, workload_resume, workload_delete>},
    {"storage", storage_commands},
    {"job", commands_made_by<job_submit, job_list, job_logs, job_cancel, job_inspect, job_config>},
    {"run", commands_made_by<run_file>},
    {"check", commands_made_by<check>},
    {"ops", ops_commands},
    {"queue", queue_commands},
    {"preset", preset_commands},
    {"component", component_commands},
    {"connection", connection_commands},
    {"secret", secret_commands},
    {"destination", destination_commands},
    {"usage", usage_commands},
    {"rate", rate_commands},
    {"", commands_made_by<info, inspector, config_get, config_set, dashboard, devices, quota,
                          doctor, sandbox_program, auth_token, completion, version>}};

Commands all_commands() {
  Commands commands;
  for (const auto& group : command_groups)
    std::ranges::move(group.make(), std::back_inserter(commands));
  return commands;
}

std::optional<Command> command_named_by(const Words& words) {
  const std::string line = joined(words | std::views::take(2) | std::ranges::to<Words>(), " ");
  for (const bool fits : {true, false}) {
    for (const auto& group : command_groups) {
      if (line.starts_with(group.start) != fits) continue;
      for (Command& command : group.make()) {
        const Words name = split(command.name, ' ');
        if (std::ranges::mismatch(name, words).in1 == name.end()) return std::move(command);
      }
    }
  }
  return std::nullopt;
}

// The commands as the help lists them: with no idle flags, and with the sandbox's subcommands.
std::vector<Command> as_shown(const std::vector<Command>& commands) {
  std::vector<Command> shown;
  for (Command command : commands) {
    if (command.run == nullptr) {
      append_all(shown, sandbox_commands());
      continue;
    }
    std::erase_if(command.flags, [](const Flag& flag) { return flag.idle; });
    command.flags = with_universal_flags(command.flags);
    shown.push_back(std::move(command));
  }
  return shown;
}

void print_overview_json(const std::vector<Command>& commands, const std::string& group) {
  const auto in_group = [&](const Command& command) { return command.name.starts_with(group); };
  console::print_json(list_of(those_of(as_shown(commands), in_group), help_json));
}

void print_overview(const std::vector<Command>& commands, const std::string& group) {
  console::Table rows;
  for (const Command& command : commands) {
    if (command.name.starts_with(group)) rows.push_back({"  " + command.name, command.summary});
  }
  console::print(
      "slipway gets TPUs and GPUs on GKE and runs queued workloads on them.\n\n"
      "Usage: slipway COMMAND [FLAGS]\n\n" +
      console::format_table(rows) + "\nAdd --help to a command for its flags and an example.\n" +
      (group.empty() ? "To try one with no cloud account, give it --project local.\n" : ""));
}

// What people guess is often spelled nothing like the command that they want.
std::string meant_by(const std::vector<Command>& commands, const std::string& typed) {
  const StringMap guesses = {{"run", "create"},    {"submit", "create"}, {"status", "why"},
                             {"get", "describe"},  {"cancel", "delete"}, {"stop", "suspend"},
                             {"pause", "suspend"}, {"ssh", "exec"}};
  const std::string verb = typed.starts_with("workload ") ? split(typed, ' ').back() : typed;
  const std::string guess = "workload " + (guesses.contains(verb) ? guesses.at(verb) : verb);
  const auto names = list_of(commands, &Command::name);
  return std::ranges::contains(names, guess) ? guess : nearest(typed, names, 1).front();
}

Error unknown_command(const std::vector<Command>& commands, const std::string& typed) {
  const char* const dropped = "xpk dropped it after 0.17";
  const char* const blueprints = "it is gcluster's, and slipway has no blueprints";
  const char* const googles = "slipway uses the login that Google's tools use";
  const char* const log_in =
      "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS";
  // Commands that xpk has dropped, gcluster's blueprint commands, and those for logging in.
  const struct {
    const char *name, *why, *next;
  } table[] = {
      {"batch", dropped, "queue the script with `slipway workload create --command 'bash FILE'`"},
      {"run SCRIPT", dropped,
       "use `slipway workload create`, and then `slipway workload logs NAME --follow`; a "
       "Polyaxonfile is run with `slipway run -f FILE`"},
      {"shell", dropped,
       "use `slipway workload create --command 'sleep infinity'`, and then `slipway workload "
       "exec`"},
      {"kind", dropped, "rehearse on this machine with `slipway cluster create --project local`"},
      {"login", googles, log_in},
      {"auth login", googles, log_in},
      {"job ls", dropped, "use `slipway job list`"},
      {"job info", dropped, "use `slipway inspector --workload NAME`"},
      {"job gke-template-extract", "slipway builds its objects without templates",
       "write a job's manifest with `slipway job submit -o FILE`"},
      {"create", blueprints,
       "use `slipway cluster create`; `slipway cluster export` gives Terraform"},
      {"deploy", blueprints,
       "use `slipway cluster create`, or `slipway cluster adapt` for a cluster that gcluster made"},
      {"destroy", blueprints, "use `slipway cluster delete --cluster NAME`"}};
  const std::string what = fmt::format("there is no command \"{}\"", typed);
  for (const auto& row : table) {
    if (typed == row.name) return usage_error(what, row.why, row.next);
  }
  if (typed.starts_with('-') || typed.contains(" -")) {
    return usage_error(what, "flags come after the command's name",
                       "write it as in `slipway cluster list --project local`");
  }
  return usage_error(what, fmt::format("the nearest is `slipway {}`", meant_by(commands, typed)),
                     "see them all with `slipway --help`");
}

// Flags may come before the second word of xpk's `config` and of gcluster's `job`, so this moves
// that word forward. It also turns `help COMMAND` into `COMMAND --help`.
Words with_name_first(Words words) {
  if (words == Words{"--version"}) return {"version"};
  if (words.size() > 1 && words[0] == "help" && !words[1].starts_with('-')) {
    words.erase(words.begin());
    words.insert(std::ranges::find_if(words, [](const auto& it) { return it.starts_with('-'); }),
                 "--help");
    return words;
  }
  if (words.size() < 3 || (words[0] != "config" && words[0] != "job")) return words;
  if (!words[1].starts_with('-')) return words;
  const Commands commands = all_commands();
  for (auto word = words.begin() + 2; word != words.end(); ++word) {
    if (!std::ranges::contains(commands, words[0] + " " + *word, &Command::name)) continue;
    std::rotate(words.begin() + 1, word, word + 1);
    break;
  }
  return words;
}

void point_kubectl_as_xpk_does(const Arguments& arguments) {
  for (const char* flag : {"sandbox-kubeconfig", "dry-run", "context"}) {
    if (arguments.declares_and_has(flag)) return;
  }
  try {
    app::Session session = cluster_session(arguments);
    app::point_kubectl_at(session);
  } catch (const std::exception& exception) {
    console::warn(fmt::format("kubectl still points where it did: {}", as_error(exception).what()));
  }
}

bool points_kubectl_as_xpk(const Command& command) {
  // The commands that make or adapt a cluster do so under any name.
  return command.name.starts_with("workload ") || command.name.starts_with("storage ") ||
         command.name == "cluster describe" || command.name == "cluster cacheimage" ||
         command.name == "info" || command.name == "inspector";
}

// Under the name xpk, a command points kubectl at the cluster if xpk's does, after any outcome but
// a usage error.
ExitCode parse_and_run(Command command, const Words& words, bool as_xpk) {
  const bool points_kubectl = as_xpk && points_kubectl_as_xpk(command);
  const Flags opt_outs = {{"sandbox-kubeconfig", "", "Leave the kubeconfig as it is"},
                          {"dry-run", "", "Change nothing, not even the kubeconfig"}};
  if (points_kubectl) command.flags = command.flags + (opt_outs - command.flags);
  auto arguments = parse(command, words);
  if (!arguments) return ExitCode::success;
  arguments->is_as_xpk = as_xpk;
  if (!points_kubectl) return command.run(*arguments);
  try {
    const ExitCode code = command.run(*arguments);
    point_kubectl_as_xpk_does(*arguments);
    return code;
  } catch (const Error& error) {
    // After `xpk workload delete ... || true`, a script's kubectl must not reach another cluster.
    if (error.exit_code() != ExitCode::usage) point_kubectl_as_xpk_does(*arguments);
    throw;
  }
}

}  // namespace

ExitCode dispatch(const Words& typed, bool as_xpk) {
  if (!typed.empty() && typed[0] == "__complete") {
    console::print(completions(as_shown(all_commands()), {typed.begin() + 1, typed.end()}));
    return ExitCode::success;
  }
  const Words words = with_name_first(typed);
  // Nobody types it, so the help does not list it.
  if (!words.empty() && words[0] == "controller")
    return parse_and_run(controller_command(), {words.begin() + 1, words.end()}, as_xpk);
  // xpk's `run` took a script, and no flag named a file.
  if (words.size() > 1 && words[0] == "run" && (as_xpk || !words[1].starts_with('-'))) {
    throw unknown_command(all_commands(), "run SCRIPT");
  }
  if (auto command = command_named_by(words)) {
    const Words rest(words.begin() + std::ssize(split(command->name, ' ')), words.end());
    if (command->run == nullptr) return run_sandbox(rest);
    return parse_and_run(std::move(*command), rest, as_xpk);
  }

  const Commands commands = all_commands();
  const auto in_group = [&](const Command& command) {
    return command.name.starts_with(words[0] + " ");
  };
  const std::size_t known = !words.empty() && std::ranges::any_of(commands, in_group) ? 1 : 0;
  const std::string group = known == 1 ? words[0] + " " : "";
  if (words.size() > known && words[known] != "--help" && words[known] != "-h" &&
      words[known] != "help") {
    throw unknown_command(commands, group + words[known]);
  }
  (asks_for_json(words) ? print_overview_json : print_overview)(commands, group);
  return ExitCode::success;
}

bool asks_for_json(const Words& words) {
  // On `job submit` and `job inspect`, -o names a file.
  const bool has_short_form =
      words.empty() || words[0] != "job" ||
      !(std::ranges::contains(words, "submit") || std::ranges::contains(words, "inspect"));
  bool asks = false;
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    std::string word = words[i];
    if ((word == "-o" || word == "--output") && i + 1 < words.size()) word += "=" + words[++i];
    if (word.starts_with("--output=") || (has_short_form && word.starts_with("-o"))) {
      asks = word == "--output=json" || word == "-o=json" || word == "-ojson";
    }
  }
  return asks;
}

}  // namespace slipway::cli
