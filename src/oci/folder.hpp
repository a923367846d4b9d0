#pragma once

#include "image/layering.hpp"
#include "support/files.hpp"

namespace slipway::oci {

// What the folder ships, less what its .dockerignore hides, in a fixed order. Opens no other file.
// `ignore_rules` stand in for that file.
image::Entries list_folder(const Path& folder, const std::optional<std::string>& ignore_rules = {});

}  // namespace slipway::oci
