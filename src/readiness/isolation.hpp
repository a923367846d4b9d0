#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

// Finds which hosts spoil any pair that they are in.
namespace slipway::readiness {

using Pair = std::pair<int, int>;
// Tries all the pairs at once, and says of each whether it worked; nothing if it did not run.
// No host is in two of them.
using TryPairs = std::function<std::vector<std::optional<bool>>(const std::vector<Pair>&)>;

struct Isolation {
  std::vector<int> good;
  // Each failed beside a host that had passed.
  std::vector<int> bad;
  // These failed, but only beside hosts that never passed.
  std::vector<int> suspect;
  int rounds = 0;
};

// 2 log2(hosts) + 4, which is enough while most hosts are good.
int most_rounds(int hosts);

// Hosts are numbered from zero. One that is in none of the lists was not tried.
Isolation isolate(int hosts, const TryPairs& try_pairs);

}  // namespace slipway::readiness
