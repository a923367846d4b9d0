#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "base/time.hpp"

namespace slipway::controller {

// Which run has its turn when. However often a run is added, it gets one turn for all of those, and
// never two at once. Safe from any thread.
class Agenda {
 public:
  void add(const std::string& id, Duration delay);
  // Waits until a run is due. The caller must call `finish` for it.
  std::string next();
  void finish(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Clock::time_point> due_;
  // The same in order of time, without those whose turn it is.
  std::set<std::pair<Clock::time_point, std::string>> waiting_;
  std::set<std::string> busy_;
};

}  // namespace slipway::controller
