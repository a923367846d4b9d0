#pragma once

#include <optional>

#include "supervisor/protocol/rules.hpp"

// Every restart in place is taken from JobSet's allowance before it happens: at the submission, as
// a share for the first pods, or else by the controller when the leader asks. So JobSet's own limit
// bounds the total, whoever is lost and whenever.
namespace slipway::supervisor {

// What the controller says.
struct Grant {
  // These pods may have restarted in place this often.
  int restarts = 0;
  // How many JobSet has left after those.
  int left = 0;
};

class Allowance {
 public:
  enum class Verdict { restart, ask, none_left, left_to_job_set };

  Allowance(Rules rules, Time now);

  void take(const Grant& grant, Time now);
  // The controller is listening.
  void heard(Time now) { heard_ = now; }

  // For pods that have had this many restarts, and have wanted another `since` then.
  Verdict on(int restarts, Time since, Time now) const;
  // JobSet has counted the next one already.
  bool is_paid_beyond(int restarts) const { return granted_ > restarts; }

 private:
  Rules rules_;
  Time start_;
  int granted_ = 0;
  std::optional<int> left_;
  std::optional<Time> heard_;
};

}  // namespace slipway::supervisor
