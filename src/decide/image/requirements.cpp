#include "decide/image/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/masking.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "decide/image/hazards.hpp"

namespace slipway::image {
namespace {

bool is_wide_text(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

// PowerShell's `pip freeze >` writes UTF-16, which uv reads. Options are ASCII.
std::string as_narrow_text(std::string_view text) {
  const bool is_wide = is_wide_text(text);
  std::string narrow(is_wide ? text.substr(2) : without_bom(text));
  if (is_wide) std::erase(narrow, '\0');
  return narrow;
}

std::vector<std::string> lines_without_comments(std::string_view text) {
  std::string plain = replace_all(as_narrow_text(text), "\r\n", "\n");
  std::ranges::replace(plain, '\r', '\n');
  std::ranges::replace(plain, '\t', ' ');
  std::vector<std::string> lines;
  bool is_continued = false;
  for (const std::string& whole : split(plain, '\n')) {
    std::string line(trim(std::string_view(whole).substr(0, (" " + whole).find(" #"))));
    if (!is_continued) lines.emplace_back();
    is_continued = line.ends_with('\\');
    if (is_continued) line.back() = ' ';
    lines.back() += line;
  }
  std::erase(lines, "");
  return lines;
}

// Empty unless the line is that option.
std::string option_value(std::string_view line, std::string_view letter, std::string_view word) {
  if (!line.starts_with(word) && !line.starts_with(letter)) return "";
  line = trim(line.substr(line.starts_with(word) ? word.size() : letter.size()));
  if (line.starts_with('=')) line = trim(line.substr(1));
  const bool is_quoted = line.size() > 1 && (line[0] == '"' || line[0] == '\'');
  return std::string(is_quoted ? line.substr(1, line.size() - 2) : line);
}

std::vector<std::string> variables_in(std::string_view line) {
  std::vector<std::string> names;
  for (auto start = line.find("${"); start != std::string_view::npos; start = line.find("${")) {
    line.remove_prefix(start + 2);
    const std::string_view name = line.substr(0, line.find_first_of("}$"));
    if (is_alphanumeric(name, "_")) names.emplace_back(name);
  }
  return names;
}

bool is_file_of_indexes(const std::string& path) {
  constexpr std::array<std::string_view, 11> known = {
      "pyproject.toml", "uv.toml",  "uv.lock",      "pylock.toml", "pip.conf", "setup.py",
      "setup.cfg",      "PKG-INFO", "requires.txt", "Pipfile",     "pip.ini"};
  const bool is_list = path.contains("requirements") || path.contains("constraints");
  return std::ranges::contains(known, last_part(path)) ||
         (is_list && (path.ends_with(".txt") || path.ends_with(".in")));
}

// `address` is what follows a URL's "://". Manuals and code have stand-ins where the secret goes.
bool has_real_login(std::string_view address) {
  constexpr std::size_t shortest_token = 20;
  const std::string_view authority = address.substr(0, address.find('/'));
  if (!authority.contains('@')) return false;
  std::string_view login = authority.substr(0, authority.rfind('@'));
  if (login.ends_with(':')) login.remove_suffix(1);
  // A name alone, such as oauth2accesstoken, tells uv whose password to ask a keyring for.
  if (!login.contains(':') && login.size() < shortest_token) return false;
  const std::string_view secret = login.substr(login.find(':') + 1);
  constexpr std::array stand_ins = {"pass", "passwd", "password", "secret", "token", "%s"};
  return may_be_a_secret(secret) && !std::string_view("<{[").contains(secret.front()) &&
         secret.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_x*.") != std::string_view::npos &&
         !std::ranges::contains(stand_ins, lower_case(secret));
}

// `before` is the start of the URL's line, with its scheme.
bool is_of_packages(std::string_view before, std::string_view address) {
  constexpr std::array leads = {"index-url",     "index_url",     "--index",    "uv_index",
                                "default-index", "default_index", "find-links", "find_links",
                                "pip install",   "pip3 install",  "uv add",     "git+"};
  constexpr std::array parts = {"/simple", "/+simple", "pypi", ".whl"};
  const std::string line = lower_case(before);
  return std::ranges::any_of(leads, [&](const char* it) { return line.contains(it); }) ||
         std::ranges::any_of(parts, [&](const char* it) { return address.contains(it); });
}

}  // namespace

Requirements requirements_named(const std::string& typed) {
  const auto bracket = typed.ends_with(']') ? typed.rfind('[') : std::string::npos;
  Requirements wanted{.file = typed.substr(0, bracket)};
  const std::string name = wanted.file.filename();
  if (name == "pyproject.toml") wanted.kind = Requirements::Kind::project;
  if (name == "uv.lock") wanted.kind = Requirements::Kind::lock;
  const auto refuse = [&](const char* why, const char* next) {
    throw usage_error(fmt::format("cannot use the requirements \"{}\"", typed), why, next);
  };
  const bool is_list = wanted.kind == Requirements::Kind::list;
  if (is_list && std::ranges::contains(std::array{".toml", ".lock", ".py", ".cfg", ".yml", ".yaml"},
                                       wanted.file.extension().string())) {
    refuse("it is not a requirements.txt, a pyproject.toml or a uv.lock",
           "export the packages to a requirements.txt, and name that");
  }
  if (bracket == std::string::npos) return wanted;
  if (is_list) refuse("only a pyproject.toml or a uv.lock has extras", "leave the brackets out");
  for (const auto& extra : split(typed.substr(bracket + 1, typed.size() - bracket - 2), ',')) {
    if (!is_lower_word(lower_case(trim(extra)), "-_.", 100))
      refuse("an extra's name has letters, digits, -, _ and .", "write it as FILE[tpu,test]");
    wanted.extras.emplace_back(trim(extra));
  }
  return wanted;
}

Mentions mentions_in_list(std::string_view text) {
  Mentions found;
  for (const std::string& line : lines_without_comments(text)) {
    append_all(found.variables, variables_in(line));
    std::string file =
        option_value(line, "-r", "--requirement") + option_value(line, "-c", "--constraint");
    if (!file.empty()) {
      if (!file.contains("://")) found.files.push_back(std::move(file));
      continue;
    }
    std::string links = option_value(line, "-f", "--find-links");
    if (links.starts_with("file://")) links.erase(0, 7);
    if (!links.empty() && !links.contains("://")) found.folders.push_back(std::move(links));
    const std::string package = line.substr(0, line.find(';'));
    const bool is_option = line.starts_with('-') && option_value(line, "-e", "--editable").empty();
    const bool is_located = line.starts_with('-') || line.starts_with('.') ||
                            package.contains('/') || package.contains('@');
    if (!is_located) continue;
    found.origins.push_back(line);
    found.has_sources |= !is_option && !package.contains(".whl");
  }
  return found;
}

Mentions mentions_in_project(std::string_view text) {
  Mentions found;
  bool is_of_uv = false;
  for (const std::string& line : lines_without_comments(text)) {
    if (line.starts_with('[')) is_of_uv = line.contains("tool.uv");
    const bool is_located = line.contains('@') && line.contains("://");
    if (is_of_uv || is_located) found.origins.push_back(line);
    found.has_sources |= is_located || (is_of_uv && line.contains("sources"));
  }
  return found;
}

bool is_packaged(std::string_view project_text) {
  bool has_build_system = false;
  std::string table;
  for (const std::string& spaced : lines_without_comments(project_text)) {
    const std::string line = replace_all(spaced, " ", "");
    if (line.starts_with('[')) table = line;
    if (table == "[tool.uv]" && line.starts_with("package=")) return line == "package=true";
    has_build_system |= table == "[build-system]";
  }
  return has_build_system;
}

std::vector<std::string> source_packages_in(std::string_view lock_text) {
  constexpr std::string_view naming = "name = \"";
  std::vector<std::string> names;
  std::string name;
  for (const std::string& line : split(lock_text, '\n')) {
    if (line.starts_with(naming)) name = replace_all(line.substr(naming.size()), "\"", "");
    if (line.starts_with("directory = ") || line.starts_with("vcs = ")) names.push_back(name);
  }
  return names;
}

std::string without_logins(std::string_view text) {
  constexpr std::string_view ends = " \t\r\n\"'<>";
  const std::string narrow = as_narrow_text(text);
  std::string_view rest = narrow;
  std::string result;
  bool has_login = false;
  for (auto mark = rest.find("://"); mark != std::string_view::npos; mark = rest.find("://")) {
    const std::size_t start = rest.find_last_of(ends, mark) + 1;
    const std::size_t end = std::min(rest.find_first_of(ends, mark), rest.size());
    const std::string_view url = rest.substr(start, end - start);
    const std::string safe = with_secrets_masked(url);
    has_login |= safe != url;
    result.append(rest.substr(0, start)).append(safe);
    rest.remove_prefix(end);
  }
  return has_login ? result.append(rest) : std::string(text);
}

bool may_name_an_index(const std::string& path) {
  const std::string name = last_part(path);
  const std::string folder = path.substr(0, path.size() - name.size());
  return is_file_of_indexes(path) ||
         std::ranges::any_of(files_edited_in(name), [&](const std::string& original) {
           return is_file_of_indexes(folder + original);
         });
}

bool holds_index_login(const std::string& path, std::string_view text) {
  const std::string narrow = is_wide_text(text) ? as_narrow_text(text) : "";
  if (!narrow.empty()) text = narrow;
  // A swap file's lines end in NUL.
  constexpr std::string_view ends{" \t\r\n\"'`\0", 8};
  constexpr std::size_t most_before = 200;
  for (auto mark = text.find("://"); mark != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(ends, mark), text.size());
    const std::string_view address = text.substr(mark + 3, end - mark - 3);
    std::string_view before = text.substr(0, mark).substr(mark - std::min(mark, most_before));
    before.remove_prefix(before.rfind('\n') + 1);
    if (has_real_login(address) && (may_name_an_index(path) || is_of_packages(before, address)))
      return true;
    mark = text.find("://", end);
  }
  return false;
}

}  // namespace slipway::image
