#include <fmt/format.h>

#include <cstdlib>
#include <ranges>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/submit/submit.hpp"
#include "decide/workload/shell.hpp"

// No error here repeats a value, which may be a secret.
namespace slipway::cli {
namespace {

constexpr auto npos = std::string_view::npos;
// Kubernetes stores no object that has even this many.
constexpr std::size_t most_env_variables = 100'000;

[[noreturn]] void refuse_line(const std::string& why, const std::string& next) {
  throw usage_error("", why, next);
}

// $(NAME) is left for Kubernetes to expand, as in --env.
void forbid_expansion(std::string_view value) {
  const std::string rest = replace_all(value, "$(", "");
  if (rest.find_first_of("$`\\") == npos) return;
  refuse_line("a shell would change the $, ` or \\ in its value, and xpk would not",
              "put single quotes round the value to keep it as it is, or write out the result");
}

std::string_view unquoted(std::string_view text) {
  const auto end = text.find(text[0], 1);
  const std::string_view after = end == npos ? "" : trim(text.substr(end + 1));
  if (end == npos || (!after.empty() && (after[0] != '#' || text[end + 1] == '#'))) {
    refuse_line("its value opens a quote that does not close at the value's end",
                "put one pair of quotes round the whole value, on one line, or use --env");
  }
  const std::string_view value = text.substr(1, end - 1);
  if (text[0] == '"') forbid_expansion(value);
  return value;
}

std::string_view assigned_value(std::string_view text, bool for_a_shell) {
  const std::string_view value = trim(text);
  if (value.starts_with('"') || value.starts_with('\'')) return unquoted(value);
  if (text.contains(" #") || text.contains("\t#")) {
    refuse_line("the # in it may start a comment or be part of the value",
                "move the comment to a line of its own, or put quotes round the value");
  }
  if (value.ends_with('\\')) {
    refuse_line("the \\ at its end may join it to the next line or be part of the value",
                "write the value on one line, or put single quotes round it");
  }
  if (!for_a_shell) return value;
  forbid_expansion(value);
  if (value.find_first_of(" \t;\"'") != npos) {
    refuse_line("a shell would split or change its value at a space, a semicolon or a quote",
                "export one variable a line, with quotes round the whole value");
  }
  return value;
}

std::string assignment_of(std::string_view line) {
  if (line.contains('\0') || !is_utf8(std::string(line))) {
    refuse_line("it is not UTF-8 text", "save the file as UTF-8");
  }
  const bool exported = line.starts_with("export ") || line.starts_with("export\t");
  if (exported) line.remove_prefix(std::string_view("export ").size());
  const auto sign = line.find('=');
  const std::string name(trim(line.substr(0, sign)));
  if (!workload::is_variable_name(name)) {
    refuse_line("it is not NAME=VALUE, with a name of letters, digits and underscores",
                "correct it, or put # before it");
  }
  if (sign != npos)
    return fmt::format("{}={}", name, assigned_value(line.substr(sign + 1), exported));
  const char* inherited = std::getenv(name.c_str());
  if (inherited == nullptr) {
    refuse_line("a name alone copies your own variable, and this one is not set",
                "export it before you run slipway, or write NAME=VALUE");
  }
  return fmt::format("{}={}", name, inherited);
}

}  // namespace

std::vector<std::string> read_env_file(const Path& path) {
  const std::string text =
      replace_all(replace_all(without_bom(read_file(path)), "\r\n", "\n"), "\r", "\n");
  std::vector<std::string> assignments;
  int number = 0;
  for (const auto raw : std::views::split(text, '\n')) {
    ++number;
    const std::string_view line = trim(std::string_view(raw.begin(), raw.end()));
    if (line.empty() || line.starts_with('#')) continue;
    try {
      if (assignments.size() == most_env_variables) {
        refuse_line("a file may set 100,000 variables",
                    "put the data in a file that the run reads");
      }
      assignments.push_back(assignment_of(line));
    } catch (const Error& error) {
      throw file_mistake(fmt::format("cannot read line {} of {}", number, path.string()),
                         error.cause(), error.next());
    }
  }
  return assignments;
}

}  // namespace slipway::cli
