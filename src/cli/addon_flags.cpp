#include "cli/addon_flags.hpp"

namespace slipway::cli {

Flags tensorboard_flags() { return {}; }
Flags addon_flags() { return {}; }
addons::Wanted chosen_addons(const Arguments&, addons::Wanted wanted) { return wanted; }

}  // namespace slipway::cli
