#pragma once

#include "app/logs/pod_log.hpp"

namespace slipway::app {

inline constexpr const char* cloud_hint =
    "; Cloud Logging may have it, for `workload logs --previous`";

// What is known of a pod whose log is followed.
struct FollowedPod {
  workload::WorkerPod pod;
  // It was there when following began, so it has lines to catch up on.
  bool has_backlog = false;
  bool has_gone = false;
  // The worker has a newer pod, or the run is over.
  bool is_superseded = false;

  bool operator==(const FollowedPod&) const = default;
};

// Reads one pod to its end. A stream can end for many reasons, so the pod is done only once it has
// been read after its container's end.
class PodFollower {
 public:
  PodFollower(PodLog& log, const FollowedPod& source, const std::optional<int>& tail,
              Crew::Wake wake);

  // Does what needs no waiting, and is true once the pod is done. Call it at each wake, and when
  // `source` changes.
  bool advance(const FollowedPod& source);
  // Whether a first look at the log is over, however it went.
  bool has_caught_up() const { return has_caught_up_; }

 private:
  enum class Phase { resting, previous, starting, current };

  void catch_up_with_restarts();
  void end_restart();
  // False while the fetch goes on. Otherwise sets `pause_`.
  bool step(const FollowedPod& source);
  void finish();

  PodLog& log_;
  Crew::Wake wake_;
  Phase phase_ = Phase::resting;
  // As it was when the step began.
  FollowedPod known_;
  // How long to wait for a change before the next step; nothing when there is none to take.
  std::optional<Duration> pause_ = 0s;
  Stopwatch rest_;
  std::int64_t restarts_;
  bool in_backlog_;
  bool has_caught_up_ = false;
  std::optional<int> tail_;
  // All has been read up to the container's latest end.
  bool is_whole_ = false;
  int failures_ = 0;
  std::string trouble_;
};

}  // namespace slipway::app
