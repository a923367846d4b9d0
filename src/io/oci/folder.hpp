#pragma once

#include <sys/stat.h>

#include "base/files.hpp"
#include "decide/image/contents.hpp"

namespace slipway::oci {

// What the folder ships and what it leaves out, as far as names tell, in a fixed order. Opens only
// ignore files and git's own. `includes` are the patterns of --include; one that brings in nothing
// gets a warning.
image::Contents list_folder(const Path& folder, const std::vector<std::string>& includes);

// For a file or a link.
image::Entry entry_of(std::string path, const struct stat& status);

// The paths of the entries that packing would leave out for what they hold.
std::vector<std::string> find_keys(const Path& folder, const image::Entries& entries);

// Opens a file that the folder was seen to hold.
Descriptor open_listed(const Path& path);

}  // namespace slipway::oci
