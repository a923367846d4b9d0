#pragma once

#include <string_view>

namespace slipway {

// A controller that slipway installs in a cluster, and that the sandbox builds.
struct PinnedController {
  std::string_view name;
  std::string_view title;
  std::string_view version;
  std::string_view oldest_supported;
};

// Kueue serves v1beta2 from 0.15. JobSet matches a failure's message in 0.10.1, which xpk installs.
inline constexpr PinnedController pinned_kueue{"kueue", "Kueue", "v0.19.2", "v0.15.0"};
inline constexpr PinnedController pinned_jobset{"jobset", "JobSet", "v0.13.0", "v0.10.1"};

}  // namespace slipway
