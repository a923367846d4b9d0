#pragma once

#include "decide/logs/lines.hpp"
#include "decide/workload/runs/workers.hpp"
#include "model/gke/log_entry.hpp"

// How GKE files a run's logs in Cloud Logging. A filter is terms on lines of their own, which must
// all hold.
namespace slipway::logs {

// All that a run printed. `run` needs a name and a namespace; its id and creation narrow the
// search. If `containers` names none, it covers every container but the known sidecars.
std::string run_filter(const std::string& location, const std::string& cluster,
                       const workload::Run& run, const workload::WorkerChoice& choice,
                       const std::vector<std::string>& containers);

// Terms to add to that. Each is empty if it has nothing to say.
std::string among_pods(const std::vector<std::string>& names);
std::string except_pods(const std::vector<std::string>& names);
std::string not_before(const std::optional<Time>& time);
std::string not_after(Time time);
// Little but the lines that begin attempts in place.
std::string attempt_starts_only();

// The most names that those terms can hold within the limit on a filter's length.
inline constexpr std::size_t most_filtered_pods = 3000;

// The main containers of a JobSet's pods.
std::vector<std::string> main_containers(const k8s::JobSet& job_set);

// What a LogEntry says.
LogLine line_of_entry(const gke::LogEntry& entry);
workload::WorkerPod pod_of_entry(const gke::LogEntry& entry);
std::string run_id_of_entry(const gke::LogEntry& entry);

}  // namespace slipway::logs
