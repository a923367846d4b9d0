#include "decide/workload/pathways/pods.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "decide/workload/additions.hpp"
#include "decide/workload/gpu.hpp"
#include "decide/workload/own_program.hpp"
#include "decide/workload/parts.hpp"
#include "decide/workload/shell.hpp"
#include "decide/workload/supervision.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::workload {
namespace {

using Words = std::vector<std::string>;

// The ports, flags and variables are those of pathways-utils' experimental/gke/jobset.py.
const std::string manager_address = "--resource_manager_address=$(PATHWAYS_HEAD):29001";

Json head_address(const char* name) { return from_label(name, "coordinator"); }

Json server(const char* name, const std::string& image, const Words& ours, const Words& theirs) {
  Json container = {{"name", name}, {"image", image}, {"imagePullPolicy", "Always"}};
  for (const auto& word : ours) container["args"].push_back(word);
  for (const auto& word : theirs) container["args"].push_back(container_value(word));
  return container;
}

void add_variables(Json& container, const std::vector<Variable>& variables) {
  for (const auto& [name, value] : variables)
    add_to(container["env"], one(literal(name, container_value(value))));
}

// gcluster has the sidecar and the worker share memory. xpk leaves that to its user.
bool joins_sidecar(const Spec& spec) {
  return spec.follows_gcluster && !spec.pathways.colocated_python_image.empty();
}

void share_memory_with_sidecar(Json& pod, Json& worker, Json& sidecar) {
  const std::string folder = "/tmp/sidecar";
  const std::string volume = "sidecar-shared-memory";
  Json& words = worker["args"];
  words.insert(words.begin(), "--cloud_pathways_sidecar_shm_directory=" + folder);
  sidecar["env"].push_back(literal("CLOUD_PATHWAYS_SIDECAR_SHM_DIRECTORY", folder));
  for (Json* container : {&worker, &sidecar}) mount(*container, volume, folder);
  pod["spec"]["volumes"].push_back({{"name", volume}, {"emptyDir", {{"medium", "Memory"}}}});
}

std::string scratch(const Spec& spec) {
  return "--gcs_scratch_location=" + literally(spec.pathways.scratch);
}

void limit(Json& container, const char* cpu, const char* memory) {
  container["resources"]["limits"] = {{"cpu", cpu}, {"memory", memory}};
}

Json proxy(const Spec& spec) {
  const Pathways& pathways = spec.pathways;
  Words words = {"--server_port=29000", manager_address, scratch(spec)};
  if (pathways.elastic_slices > 0) {
    words.push_back(fmt::format("--num_elastic_slices={}", pathways.elastic_slices));
  }
  // Without it the proxy sends the sidecar no work (pathways-utils' isc_pathways.py).
  const auto names_sidecar = [](const std::string& it) { return it.contains("-sidecar_name"); };
  if (!pathways.colocated_python_image.empty() &&
      std::ranges::none_of(pathways.proxy_arguments, names_sidecar)) {
    words.emplace_back("--sidecar_name=external");
  }
  Json container = server("pathways-proxy", pathways.proxy_image, words, pathways.proxy_arguments);
  container["env"] = one(head_address("PATHWAYS_HEAD"));
  add_variables(container, pathways.proxy_variables);
  container["ports"] = ports({29000});
  limit(container, "16", "100G");
  return container;
}

Json resource_manager(const Spec& spec) {
  Json container = server("pathways-rm", spec.pathways.server_image,
                          {"--server_port=29001", scratch(spec), "--node_type=resource_manager",
                           fmt::format("--instance_count={}", spec.slices),
                           "--instance_type=" + pathways_instance_type(spec.device)},
                          spec.pathways.server_arguments);
  container["env"] =
      Json::array({from_annotation("REPLICATED_JOB_NAME", "replicatedjob-name"),
                   from_annotation("JOBSET_NAME", "jobset-name"), head_address("HOST_ADDRESS"),
                   literal("TPU_SKIP_MDS_QUERY", "true")});
  add_variables(container, spec.pathways.server_variables);
  container["ports"] = ports({29001, 29002});
  limit(container, "8", "32G");
  return container;
}

Json client(const Spec& spec) {
  const Json env = Json::array({head_address("PATHWAYS_HEAD"), literal("JAX_PLATFORMS", "proxy"),
                                literal("XCLOUD_ENVIRONMENT", "GCP"),
                                literal("JAX_BACKEND_TARGET", "grpc://$(PATHWAYS_HEAD):29000")});
  Json container = command_container(spec, env, spec.container);
  container["imagePullPolicy"] = "Always";
  limit(container, "24", "100G");
  for (const auto& [resource, amount] : spec.requests) {
    container["resources"]["limits"][resource] = amount;
  }
  mount(container, "shared-tmp", "/tmp");
  return container;
}

Json worker(const Spec& spec) {
  const Pathways& pathways = spec.pathways;
  Json container =
      server("pathways-worker",
             pathways.worker_image.empty() ? pathways.server_image : pathways.worker_image,
             {"--server_port=29005", manager_address, scratch(spec)}, pathways.worker_arguments);
  container["env"] = Json::array(
      {literal("TPU_MIN_LOG_LEVEL", "0"), literal("TF_CPP_MIN_LOG_LEVEL", "0"),
       literal("XCLOUD_ENVIRONMENT", "GCP"), literal("MEGASCALE_GRPC_ENABLE_XOR_TRACER", "false"),
       from_label("MEGASCALE_NUM_SLICES", "replicatedjob-replicas"),
       from_annotation("JOBSET_NAME", "jobset-name"),
       from_annotation("REPLICATED_JOB_NAME", "replicatedjob-name"),
       from_label("MEGASCALE_SLICE_ID", "job-index"), head_address("PATHWAYS_HEAD"),
       head_address("MEGASCALE_COORDINATOR_ADDRESS")});
  add_variables(container, pathways.worker_variables);
  container["ports"] = ports({29005, 29006, 8471, 8080, 8431});
  container["resources"]["limits"][resource_name(spec.device)] =
      std::to_string(spec.device.chips_per_host);
  mount(container, "shared-tmp", "/tmp");
  return container;
}

// A worker that is drained and exits with 0 would count as finished: it would never come back, and
// Kueue would give away its quota. A pod fails if any of its containers does.
Json never_finishing(const Spec& spec) {
  return {{"name", "slipway-unfinished"},
          {"image", shell_image_of(spec.additions.pod)},
          {"command", Json::array({"/bin/sh", "-c",
                                   "trap 'exit 143' TERM; sleep 2147483647 & wait; exit 1"})}};
}

Json colocated_python(const Spec& spec) {
  Json container = server("colocated-python-sidecar", spec.pathways.colocated_python_image, {}, {});
  container["restartPolicy"] = "Always";
  container["env"] = Json::array(
      {literal("GRPC_SERVER_ADDRESS", "0.0.0.0:50051"), literal("PYTHONUNBUFFERED", "1")});
  container["ports"] = ports({50051});
  mount(container, "shared-tmp", "/tmp");
  return container;
}

Json pathways_pod(const Spec& spec) {
  Json pod = bare_pod(spec);
  Json shared = {{"name", "shared-tmp"}};
  if (spec.site.is_autopilot || spec.site.has_gvisor || spec.site.is_confined) {
    shared["emptyDir"] = Json::object();
  } else {
    shared["hostPath"] = {{"path", "/tmp"}, {"type", "DirectoryOrCreate"}};
  }
  pod["spec"]["volumes"] = one(shared);
  return pod;
}

}  // namespace

