#pragma once

#include "oci/blob_file.hpp"

namespace slipway::oci {

// Writes the folder, less what its .dockerignore hides, as a gzipped tar under app/.
// Only names, contents, link targets and executable bits count: times and owners do not.
image::Layer pack_folder(const Path& folder, BlobFile& output);

}  // namespace slipway::oci
