#pragma once

#include <optional>

#include "base/time.hpp"
#include "model/k8s/controller.hpp"
#include "model/k8s/ledger.hpp"
#include "model/k8s/node.hpp"

// A strike is a failure whose cause points at a host. They are kept in one ConfigMap, with a key
// for each machine, so that they outlive the runs and their ledgers.
namespace slipway::recovery {

inline const k8s::Ref strikes_map{k8s::kinds::config_map, k8s::controller_namespace,
                                  "slipway-strikes"};
inline constexpr std::chrono::days strike_life{14};

struct Strike : View {
  // The run's id and its attempt, by which a strike is counted only once.
  std::string run = at("run");
  std::int64_t attempt = at("attempt");
  std::string time = at("time");
  std::string reason = at("reason");
};

bool points_at_host(const k8s::LedgerAttempt& attempt);

// GKE gives a new node its predecessor's name. This is the physical host where Google tells it, and
// otherwise the one node.
std::string machine_of(const k8s::Node& node);
// Whether the attempt ran on this very node, and not on an earlier one of its name.
bool ran_on(const k8s::LedgerAttempt& attempt, const k8s::Node& node);

// The ConfigMap's `data` with that strike, and without those that are too old or too many.
StringMap with_strike(const StringMap& data, const std::string& machine, const std::string& run,
                      const k8s::LedgerAttempt& attempt, Time now);

struct StruckHost {
  std::string node;
  std::string pool;
  std::int64_t strikes = 0;
  std::int64_t runs = 0;
  std::string last;
  std::string last_reason;

  // One run's bug can look like a chip's, however often it recurs.
  bool is_repeat_offender() const { return runs > 1; }
};

void to_json(Json& json, const StruckHost& host);

// Those of `nodes` that have strikes, the worst first.
std::vector<StruckHost> struck_hosts(const StringMap& data, const std::vector<k8s::Node>& nodes,
                                     Time now);

}  // namespace slipway::recovery
