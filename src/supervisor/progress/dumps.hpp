#pragma once

#include <string>
#include <string_view>
#include <vector>

// Brings py-spy's and faulthandler's dumps into one form, which is the same on every worker.
namespace slipway::supervisor::progress {

// A line for each frame, the innermost first.
using ThreadStack = std::string;

// These put the main thread first, and leave out the hook's own frames.
std::vector<ThreadStack> threads_in_py_spy(std::string_view dump);
std::vector<ThreadStack> threads_in_faulthandler(std::string_view dump);

// Other threads with the same stack are shown once.
std::string text_of_threads(const std::vector<ThreadStack>& threads);

}  // namespace slipway::supervisor::progress
