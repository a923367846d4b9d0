#include "app/prices/prices.hpp"

#include "app/prices/catalog.hpp"
#include "app/session/sandbox_link.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"
#include "io/kube/client.hpp"
#include "model/plan/paths.hpp"

namespace slipway::app {
namespace {

constexpr Duration longest_read_aside = 5s;

// Nothing if it does not exist. No plan depends on it, so it is not recorded as an observation.
Json read_for_prices(Session& session, const std::string& path, bool is_aside) try {
  http::Request request{.url = path};
  if (is_aside) {
    request.timeout = longest_read_aside;
    request.most_attempts = 1;
  }
  return http::object_in(session.kube().send(request, "read " + path).body, "the cluster's reply");
} catch (const Error& error) {
  if (error.code() != ErrorCode::not_found) throw;
  return nullptr;
}

prices::OwnRates read_own_rates(Session& session, bool is_aside,
                                std::vector<std::string>& problems) try {
  const Json map = read_for_prices(session, prices::rates_map().path(), is_aside);
  if (map.is_null()) return {};
  return prices::own_rates_in(decode<k8s::ConfigMap>(map));
} catch (const std::exception& exception) {
  const bool is_refused = http::status_of(exception) == 403;
  problems.push_back("Any rates of the cluster's own are left out: " +
                     (is_refused ? "you may not read " + prices::rates_map().label()
                                 : as_error(exception).sentence()) +
                     ".");
  return {};
}

// gcloud and slipway call a context gke_PROJECT_LOCATION_CLUSTER.
Target place_of_context(const Target& target) {
  const auto parts = split(target.context, '_');
  if (parts.size() != 4 || parts[0] != "gke") return {.project = target.project};
  return {.project = parts[1], .zone = parts[2]};
}

std::string read_region(Session& session, bool is_aside) try {
  if (session.target().context.empty()) return plan::region_of(session.cluster().location);
  const Json nodes =
      read_for_prices(session, k8s::Ref{k8s::kinds::node}.path() + "?limit=1", is_aside);
  for (const Json& node : field(nodes, {"items"}))
    return k8s::label_of(node, "topology.kubernetes.io/region");
  return "";
} catch (const std::exception&) {
  return "";
}

void add_catalog_of(const std::string& project, prices::Rates& rates, Session& session,
                    const PriceOptions& options) try {
  if (project.empty()) {
    rates.problems.emplace_back("Google's prices are read only with a project, so add --project.");
  } else if (project == session.target().project) {
    add_catalog(rates, session, options);
  } else {
    Session other({.project = project}, false);
    add_catalog(rates, other, options);
  }
} catch (const std::exception& exception) {
  rates.problems.push_back("Google's prices cannot be read: " + as_error(exception).sentence() +
                           ".");
}

}  // namespace

Prices prices_for(Session& session, const PriceOptions& options) {
  const Target& target = session.target();
  const Target place = target.context.empty() ? target : place_of_context(target);
  const bool has_cluster = !target.cluster.empty() || !target.context.empty();
  Prices found{.region = plan::region_of(place.zone)};
  prices::Rates& rates = found.rates;
  // The cluster's rates say in which currency the catalog is wanted.
  const auto read_rates = [&] {
    prices::OwnRates own = options.own.value_or(prices::OwnRates());
    if (!options.own && options.reads_own_rates && has_cluster)
      own = read_own_rates(session, options.hurries_cluster, rates.problems);
    rates.currency = own.currency;
    rates.own = std::move(own.rates);
    add_catalog_of(place.project, rates, session, options);
  };
  run_together({read_rates, [&] {
                  if (found.region.empty() && has_cluster && options.needs_region)
                    found.region = read_region(session, options.hurries_cluster);
                }});
  return found;
}

Duration patience_for_prices(const Session& session) {
  const std::string asked = environment("SLIPWAY_PRICE_WAIT");
  // The sandbox's catalog is slow only on a busy machine, where all else is too.
  if (asked.empty()) return session.target().project == sandbox_project ? 30s : 2s;
  if (const auto duration = parse_duration(asked)) return *duration;
  throw usage_error("cannot use SLIPWAY_PRICE_WAIT", "it is not a duration", "write it as 30s");
}

std::future<Prices> prices_aside(Session& session) {
  return std::async(std::launch::async,
                    [&session] { return prices_for(session, {.is_aside = true}); });
}

}  // namespace slipway::app
