#pragma once

#include <functional>

#include "base/time.hpp"
#include "model/k8s/timesheet.hpp"

// How much of a line lies in some part of its time.
namespace slipway::usage {

// In Unix seconds.
struct Span {
  std::int64_t from = 0;
  std::int64_t until = 0;

  bool is_empty() const { return until <= from; }
  Span within(const Span& other) const {
    return {std::max(from, other.from), std::min(until, other.until)};
  }
  bool operator==(const Span&) const = default;
};

inline Time time_at(std::int64_t second) { return Time(std::chrono::seconds(second)); }

// Chip-seconds, with the meanings of k8s::UseLine's.
struct Amounts {
  double held = 0;
  double queued = 0;
  double startup = 0;
  double restarts = 0;
  double stalls = 0;
  double unclassified = 0;
  // The part of `held` that was not seen exactly.
  double estimated = 0;

  Amounts& operator+=(const Amounts& more);
  bool is_nothing() const { return held <= 0 && queued <= 0; }
  // The share of the time of a known kind in which the work went on; nothing if there is none.
  std::optional<double> goodput() const;
};

// A line whose chips varied is shared out evenly, which makes an estimate of it.
Amounts amounts_in(const k8s::UseLine& line, const Span& span);

// Cuts the span at the starts of months in UTC. A month is named "2030-01".
void for_each_month(const Span& span,
                    const std::function<void(const std::string& month, const Span&)>& use);

// The same for days, which are named "2030-01-31".
void for_each_day(const Span& span,
                  const std::function<void(const std::string& day, const Span&)>& use);

// How long a timesheet keeps each run's own lines.
inline constexpr std::chrono::days longest_itemized{400};

// The sheet with one line for each month, queue, user, project and kind of chip.
k8s::Timesheet totalled(k8s::Timesheet sheet);

}  // namespace slipway::usage
