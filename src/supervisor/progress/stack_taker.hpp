#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/progress/dumps.hpp"
#include "supervisor/progress/errand.hpp"
#include "supervisor/progress/hook.hpp"

// Takes the stacks of a worker's Python processes once, by the gentlest way that gives any.
namespace slipway::supervisor::progress {

class StackTaker {
 public:
  StackTaker(const Hook& hook, const std::vector<Process>& processes, Millis now);

  // To be called often, until it returns them.
  std::optional<Stacks> poll(Millis now);

 private:
  enum class Way { none, py_spy, python, faulthandler, done };
  struct Target {
    Process process;
    bool is_main = false;
    Way way = Way::none;
    Millis deadline{};
    std::optional<Errand> errand;
    // Where the hook's answer starts, and how long it was at the last look.
    std::int64_t start = 0;
    std::size_t size = 0;
    std::vector<ThreadStack> threads;
  };
  void try_next_way(Target& target, Millis now) const;
  // True if this way has no more to give.
  bool collect(Target& target) const;
  Stacks result() const;

  const Hook& hook_;
  std::optional<std::string> py_spy_;
  std::list<Target> targets_;
};

}  // namespace slipway::supervisor::progress
