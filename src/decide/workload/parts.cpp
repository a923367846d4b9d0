#include "decide/workload/parts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "decide/workload/additions.hpp"
#include "decide/workload/gpu.hpp"
#include "decide/workload/shell.hpp"
#include "decide/workload/supervision.hpp"
#include "model/k8s/conventions.hpp"
#include "model/plan/paths.hpp"

namespace slipway::workload {
namespace {

std::string name_in(const Json& entry) { return decode<k8s::Named>(entry).name; }

// The user's value takes the place of ours, but may refer to it. The GPU driver stays on the path.
std::string merged_value(const std::string& name, const std::string& value, const Json& ours) {
  const auto our_value = decode<k8s::EnvVar>(entry_named(ours, name)).value;
  if (!our_value) return value;
  const std::string reference = "$(" + name + ")";
  if (value.contains(reference)) return replace_all(value, reference, *our_value);
  if (name != "LD_LIBRARY_PATH" || value.contains(*our_value)) return value;
  return value.empty() ? *our_value : value + ":" + *our_value;
}

// The user's own XLA_FLAGS stay beside the one for dumps.
std::vector<Variable> user_variables(const Spec& spec) {
  std::vector<Variable> variables = spec.variables;
  if (spec.dump_folder.empty()) return variables;
  const std::string flag = "--xla_dump_to=" + dump_source;
  if (Variable* own = find_by(variables, "XLA_FLAGS", &Variable::name)) {
    own->value += " " + flag;
  } else {
    variables.push_back({"XLA_FLAGS", flag});
  }
  return variables;
}

Json variables(const Spec& spec, Json ours) {
  if (spec.has_debug_logs) {
    for (const char* name : {"TPU_STDERR_LOG_LEVEL", "TPU_MIN_LOG_LEVEL", "TF_CPP_MIN_LOG_LEVEL"}) {
      ours.push_back(literal(name, "0"));
    }
    ours.push_back(literal("TPU_VMODULE", "real_program_continuator=1"));
  }
  Json theirs = Json::array();
  for (const auto& [name, secret, key] : spec.secret_variables) {
    const Json reference = {{"name", secret}, {"key", key}};
    theirs.push_back({{"name", name}, {"valueFrom", {{"secretKeyRef", reference}}}});
  }
  for (const auto& [name, value] : user_variables(spec)) {
    theirs.push_back(literal(name, container_value(merged_value(name, value, ours))));
  }
  Json added = field(spec.additions.container, {"env"});
  for (Json& variable : added) {
    const auto read = decode<k8s::EnvVar>(variable);
    if (variable.contains("value"))
      variable["value"] = merged_value(read.name, read.value.value_or(""), ours);
  }
  add_to(theirs, added);
  Json result = Json::array();
  const auto names = std::ranges::to<std::set>(list_of(theirs, name_in));
  for (const Json& variable : ours) {
    if (!names.contains(name_in(variable))) result.push_back(variable);
  }
  result.insert(result.end(), theirs.begin(), theirs.end());
  return result;
}

void tolerate(Json& pod, const std::string& key, const std::string& value = "") {
  Json toleration = {{"key", key}, {"operator", value.empty() ? "Exists" : "Equal"}};
  if (!value.empty()) toleration["value"] = value;
  pod["spec"]["tolerations"].push_back(std::move(toleration));
}

void select_hardware(Json& pod, const Spec& spec) {
  const Device& device = spec.device;
  // On shared hosts, Kueue adds the labels of the flavor that it picks.
  StringMap labels = spec.shares_hosts ? StringMap{} : node_labels(device);
  if (device.kind != DeviceKind::cpu) {
    tolerate(pod, resource_name(device));
  } else if (!spec.shares_hosts) {
    require_nodes(pod["spec"], one(off_default_pool()));
    // Kueue picks the flavor by this label if there are several CPU types.
    labels[node_label::machine_type] = device.machine_type;
  }
  if (spec.site.slicing == Slicing::sub) {
    labels[node_label::tpu_topology] = spec.site.parent_topology;
    if (spec.site.parent_topology.empty()) labels.erase(node_label::tpu_topology);
    pod["metadata"]["annotations"]["kueue.x-k8s.io/podset-required-topology"] =
        fmt::format("cloud.google.com/gke-tpu-slice-{}-id", device.topology);
  } else if (spec.site.slicing == Slicing::super) {
    labels.erase(node_label::tpu_topology);
  }
  if (spec.site.slicing != Slicing::none) {
    pod["metadata"]["annotations"]["cloud.google.com/gke-tpu-slice-topology"] = device.topology;
  } else if (spec.site.has_topology && device.kind != DeviceKind::gpu) {
    pod["metadata"]["annotations"]["kueue.x-k8s.io/podset-unconstrained-topology"] = "true";
  }
  if (!spec.workload_policy.empty()) labels[node_label::workload_policy] = spec.workload_policy;
  for (const StringMap& more : {spec.site.selectors, spec.node_selectors}) {
    for (const auto& [key, value] : more) labels[key] = value;
  }
  pod["spec"]["nodeSelector"] = labels;
}

bool all_have_names(const Json& list) {
  // A volume may be mounted at several places, so mounts go by their path.
  return list.is_array() && !list.empty() && std::ranges::all_of(list, [](const Json& entry) {
           return entry.is_object() && (entry.contains("name") || entry.contains("mountPath"));
         });
}

std::string identity_of(const Json& entry) {
  return entry.contains("mountPath") ? decode<k8s::VolumeMount>(entry).path : name_in(entry);
}

}  // namespace

Json one(Json item) { return Json::array({std::move(item)}); }

Json owned_by(const k8s::Kind& kind, const std::string& name, const std::string& uid) {
  return one({{"apiVersion", kind.api_version},
              {"kind", kind.name},
              {"name", name},
              {"uid", uid},
              {"blockOwnerDeletion", true}});
}

Json literal(const std::string& name, const std::string& value) {
  return {{"name", name}, {"value", value}};
}

Json from_field(const std::string& name, const std::string& path) {
  Json variable = {{"name", name}};
  variable["valueFrom"]["fieldRef"]["fieldPath"] = path;
  return variable;
}

Json from_annotation(const std::string& name, const std::string& key) {
  return from_field(name, fmt::format("metadata.annotations['jobset.sigs.k8s.io/{}']", key));
}

Json from_label(const std::string& name, const std::string& key) {
  return from_field(name, fmt::format("metadata.labels['jobset.sigs.k8s.io/{}']", key));
}

Json from_index(const std::string& name) {
  return from_field(name, fmt::format("metadata.annotations['{}']", k8s::label::worker));
}

Json ports(std::initializer_list<int> numbers) {
  return list_of(numbers, [](int number) -> Json { return {{"containerPort", number}}; });
}

Json bare_pod(const Spec& spec) {
  Json pod;
  pod["metadata"]["labels"] = spec.labels;
  pod["metadata"]["labels"][k8s::label::workload] = spec.name;
  Json& body = pod["spec"];
  body["restartPolicy"] = spec.kind == Kind::service ? "Always" : "Never";
  body["dnsPolicy"] = "ClusterFirstWithHostNet";
  body["terminationGracePeriodSeconds"] = spec.grace_seconds;
  // A fabric's NICs are moved into the pod, which needs a network of its own for them.
  if (spec.uses_host_network && !spec.has_fabric()) body["hostNetwork"] = true;
  if (!spec.priority.empty()) body["priorityClassName"] = spec.priority;
  if (!spec.service_account.empty()) body["serviceAccountName"] = spec.service_account;
  for (const auto& name : spec.pull_secrets) body["imagePullSecrets"].push_back({{"name", name}});
  return pod;
}

void require_nodes(Json& pod_spec, const Json& expressions) {
  pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
          ["nodeSelectorTerms"] = one({{"matchExpressions", expressions}});
}

Json off_default_pool() {
  return {
      {"key", node_label::pool}, {"operator", "NotIn"}, {"values", one(plan::default_pool_name)}};
}

void place(Json& pod, const Spec& spec) {
  select_hardware(pod, spec);
  for (const auto& key : spec.site.taints) tolerate(pod, key);
  for (const auto& [key, value] : spec.tolerations) tolerate(pod, key, value);
  if (spec.site.has_gvisor) pod["spec"]["runtimeClassName"] = "gvisor";
  if (spec.scheduler == "gke.io/topology-aware-auto" && spec.is_gpu()) {
    // That scheduler only lifts a gate, and leaves the rest to the usual one.
    pod["spec"]["schedulingGates"] = one({{"name", spec.scheduler + "-" + spec.name}});
  } else {
    pod["spec"]["schedulerName"] = spec.scheduler;
  }
}

Json command_container(const Spec& spec, const Json& ours, const std::string& name) {
  const bool locks_memory = spec.site.limits_locked_memory && !spec.is_privileged;
  const Wrapping wrapping{.finds_driver = spec.has_plain_gpus(),
                          .settings_file = nccl_settings_file(spec.device),
                          .raises_locked_memory = locks_memory,
                          .dump_folder = spec.dump_folder,
                          .dump_suffix = spec.containers > 1 ? "-" + name : "",
                          .ending = ending_of(spec),
                          .supervising = supervising_script(spec, name, {}),
                          .has_setup = spec.dependencies.has_setup()};
  Json container = {{"name", name}, {"image", spec.image}};
  if (!spec.has_own_program) container["command"] = container_command(spec.command, wrapping);
  container["securityContext"]["privileged"] = spec.is_privileged;
  if (locks_memory) container["securityContext"]["capabilities"]["add"] = one("SYS_RESOURCE");
  add_to(container, spec.additions.container);
  if (spec.sweep) container["command"] = sweep_command(spec.sweep->trials);
  if (spec.has_own_program && container.contains("command") && !wrapping.settings_file.empty()) {
    Json words = settings_prefix(wrapping.settings_file);
    words.insert(words.end(), container["command"].begin(), container["command"].end());
    container["command"] = std::move(words);
  }
  Json env = variables(spec, ours);
  add_to(env, variables_for(wrapping.ending, spec));
  if (wrapping.has_setup)
    add_to(env, one(literal(setup_variable, literally(spec.dependencies.setup.value_or("")))));
  if (!env.empty()) container["env"] = std::move(env);
  return container;
}

void apply_patch(Json& target, const Json& patch) {
  if (patch.is_object()) {
    if (!target.is_object()) target = Json::object();
    for (const auto& [key, value] : patch.items()) {
      if (value.is_null()) {
        target.erase(key);
      } else {
        apply_patch(target[key], value);
      }
    }
  } else if (all_have_names(patch) && all_have_names(target)) {
    std::map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < target.size(); ++i) places.emplace(identity_of(target[i]), i);
    for (const Json& entry : patch) {
      const auto [place, is_new] = places.emplace(identity_of(entry), target.size());
      if (is_new) target.push_back(Json::object());
      apply_patch(target[place->second], entry);
    }
  } else {
    target = patch;
  }
}

}  // namespace slipway::workload
