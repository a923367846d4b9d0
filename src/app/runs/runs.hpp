#pragma once

#include <functional>
#include <optional>

#include "decide/workload/runs/run.hpp"
#include "io/kube/client.hpp"

// Reading workloads. Of their supervisors' reports they have what the controller has passed on,
// and a SupervisionReader adds the rest.
namespace slipway::app {

// An empty namespace stands for all.
std::vector<workload::Run> list_runs(kube::Client& kube, const std::string& name_space);

// With that rest, and in no more round trips while the controller is up.
std::vector<workload::Run> list_current_runs(kube::Client& kube, const std::string& name_space);

// Within a SharedReads, these start the first reads of `find_run` and of a SupervisionReader.
void expect_run(kube::Client& kube, const std::string& name_space, const std::string& name);
void expect_controller(kube::Client& kube);
// And this those of `list_current_runs`, for all namespaces.
void expect_all_runs(kube::Client& kube);
// Calls `expect` as a read ahead if there is such a JobSet, for what can go beside its Workload.
void after_job_set(kube::Client& kube, const std::string& name_space, const std::string& name,
                   const std::function<void(const k8s::JobSet&)>& expect);

// A name can hardly look like that.
bool may_be_an_id(const std::string& word);

std::optional<workload::Run> find_job(kube::Client& kube, const std::string& name_space,
                                      const std::string& name);

// A job, or else a service.
std::optional<workload::Run> find_run(kube::Client& kube, const std::string& name_space,
                                      const std::string& name);

// It saves a round trip for a caller that needs only the run's shape: a job's status is a guess.
std::optional<workload::Run> find_run_without_kueue(kube::Client& kube,
                                                    const std::string& name_space,
                                                    const std::string& name);

// Whichever run has its name now, in one round trip if that is still the same.
workload::Run read_again(kube::Client& kube, const workload::Run& run);

// As `find_run`, but its absence is an error that names the nearest workloads.
workload::Run require_run(kube::Client& kube, const std::string& name_space,
                          const std::string& name);

Error workload_not_found(kube::Client& kube, const std::string& name_space,
                         const std::string& name);

// Has no value if the cluster lacks Kueue.
using KueueWorkloads = std::optional<std::vector<k8s::KueueWorkload>>;

// Those of a JobSet or a pod.
KueueWorkloads kueue_workloads_of(kube::Client& kube, const k8s::Object& owner);
// The same, but it first tries the usual name, since the API server may have to decode every
// Workload to match a label.
KueueWorkloads kueue_workloads_of_job_set(kube::Client& kube, const k8s::JobSet& job_set);

// Throws if the JobSet names a queue, and the cluster lacks Kueue.
workload::Run run_with(const k8s::JobSet& job_set, const KueueWorkloads& kueue_workloads);

// Who the API server takes the user for.
struct Identity {
  std::string user;
  std::vector<std::string> groups;
};
Identity current_identity(kube::Client& kube);

// The user's name as the cluster knows it, which is what a workload records as its submitter.
std::string current_user(kube::Client& kube);

}  // namespace slipway::app
