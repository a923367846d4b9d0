#include "cli/tools/sandbox_commands.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/session/sandbox_link.hpp"
#include "base/console.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "base/view.hpp"
#include "cli/help.hpp"

namespace slipway::cli {
namespace {

struct SandboxFlag : View {
  Flag flag{.name = at("name"),
            .value = at("value"),
            .help = at("help"),
            .choices = at("choices"),
            .alias = at("alias"),
            .positional = at("positional")};
};

struct SandboxCommand : View {
  std::string name = at("name");
  std::string summary = at("summary");
  std::vector<SandboxFlag> flags = at("flags");
};

}  // namespace

std::vector<Command> sandbox_commands() {
  if (!is_x86_64_linux) return {};
  const ProgramResult result = run_program({{app::sandbox_program(), "__commands"}});
  const Json list = parse_json(result.output, "the sandbox's list of commands");
  return list_of(decode<std::vector<SandboxCommand>>(list), [](const SandboxCommand& it) {
    return Command{"sandbox " + it.name, it.summary, list_of(it.flags, &SandboxFlag::flag)};
  });
}

ExitCode run_sandbox(std::vector<std::string> words) {
  words.insert(words.begin(), app::sandbox_program());
  if (!std::ranges::contains(words, "--help") && !std::ranges::contains(words, "-h")) {
    replace_process(words);
  }
  const ProgramResult help = run_program({words});
  console::print(help.output + (help.exit_code == 0 ? examples_text("sandbox " + words[1]) : ""));
  return static_cast<ExitCode>(help.exit_code);
}

}  // namespace slipway::cli
