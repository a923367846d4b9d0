#pragma once

#include <sys/socket.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/system.hpp"

namespace slipway::supervisor {

// Lines over a TCP socket that never blocks.
class Connection {
 public:
  // The kernel probes the other host often enough to tell, within `fence`, that it has gone.
  Connection(OwnedFd socket, Millis fence);

  int socket() const { return socket_.get(); }

  // One copy of a line serves all who are to get it.
  void send(std::shared_ptr<const std::string> line);
  void send(std::string line);
  void flush();
  std::size_t lines_waiting() const { return waiting_.size(); }

  // Reads what has come, and returns the next whole line. A longer one breaks the connection.
  std::optional<std::string> next_line(std::size_t longest);

  // The other end will send no more.
  bool has_ended() const { return has_ended_; }
  bool is_broken() const { return is_broken_; }
  // When the other host last answered. Its kernel does so even for a process that is paused.
  std::optional<Time> last_heard(Time now) const;

 private:
  void take_error();

  OwnedFd socket_;
  std::string received_;
  std::deque<std::shared_ptr<const std::string>> waiting_;
  // Of the first line that waits.
  std::size_t sent_ = 0;
  bool has_ended_ = false;
  bool is_broken_ = false;
  bool has_timed_out_ = false;
};

// Closed if the port is taken. An empty address stands for all, of IPv4 and IPv6.
OwnedFd listen_on(const std::string& address, int port);

}  // namespace slipway::supervisor
