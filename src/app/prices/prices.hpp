#pragma once

#include <future>
#include <stop_token>

#include "app/session/session.hpp"
#include "decide/prices/own_rates.hpp"

namespace slipway::app {

struct PriceOptions {
  // The command is about something else, so it gives a slow catalog only a moment.
  bool is_aside = false;
  // The same for a cluster that does not answer.
  bool hurries_cluster = is_aside;
  // False where there is no cluster yet, or none was named.
  bool reads_own_rates = true;
  bool needs_region = true;
  // Stand in for the cluster's.
  std::optional<prices::OwnRates> own;
  // For a command that has other work meanwhile: it reads an aside's catalog until this stops it.
  std::stop_token stop;
};

struct Prices {
  prices::Rates rates;
  // The target cluster's; empty if it cannot be told.
  std::string region;
};

// The cluster's own rates over Google's catalog, which is cached for a day. With a warm cache this
// is one request to Kubernetes, so call it beside the command's other reads. It never throws for a
// price that cannot be had: `rates.problems` says why.
Prices prices_for(Session& session, const PriceOptions& options = {});
// How long a command that shows a price on the side waits for Google's catalog.
Duration patience_for_prices(const Session& session);
// Starts to read them for a command that shows a price on the side.
std::future<Prices> prices_aside(Session& session);

}  // namespace slipway::app
