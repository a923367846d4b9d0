#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "model/plan/step.hpp"

namespace slipway::app {

// A plan has a step for each preset or connection, and they are keys of one ConfigMap. Sent side by
// side, all but one would conflict and be sent again. So steps that wait for the same others, and
// only set keys of the same ConfigMap, go in one request. They succeed or fail together.
class JoinedPatches {
 public:
  explicit JoinedPatches(const plan::Plan& plan);

  // Calls `act` with the step's action, or once for all the steps that are joined with it.
  void perform(const plan::Step& step, const std::function<void(const plan::Action&)>& act);

 private:
  struct Joint {
    plan::PatchObject whole;
    std::once_flag sent;
    std::exception_ptr failure;
  };
  std::map<const plan::Step*, std::shared_ptr<Joint>> joints_;
};

}  // namespace slipway::app
