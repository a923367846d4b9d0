#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "supervisor/hang_watch.hpp"
#include "supervisor/network/port.hpp"
#include "supervisor/protocol/leader.hpp"
#include "supervisor/protocol/member.hpp"

namespace slipway::supervisor {

// Serves those who call on this supervisor: observers, and in the first worker, the other workers.
class Desk {
 public:
  Desk(const Options& options, const Member& member, std::function<void(const std::string&)> log,
       Time now);

  void wake_for(Wakers& wakers) const;
  void pump(const Wakers& wakers, Time now);

  // This supervisor's own worker talks to it without a connection.
  void take(const Upward& message, Time now);
  std::vector<Downward> messages_for_own_worker();

  // The best that is known here.
  Report report() const;
  // It has nothing left to tell anyone.
  bool is_done(Time now) const;

 private:
  static constexpr Port::Caller own_worker = ~Port::Caller{};

  void greet(Port::Caller caller, const Greeting& greeting, Time now);
  void hear(Port::Caller caller, const Upward& message, Time now);
  void hear(Port::Caller caller, const Status& status, Time now);
  void forget(Port::Caller caller, std::optional<Time> heard);
  void send(Port::Caller caller, const Downward& message);
  void hand_out(const std::vector<TakenStacks>& stacks);
  void lead(Time now);
  void tell_watchers();

  const Options& options_;
  const Member& member_;
  Port port_;
  std::optional<Leader> leader_;
  std::optional<HangWatch> hang_watch_;
  // By rank, and 0 for none.
  std::vector<Port::Caller> callers_;
  std::map<Port::Caller, std::size_t> ranks_;
  std::vector<Downward> for_own_worker_;
  std::set<Port::Caller> watchers_;
  // The last of those that brought a grant.
  std::optional<Port::Caller> controller_;
  std::set<Port::Caller> awaiting_stacks_;
  std::string last_told_;
  int told_revision_ = 0;
  bool has_news_ = false;
  Time next_step_;
  Time next_roll_call_;
};

}  // namespace slipway::supervisor
