#include "workload/log_cursor.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace slipway::workload {

std::optional<Time> LogCursor::resume() {
  cutter_ = {};
  unfinished_.reset();
  if (!has_read()) return std::nullopt;
  to_skip_ = std::ranges::count(alike_, alike_.back());
  return std::chrono::floor<std::chrono::seconds>(last_time_);
}

std::vector<LogLine> LogCursor::add(std::string_view bytes) {
  std::vector<LogLine> lines;
  cutter_.add(bytes, [&](std::string_view text, bool continues) { take(text, continues, lines); });
  return lines;
}

std::vector<LogLine> LogCursor::finish(bool container_has_ended) {
  std::vector<LogLine> lines;
  cutter_.finish([&](std::string_view text, bool continues) { take(text, continues, lines); });
  is_complete_ = is_complete_ || container_has_ended;
  return lines;
}

std::optional<Time> LogCursor::time_of(std::string_view stamp) {
  constexpr std::size_t second_length = std::string_view("2026-01-01T00:00:00").size();
  constexpr std::size_t most_digits = 9;
  const auto zone = stamp.find_first_of("Z+-", second_length);
  if (zone == std::string_view::npos) return std::nullopt;
  std::string second_text = std::string(stamp.substr(0, second_length)).append(stamp.substr(zone));
  if (second_text != second_text_) {
    second_ = parse_time(second_text);
    second_text_ = std::move(second_text);
  }
  if (!second_ || zone == second_length) return second_;
  std::string digits(stamp.substr(second_length + 1, zone - second_length - 1));
  digits.resize(most_digits, '0');
  return *second_ + std::chrono::nanoseconds(parse_integer(digits).value_or(0));
}

void LogCursor::take(std::string_view piece, bool continues, std::vector<LogLine>& lines) {
  std::optional<Time> time = unfinished_;
  if (!time) {
    const auto space = piece.find(' ');
    if (space != std::string_view::npos) time = time_of(piece.substr(0, space));
    // Only the kubelet's own complaints come without a time.
    if (!time) {
      lines.push_back({last_time_, std::string(piece), LogLine::Kind::gap});
      return;
    }
    piece.remove_prefix(space + 1);
  }
  unfinished_ = continues ? time : std::nullopt;

  const std::size_t hash = std::hash<std::string_view>()(piece);
  if (to_skip_ > 0 && *time <= latest_time_) {
    if (*time == last_time_ && hash == alike_.back()) --to_skip_;
    return;
  }
  if (std::exchange(to_skip_, 0) > 0 && !is_complete_) {
    lines.push_back(
        {last_time_, "the node dropped lines before they were read", LogLine::Kind::gap});
  }
  if (*time != last_time_) alike_.clear();
  alike_.push_back(hash);
  last_time_ = *time;
  latest_time_ = std::max(latest_time_, *time);
  is_complete_ = false;
  lines.push_back({*time, std::string(piece), LogLine::Kind::output, continues});
}

}  // namespace slipway::workload
