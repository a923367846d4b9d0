#include "decide/image/contents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

constexpr std::size_t most_named = 4;

struct Wording {
  const char* code;
  const char* phrase;
};

Wording wording_of(Omission omission) {
  constexpr std::array<Wording, 7> all = {{{"credentials", "credentials"},
                                           {"repository", "version control"},
                                           {"generated", "environment or cache"},
                                           {"git", "ignored by git"},
                                           {"dockerignore", "in .dockerignore"},
                                           {"polyaxonignore", "in .polyaxonignore"},
                                           {"system", "would replace the image's own"}}};
  return all.at(static_cast<std::size_t>(omission));
}

std::string shown_path(const Entry& entry) {
  return entry.kind == Entry::Kind::empty_folder ? entry.path + "/" : entry.path;
}

std::string on_one_line(const std::string& path) { return replace_all(path, "\n", "\\n"); }

}  // namespace

void Contents::leave_out_keys(std::vector<std::string> paths) {
  std::ranges::sort(paths);
  std::erase_if(entries,
                [&](const Entry& it) { return std::ranges::binary_search(paths, it.path); });
  for (std::string& path : paths) left_out.push_back({std::move(path), Omission::credentials});
  std::ranges::sort(left_out, {}, &LeftOut::path);
}

void Contents::fit_to_root() {
  const auto holds = [](const std::string& top) {
    return [top](const Entry& it) { return it.path == top || it.path.starts_with(top + "/"); };
  };
  // Most images have these as links into /usr, and without the links no program starts.
  for (const std::string top : {"lib", "lib64", "sbin"}) {
    if (std::ranges::none_of(entries, holds(top))) continue;
    throw usage_error(fmt::format("cannot ship {} to /", top),
                      fmt::format("it would replace the image's own /{}", top),
                      "move it into a subfolder, or list it in .dockerignore");
  }
  for (const std::string top : {"bin", "tmp"}) {
    if (std::erase_if(entries, holds(top)) > 0) left_out.push_back({top + "/", Omission::system});
  }
  std::ranges::sort(left_out, {}, &LeftOut::path);
}

std::string left_out_line(const Contents& contents, std::string_view of_what) {
  if (contents.left_out.empty()) return "";
  std::map<Omission, std::vector<std::string>> by_omission;
  for (const LeftOut& it : contents.left_out) by_omission[it.omission].push_back(it.path);
  std::vector<std::string> clauses;
  clauses.reserve(by_omission.size());
  for (auto& [omission, paths] : by_omission) {
    const std::size_t more = paths.size() - std::min(paths.size(), most_named);
    paths.resize(paths.size() - more);
    clauses.push_back(fmt::format("{}{} ({})", joined(paths, ", "),
                                  more > 0 ? fmt::format(" and {} more", more) : "",
                                  wording_of(omission).phrase));
  }
  const bool can_include = by_omission.size() > by_omission.count(Omission::system);
  return on_one_line(fmt::format("Left out of {}: {}.{}", of_what, joined(clauses, "; "),
                                 can_include ? " To ship one, add --include PATTERN." : ""));
}

std::string to_text(const Contents& contents) {
  std::string text = contents.entries.empty() ? "Nothing is shipped.\n" : "Shipped:\n";
  for (const Entry& entry : contents.entries) text += "  " + on_one_line(shown_path(entry)) + "\n";
  if (!contents.left_out.empty()) text += "Left out:\n";
  for (const LeftOut& it : contents.left_out) {
    text += fmt::format("  {} ({})\n", on_one_line(it.path), wording_of(it.omission).phrase);
  }
  return text + "\n";
}

Json to_json(const Contents& contents) {
  const auto left_out = list_of(contents.left_out, [](const LeftOut& it) {
    return Json{{"path", it.path}, {"reason", wording_of(it.omission).code}};
  });
  return {{"shipped", list_of(contents.entries, shown_path)}, {"left_out", left_out}};
}

}  // namespace slipway::image
