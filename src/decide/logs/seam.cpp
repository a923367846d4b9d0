#include "decide/logs/seam.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace slipway::logs {
namespace {

constexpr std::size_t glog_stamp_length = std::string_view("I0102 15:04:05.000000").size();
constexpr std::size_t most_head_bytes = std::size_t{128} << 10;
constexpr std::size_t most_last_bytes = std::size_t{4} << 10;

std::size_t weight_of(const LogLine& line) { return line.text.size() + sizeof line; }

bool is_glog(std::string_view text) {
  return text.size() > glog_stamp_length && text[5] == ' ' && text[8] == ':' && text[14] == '.' &&
         text.contains("] ");
}

std::string_view glog_message(std::string_view text) { return text.substr(text.find("] ")); }

}  // namespace

bool opens_log(const std::vector<LogLine>& lines) {
  // A shell may complain of its locale first.
  return std::ranges::any_of(lines | std::views::take(3),
                             [](const LogLine& it) { return it.text.starts_with(opening_words); });
}

bool may_be_later_file(Time started, Time begun) {
  return started != Time() && begun >= started + 2s;
}

bool is_same_line(const LogLine& kept, const LogLine& printed) {
  const bool is_same_time = kept.time == printed.time;
  if (is_glog(kept.text) && is_glog(printed.text)) {
    const std::string_view stamp = std::string_view(kept.text).substr(0, glog_stamp_length);
    return (is_same_time || printed.text.starts_with(stamp)) &&
           glog_message(kept.text) == glog_message(printed.text);
  }
  if (!is_same_time) return false;
  if (printed.continues) return kept.text.starts_with(printed.text);
  if (is_glog(printed.text)) return glog_message(printed.text).substr(2) == kept.text;
  return kept.text == printed.text || trim(printed.text).starts_with('{');
}

// A program's two streams are stamped apart, and a glog line's time is from before it was printed.
bool Seam::is_enough(const std::vector<LogLine>& head) {
  std::size_t bytes = 0;
  for (const LogLine& line : head) bytes += weight_of(line);
  return bytes >= most_head_bytes || (!head.empty() && head.back().time > head.front().time + 1s);
}

Seam::Seam(const std::vector<LogLine>& head, Time otherwise) : time_(otherwise) {
  for (const LogLine& line : head) {
    if (line.kind != LogLine::Kind::output) continue;
    if (head_.empty()) time_ = line.time;
    const bool has_own_time = is_glog(line.text);
    if (line.time > time_ && !has_own_time) continue;
    head_.emplace(line.time, line);
    if (has_own_time) glog_head_.emplace(line.text.substr(0, glog_stamp_length), line);
  }
  is_cut_short_ = is_enough(head) && head.back().time == time_;
}

bool Seam::lets_through(const LogLine& kept) {
  if (!is_cut_short_ || kept.time != time_) return is_before(kept);
  has_met_node_ = has_met_node_ || !is_before(kept);
  return !has_met_node_;
}

bool Seam::is_before(const LogLine& kept) const {
  if (kept.time > time_) return false;
  const auto has_it = [&](const auto& range) {
    return std::any_of(range.first, range.second,
                       [&](const auto& it) { return is_same_line(kept, it.second); });
  };
  return kept.time < time_ - 1min ||
         !(has_it(head_.equal_range(kept.time)) ||
           has_it(glog_head_.equal_range(kept.text.substr(0, glog_stamp_length))));
}

void LastLines::add(const std::vector<LogLine>& lines) {
  auto first = lines.end();
  for (std::size_t bytes = 0; first != lines.begin() && bytes < most_last_bytes;)
    bytes += weight_of(*--first);
  for (; first != lines.end(); ++first) {
    if (first->kind == LogLine::Kind::output) bytes_ += weight_of(lines_.emplace_back(*first));
  }
  for (; lines_.size() > 1 && bytes_ > most_last_bytes; lines_.pop_front())
    bytes_ -= weight_of(lines_.front());
}

bool LastLines::has_kept(const LogLine& printed) const {
  return std::ranges::any_of(lines_, [&](const LogLine& it) { return is_same_line(it, printed); });
}

bool LastLines::cross_off(const LogLine& kept) {
  const auto found =
      std::ranges::find_if(lines_, [&](const LogLine& it) { return is_same_line(kept, it); });
  if (found == lines_.end()) return false;
  bytes_ -= weight_of(*found);
  lines_.erase(found);
  return true;
}

}  // namespace slipway::logs
