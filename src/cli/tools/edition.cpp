#include <fmt/format.h>

#include "cli/tools/version.hpp"

// The build defines it for this file alone, so that a commit compiles nothing else again.
#ifndef SLIPWAY_COMMIT_TIME
#define SLIPWAY_COMMIT_TIME 0
#endif

namespace slipway::cli {

std::string edition() { return fmt::format("{}.{}", release, SLIPWAY_COMMIT_TIME); }

}  // namespace slipway::cli
