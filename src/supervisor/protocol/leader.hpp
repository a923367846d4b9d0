#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/protocol/allowance.hpp"
#include "supervisor/protocol/findings.hpp"
#include "supervisor/protocol/messages.hpp"

namespace slipway::supervisor {

// Decides for the whole run. It does no I/O, and its own worker is a member like any other.
class Leader {
 public:
  struct Peer {
    // Its incarnation is empty until it has been seen.
    Identity identity;
    bool is_connected = false;
    int attempt = 0;
    Status::Phase phase = Status::Phase::running;
    int revision = 0;
    int staged = 0;
    int uses = 0;
    bool knows_group = false;
    bool is_signalled = false;
    // When its host was last within reach.
    Time heard{};
    // What to add to its times, and when that was last worked out.
    Millis offset{};
    Time offset_at{};
  };

  Leader(Rules rules, const Identity& identity, Time now);

  // False if the sender is not of this group, and then nothing has changed.
  bool receive(const Status& status, Time now);
  void take_progress(std::size_t rank, const Progress& progress, Time sent, Time now);
  // The peer's host was within reach at this time.
  void heard(std::size_t rank, Time time);
  void disconnected(std::size_t rank);
  Allowance& allowance() { return allowance_; }
  void set_stall(const std::optional<Stall>& stall);
  // Zero means that the chips are in use, or may be.
  void set_idle(std::int64_t seconds, Time now);
  // Fails the attempt for a hang.
  void fail(Failure failure, int code, std::string stacks);

  // To be called after those, and as time passes. True if everyone is to get `order()`.
  bool step(Time now);

  const Order& order() const { return order_; }
  const std::vector<Peer>& peers() const { return peers_; }
  Report report() const;
  // Rises when the report changes in more than its progress.
  int revision() const { return revision_; }
  // The group has formed, and nothing has gone wrong in this attempt.
  bool is_at_work() const;
  // Whether a peer within reach has still to learn of the run's end.
  bool owes_verdict(Time now) const;

 private:
  struct Census;

  Census take_census(Time now);
  void set_clock(Peer& peer, Time sent, Time now);
  void issue(Order::Verb verb, Time now);
  void end(int code, Report::End how, Time now);
  void finish(int code, Report::End how, bool can_stay, Time now);
  void form(Time now);
  void begin_attempt(Time now);
  void look_for_new_code();
  bool is_rerun_due() const { return next_revision_ > order_.revision; }
  Allowance::Verdict restart_after(int code, Time now) const;
  Millis hold_for(int code, Time now) const;
  void go_on_running(const Census& census, Time now);
  void go_on_stopping(const Census& census, Time now);
  void go_on_resting(const Census& census, Time now);
  void blame_infrastructure(Time now);
  bool are_pods_suspect(const Fault& fault) const;
  void conclude(bool can_restart, Time now);
  void answer(const Fault& fault, bool can_restart, Time now);

  Rules rules_;
  std::vector<Peer> peers_;
  Order order_;
  Time ordered_;
  bool has_news_ = false;
  Report report_;
  int revision_ = 0;
  Findings findings_;
  Allowance allowance_;
  // Since when the report has asked for a restart.
  std::optional<Time> asked_;
  std::optional<Time> disrupted_;
  // When the attempt was first known to have failed.
  std::optional<Time> failed_;
  bool is_dissolved_ = false;
  // The newest that every worker has been handed.
  int next_revision_ = 0;
  // No failure led to the stop that is under way, so those that follow are its victims.
  bool is_stop_planned_ = false;
  // How the run is to end once its pods have been unused for long enough.
  Report::End kept_end_ = Report::End::none;
  Time used_{};
};

}  // namespace slipway::supervisor
