#include "decide/workload/runs/filter.hpp"

#include <algorithm>
#include <utility>

namespace slipway::workload {

bool Filter::matches(const Run& run) const {
  const auto has_label = [&](const auto& wanted) {
    const auto found = run.labels.find(wanted.first);
    return found != run.labels.end() && wanted.second.value_or(found->second) == found->second;
  };
  // `--submitter ""`, as from an unset variable, must not match the runs that have no submitter.
  return passes(run.state.status, status) && run.name.contains(part_of_name) &&
         std::ranges::all_of(labels, has_label) && (!name || run.name == *name) &&
         (!submitter || (run.submitter == *submitter && !run.submitter.empty()));
}

std::vector<Run> Filter::applied_to(std::vector<Run> runs) const {
  std::erase_if(runs, [&](const Run& run) { return !matches(run); });
  return runs;
}

bool is_winding_down(const Run& before, const Run& after) {
  if (after.supervision.is_ending && after.state.reason == "Stopping") return true;
  return before.state.status == Status::running && after.state.reason == "PodsNotReady" &&
         before.restarts == after.restarts && before.admitted == after.admitted;
}

ListChanges ListTracker::update(const std::vector<Run>& runs) {
  std::map<std::string, Run> earlier = std::exchange(matching_, {});
  ListChanges changes;
  for (const Run& run : runs) {
    const auto before = earlier.extract(run.id);
    const bool matches = filter_.matches(run);
    if (matches) matching_.emplace(run.id, run);
    if (before.empty() && !matches) continue;
    const bool is_same = !before.empty() && matches && to_json(before.mapped()) == to_json(run);
    (is_same ? changes.unchanged : changes.changed).push_back(run);
  }
  for (auto& [id, run] : earlier) changes.deleted.push_back(std::move(run));
  return changes;
}

}  // namespace slipway::workload
