#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "command/commands.hpp"
#include "daemon/daemon.hpp"
#include "support/console.hpp"
#include "support/paths.hpp"

namespace slipway::sandbox {
namespace {

struct Flags {
  std::string format = "text";
  DelayFlags delays;
  bool force = false;
  FaultRequest fault;
};

void add_commands(CLI::App& app, Flags& flags) {
  const auto add = [&](const char* name, const char* summary) {
    CLI::App* command = app.add_subcommand(name, summary);
    command->add_option("-o,--output", flags.format, "How to print the result")
        ->check(CLI::IsMember({"text", "json"}));
    return command;
  };
  CLI::App* start = add("up", "Start the sandbox, with the clusters and images that it held");
  const auto add_delay = [&](const char* name, std::optional<double>& value, const char* summary) {
    start->add_option(name, value, summary)->option_text("SECONDS");
  };
  add_delay("--cluster-delay", flags.delays.cluster,
            "The least time that a cluster operation takes (default 1)");
  add_delay("--pool-delay", flags.delays.pool,
            "The least time that a node pool operation takes (default 0.5)");
  add("down", "Stop every process, and keep the state");
  add("status", "Show whether it runs, and what it holds");
  add("reset", "Stop it and erase its state")->add_flag("--force", flags.force, "Do not ask");
  add("fetch", "Fetch the programs that it runs, and start nothing");
  CLI::App* fault = add("inject", "Make something go wrong");
  fault->add_option("FAULT", flags.fault.fault, "preempt or node-down")->required();
  fault->add_option("--cluster", flags.fault.cluster, "Needed when there is more than one");
  fault->add_option("--node", flags.fault.node, "By default an accelerator node that runs a pod");
  fault->add_option("--zone", flags.fault.zone)->group("");
  fault->add_flag("--clear", flags.fault.clear, "Repair nodes that are down");
}

Output run(const std::string& command, const Flags& flags) {
  if (command == "fetch") return fetch();
  const State state{sandbox_dir()};
  if (command == "up") return up(state, flags.delays);
  if (command == "down") return down(state);
  if (command == "reset") return reset(state, flags.force);
  if (command == "inject") return inject(state, flags.fault);
  return status(state);
}

ExitCode parse_and_run(int argc, char** argv) {
  CLI::App app("A rehearsal of GKE on this machine: real Kubernetes, simulated cloud and chips.",
               "slipway sandbox");
  Flags flags;
  try {
    add_commands(app, flags);
    try {
      app.require_subcommand(0, 1)->parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      console::print(app.help());
      return ExitCode::success;
    } catch (const CLI::ParseError& error) {
      throw usage_error("bad usage", error.what(), "see `slipway sandbox --help`");
    }
    if (app.get_subcommands().empty()) {
      throw usage_error("bad usage", "a command is needed", "see `slipway sandbox --help`");
    }
    console::on_interrupt("Interrupted. `slipway sandbox status` shows how things stand.");
    const Output output = run(app.get_subcommands().front()->get_name(), flags);
    console::print(flags.format == "json" ? pretty_json(output.document) + "\n" : output.text);
    return ExitCode::success;
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    console::report(error);
    if (flags.format == "json") console::print_json(console::error_json(error));
    return error.exit_code();
  }
}

}  // namespace
}  // namespace slipway::sandbox

int main(int argc, char** argv) {
  using namespace slipway::sandbox;
  // Only `up` can start the daemon, as the first process of a new pid namespace.
  if (argc == 3 && argv[1] == serve_command && ::getpid() == 1) run_daemon({argv[2]});
  std::signal(SIGPIPE, SIG_IGN);
  return static_cast<int>(parse_and_run(argc, argv));
}
