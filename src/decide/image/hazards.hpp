#pragma once

#include <optional>
#include <string_view>

#include "decide/image/layering.hpp"

// What people ship by mistake.
namespace slipway::image {

// Why a path is left out.
enum class Omission {
  credentials,
  repository,
  generated,
  git,
  dockerignore,
  polyaxonignore,
  system
};

// Why the name alone is a reason to leave it out. `parent` is the name of the folder that it is in.
std::optional<Omission> hazard_in_name(const std::string& parent, const std::string& name,
                                       bool is_folder);

// The names of which this could be an editor's swap, lock or backup file.
std::vector<std::string> files_edited_in(const std::string& name);
bool is_editors_file(const std::string& name);

// How much of a file the next two need.
inline constexpr std::size_t judged_bytes = std::size_t{128} << 10;

// `start` is the file's first bytes.
bool looks_like_private_key(std::string_view path, std::string_view start);
// A key, or the login of a package index.
bool holds_credentials(const std::string& path, std::string_view start);

// Empty unless one file, or the total, is very large.
std::string size_warning(const std::vector<const Entries*>& layers);

}  // namespace slipway::image
