#pragma once

#include <functional>

#include "plan/step.hpp"
#include "support/error.hpp"
#include "support/time.hpp"

namespace slipway::plan {

// Hears of a plan's progress, always on the thread that called `execute`.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void started(const Step& step) = 0;
  virtual void finished(const Step& step, Duration took, bool succeeded) = 0;
  // Called several times a second with the steps under way, oldest first.
  virtual void waiting(const std::vector<const Step*>& running) = 0;
};

// Runs each step as soon as those before it have succeeded, `width` at a time. A failure stops only
// what depends on it, since the other steps may be winning scarce capacity. When nothing more can
// run, throws an error that covers every failure.
void execute(const Plan& plan, const std::function<void(const Step&)>& perform, Listener& listener,
             std::size_t width = 100);

}  // namespace slipway::plan
