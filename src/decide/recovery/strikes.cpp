#include "decide/recovery/strikes.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/encoding.hpp"

namespace slipway::recovery {
namespace {

constexpr std::size_t most_machines = 500;
constexpr std::ptrdiff_t most_strikes = 8;
// So that one run cannot push out the strikes of others.
constexpr std::ptrdiff_t most_of_one_run = 3;
// A node's death ends all the runs on it, a little apart.
constexpr Duration one_death = 10min;
const std::string death_reason = "NodeFailed";

using Strikes = std::vector<Strike>;

// Oldest first.
Strikes live_strikes(const std::string& text, Time now) {
  auto strikes = decode<Strikes>(field(try_parse_json(text), {"strikes"}));
  const std::string oldest = format_time(now - strike_life);
  std::erase_if(strikes, [&](const Strike& it) { return it.time < oldest; });
  return strikes;
}

bool is_same_event(const Strike& one, const Strike& other) {
  if (one.run == other.run) return one.attempt == other.attempt;
  const auto apart =
      parse_time(one.time).value_or(Time()) - parse_time(other.time).value_or(Time());
  return one.reason == death_reason && other.reason == death_reason &&
         std::chrono::abs(apart) < one_death;
}

void add_strike(Strikes& strikes, const Strike& strike) {
  if (std::ranges::any_of(strikes, [&](const Strike& it) { return is_same_event(it, strike); }))
    return;
  strikes.push_back(strike);
  std::ranges::sort(strikes, {}, [](const Strike& it) { return std::tie(it.time, it.attempt); });
  if (std::ranges::count(strikes, strike.run, &Strike::run) > most_of_one_run)
    strikes.erase(std::ranges::find(strikes, strike.run, &Strike::run));
  if (std::ssize(strikes) > most_strikes) strikes.erase(strikes.begin());
}

std::string stored_strikes(const Strikes& strikes) {
  const Json list = list_of(strikes, [](const Strike& it) -> Json {
    return {{"run", it.run}, {"attempt", it.attempt}, {"time", it.time}, {"reason", it.reason}};
  });
  return compact_json({{"format", 1}, {"strikes", list}});
}

}  // namespace

bool points_at_host(const k8s::LedgerAttempt& attempt) {
  return attempt.cause && !attempt.is_open() && !attempt.cause->node.empty() &&
         (attempt.cause->failure_class == "hardware" || attempt.cause->reason == death_reason);
}

std::string machine_of(const k8s::Node& node) {
  const auto place = [&](const std::string& part) {
    return node.label("cloud.google.com/gce-topology-" + part);
  };
  if (place("host").empty()) return "node-" + node.uid;
  return "host-" +
         sha256_hex(place("block") + "/" + place("subblock") + "/" + place("host")).substr(0, 32);
}

bool ran_on(const k8s::LedgerAttempt& attempt, const k8s::Node& node) {
  return node.creation_time <= (attempt.running.empty() ? attempt.end : attempt.running);
}

StringMap with_strike(const StringMap& data, const std::string& machine, const std::string& run,
                      const k8s::LedgerAttempt& attempt, Time now) {
  std::map<std::string, Strikes> all;
  for (const auto& [key, text] : data) all[key] = live_strikes(text, now);
  if (attempt.cause && attempt.end >= format_time(now - strike_life)) {
    add_strike(all[machine], {.run = run,
                              .attempt = attempt.number,
                              .time = attempt.end,
                              .reason = attempt.cause->reason});
  }
  std::erase_if(all, [](const auto& it) { return it.second.empty(); });
  while (all.size() > most_machines)
    all.erase(std::ranges::min_element(all, {}, [](auto& it) { return it.second.back().time; }));
  StringMap result;
  for (const auto& [key, strikes] : all) result[key] = stored_strikes(strikes);
  return result;
}

void to_json(Json& json, const StruckHost& host) {
  json = {{"node", host.node},
          {"pool", text_or_null(host.pool)},
          {"strikes", host.strikes},
          {"runs", host.runs},
          {"last", host.last},
          {"last_reason", host.last_reason},
          {"repeat_offender", host.is_repeat_offender()}};
}

std::vector<StruckHost> struck_hosts(const StringMap& data, const std::vector<k8s::Node>& nodes,
                                     Time now) {
  std::vector<StruckHost> hosts;
  for (const k8s::Node& node : nodes) {
    const auto stored = data.find(machine_of(node));
    const Strikes strikes = stored == data.end() ? Strikes() : live_strikes(stored->second, now);
    if (strikes.empty()) continue;
    const auto runs = std::ranges::to<std::set>(list_of(strikes, &Strike::run));
    hosts.push_back({node.name, node.pool(), std::ssize(strikes), std::ssize(runs),
                     strikes.back().time, strikes.back().reason});
  }
  std::ranges::sort(hosts, {},
                    [](const auto& it) { return std::tuple(-it.runs, -it.strikes, it.node); });
  return hosts;
}

}  // namespace slipway::recovery
