#include "app/prices/plan_pricer.hpp"

#include "app/prices/prices.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "decide/preflight/purchases.hpp"

namespace slipway::app {

std::vector<prices::Purchase> PlanPricer::purchases_in(const plan::Plan& steps,
                                                       const Json& cluster) const {
  return preflight::purchases_in(
      preflight::demand_of(steps, change_.session().target().project, cluster), calendar_);
}

void PlanPricer::consider(const plan::Plan& steps, const cluster::Observed& observed) {
  latest_ = observed.cluster.whole;
  if (!first_) first_.emplace(latest_);
  for (const auto& [place, rooms] : observed.rooms) {
    for (const preflight::ReservationCapacity& room : rooms) {
      if (room.is_calendar) calendar_.insert(room.path);
    }
  }
  if (rates_.valid() || purchases_in(steps, latest_).empty()) return;
  PriceOptions options{
      .is_aside = true, .reads_own_rates = observed.is_reachable, .needs_region = false};
  options.own = prices::own_rates_after(steps);
  if (!change_.is_dry_run()) options.stop = stop_.get_token();
  deadline_ = std::chrono::steady_clock::now() + patience_for_prices(change_.session());
  rates_ = std::async(std::launch::async, [&change = change_, options] {
    if (!change.is_offline()) return prices_for(change.session(), options).rates;
    const prices::OwnRates own = options.own.value_or(prices::OwnRates());
    return prices::Rates{
        .currency = own.currency, .own = own.rates, .problems = {"No price is read offline."}};
  });
}

bool PlanPricer::has_rates_in_time() const {
  return rates_.wait_until(deadline_) == std::future_status::ready;
}

void PlanPricer::announce(const plan::Plan& steps) {
  if (change_.is_dry_run() || !rates_.valid()) return;
  auto purchases = purchases_in(steps, latest_);
  if (purchases.empty()) return;
  is_owed_ = !has_rates_in_time();
  if (is_owed_)
    return console::note("Google's prices are slow to come, so the cost follows at the end.");
  console::note(trim(to_text(bill_for(std::move(purchases), rates_.get()))));
}

std::optional<prices::Bill> PlanPricer::bill() {
  if (!first_ || !rates_.valid()) return std::nullopt;
  auto purchases = purchases_in(change_.result().steps, *first_);
  if (purchases.empty()) return std::nullopt;
  if (!has_rates_in_time()) stop_.request_stop();
  prices::Bill bill = bill_for(std::move(purchases), rates_.get());
  if (is_owed_) console::note(trim(to_text(bill)));
  return bill;
}

}  // namespace slipway::app
