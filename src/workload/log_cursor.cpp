#include "workload/log_cursor.hpp"

namespace slipway::workload {

std::string LogCursor::resume() {
  to_skip_ = shown_in_second_;
  return second_.empty() ? "" : second_ + "Z";
}

std::optional<std::string_view> LogCursor::take(std::string_view line) {
  constexpr auto second_length = std::string_view("2026-01-01T00:00:00").size();
  const auto space = line.find(' ');
  // The kubelet's own complaints come without a time.
  if (space == std::string_view::npos || space < second_length || line[10] != 'T') return line;

  const auto second = line.substr(0, second_length);
  if (second > second_) {
    second_ = second;
    shown_in_second_ = to_skip_ = 0;
  }
  if (to_skip_ > 0) {
    if (second == second_) --to_skip_;
    return std::nullopt;
  }
  if (second == second_) ++shown_in_second_;
  return line.substr(space + 1);
}

}  // namespace slipway::workload
