#pragma once

#include "decide/image/layering.hpp"
#include "io/oci/blob_file.hpp"

namespace slipway::oci {

struct Packed {
  image::Layer layer;
  // The paths of the entries that are not in it, because they look like private keys.
  std::vector<std::string> keys;
};

// Writes those entries of the folder as a tar, which is usually gzipped.
// Only names, contents, link targets and executable bits count: times and owners do not.
Packed pack_layer(const Path& folder, const image::Entries& entries, image::Landing landing,
                  BlobFile& output, bool compresses = true);

}  // namespace slipway::oci
