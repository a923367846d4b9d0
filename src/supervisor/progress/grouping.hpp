#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Sorts workers by their stacks, so that the odd one stands out. slipway uses it too.
namespace slipway::supervisor::progress {

struct WorkerStacks {
  // As it is to be shown.
  std::string worker;
  std::string stacks;
  // Why there are none.
  std::string problem;
};

struct StackGroup {
  // Positions in the input.
  std::vector<std::size_t> members;
  // The first member's.
  std::string stacks;
  std::string problem;
};

// The smallest group comes first.
std::vector<StackGroup> group_stacks(std::span<const WorkerStacks> workers);

// The position of the one worker whose stacks differ from those of all the others. Where several
// are alone, as both of two are, it is the only one that is not waiting in JAX or PyTorch.
std::optional<std::size_t> odd_one_out(std::span<const StackGroup> groups);

// Whole lines of at most `limit` bytes, and a mark if there were more.
std::string cut_at_line(std::string text, std::size_t limit);

// At most `limit` bytes, shared among the groups.
std::string grouped_text(std::span<const WorkerStacks> workers,
                         std::size_t limit = std::string::npos);

}  // namespace slipway::supervisor::progress
