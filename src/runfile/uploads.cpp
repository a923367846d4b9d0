#include "runfile/uploads.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "support/text.hpp"

namespace slipway::runfile {
namespace {

// In git's rules a name with no slash inside matches at any depth, and in Docker's only at the top.
std::string from_git_rules(const std::string& text) {
  std::string rules;
  for (const std::string& line : split(replace_all(without_bom(text), "\r", "\n"), '\n')) {
    std::string_view pattern = trim(line);
    if (pattern.empty() || pattern.starts_with('#')) continue;
    const bool keeps = pattern.starts_with('!');
    if (keeps) pattern.remove_prefix(1);
    // To git this matches nothing; rewritten, it would match everything.
    if (pattern.find_first_not_of('/') == std::string_view::npos) continue;
    const bool is_anchored = pattern.find('/') < pattern.size() - 1;
    rules += fmt::format("{}{}{}{}\n", keeps ? "!" : "", is_anchored ? "" : "**/", pattern,
                         pattern.ends_with('/') ? "*" : "");
  }
  return rules;
}

}  // namespace

std::string ignore_rules(const ReadFile& read) {
  const std::string always = "**/.git\n**/__pycache__\n.polyaxon\n";
  for (const char* name : {".polyaxonignore", ".gitignore"}) {
    const auto text = read(name);
    if (!text) continue;
    if (text->contains('\0') || !is_utf8(*text)) {
      throw error_at({name}, "cannot read the file", "it is not UTF-8 text", "save it as UTF-8");
    }
    return always + from_git_rules(*text);
  }
  return always + std::string(without_bom(read(".dockerignore").value_or("")));
}

std::string uploads_folder(const std::string& typed) {
  std::string folder = std::filesystem::path(typed).relative_path().lexically_normal();
  if (folder != ".." && !folder.starts_with("../")) return folder;
  throw usage_error(fmt::format("cannot use --upload-to \"{}\"", typed),
                    "it leaves the run's folder", "leave .. out");
}

}  // namespace slipway::runfile
