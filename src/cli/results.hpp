#pragma once

#include "cli/changes.hpp"

namespace slipway::cli {

// Carries out a plan and reports it. `done` says what is now so, and `result` is what the JSON
// document holds beside the steps. False on a dry run. Throws if the user declines.
bool carry_out_change(const Arguments& arguments, live::Session& session, const plan::Plan& plan,
                      const std::string& done, Json result);

}  // namespace slipway::cli
