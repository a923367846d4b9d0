#pragma once

#include <string>
#include <string_view>

namespace slipway::cli {

inline constexpr std::string_view release = "0.1.0";

// The release, and the time of the commit that was built, which orders the builds of one release.
std::string edition();

}  // namespace slipway::cli
