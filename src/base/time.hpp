#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace slipway {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

inline Time now() { return std::chrono::system_clock::now(); }

// RFC 3339. Output is UTC, in whole seconds.
std::string format_time(Time time);
std::optional<Time> parse_time(const std::string& text);

// Go's notation, with days: "90s", "1h30m", "1.5h", "500ms", "2d". It is rounded up to whole
// milliseconds. Anything over a century reads as a century, so that no clock overflows.
std::optional<Duration> parse_duration(std::string_view text);

// For people: "0.4s", "12s", "3m05s", "2h10m", "3d04h".
std::string format_duration(Duration duration);

// Measures time that passes, whatever happens to the wall clock.
class Stopwatch {
 public:
  Duration elapsed() const {
    return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace slipway
