#include "decide/logs/attempts.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"

namespace slipway::logs {

std::optional<std::int64_t> attempt_begun_by(const LogLine& line) {
  constexpr std::string_view last_words = " starts in place";
  std::string_view text = line.text;
  if (line.kind != LogLine::Kind::output || !text.starts_with(attempt_words)) return std::nullopt;
  text.remove_prefix(attempt_words.size());
  if (!text.ends_with(last_words)) return std::nullopt;
  text.remove_suffix(last_words.size());
  const auto attempt = parse_integer(text);
  return attempt > 0 ? attempt : std::nullopt;
}

void note_start(AttemptStarts& starts, const LogLine& line) {
  if (const auto attempt = attempt_begun_by(line)) starts.emplace(*attempt, line.time);
}

std::optional<Time> Span::since(const std::optional<Time>& time) const {
  return from ? std::max(from->time, time.value_or(from->time)) : time;
}

Span last_attempt(const AttemptStarts& starts) {
  if (starts.empty()) return {};
  return {.from = Span::Start{starts.rbegin()->first, starts.rbegin()->second}};
}

Span attempt_before_last(const AttemptStarts& starts) {
  Span span = last_attempt({starts.begin(), std::prev(starts.end())});
  span.until = last_attempt(starts).from;
  return span;
}

std::vector<LogLine> AttemptPicker::add(std::vector<LogLine> lines) {
  const auto& [from, until] = span_;
  std::vector<LogLine> due;
  for (LogLine& line : lines) {
    // Lines that were read together have one time, so only the supervisor's line parts them.
    const auto attempt = attempt_begun_by(line);
    const bool is_output = line.kind == LogLine::Kind::output;
    // A reply may begin after that line. A program's two streams are stamped a little apart.
    if (until && (attempt == until->attempt || (is_output && line.time > until->time + 1s)))
      has_ended_ = true;
    if (has_ended_) break;
    if (from && attempt == from->attempt) has_begun_ = true;
    if (is_output && from && !has_begun_ && line.time <= from->time) continue;
    if (is_output && until && line.time > until->time) continue;
    if (!tail_) {
      due.push_back(std::move(line));
      continue;
    }
    if (attempt) held_.clear();
    held_.push_back(std::move(line));
    if (std::ssize(held_) > *tail_) held_.pop_front();
  }
  return due;
}

std::vector<LogLine> AttemptPicker::flush() {
  tail_.reset();
  std::vector<LogLine> lines(std::move_iterator(held_.begin()), std::move_iterator(held_.end()));
  held_.clear();
  return lines;
}

}  // namespace slipway::logs
