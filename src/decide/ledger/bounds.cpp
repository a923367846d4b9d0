#include "decide/ledger/bounds.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace slipway::ledger {
namespace {

constexpr std::size_t names_left = 4;

std::size_t size_of(const k8s::LedgerAttempt& attempt) {
  return attempt.is_open() ? 0 : compact_json(to_json(attempt)).size();
}

void shed_details(k8s::LedgerAttempt& attempt) {
  attempt.nodes.resize(std::min(attempt.nodes.size(), names_left));
  attempt.pools.resize(std::min(attempt.pools.size(), names_left));
  if (!attempt.cause) return;
  attempt.cause->lines.clear();
  attempt.cause->stacks.clear();
  attempt.cause->next.clear();
}

void drop_oldest(k8s::Ledger& ledger, std::size_t count) {
  std::erase_if(ledger.attempts, [&](const k8s::LedgerAttempt& attempt) {
    if (count == 0 || attempt.is_open()) return false;
    --count;
    ++ledger.totals.dropped;
    if (attempt.trial) ledger.cursor.dropped_key = std::max(ledger.cursor.dropped_key, attempt.key);
    return true;
  });
}

}  // namespace

void keep_within_bounds(k8s::Ledger& ledger) {
  auto& attempts = ledger.attempts;
  const auto ended = static_cast<std::size_t>(
      std::ranges::count_if(attempts, [](const auto& it) { return !it.is_open(); }));
  drop_oldest(ledger, ended - std::min(ended, most_attempts));
  std::size_t size = 0;
  for (const k8s::LedgerAttempt& attempt : attempts) size += size_of(attempt);
  // The latest failure keeps its details, at the cost of whole older attempts if need be.
  const auto latest = std::ranges::find_last_if(attempts, [](const auto& it) {
                        return it.cause.has_value();
                      }).begin();
  for (auto it = attempts.begin(); it != attempts.end() && size > most_bytes; ++it) {
    if (it->is_open() || it == latest) continue;
    size -= size_of(*it);
    shed_details(*it);
    size += size_of(*it);
  }
  std::size_t count = 0;
  for (auto it = attempts.begin(); size > most_bytes && it + 1 < attempts.end(); ++it) {
    size -= size_of(*it);
    count += it->is_open() ? 0 : 1;
  }
  drop_oldest(ledger, count);
}

std::vector<ClosedLedger> surplus(std::vector<ClosedLedger> closed, Time time) {
  std::ranges::sort(closed, std::greater(),
                    [](const ClosedLedger& it) { return std::tie(it.gone, it.name); });
  const std::string oldest = format_time(time - longest_closed);
  std::map<std::string, std::size_t> kept;
  std::erase_if(closed, [&](const ClosedLedger& it) {
    return it.gone >= oldest && kept[it.name_space]++ < most_closed;
  });
  return closed;
}

}  // namespace slipway::ledger
