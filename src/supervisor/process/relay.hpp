#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "supervisor/system.hpp"

namespace slipway::supervisor {

// Passes the command's output on to the log. It never waits for the log: while that is blocked it
// stops reading, so that the command waits, as it would without a supervisor.
class Relay {
 public:
  // In a flood the listener misses some output, and then hears at least this much in a row.
  static constexpr std::size_t heard_bytes = 65'536;
  using Listener = std::function<void(std::string_view bytes, bool is_stderr, Time now)>;

  explicit Relay(Listener listener);

  // Makes the pipes of a new attempt, and returns its stdout and stderr.
  std::array<OwnedFd, 2> open_pipes();

  void wake_for(Wakers& wakers, Time now) const;
  void pump(const Wakers& wakers, Time now);
  // Takes all that the pipes hold now, even if the log is blocked.
  void drain(Time now);
  // Logs whole lines of the supervisor's own, after all that has been read.
  void say(const std::string& text, bool is_stderr);

  // Nothing holds the pipes open any more.
  bool has_ended() const { return !streams_[0].pipe && !streams_[1].pipe; }
  // Waits until all is in the log, or the log has taken nothing for this long.
  void finish(Millis patience);

 private:
  struct Stream {
    OwnedFd pipe;
    // The log, opened again so that writing to it does not block, where that can be done.
    OwnedFd reopened;
    int log = -1;
    bool is_socket = false;
    bool may_block = false;
    bool is_mid_line = false;
    bool is_wide = false;
    // A flood waits in the pipe, as the log is full.
    bool is_backed_up = false;
    Time heard{};
  };
  struct Piece {
    std::size_t stream;
    std::string bytes;
    std::size_t written = 0;
  };

  void open_log(std::size_t stream);
  std::optional<std::size_t> pass_unread(std::size_t stream);
  std::size_t move_on(std::size_t stream, Time now);
  std::size_t take(std::size_t stream, std::size_t most, Time now);
  void widen(Stream& stream);
  void put(std::size_t stream, std::string_view bytes);
  // How many of the bytes are done with.
  std::size_t write_some(std::size_t stream, std::string_view bytes) const;
  bool flush();
  // The stream whose log must take something before more can be read; null if there is none.
  const Stream* blocked() const;

  Listener listener_;
  std::array<Stream, 2> streams_;
  // stdout and stderr are one file, so one pipe keeps their order.
  bool is_one_log_ = false;
  std::deque<Piece> waiting_;
  std::vector<char> buffer_;
  Time last_moved_{};
  Time resumes_{};
};

}  // namespace slipway::supervisor
