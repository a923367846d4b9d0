#include "decide/logs/merger.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <utility>

namespace slipway::logs {
namespace {

// Many lanes share the second, but each has room to look ahead.
constexpr std::size_t most_lane_bytes = std::size_t{64} << 10;
constexpr std::size_t most_held_bytes = std::size_t{16} << 20;
constexpr std::size_t least_lane_bytes = std::size_t{8} << 10;
// What holding a line costs beside its text.
constexpr std::size_t line_overhead = 200;
// How many lines of its own a worker may print between two lines that all workers print.
constexpr std::size_t look_ahead = 16;
constexpr Duration fold_window = 5s;

bool are_alike(const LogLine& one, const LogLine& other) {
  return one.kind == other.kind && one.continues == other.continues && one.text == other.text &&
         std::chrono::abs(one.time - other.time) <= fold_window;
}

}  // namespace

LogMerger::Lane& LogMerger::lane_of(const Worker& worker) {
  const auto [entry, is_new] = numbers_.try_emplace(worker, lanes_.size());
  if (is_new) lanes_.push_back({worker, entry->second});
  return lanes_[entry->second];
}

void LogMerger::count(Lane& lane, int sign) {
  if (sign > 0) {
    const std::size_t share = most_held_bytes / lanes_.size();
    lane.is_full = lane.bytes >= std::clamp(share, least_lane_bytes, most_lane_bytes);
  }
  if (lane.is_full) full_ += sign;
  if (lane.pace == Pace::live) live_ += sign;
  if (lane.pace == Pace::backlog && !lane.is_full && lane.lines.size() <= look_ahead)
    awaited_ += sign;
  if (lane.lines.empty()) return;
  const std::pair front(lane.lines.front().line.time, lane.number);
  if (sign > 0) {
    fronts_.insert(front);
  } else {
    fronts_.erase(front);
  }
}

void LogMerger::set_pace(const Worker& worker, Pace pace) {
  Lane& lane = lane_of(worker);
  count(lane, -1);
  lane.pace = pace;
  count(lane, 1);
}

bool LogMerger::has_reached_horizon() const {
  return fronts_.empty() || fronts_.begin()->first + fold_window > horizon_;
}

void LogMerger::close_all() {
  horizon_ = Time::max();
  for (const Lane& lane : lanes_) set_pace(lane.worker, Pace::closed);
}

void LogMerger::add(const Worker& worker, std::vector<LogLine> lines, Duration now) {
  Lane& lane = lane_of(worker);
  count(lane, -1);
  for (LogLine& line : lines) {
    const std::size_t hash = line.hash();
    if (lane.lines.size() <= look_ahead) near_.emplace(hash, lane.number);
    lane.bytes += line.text.size() + line_overhead;
    lane.lines.push_back({std::move(line), hash, now});
  }
  count(lane, 1);
}

bool LogMerger::is_full(const Worker& worker) { return lane_of(worker).is_full; }

LogLine LogMerger::pop(Lane& lane) {
  count(lane, -1);
  Held held = std::move(lane.lines.front());
  lane.lines.pop_front();
  lane.bytes -= held.line.text.size() + line_overhead;
  auto entry = near_.extract(near_.find({held.hash, lane.number}));
  if (lane.lines.size() > look_ahead) {
    entry.value().first = lane.lines[look_ahead].hash;
    near_.insert(std::move(entry));
  }
  if (lane.number == lagged_) laggards_.clear();
  count(lane, 1);
  return std::move(held.line);
}

std::vector<std::size_t> LogMerger::lanes_near(std::size_t hash) const {
  std::vector<std::size_t> numbers;
  for (auto it = near_.lower_bound({hash, 0}); it != near_.end() && it->first == hash; ++it) {
    if (numbers.empty() || numbers.back() != it->second) numbers.push_back(it->second);
  }
  return numbers;
}

// How many lines come before the lane's first copy of the line. Zero if none is near.
std::ptrdiff_t LogMerger::lag_of(const Lane& lane, const Held& wanted) {
  for (std::size_t i = 0; i < std::min(lane.lines.size(), look_ahead + 1); ++i) {
    if (lane.lines[i].hash == wanted.hash && are_alike(lane.lines[i].line, wanted.line))
      return static_cast<std::ptrdiff_t>(i);
  }
  return 0;
}

// The lane in which a copy of the oldest line is furthest from the front; or else `oldest`. All may
// lag behind one line, so they are not looked for anew until those that were found have caught up.
LogMerger::Lane& LogMerger::lane_that_lags(Lane& oldest) {
  const Held& wanted = oldest.lines.front();
  if (std::exchange(lagged_, oldest.number) != oldest.number) laggards_.clear();
  const auto enter = [&](std::size_t number, std::ptrdiff_t lag) {
    if (lag > 0) laggards_.emplace(-lag, number);
  };
  for (bool has_looked = false; !laggards_.empty() || !has_looked;) {
    if (laggards_.empty()) {
      for (const std::size_t number : lanes_near(wanted.hash))
        enter(number, lag_of(lanes_[number], wanted));
      has_looked = true;
      continue;
    }
    const auto [negated, number] = *laggards_.begin();
    const std::ptrdiff_t lag = lag_of(lanes_[number], wanted);
    if (lag == -negated) return lanes_[number];
    laggards_.erase(laggards_.begin());
    enter(number, lag);
  }
  return oldest;
}

std::optional<MergedLine> LogMerger::next(Duration now) {
  if (has_reached_horizon() || awaited_ > 0) return std::nullopt;
  Lane& oldest = lanes_[fronts_.begin()->second];
  if (live_ > 0 && full_ == 0 && now - oldest.lines.front().arrived < hold_) return std::nullopt;

  Lane& first = lane_that_lags(oldest);
  const std::size_t hash = first.lines.front().hash;
  MergedLine merged{pop(first), {first.worker}};
  for (const std::size_t number : lanes_near(hash)) {
    Lane& lane = lanes_[number];
    if (&lane == &first || lane.lines.front().hash != hash) continue;
    if (!are_alike(lane.lines.front().line, merged.line)) continue;
    pop(lane);
    merged.workers.push_back(lane.worker);
  }
  std::ranges::sort(merged.workers);
  return merged;
}

Json to_json(const MergedLine& merged) {
  const LogLine& line = merged.line;
  const bool is_gap = line.kind == LogLine::Kind::gap;
  Json entry = StringMap{{"pod", line.pod},
                         {"line", is_gap ? "" : line.text},
                         {"time", fmt::format("{:%FT%TZ}", line.time)}};
  for (const Worker& worker : merged.workers) entry["workers"].push_back(label_of(worker));
  if (is_gap) entry["gap"] = line.text;
  if (line.continues) entry["continues"] = true;
  return entry;
}

}  // namespace slipway::logs
