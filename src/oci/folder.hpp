#pragma once

#include "image/layering.hpp"
#include "support/files.hpp"

namespace slipway::oci {

// What the folder ships, less what its .dockerignore hides, in a fixed order. Opens no other file.
image::Entries list_folder(const Path& folder);

}  // namespace slipway::oci
