#include "decide/workload/runs/after.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::workload {
namespace {

std::string how_it_ended(Status status) {
  if (status == Status::failed) return "failed";
  return status == Status::stopped ? "was stopped" : "has gone, and nobody saw it succeed";
}

}  // namespace

Status status_for_sequel(const State& state) {
  return state.kept_exit_code == 0 ? Status::succeeded : state.status;
}

std::string after_runs(const std::vector<Run>& runs) {
  Json awaited;
  for (const Run& run : runs) {
    if (status_for_sequel(run.state) == Status::succeeded) continue;
    if (run.is_service() || is_finished(run.state.status)) {
      throw Error(ErrorCode::failed_precondition, fmt::format("cannot run after \"{}\"", run.name),
                  run.is_service() ? "it serves until it is deleted"
                                   : "it " + how_it_ended(run.state.status),
                  "submit that one again first, or leave it out of --after");
    }
    awaited.push_back(StringMap{{"namespace", run.name_space}, {"name", run.name}, {"id", run.id}});
  }
  return awaited.empty() ? "" : compact_json(awaited);
}

std::vector<EarlierRun> earlier_runs(const StringMap& annotations) {
  auto runs =
      decode<std::vector<EarlierRun>>(try_parse_json(value_of(annotations, after_annotation)));
  std::erase_if(runs, [](const EarlierRun& it) {
    return !is_lower_word(it.name_space, "-", 63) || !is_lower_word(it.name, "-.", 253) ||
           !is_lower_word(it.id, "-", 36);
  });
  if (runs.size() > most_earlier_runs) runs.erase(runs.begin() + most_earlier_runs, runs.end());
  return runs;
}

bool awaits_runs(const k8s::Object& job_set) {
  return job_set.label(k8s::label::queue) == k8s::approval_queue_name &&
         job_set.annotations.contains(after_annotation) &&
         !earlier_runs(job_set.annotations).empty();
}

State state_awaiting_runs(const StringMap& annotations) {
  const auto names = list_of(earlier_runs(annotations), &EarlierRun::name);
  return {Status::queued, "WaitingForRuns",
          fmt::format("it holds no quota until {} {} succeeded", quoted_names(names),
                      names.size() == 1 ? "has" : "have")};
}

Sequel sequel_of(const k8s::Object& job_set, const std::vector<Status>& statuses, Time time) {
  const std::vector<EarlierRun> earlier = earlier_runs(job_set.annotations);
  Sequel sequel{.may_start = true};
  for (std::size_t i = 0; i < earlier.size() && !sequel.ending; ++i) {
    if (statuses.at(i) == Status::succeeded) continue;
    sequel.may_start = false;
    if (!is_finished(statuses[i])) continue;
    k8s::Ending& ending = sequel.ending.emplace();
    ending.reason = "EarlierRunFailed";
    ending.message = fmt::format("it never started, since \"{}\" {}", earlier[i].name,
                                 how_it_ended(statuses[i]));
    ending.time = format_time(time);
    ending.id = job_set.uid;
  }
  return sequel;
}

void forget_earlier_runs(Json& job_set) {
  const auto object = decode<k8s::Object>(job_set);
  if (!awaits_runs(object)) return;
  job_set["metadata"]["labels"][k8s::label::queue] = queue_once_released(object.annotations);
  job_set["metadata"]["annotations"].erase(after_annotation);
}

}  // namespace slipway::workload
