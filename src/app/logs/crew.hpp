#pragma once

#include <functional>
#include <memory>

#include "base/time.hpp"

namespace slipway::app {

// A few threads that take turns at many jobs, none of which waits for its input.
class Crew {
 public:
  // Asks for a turn after at most so long. Safe from any thread, and after the crew has gone.
  using Wake = std::function<void(Duration)>;
  // A job never has two turns at once, and may have one that it did not ask for. It must not throw.
  using Turn = std::function<void(const Wake&)>;

  Crew();
  ~Crew() { stop(); }

  // The job has no turn until it is woken.
  Wake add(Turn turn);
  // Waits for the turns that have begun, and begins no more.
  void stop();

  // Calls `wait`, which may need other jobs to go on. If this thread is a crew's, another stands
  // in.
  static void step_aside(const std::function<void()>& wait);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace slipway::app
