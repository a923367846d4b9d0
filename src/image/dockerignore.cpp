#include "image/dockerignore.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace slipway::image {
namespace {

using Parts = std::vector<std::string>;

Parts parts_of(std::string_view pattern) {
  Parts parts;
  for (const auto& part : split(std::filesystem::path(pattern).lexically_normal().string(), '/')) {
    if (part.empty()) continue;
    // "**.log" reaches into folders, as "**/*.log" does.
    if (part.starts_with("**") && part != "**") parts.emplace_back("**");
    parts.push_back(part);
  }
  // A final "**" is everything inside a folder, and so the same as "*".
  if (!parts.empty() && parts.back() == "**") parts.back() = "*";
  return parts;
}

struct Progress {
  // The pattern matched the path, or a folder above it.
  bool matched = false;
  // The pattern could still match something below the path.
  bool open = false;
};

// Tracks every place in the pattern that the path can have reached, so "**" never backtracks.
Progress match(const Parts& pattern, const Parts& path) {
  // Most rules fail at once, and a large folder asks very often.
  if (pattern[0] != "**" && ::fnmatch(pattern[0].c_str(), path.at(0).c_str(), 0) != 0) return {};
  std::vector<bool> reached(pattern.size() + 1);
  reached[0] = true;
  for (const auto& name : path) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (!reached[i]) continue;
      if (pattern[i] == "**") {
        next[i] = true;
        reached[i + 1] = true;
      } else if (::fnmatch(pattern[i].c_str(), name.c_str(), 0) == 0) {
        next[i + 1] = true;
      }
    }
    if (next.back()) return {.matched = true, .open = true};
    reached = std::move(next);
  }
  return {.open = std::ranges::contains(reached, true)};
}

}  // namespace

IgnoreRules::IgnoreRules(std::string_view file_text) {
  // Read as bytes, such a file would match nothing, and what it hides would be uploaded.
  if (file_text.contains('\0') || !is_utf8(std::string(file_text))) {
    throw Error("cannot read .dockerignore", "it is not UTF-8 text; it may be UTF-16",
                "save it as UTF-8");
  }
  for (const auto& raw : split(replace_all(without_bom(file_text), "\r", "\n"), '\n')) {
    if (raw.starts_with('#')) continue;
    const auto line = trim(raw);
    const bool keeps = line.starts_with('!');
    Parts parts = parts_of(keeps ? trim(line.substr(1)) : line);
    if (!parts.empty()) rules_.push_back({std::move(parts), keeps});
  }
}

bool IgnoreRules::ignores(const std::string& path) const {
  const Parts names = split(path, '/');
  bool ignored = false;
  for (const Rule& rule : rules_) {
    if (rule.keeps == ignored && match(rule.parts, names).matched) ignored = !rule.keeps;
  }
  return ignored;
}

bool IgnoreRules::may_keep_something_in(const std::string& folder) const {
  const Parts names = split(folder, '/');
  return std::ranges::any_of(
      rules_, [&](const Rule& rule) { return rule.keeps && match(rule.parts, names).open; });
}

}  // namespace slipway::image
