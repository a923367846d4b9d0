#include "app/prices/catalog.hpp"

#include <fmt/format.h>

#include <mutex>

#include "app/session/sandbox_link.hpp"
#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/stored.hpp"
#include "decide/prices/skus.hpp"
#include "io/gcp/api.hpp"
#include "io/http/url.hpp"

namespace slipway::app {
namespace {

constexpr Duration fresh_for = 24h;
// Reading the catalog takes seconds, which a price on the side is seldom worth.
constexpr Duration good_aside_for = 24h * 7;
// Beside other work, which the command does not wait for.
constexpr Duration longest_in_background = 2min;
constexpr Duration failure_kept_for = 10min;
// Compute Engine's SKUs fill fewer than ten.
constexpr int most_sku_pages = 100;

// The cache only saves time, so a corrupt or unwritable one is the same as none.
Json read_price_cache(const Path& file) try {
  return read_stored(file);
} catch (const std::exception&) {
  return nullptr;
}

void write_price_cache(const Path& file, Json content) try {
  content["time"] = format_time(now());
  write_stored(file, std::move(content));
} catch (const std::exception&) {
  return;
}

bool is_younger(const Json& cached, Duration age) {
  const auto time = parse_time(text_field(cached, {"time"}));
  return time && *time <= now() && now() - *time < age;
}

// With a `patience`, each page is tried once.
void read_catalog(gcp::Api& google, prices::SkuReader& reader, const std::string& currency,
                  const std::optional<Duration>& patience, const std::stop_token& stop) {
  const Stopwatch clock;
  std::mutex mutex;
  for_all(std::vector{gke::compute_skus, gke::cloud_tpu_skus}, [&](const std::string& service) {
    StringMap query = {{"currencyCode", currency}, {"fields", gke::SkuPage::fields}};
    for (int count = 0; count < most_sku_pages; ++count) {
      const std::string path = http::with_query(service, query);
      const Duration left = std::max<Duration>(patience.value_or(0s) - clock.elapsed(), 1ms);
      const auto page =
          decode<gke::SkuPage>(patience ? google.get_within(path, left, stop) : google.get(path));
      const std::scoped_lock lock(mutex);
      for (const gke::Sku& sku : page.skus) reader.read(sku);
      if (page.next_token.empty()) return;
      query["pageToken"] = page.next_token;
    }
    throw Error(ErrorCode::unavailable, "cannot use its list of SKUs", "it has no end");
  });
}

const std::string too_slow =
    "Google's prices cannot be read: its catalog is slow to answer. `slipway quota` waits longer "
    "for them.";

std::string catalog_problem(const Error& error, bool is_aside) {
  const auto* refusal = dynamic_cast<const http::StatusError*>(&error);
  if (refusal != nullptr && gcp::is_api_disabled(refusal->reason())) {
    return "Google's prices cannot be read, because the Cloud Billing API is off. Enable it with "
           "`slipway project setup --apis-only`.";
  }
  const std::string& cause = error.cause();
  std::string why = cause.substr(0, std::min(cause.find(". "), cause.find('\n')));
  if (why.ends_with('.')) why.pop_back();
  const bool was_hurried = is_aside && dynamic_cast<const http::TransportError*>(&error) != nullptr;
  return fmt::format("Google's prices cannot be read: {}: {}.{}", error.what(), why,
                     was_hurried ? " `slipway quota` waits longer for them." : "");
}

}  // namespace

void add_catalog(prices::Rates& rates, Session& session, const PriceOptions& options) {
  const bool is_aside = options.is_aside;
  const bool is_in_background = options.stop.stop_possible();
  std::optional<Duration> patience;
  if (is_aside) patience = is_in_background ? longest_in_background : patience_for_prices(session);
  const std::string& project = session.target().project;
  rates.is_simulated = project == sandbox_project;
  prices::SkuReader reader(rates.currency);
  // Public prices are the same for all projects, but a refusal is one project's.
  const std::string source = rates.is_simulated ? project : gcp::service_root("cloudbilling");
  const std::string key = sha256_hex(source + rates.currency + reader.fingerprint()).substr(0, 16);
  const Path file = cache_dir() / "prices" / (key + ".json");
  const Path failure_file =
      cache_dir() / "prices" / (sha256_hex(key + project).substr(0, 16) + "-failure.json");

  const Json cached = read_price_cache(file);
  rates.listed = prices::listed_from(field(cached, {"rates"}));
  rates.read_at = text_field(cached, {"time"});
  if (is_younger(cached, is_aside ? good_aside_for : fresh_for)) return;

  Json failure = is_aside ? read_price_cache(failure_file) : Json();
  // The dry run just before may have had no time for it.
  if (is_in_background && field(failure, {"problem"}) == too_slow) failure = nullptr;
  if (!is_younger(failure, failure_kept_for)) {
    const Stopwatch clock;
    try {
      read_catalog(session.google(), reader, rates.currency, patience, options.stop);
      rates.listed = reader.rates();
      rates.read_at = format_time(now());
      return write_price_cache(file, {{"rates", prices::listed_json(rates.listed)}});
    } catch (const Error& error) {
      // The HTTP library's clock may be a little ahead.
      const bool is_late =
          options.stop.stop_requested() || (patience && clock.elapsed() + 10ms >= *patience);
      failure = {{"problem", is_late ? too_slow : catalog_problem(error, is_aside)}};
      // A command that merely ended early has learnt nothing of the catalog.
      if (!options.stop.stop_requested()) write_price_cache(failure_file, failure);
    }
  }
  rates.problems.push_back(text_field(failure, {"problem"}));
  if (!rates.listed.empty())
    rates.problems.push_back("The list prices here were read at " + rates.read_at + ".");
}

}  // namespace slipway::app
