#include "decide/readiness/isolation.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "decide/readiness/tries.hpp"

namespace slipway::readiness {
namespace {

enum class Known { nothing, suspect, good, bad };

std::vector<int> hosts_that_are(const std::vector<Known>& hosts,
                                std::initializer_list<Known> states) {
  auto found = std::ranges::to<std::vector>(std::views::iota(0, static_cast<int>(hosts.size())));
  std::erase_if(found, [&](int host) { return !std::ranges::contains(states, hosts[host]); });
  return found;
}

// If most hosts are good and no pair passes, each pair has one good host and the last is good too.
// So the second and third attempts pair the last with each of the first two.
std::vector<Pair> blind_pairs(int hosts, int attempt) {
  auto order = std::ranges::to<std::vector<int>>(std::views::iota(0, hosts));
  if (attempt > 0) std::swap(order[attempt - 1], order.back());
  std::vector<Pair> pairs;
  for (int i = 0; i + 1 < hosts; i += 2) pairs.emplace_back(order[i], order[i + 1]);
  return pairs;
}

}  // namespace

TryPairs confirming(TryPairs try_pairs) {
  return [try_pairs = std::move(try_pairs)](const std::vector<Pair>& pairs) {
    std::vector<std::optional<bool>> verdicts(pairs.size());
    std::vector<int> failures(pairs.size());
    auto open = std::ranges::to<std::vector<std::size_t>>(std::views::iota(0UZ, pairs.size()));
    for (int tries = 1; tries <= most_tries && !open.empty(); ++tries) {
      const auto due = open | std::views::transform([&](std::size_t i) { return pairs[i]; });
      const auto results = try_pairs(std::ranges::to<std::vector<Pair>>(due));
      std::vector<std::size_t> unsettled;
      for (const auto& [i, passed] : std::views::zip(open, results)) {
        if (!passed.has_value()) continue;
        failures[i] += *passed ? 0 : 1;
        if (failures[i] > 1 || tries - failures[i] > failures[i]) {
          verdicts[i] = failures[i] <= 1;
        } else {
          unsettled.push_back(i);
        }
      }
      open = std::move(unsettled);
    }
    return verdicts;
  };
}

int most_rounds(int hosts) {
  return 2 * static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(hosts, 1) - 1))) + 4;
}

Isolation isolate(int hosts, const TryPairs& try_pairs) {
  std::vector<Known> known(hosts, Known::nothing);
  const int blind_rounds = hosts > 2 ? 3 : hosts - 1;
  int rounds = 0;
  while (rounds < most_rounds(hosts)) {
    const auto good = hosts_that_are(known, {Known::good});
    const auto open = hosts_that_are(known, {Known::nothing, Known::suspect});
    if (open.empty() || (good.empty() && rounds >= blind_rounds)) break;
    // Each host that is cleared can vouch for another, so their number grows by half each round.
    std::vector<Pair> pairs = good.empty() ? blind_pairs(hosts, rounds) : std::vector<Pair>{};
    for (const auto& [host, peer] : std::views::zip(open, good)) pairs.emplace_back(host, peer);
    const auto results = try_pairs(pairs);
    ++rounds;
    if (std::ranges::none_of(results, [](const auto& it) { return it.has_value(); })) break;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (!results[i].has_value()) continue;
      const Known failed = good.empty() ? Known::suspect : Known::bad;
      known[pairs[i].first] = results[i] == true ? Known::good : failed;
      if (good.empty()) known[pairs[i].second] = known[pairs[i].first];
    }
  }
  return {hosts_that_are(known, {Known::good}), hosts_that_are(known, {Known::bad}),
          hosts_that_are(known, {Known::suspect}), hosts_that_are(known, {Known::nothing}), rounds};
}

}  // namespace slipway::readiness
