#include "cli/parser.hpp"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "support/console.hpp"
#include "support/text.hpp"

namespace slipway::cli {
namespace {

Flags universal_flags() {
  return {{.name = "output",
           .value = "FORMAT",
           .help = "What stdout carries",
           .fallback = "text",
           .choices = {"text", "json"},
           .alias = "-o"},
          {.name = "verbose", .help = "Trace every request on stderr, with secrets masked"}};
}

// xpk takes these on all its commands. Their help says why slipway has no use for them.
Flags idle_xpk_flags(const Command& command) {
  static const std::set<std::string> xpks_verbs = {"create", "create-pathways", "create-ray",
                                                   "adapt",  "delete",          "describe",
                                                   "list",   "cacheimage"};
  if (!xpks_verbs.contains(split(command.name, ' ').back())) return {};
  Flags flags = {{"project-number", "N", "slipway looks it up in the rare case that it is needed"},
                 {"namespace", "NAME", "the cluster's own objects are in `default`"},
                 {"dry-run", "", "this command changes nothing"},
                 {.name = "force", .help = "this command asks nothing", .alias = "--quiet"},
                 {"skip-validation", "", "slipway needs no other programs"},
                 {"dependency-auto-download", "", "slipway needs no other programs"},
                 {"sandbox-kubeconfig", "", "this command leaves the kubeconfig alone"}};
  if (command.name == "cluster create" || command.name == "cluster delete") {
    flags.push_back({"cluster-state-gcs-bucket", "BUCKET", "slipway keeps no Terraform state"});
  }
  std::erase_if(flags, [&](const Flag& flag) {
    return std::ranges::contains(command.flags, flag.name, &Flag::name);
  });
  return flags;
}

bool has_negation(const Flag& flag) {
  static const std::set<std::string> names = {"dry-run", "force", "skip-validation",
                                              "dependency-auto-download", "sandbox-kubeconfig"};
  return names.contains(flag.name);
}

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  std::string help = flag.help;
  if (!flag.choices.empty()) help += fmt::format(": {}", fmt::join(flag.choices, ", "));
  if (!flag.fallback.empty()) help += fmt::format(" (default {})", flag.fallback);
  std::string names = "--" + flag.name;
  if (!flag.alias.empty()) names += "," + flag.alias;
  if (flag.value.empty() && has_negation(flag)) {
    names += ",!--no-" + (flag.name == "force" ? "quiet" : flag.name);
  }
  if (flag.value.empty()) return app.add_flag(names)->description(help)->disable_flag_override();
  if (flag.positional)
    app.add_option(flag.value)->description("The same as --" + flag.name)->type_name("");
  return app.add_option(names)->description(help)->type_name(flag.value)->take_all();
}

// CLI11 reads "[[aabb]]" as an escaped "[ab]", so a value of that look is escaped in turn.
std::string escaped(const std::string& value) {
  if (!value.starts_with("[[") || !value.ends_with("]]")) return value;
  std::string doubled;
  for (const char c : value) doubled.append(2, c);
  return doubled;
}

// CLI11 wants the words last first, and after "--flag=" would take the next word as the value.
std::vector<std::string> for_cli11(const Flags& flags, const std::vector<std::string>& words) {
  std::vector<std::string> result;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto sign = word->find('=');
    const std::string name = word->substr(0, sign);
    const auto flag = std::ranges::find_if(
        flags, [&](const Flag& it) { return !it.value.empty() && name == "--" + it.name; });
    const bool takes_value = flag != flags.end();
    result.push_back(takes_value ? name : *word);
    if (takes_value && sign != std::string::npos) {
      result.push_back(escaped(word->substr(sign + 1)));
    } else if (takes_value && word + 1 != words.end()) {
      result.push_back(escaped(*++word));
    }
    while (takes_value && flag->many && word + 1 != words.end() && !word[1].starts_with('-')) {
      result.insert(result.end(), {name, escaped(*++word)});
    }
  }
  std::ranges::reverse(result);
  return result;
}

std::vector<std::string> values_of(const CLI::App& app, const Flag& flag) {
  const auto& named = app.get_option("--" + flag.name)->results();
  if (!flag.positional || app.count(flag.value) == 0) return named;
  const auto& placed = app.get_option(flag.value)->results();
  if (named.empty() || named.back() == placed.back()) return placed;
  throw usage_error(
      fmt::format("cannot use both \"{}\" and --{} {}", placed.back(), flag.name, named.back()),
      "they name different things", "give only one");
}

Error stray_word(const Command& command, const Flags& flags, const std::string& word) {
  if (!word.starts_with('-')) {
    return usage_error(fmt::format("cannot place the word \"{}\"", word), "it belongs to no flag",
                       "put quotes round a value that has spaces");
  }
  const std::string spelling = word.substr(0, word.find('='));
  std::vector<std::string> names;
  for (const Flag& flag : flags) names.push_back("--" + flag.name);
  return usage_error(fmt::format("`slipway {}` has no flag {}", command.name, spelling),
                     "the nearest is " + nearest(spelling, names, 1).front(),
                     fmt::format("see `slipway {} --help`", command.name));
}

}  // namespace

void check_choice(const Flag& flag, const std::string& value) {
  if (flag.choices.empty() || std::ranges::contains(flag.choices, value)) return;
  throw usage_error(fmt::format("cannot use --{} \"{}\"", flag.name, value),
                    fmt::format("it must be one of {}", fmt::join(flag.choices, ", ")),
                    "the nearest is " + nearest(value, flag.choices, 1).front());
}

std::optional<Arguments> parse(const Command& command, const std::vector<std::string>& words) {
  const Flags idle = idle_xpk_flags(command);
  const Flags flags = command.flags + universal_flags() + idle;
  CLI::App app(command.summary + ".", "slipway " + command.name);
  app.allow_non_standard_option_names()->allow_extras();
  app.get_formatter()->column_width(36);
  app.get_formatter()->right_column_width(64);
  for (const Flag& flag : command.flags + universal_flags()) declare(app, flag);
  for (const Flag& flag : idle) declare(app, flag)->group("");

  try {
    app.parse(for_cli11(flags, words));
  } catch (const CLI::CallForHelp&) {
    console::print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw usage_error("cannot read the command line", error.what(),
                      fmt::format("see `slipway {} --help`", command.name));
  }
  if (app.remaining_size() > 0) throw stray_word(command, flags, app.remaining().front());

  std::map<std::string, std::vector<std::string>> given;
  for (const Flag& flag : flags) {
    const auto values = values_of(app, flag);
    if (values.empty() || (flag.value.empty() && values.back() == "false")) continue;
    if (flag.idle || std::ranges::contains(idle, flag.name, &Flag::name)) {
      console::warn(fmt::format("--{} has no effect: {}", flag.name, flag.help));
      continue;
    }
    check_choice(flag, values.back());
    given[flag.name] = values;
  }
  return Arguments(std::move(given), flags);
}

}  // namespace slipway::cli
