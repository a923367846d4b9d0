#include "decide/recovery/strikes.hpp"

#include "base/encoding.hpp"
#include "controller/recovery/duties.hpp"
#include "decide/recovery/fleet.hpp"

namespace slipway::controller {
namespace {

// A digest of the attempts that have been counted, which only saves reading the ConfigMap again.
const std::string strikes_mark = "strikes";
constexpr Duration longest_memory_of_node = 24h;

void store_strikes(kube::Client& kube, const std::optional<k8s::ConfigMap>& before,
                   const StringMap& data) {
  if (!before) {
    if (!data.empty()) kube.create(k8s::make(recovery::strikes_map, {{"data", data}}));
    return;
  }
  if (data == before->data) return;
  Json patch = {{"metadata", {{"resourceVersion", before->resource_version}}}, {"data", data}};
  for (const auto& [machine, text] : before->data) {
    if (!data.contains(machine)) patch["data"][machine] = nullptr;
  }
  kube.patch(recovery::strikes_map, patch);
}

class CountingStrikes : public Duty {
 public:
  void on_run(Turn& turn) override {
    remember_silent_nodes(turn);
    const auto attempts = those_of(turn.ledger.attempts, recovery::points_at_host);
    std::string keys;
    for (const k8s::LedgerAttempt& attempt : attempts) keys += attempt.key + "\n";
    const std::string digest = sha256_hex(keys).substr(0, 16);
    if (attempts.empty() || value_of(turn.ledger.marks, strikes_mark) == digest) return;

    const auto before = turn.kube.get<k8s::ConfigMap>(recovery::strikes_map);
    StringMap data = before ? before->data : StringMap();
    for (const k8s::LedgerAttempt& attempt : attempts) {
      if (const std::string machine = machine_blamed(attempt, turn.world); !machine.empty())
        data = recovery::with_strike(data, machine, turn.run.id, attempt, turn.now);
    }
    store_strikes(turn.kube, before, data);
    turn.ledger.marks[strikes_mark] = digest;
    turn.save();
  }

  void on_timer(kube::Client& /*kube*/, World& /*world*/, Time time) override {
    const std::scoped_lock lock(mutex_);
    std::erase_if(silent_,
                  [&](const auto& it) { return time - it.second.first > longest_memory_of_node; });
  }

 private:
  // An attempt may end only once the repair has taken its node away.
  void remember_silent_nodes(const Turn& turn) {
    for (const auto& [name, node] : turn.run.nodes) {
      if (!recovery::is_silent(node)) continue;
      const std::scoped_lock lock(mutex_);
      silent_.insert_or_assign(name, std::pair(turn.now, node));
    }
  }

  // Empty if the node has gone unseen, since another may have its name by now.
  std::string machine_blamed(const k8s::LedgerAttempt& attempt, const World& world) {
    const std::string name = attempt.cause.value_or(k8s::LedgerCause()).node;
    if (const auto node = world.node(name); node && recovery::ran_on(attempt, *node))
      return recovery::machine_of(*node);
    const std::scoped_lock lock(mutex_);
    const auto seen = silent_.find(name);
    if (seen == silent_.end() || !recovery::ran_on(attempt, seen->second.second)) return "";
    return recovery::machine_of(seen->second.second);
  }

  std::mutex mutex_;
  // When each was last seen, and as what.
  std::map<std::string, std::pair<Time, k8s::Node>> silent_;
};

}  // namespace

std::unique_ptr<Duty> counting_strikes() { return std::make_unique<CountingStrikes>(); }

}  // namespace slipway::controller
