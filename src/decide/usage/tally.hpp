#pragma once

#include <map>
#include <set>

#include "decide/usage/amounts.hpp"

// Adding up lines as they are read, so that memory goes with the answer's size and not theirs.
namespace slipway::usage {

// What the rows are divided by. They always are by device, since different chips do not add up.
struct Grouping {
  bool month = false;
  bool queue = false;
  bool user = false;
  bool project = false;
  bool run = false;
  bool day = false;
};

// The words of --by. Throws a usage error.
Grouping grouping_of(const std::vector<std::string>& words);

// What the grouping leaves out is empty, and so is what is not known.
struct RowKey {
  std::string month;
  std::string day;
  std::string name_space;
  std::string queue;
  std::string user;
  std::string project;
  std::string run;
  std::string run_id;
  std::string device;

  auto operator<=>(const RowKey&) const = default;
};

// The part of a row that has one price.
struct CellKey {
  RowKey row;
  std::string capacity;
  std::string reservation;

  auto operator<=>(const CellKey&) const = default;
};

struct Cell {
  Amounts amounts;
  // The chip-seconds of the time for which the cluster's chips were counted.
  double held_while_counted = 0;
};

class Tally {
 public:
  // `unwatched` are the times in which a run could come and go without a ledger.
  Tally(const Span& window, const Grouping& by, const Span& counted, std::vector<Span> unwatched)
      : window_(window), by_(by), counted_(counted), unwatched_(std::move(unwatched)) {}

  void add(const std::string& name_space, const k8s::UseLine& line);
  void add(const Tally& other);

  bool was_unwatched(std::int64_t second) const;
  // Of a run that was there in such a time, by its id or else by its name.
  void note_run(const std::string& name_space, const std::string& id, const std::string& name);
  bool has_run(const std::string& name_space, const std::string& id_or_name) const;

  const std::map<CellKey, Cell>& cells() const { return cells_; }

 private:
  bool touches_unwatched(const Span& span) const;

  Span window_;
  Grouping by_;
  Span counted_;
  std::vector<Span> unwatched_;
  std::map<CellKey, Cell> cells_;
  std::set<std::pair<std::string, std::string>> runs_;
};

}  // namespace slipway::usage
