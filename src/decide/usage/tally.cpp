#include "decide/usage/tally.hpp"

#include "base/error.hpp"

namespace slipway::usage {
namespace {

// A record is dated by its submitter's clock.
constexpr std::int64_t seconds_of_skew = 60;

}  // namespace

Grouping grouping_of(const std::vector<std::string>& words) {
  Grouping by;
  bool device = false;
  const std::map<std::string, bool*> parts = {
      {"month", &by.month}, {"queue", &by.queue}, {"user", &by.user}, {"project", &by.project},
      {"run", &by.run},     {"device", &device},  {"day", &by.day}};
  for (const std::string& word : words.empty() ? std::vector<std::string>{""} : words) {
    if (!parts.contains(word)) {
      throw bad_flag(
          "by", word, "usage cannot be divided by that",
          "give queue, user, project, device, run, day or month, or several with commas");
    }
    *parts.at(word) = true;
  }
  return by;
}

void Tally::add(const std::string& name_space, const k8s::UseLine& line) {
  line.check();
  const Span whole{line.earliest(), line.until};
  if (!line.run.empty() &&
      touches_unwatched({whole.from - seconds_of_skew, whole.until + seconds_of_skew}))
    note_run(name_space, line.run, line.name);
  const Span part = whole.within(window_);
  if (part.is_empty()) return;
  CellKey key;
  key.row.device = line.device;
  key.capacity = line.capacity;
  key.reservation = line.reservation;
  if (by_.queue || by_.run) key.row.name_space = name_space;
  if (by_.queue) key.row.queue = line.queue;
  if (by_.user) key.row.user = line.user;
  if (by_.project) key.row.project = line.project;
  if (by_.run) key.row.run = line.name;
  if (by_.run && !line.is_lone) key.row.run_id = line.run;
  const auto add_part = [&](const std::string& period, const Span& span) {
    const Amounts amounts = amounts_in(line, span);
    if (amounts.is_nothing()) return;
    if (by_.month) key.row.month = period.substr(0, std::string_view("2030-01").size());
    if (by_.day) key.row.day = period;
    Cell& cell = cells_[key];
    cell.amounts += amounts;
    cell.held_while_counted += amounts_in(line, span.within(counted_)).held;
  };
  if (by_.day) return for_each_day(part, add_part);
  if (by_.month) return for_each_month(part, add_part);
  add_part("", part);
}

void Tally::add(const Tally& other) {
  for (const auto& [key, more] : other.cells_) {
    Cell& cell = cells_[key];
    cell.amounts += more.amounts;
    cell.held_while_counted += more.held_while_counted;
  }
  runs_.insert(other.runs_.begin(), other.runs_.end());
}

bool Tally::touches_unwatched(const Span& span) const {
  return std::ranges::any_of(unwatched_,
                             [&](const Span& it) { return !it.within(span).is_empty(); });
}

bool Tally::was_unwatched(std::int64_t second) const {
  return touches_unwatched({second, second + 1});
}

void Tally::note_run(const std::string& name_space, const std::string& id,
                     const std::string& name) {
  runs_.emplace(name_space, id);
  runs_.emplace(name_space, name);
}

bool Tally::has_run(const std::string& name_space, const std::string& id_or_name) const {
  return runs_.contains({name_space, id_or_name});
}

}  // namespace slipway::usage
