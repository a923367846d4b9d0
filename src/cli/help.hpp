#pragma once

#include "cli/command.hpp"

namespace slipway::cli {

// What --help prints for a command that takes these flags.
std::string help_text(const Command& command, const Flags& flags);

}  // namespace slipway::cli
