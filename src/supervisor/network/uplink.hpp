#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include "supervisor/network/connection.hpp"
#include "supervisor/network/wire.hpp"
#include "supervisor/options.hpp"

namespace slipway::supervisor {

// A worker's connection to the leader, which it makes again whenever it is lost.
class Uplink {
 public:
  Uplink(const Options& options, Time now);

  struct News {
    // The worker is to send its status.
    bool has_connected = false;
    bool has_closed = false;
    std::vector<Downward> messages;
    std::optional<Time> heard;
  };

  void wake_for(Wakers& wakers) const;
  News pump(const Wakers& wakers, Time now);
  // Does nothing while there is no connection.
  void send(Upward message);

  // The leader's name is looked up no more. It may pass to a pod of the next group.
  void settle();
  // A pod that is ending must not join the group that follows it.
  void stop_dialling();
  // Somebody waits for the group, so the next try comes at once.
  void hurry(Time now);

 private:
  struct Address {
    sockaddr_storage storage;
    socklen_t size;
  };

  void look_up(Time now);
  void take_address(Time now);
  void dial(Time now);
  void finish_dialling(News& news, Time now);
  void listen(News& news, Time now);
  void retry_later(Time now);

  const Options& options_;
  // At most one of these three is open.
  OwnedFd lookup_;
  OwnedFd dialling_;
  std::optional<Connection> connection_;
  std::optional<Address> address_;
  // The leader has answered on this connection.
  bool is_accepted_ = false;
  bool is_settled_ = false;
  bool may_dial_ = true;
  int tries_ = 0;
  int unanswered_pulses_ = 0;
  Time trying_since_;
  // Of the next try, of giving up on this one, or of the next look at the connection.
  Time due_;
};

}  // namespace slipway::supervisor
