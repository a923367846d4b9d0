#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

// The files that say which Python packages a workload needs. uv gives them their meaning; this
// reads only enough to know when to ask uv again.
namespace slipway::image {

// On a workload, it holds the digests of the files that its packages came from.
inline const std::string requirements_annotation = "slipway/requirements";

struct Requirements {
  enum class Kind { list, project, lock };

  Kind kind = Kind::list;
  Path file;
  std::vector<std::string> extras;
  // Such as "3.12"; empty for the one that the base image declares.
  std::string python;
  // Forget the versions that were chosen before.
  bool is_refreshed = false;
  // Where the pod has the project's folder; empty if none is shipped.
  std::string place;
};

// From FILE or FILE[EXTRA,...]. Throws a usage error.
Requirements requirements_named(const std::string& typed);

// What one file refers to.
struct Mentions {
  // Of -r and -c, relative to the file.
  std::vector<std::string> files;
  // Of --find-links, where they are on this machine.
  std::vector<std::string> folders;
  // The lines that say where packages come from.
  std::vector<std::string> origins;
  // One of those names a package's source code, and not an index or a wheel.
  bool has_sources = false;
  // The names in ${NAME}.
  std::vector<std::string> variables;
};

Mentions mentions_in_list(std::string_view text);
Mentions mentions_in_project(std::string_view text);

// Whether a pyproject.toml describes a package of its own, beside its dependencies.
bool is_packaged(std::string_view project_text);

// The packages that a pylock.toml of uv's takes from a folder or from version control.
std::vector<std::string> source_packages_in(std::string_view lock_text);

// The text with the login and the tokens of each URL masked.
std::string without_logins(std::string_view text);
// Whether files of this name are known to list indexes or packages' addresses, or are copies of
// such files.
bool may_name_an_index(const std::string& path);
// Whether any file has a real login in the address of an index or of a package.
bool holds_index_login(const std::string& path, std::string_view text);

}  // namespace slipway::image
