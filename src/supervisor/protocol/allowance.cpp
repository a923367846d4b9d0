#include "supervisor/protocol/allowance.hpp"

#include <algorithm>
#include <utility>

namespace slipway::supervisor {

Allowance::Allowance(Rules rules, Time now) : rules_(std::move(rules)), start_(now) {}

void Allowance::take(const Grant& grant, Time now) {
  granted_ = std::max(granted_, grant.restarts);
  left_ = grant.left;
  heard(now);
}

Allowance::Verdict Allowance::on(int restarts, Time since, Time now) const {
  if (!rules_.restarts_in_place) return Verdict::left_to_job_set;
  if (restarts >= rules_.max_restarts) return Verdict::none_left;
  // Later pods cannot know how much of the share the first ones used.
  const bool are_first = rules_.generation == 0 && rules_.execution == 0;
  const int share = are_first ? rules_.own_restarts.value_or(0) : 0;
  if (restarts < std::max(share, granted_)) return Verdict::restart;
  if (left_ == 0) return Verdict::none_left;
  // A controller that has seen the request may have paid, so its answer is worth waiting for.
  const bool may_answer =
      heard_ ? *heard_ + rules_.moment() >= since && now < since + rules_.wait_for_grant()
             : !rules_.own_restarts && now < start_ + rules_.wait_for_controller();
  return may_answer ? Verdict::ask : Verdict::left_to_job_set;
}

}  // namespace slipway::supervisor
