#pragma once

#include "io/oci/build.hpp"

namespace slipway::oci {

// An image of the running program. The libraries that it needs, less the C library's, have a layer
// of their own, which outlasts most releases.
Recipe own_program(const image::Reference& destination);

}  // namespace slipway::oci
