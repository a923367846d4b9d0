#include "cli/help.hpp"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "cli/xpk_flags.hpp"

namespace slipway::cli {
namespace {

void declare(CLI::App& app, const Flag& flag, const Flags& flags) {
  std::string help = flag.help;
  if (!flag.choices.empty()) help += fmt::format(": {}", fmt::join(flag.choices, ", "));
  if (!flag.fallback.empty()) help += fmt::format(" (default {})", flag.fallback);
  std::string names = "--" + flag.name;
  if (!flag.alias.empty()) names += "," + flag.alias;
  if (flag.value.empty()) {
    const bool is_apart = std::ranges::contains(flags, "no-" + flag.name, &Flag::name);
    if (xpk::has_negation(flag.name) && !is_apart) names += ",--no-" + flag.name;
    app.add_flag(names)->description(help);
    return;
  }
  if (flag.positional) {
    app.add_option(flag.value)->description("The same as --" + flag.name)->type_name("");
  }
  app.add_option(names)->description(help)->type_name(flag.value + (flag.many ? "..." : ""));
}

}  // namespace

std::string help_text(const Command& command, const Flags& flags) {
  CLI::App app(command.summary + ".", "slipway " + command.name);
  app.allow_non_standard_option_names();
  app.get_formatter()->column_width(36);
  app.get_formatter()->right_column_width(64);
  for (const Flag& flag : flags) {
    if (!flag.idle) declare(app, flag, flags);
  }
  return app.help();
}

}  // namespace slipway::cli
