#pragma once

#include <optional>

#include "base/time.hpp"
#include "decide/workload/runs/run.hpp"
#include "model/k8s/supervision.hpp"

// A run that is to start once others have succeeded. Like one that awaits approval, it names a
// LocalQueue that does not exist, and the controller moves it into its own.
namespace slipway::workload {

inline const std::string after_annotation = "slipway/after";
inline constexpr std::size_t most_earlier_runs = 100;

struct EarlierRun : View {
  std::string name_space = at("namespace");
  std::string name = at("name");
  std::string id = at("id");
};

// A run that only keeps its chips has succeeded. If its command failed, a rerun may yet mend that.
Status status_for_sequel(const State& state);

// The annotation's value. Throws if one of them could never succeed. Empty if all have.
std::string after_runs(const std::vector<Run>& runs);
// Any member may write the annotation, so what is no run's name and id is left out.
std::vector<EarlierRun> earlier_runs(const StringMap& annotations);

bool awaits_runs(const k8s::Object& job_set);
State state_awaiting_runs(const StringMap& annotations);

// What is to become of such a run. With neither, it waits on.
struct Sequel {
  bool may_start = false;
  std::optional<k8s::Ending> ending;
};
// `statuses` are those of its `earlier_runs`, with Status::unknown for one that has left no trace.
Sequel sequel_of(const k8s::Object& job_set, const std::vector<Status>& statuses, Time time);

// Takes the hold off the manifest of a run that is to be repeated.
void forget_earlier_runs(Json& job_set);

}  // namespace slipway::workload
