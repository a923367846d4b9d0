#pragma once

#include <future>
#include <stop_token>

#include "app/changes/change.hpp"
#include "decide/cluster/observed.hpp"
#include "decide/prices/bill.hpp"

namespace slipway::app {

// Says what the plans for a cluster's capacity cost. One that buys nothing reads no price.
class PlanPricer {
 public:
  explicit PlanPricer(Change& change) : change_(change) {}
  PlanPricer(const PlanPricer&) = delete;
  ~PlanPricer() { stop_.request_stop(); }

  // Starts to read the prices, so call it before preflight, which they then arrive beside.
  void consider(const plan::Plan& steps, const cluster::Observed& observed);
  // Tells the user before a real run buys anything. A slow catalog does not hold the run up: it is
  // read meanwhile, and `bill` tells them.
  void announce(const plan::Plan& steps);
  // Of all the steps that the change has taken or previewed; nothing if they buy nothing.
  std::optional<prices::Bill> bill();

 private:
  std::vector<prices::Purchase> purchases_in(const plan::Plan& steps, const Json& cluster) const;
  bool has_rates_in_time() const;

  Change& change_;
  // The cluster as GKE reported it before the first plan, and before the latest.
  std::optional<Json> first_;
  Json latest_;
  std::set<std::string> calendar_;
  std::stop_source stop_;
  std::shared_future<prices::Rates> rates_;
  // Until when the command waits for them.
  std::chrono::steady_clock::time_point deadline_;
  bool is_owed_ = false;
};

}  // namespace slipway::app
