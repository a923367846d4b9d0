#pragma once

#include <deque>
#include <map>
#include <set>

#include "decide/logs/lines.hpp"
#include "decide/workload/runs/workers.hpp"

namespace slipway::logs {

using workload::Worker;

struct MergedLine {
  // As the earliest of the workers printed it.
  LogLine line;
  // In order.
  std::vector<Worker> workers;
};

// One entry of the JSON output, for a line or a gap.
Json to_json(const MergedLine& merged);

// Merges workers' lines by time, and folds those that several print within a few seconds into one.
// Each worker's lines keep their order, and none is dropped.
class LogMerger {
 public:
  enum class Pace {
    // Its lines are all written already, so the merge waits for them.
    backlog,
    // It may stay silent, so the others' lines wait only for `hold`.
    live,
    closed,
  };

  explicit LogMerger(Duration hold) : hold_(hold) {}

  void set_pace(const Worker& worker, Pace pace);
  // For workers whose lines come in one stream, in order: it has been added up to this time.
  void set_horizon(Time time) { horizon_ = time; }
  // The lines that the horizon no longer holds back have all been taken.
  bool has_reached_horizon() const;
  void close_all();

  // `now` is from any steady clock.
  void add(const Worker& worker, std::vector<LogLine> lines, Duration now);
  // The worker's reader should wait, which is what bounds the memory.
  bool is_full(const Worker& worker);
  bool is_empty() const { return fronts_.empty(); }

  // Nothing while no line is due.
  std::optional<MergedLine> next(Duration now);

 private:
  struct Held {
    LogLine line;
    std::size_t hash;
    Duration arrived;
  };
  struct Lane {
    Worker worker;
    std::size_t number;
    Pace pace = Pace::closed;
    std::deque<Held> lines;
    std::size_t bytes = 0;
    bool is_full = false;
  };

  Lane& lane_of(const Worker& worker);
  // Takes the lane out of the sums below with -1, and puts it back with 1.
  void count(Lane& lane, int sign);
  LogLine pop(Lane& lane);
  // Those that have a line with this hash near their fronts.
  std::vector<std::size_t> lanes_near(std::size_t hash) const;
  static std::ptrdiff_t lag_of(const Lane& lane, const Held& wanted);
  Lane& lane_that_lags(Lane& oldest);

  Duration hold_;
  Time horizon_ = Time::max();
  std::deque<Lane> lanes_;
  std::map<Worker, std::size_t> numbers_;
  // The time of each lane's first line, with the lane's number.
  std::set<std::pair<Time, std::size_t>> fronts_;
  // The hash of each line that is near a lane's front, with the lane's number.
  std::multiset<std::pair<std::size_t, std::size_t>> near_;
  // The lanes that lag behind the first line of lane `lagged_`: how far, negated, and their
  // numbers.
  std::set<std::pair<std::ptrdiff_t, std::size_t>> laggards_;
  std::size_t lagged_ = 0;
  int awaited_ = 0;
  int live_ = 0;
  int full_ = 0;
};

}  // namespace slipway::logs
