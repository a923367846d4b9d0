#pragma once

#include <functional>

#include "base/error.hpp"
#include "base/time.hpp"
#include "model/plan/step.hpp"

namespace slipway::plan {

// An optional step that fails is forgone.
enum class Ending { succeeded, stale, failed, forgone };

// Hears of a plan's progress, always on the thread that called `execute`.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void started(const Step& step) = 0;
  virtual void finished(const Step& step, Duration took, Ending ending) = 0;
  // Called several times a second with the steps under way, oldest first.
  virtual void waiting(const std::vector<const Step*>& running) = 0;
};

// The error that covers a plan's failures.
class Failure : public Error {
 public:
  Failure(const Error& error, std::map<std::string, std::exception_ptr> by_step)
      : Error(error), by_step_(std::move(by_step)) {}

  // What each step threw, by its id.
  const std::map<std::string, std::exception_ptr>& by_step() const { return by_step_; }

 private:
  std::map<std::string, std::exception_ptr> by_step_;
};

// Whether a new plan is all that is needed: it is Stale, or a Failure with only stale steps.
bool is_stale(const std::exception& exception);
bool is_stale(const std::exception_ptr& thrown);

// Runs each step as soon as those before it have succeeded, `width` at a time. A failure stops only
// what depends on it, since the other steps may be winning scarce capacity. When nothing more can
// run, throws a Failure. Otherwise returns the errors of the steps that were forgone.
std::vector<Error> execute(const Plan& plan, const std::function<void(const Step&)>& perform,
                           Listener& listener, std::size_t width = 100);

}  // namespace slipway::plan
