#pragma once

#include "decide/prices/rates.hpp"
#include "decide/usage/capacity.hpp"
#include "decide/usage/tally.hpp"

// What `usage` answers.
namespace slipway::usage {

struct Cost {
  // Of the chip-seconds that have a price.
  double known = 0;
  double unpriced_seconds = 0;

  Cost& operator+=(const Cost& more);
  // Nothing if any price is unknown.
  std::optional<double> whole() const;
};

struct Row {
  RowKey key;
  Amounts amounts;
  Cost cost;
};

// The chip-seconds of one kind of chip, in the time for which the chips were counted.
struct CapacityRow {
  ChipKind kind;
  double present = 0;
  double used = 0;
  Cost idle_cost;

  // A run holds its quota while it waits for its nodes, too.
  double idle() const { return std::max(0.0, present - used); }
};

// What the figures leave out.
struct Unseen {
  // When no controller watched.
  std::vector<Span> periods;
  // Runs that came and went in those, and left no word of how long they ran.
  std::int64_t runs = 0;
  // The namespaces whose timesheets the user may not read.
  std::vector<std::string> unreadable;
};

struct Report {
  Span window;
  Grouping by;
  // Empty for all of them.
  std::vector<std::string> name_spaces;
  // By date and by device, and then the largest first.
  std::vector<Row> rows;
  // One for each device.
  std::vector<Row> totals;
  Cost cost;
  // Nothing unless the use of all namespaces is known, and the chips were counted.
  std::optional<std::vector<CapacityRow>> capacity;
  Span counted;
  Unseen unseen;
  std::string currency;
  // Where the prices came from, and why some are missing.
  std::vector<std::string> price_notes;

  bool is_exact() const;
};

// Fills in the rows, the totals, the capacity and the prices of a report that has the rest.
void fill_in(Report& report, const Tally& tally, const Supply& supply, const prices::Rates& rates,
             const std::string& region);

}  // namespace slipway::usage
