#pragma once

#include "app/prices/prices.hpp"
#include "app/session/session.hpp"
#include "decide/prices/rates.hpp"

namespace slipway::app {

// Gives `rates` Google's prices in its currency, or else a problem that says why not.
void add_catalog(prices::Rates& rates, Session& session, const PriceOptions& options);

}  // namespace slipway::app
