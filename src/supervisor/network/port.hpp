#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "supervisor/network/connection.hpp"
#include "supervisor/network/wire.hpp"
#include "supervisor/options.hpp"

namespace slipway::supervisor {

// The port that a supervisor listens on. Nothing is heard of a caller who lacks the run's secret.
class Port {
 public:
  // Rises with each caller.
  using Caller = std::uint64_t;

  struct HungUp {
    std::optional<Time> heard;
  };
  struct Event {
    Caller caller;
    std::variant<Greeting, Upward, HungUp> what;
  };

  Port(const Options& options, Time now);

  void wake_for(Wakers& wakers) const;
  std::vector<Event> pump(const Wakers& wakers, Time now);

  // These do nothing for a caller who has gone.
  void send(Caller caller, std::shared_ptr<const std::string> line);
  // Closes the connection once the line has gone out.
  void send_last(Caller caller, std::shared_ptr<const std::string> line);
  void drop(Caller caller);
  std::optional<Time> last_heard(Caller caller, Time now) const;

 private:
  struct Call {
    Connection connection;
    Time began;
    std::optional<Greeting::Ask> ask;
    bool is_over = false;
    std::uint32_t events = 0;
  };

  void keep_house(Time now);
  void accept_callers(Time now);
  void hear(Caller caller, std::vector<Event>& events, Time now);
  void watch(Caller caller, Call& call);

  const Options& options_;
  OwnedFd listener_;
  // A thousand sockets in poll would cost the leader more than all else that it does.
  OwnedFd epoll_;
  std::map<Caller, Call> calls_;
  Caller last_caller_ = 0;
  std::set<Caller> strangers_;
  bool is_accepting_ = true;
  Time next_round_;
};

}  // namespace slipway::supervisor