std::string pathways_instance_type(const Device& device) {
  const MachineSeries& series = series_of(device);
  const std::string& type =
      device.chips_per_host == 8 ? series.pathways_type_of_eight : series.pathways_type;
  return type.empty() ? "" : type + ":" + device.topology;
}

Json pathways_head(const Spec& spec) {
  Json pod = pathways_pod(spec);
  // Scripts select the workers by this label.
  if (spec.follows_gcluster) pod["metadata"]["labels"].erase(k8s::label::gcluster_workload);
  if (!spec.pathways.head_pool.empty()) {
    pod["spec"]["nodeSelector"][node_label::pool] = spec.pathways.head_pool;
  }
  Json servers = Json::array({proxy(spec), resource_manager(spec)});
  if (spec.pathways.is_headless) {
    pod["spec"]["containers"] = std::move(servers);
  } else {
    for (Json& container : servers) container["restartPolicy"] = "Always";
    pod["spec"]["initContainers"] = std::move(servers);
    Json container = client(spec);
    // Only nodes with chips have a RAM disk.
    Spec heads = spec;
    heads.ram_disk.clear();
    if (heads.additions.pod.contains("spec")) heads.additions.pod["spec"].erase("affinity");
    add_additions(pod, heads, {&container});
    pod["spec"]["containers"] = one(std::move(container));
    add_supervisor(pod, spec, spec.pathways.head_patch);
  }
  if (!spec.pathways.head_patch.is_null()) apply_patch(pod, spec.pathways.head_patch);
  return pod;
}

Json pathways_worker(const Spec& spec) {
  Json pod = pathways_pod(spec);
  pod["spec"]["restartPolicy"] = "OnFailure";
  place(pod, spec);
  Json container = worker(spec);
  add_claims(pod, container, spec);
  // The workers write the checkpoints, and colocated Python reads the data.
  if (spec.pathways.colocated_python_image.empty()) {
    add_user_volumes(pod, spec, {&container});
  } else {
    Json sidecar = colocated_python(spec);
    if (joins_sidecar(spec)) share_memory_with_sidecar(pod, container, sidecar);
    add_user_volumes(pod, spec, {&container, &sidecar});
    pod["spec"]["initContainers"] = one(std::move(sidecar));
  }
  pod["spec"]["containers"] = Json::array({std::move(container), never_finishing(spec)});
  add_to(pod, spec.additions.pod);
  if (!spec.patch.is_null()) apply_patch(pod, spec.patch);
  return pod;
}

}  // namespace slipway::workload
