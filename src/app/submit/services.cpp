#include "app/submit/services.hpp"

#include "app/runs/runs.hpp"
#include "app/session/permission.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "decide/workload/runs/replicas.hpp"

namespace slipway::app {
namespace {

StringMap of_service(const std::string& name) {
  return {{"labelSelector", workload::service_label + (name.empty() ? "" : "=" + name)}};
}

template <class T>
std::vector<T> read_deployments(kube::Client& kube, const std::string& name_space,
                                const std::string& name) {
  std::vector<T> deployments;
  is_permitted(
      [&] { deployments = kube.list<T>({k8s::kinds::deployment, name_space}, of_service(name)); });
  std::erase_if(deployments, [](const T& it) { return it.label(workload::service_label).empty(); });
  return deployments;
}

}  // namespace

std::vector<k8s::Object> deployments_serving(kube::Client& kube, const std::string& name_space,
                                             const std::string& name) {
  return read_deployments<k8s::Object>(kube, name_space, name);
}

std::vector<workload::Run> list_services(kube::Client& kube, const std::string& name_space) {
  const auto deployments = read_deployments<k8s::Deployment>(kube, name_space, "");
  if (deployments.empty()) return {};
  std::vector<k8s::Pod> pods;
  std::vector<k8s::KueueWorkload> queued;
  run_together(
      {[&] { pods = kube.list<k8s::Pod>({k8s::kinds::pod, name_space}, of_service("")); },
       [&] { queued = kube.list<k8s::KueueWorkload>({k8s::kinds::kueue_workload, name_space}); }});
  return list_of(deployments, [&](const k8s::Deployment& it) {
    return workload::run_of_service(it, pods, queued);
  });
}

std::optional<workload::Run> find_service(kube::Client& kube, const std::string& name_space,
                                          const std::string& name, bool is_expected) {
  std::vector<k8s::Deployment> deployments;
  std::vector<k8s::Pod> pods;
  const auto read_pods = [&] {
    pods = kube.list<k8s::Pod>({k8s::kinds::pod, name_space}, of_service(name));
  };
  std::vector<Task> reads = {
      [&] { deployments = read_deployments<k8s::Deployment>(kube, name_space, name); }};
  if (is_expected) reads.emplace_back(read_pods);
  run_together(reads);
  if (deployments.empty()) return std::nullopt;
  if (!is_expected) read_pods();
  // The first replica that waits speaks for the rest.
  const k8s::Pod* waiting = first_passing(
      pods, [](const k8s::Pod& it) { return workload::is_gated(it) && !it.is_leaving(); });
  std::vector<k8s::KueueWorkload> queued;
  if (waiting != nullptr) queued = kueue_workloads_of(kube, *waiting).value_or(queued);
  return workload::run_of_service(deployments.front(), pods, queued);
}

void expect_service(kube::Client& kube, const std::string& name_space, const std::string& name) {
  kube.read_ahead({k8s::kinds::deployment, name_space}, of_service(name));
  kube.read_ahead({k8s::kinds::pod, name_space}, of_service(name));
}

workload::Served observe_served(kube::Client& kube, const std::string& name_space,
                                const std::string& name) {
  workload::Served served;
  run_together(
      {[&] { served.deployment = kube.get_if_present({k8s::kinds::deployment, name_space, name}); },
       [&] { served.service = kube.get_if_present({workload::service_kind, name_space, name}); }});
  return served;
}

}  // namespace slipway::app
