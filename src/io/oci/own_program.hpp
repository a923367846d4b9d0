#pragma once

#include "io/oci/build.hpp"

namespace slipway::oci {

// Whether this slipway is a program for x86-64 Linux, or carries one, as the package for Arm does.
bool has_own_program();

// An image of that program. The libraries that it needs, less the C library's, have a layer of
// their own, which outlasts most releases.
Recipe own_program(const image::Reference& destination);

}  // namespace slipway::oci
