#include "controller/duties.hpp"

#include "controller/books/books.hpp"
#include "controller/recovery/duties.hpp"
#include "controller/sequels.hpp"
#include "controller/sweeps/duties.hpp"

namespace slipway::controller {

std::vector<std::unique_ptr<Duty>> all_duties(const Means& means) {
  std::vector<std::unique_ptr<Duty>> duties;
  duties.push_back(correcting_verdicts());
  duties.push_back(rescuing());
  duties.push_back(stopping_idle_runs(means));
  duties.push_back(ending_runs());
  duties.push_back(starting_sequels());
  duties.push_back(running_sweeps());
  duties.push_back(withholding_quota());
  duties.push_back(counting_strikes());
  duties.push_back(auditing());
  duties.push_back(sending_notices(means.http));
  duties.push_back(counting_runs(means));
  duties.push_back(watching_health(means));
  duties.push_back(validating(means));
  return duties;
}

}  // namespace slipway::controller
