#pragma once

#include <string>
#include <vector>

namespace slipway::cli {

// Whole command lines that show how a command, such as "workload create", is used.
std::vector<std::string> examples_of(const std::string& command);

}  // namespace slipway::cli
