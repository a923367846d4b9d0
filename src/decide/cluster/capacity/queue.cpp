#include "decide/cluster/capacity/queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/cluster/controllers.hpp"
#include "decide/queues/shares.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/cluster_queue.hpp"
#include "model/plan/step.hpp"

namespace slipway::cluster {
namespace {

const std::string block_label = "cloud.google.com/gce-topology-block";
const std::string host_label = "kubernetes.io/hostname";
const std::string sub_slice_topology = "sub-slice-topology";
const std::string super_slice_topology = "super-slice-topology";
const std::string flex_start_check = "dws-prov";
const std::string super_slicing_check = "ss-kueue-operator";

// The device in a name such as "2xv5p-16", or "2xv5p-16.2" where that was taken; empty if none.
std::string device_of_flavor(const std::string& name) {
  const auto x = name.find('x');
  if (x == std::string::npos || !parse_integer(name.substr(0, x))) return "";
  const std::string device = name.substr(x + 1, name.find('.') - x - 1);
  return find_device(device) != nullptr ? device : "";
}

// Whether it is named as xpk and slipway name theirs.
bool is_our_flavor(const std::string& name) { return !device_of_flavor(name).empty(); }

std::vector<std::string> sub_slice_levels(const Device& device) {
  std::vector<std::string> levels;
  for (const std::string& shape : series_of(device).sub_slice_shapes) {
    if (chips_in_topology(shape) > device.chips()) continue;
    levels.push_back(node_label::sub_slice(shape));
  }
  levels.push_back(host_label);
  return levels;
}

std::vector<std::string> cube_levels(const Holding& holding) {
  const MachineSeries& series = series_of(holding.device);
  std::vector<std::string> levels = {block_label, node_label::partition(series.super_slice_shape)};
  if (holding.divides_cubes) append_all(levels, list_of(series.cube_parts, node_label::partition));
  levels.push_back(host_label);
  return levels;
}

// Before 0.17.6, Kueue compares a pod's selector with a flavor on every label that any flavor of
// that resource has, and takes a missing one for a mismatch. So what one flavor selects on depends
// on the others.
struct FlavorMix {
  // xpk's CPU flavor selects no labels, which works only while there is one CPU type.
  std::set<std::string> cpu_types;
  // Auto-provisioned pools may have any topology, so then no flavor can name one.
  bool provisions_tpus = false;
  bool names_a_policy = false;
};

FlavorMix mix_of(const Holdings& holdings) {
  FlavorMix mix;
  for (const Holding& holding : holdings) {
    const DeviceKind kind = holding.device.kind;
    if (kind == DeviceKind::cpu) mix.cpu_types.insert(holding.device.machine_type);
    mix.provisions_tpus |= kind == DeviceKind::tpu && holding.supply == Supply::auto_provisioning;
    mix.names_a_policy |= holding.labels.contains(node_label::workload_policy);
  }
  return mix;
}

Flavor flavor_of(const Holding& holding, const FlavorMix& mix) {
  const Device& device = holding.device;
  Flavor flavor{.resource = resource_name(device), .quota = holding.chips};
  StringMap& labels = flavor.node_labels = node_labels(device);
  labels.insert(holding.labels.begin(), holding.labels.end());
  const bool is_super_slice = holding.slicing == Slicing::super;
  if (mix.provisions_tpus || is_super_slice) labels.erase(node_label::tpu_topology);
  if (mix.names_a_policy && device.needs_workload_policy && !is_super_slice) {
    labels.emplace(node_label::workload_policy, workload_policy_name(device));
  }
  if (device.kind == DeviceKind::cpu && mix.cpu_types.size() > 1) {
    labels[node_label::machine_type] = device.machine_type;
  }

  if (holding.slicing == Slicing::sub) {
    flavor.topology_name = sub_slice_topology;
    flavor.levels = sub_slice_levels(device);
  } else if (holding.slicing == Slicing::super) {
    flavor.topology_name =
        holding.divides_cubes ? k8s::divided_cube_topology : super_slice_topology;
    flavor.levels = cube_levels(holding);
    flavor.admission_check = super_slicing_check;
  } else if (holding.is_dense) {
    flavor.topology_name = "gke-default";
    flavor.levels = {block_label, "cloud.google.com/gce-topology-subblock",
                     "cloud.google.com/gce-topology-host", host_label};
  }
  if (holding.is_queued) flavor.admission_check = flex_start_check;
  return flavor;
}

// Gives queued flex-start pools their own, later flavor, so that their admission check does not
// delay work for the same GPUs in another group.
Holdings with_queued_apart(Holdings holdings) {
  std::set<std::string> unqueued;
  for (const Holding& holding : holdings) {
    if (!holding.is_queued) unqueued.insert(holding.device.accelerator);
  }
  const auto competes = [&](const Holding& it) {
    return it.is_queued && unqueued.contains(it.device.accelerator);
  };
  std::ranges::stable_sort(holdings, {}, competes);
  for (Holding& holding : holdings) {
    if (competes(holding)) holding.labels["cloud.google.com/gke-queued"] = "true";
  }
  return holdings;
}

// Whether a flavor that the cluster has is the one that `wanted` describes.
bool stands_for(const k8s::ResourceFlavor& flavor, const Flavor& wanted, const Device& device) {
  const std::string& name = flavor.name;
  const StringMap& present = flavor.node_labels;
  const StringMap& asked = wanted.node_labels;
  if (!is_our_flavor(name)) {
    // Another tool's flavor for these very nodes: a second would promise their chips twice.
    return !present.empty() && std::ranges::includes(asked, present) &&
           (present.contains(node_label::tpu_accelerator) ||
            present.contains(node_label::gpu_accelerator));
  }
  if (present != asked) return false;
  if (device.kind == DeviceKind::cpu)
    return !asked.empty() || device_of_flavor(name) == device.canonical_name;
  return device.kind == DeviceKind::gpu || flavor.topology_name == wanted.topology_name;
}

void choose_name(Flavor& flavor, const Holding& holding, const std::vector<Flavor>& chosen,
                 const Observed& observed) {
  const auto take = [&](const std::string& name, bool may_be_new) {
    const auto present = observed.get<k8s::ResourceFlavor>({k8s::kinds::resource_flavor, "", name});
    const bool exists = !present.name.empty();
    if (std::ranges::contains(chosen, name, &Flavor::name)) return false;
    if (exists ? !stands_for(present, flavor, holding.device) : !may_be_new) return false;
    flavor.name = name;
    if (exists && present.topology_name.empty()) flavor.levels.clear();
    return true;
  };
  for (const std::string& name : flavors_in_queue(observed) + observed.former_flavors) {
    if (take(name, false)) return;
  }
  const int count = holding.device.kind == DeviceKind::gpu ? 1 : holding.slices;
  const std::string stem = fmt::format("{}x{}", count, holding.device.canonical_name);
  for (int n = 1; !take(n == 1 ? stem : fmt::format("{}.{}", stem, n), true);) ++n;
}

const k8s::Kind topology{"kueue.x-k8s.io/v1beta2", "Topology"};
const k8s::Ref flex_start_ref{k8s::kinds::provisioning_config, "", "dws-config"};

// Kueue admits no pod that asks for a resource that its queue does not cover. This flavor covers
// those of any host, without limit: the chips are what is scarce.
const std::string host_flavor = "slipway-host";
const StringMap host_resources = {{"cpu", "1M"}, {"ephemeral-storage", "1Ei"}, {"memory", "1Ei"}};

const std::string pathways_flavor = "cpu-user";
const StringMap pathways_resources = {{"cpu", "480"}, {"memory", "2T"}};

void set_limits(Json& queue, const StringMap& limits) {
  for (const auto& [resource, amount] : limits) {
    const auto quotas = decode<k8s::Quotas>(queue);
    const k8s::Quota* first = find_by(quotas, resource, &k8s::Quota::resource);
    const std::string& flavor = first != nullptr ? first->flavor : host_flavor;
    if (resource == "cpu" && is_our_flavor(flavor) &&
        std::ranges::count(quotas, flavor, &k8s::Quota::flavor) == 1) {
      throw usage_error("cannot use --cpu-limit", "the quota of CPUs is that of the CPU slices",
                        "change --num-slices instead");
    }
    k8s::set_quota(queue, flavor, resource, amount, host_resources);
  }
}

void set_quotas(Json& queue, const std::vector<Flavor>& flavors, const HostQuota& hosts) {
  StringMap host_quotas = host_resources;
  for (const k8s::Quota& it : decode<k8s::Quotas>(queue)) {
    if (it.flavor == host_flavor) host_quotas[it.resource] = it.nominal_text;
  }
  // The host flavor is removed too, since the resources that it covers may change.
  k8s::remove_flavors(queue, [&](const std::string& name) {
    return name == host_flavor || (is_our_flavor(name) && find_named(flavors, name) == nullptr);
  });
  std::size_t place = 0;
  for (const Flavor& flavor : flavors) {
    const std::string quota = std::to_string(flavor.quota);
    if (!k8s::set_quota(queue, flavor.name, flavor.resource, quota, host_resources))
      k8s::cover(queue, flavor.name, {{flavor.resource, quota}}, place++);
  }
  if (hosts.pathways) k8s::cover(queue, pathways_flavor, pathways_resources);
  // A pod that asks for no topology can use a flavor that has one only if every flavor has one.
  const bool is_placed_by_topology =
      !flavors.empty() &&
      std::ranges::none_of(flavors, [](const Flavor& it) { return it.levels.empty(); });
  if (!is_placed_by_topology || !hosts.limits.empty() || host_quotas != host_resources)
    k8s::cover(queue, host_flavor, host_quotas);
  set_limits(queue, hosts.limits);
}

// Each of our checks applies to its own flavors alone, so that other hardware does not wait for it.
Json admission_checks(const Json& present, const std::vector<Flavor>& flavors) {
  Json checks = Json::array();
  for (Json check : present) {
    auto rule = decode<k8s::AdmissionCheckRule>(check);
    if (rule.name == flex_start_check || rule.name == super_slicing_check) continue;
    // From 0.17.1, Kueue refuses a check on a flavor that has left the queue.
    const auto has_left = [&](const std::string& name) {
      return is_our_flavor(name) && find_named(flavors, name) == nullptr;
    };
    if (std::erase_if(rule.flavors, has_left) > 0) {
      if (rule.flavors.empty()) continue;
      check["onFlavors"] = rule.flavors;
    }
    checks.push_back(std::move(check));
  }
  for (const std::string& name : {flex_start_check, super_slicing_check}) {
    const auto needs_it = [&](const Flavor& it) { return it.admission_check == name; };
    const auto names = list_of(those_of(flavors, needs_it), &Flavor::name);
    if (!names.empty()) checks.push_back({{"name", name}, {"onFlavors", names}});
  }
  return checks;
}

Json admission_check_object(const std::string& name) {
  Json check = k8s::make({k8s::kinds::admission_check, "", name}, nullptr);
  if (name == super_slicing_check) {
    check["spec"]["controllerName"] = "accelerator.gke.io/slice";
    return check;
  }
  check["spec"]["controllerName"] = "kueue.x-k8s.io/provisioning-request";
  check["spec"]["parameters"] = {{"apiGroup", "kueue.x-k8s.io"},
                                 {"kind", flex_start_ref.kind.name},
                                 {"name", flex_start_ref.name}};
  return check;
}

Json topology_object(const Flavor& flavor) {
  Json levels;
  for (const std::string& level : flavor.levels) levels.push_back({{"nodeLabel", level}});
  return k8s::make({topology, "", flavor.topology_name}, {{"spec", {{"levels", levels}}}});
}

Json flavor_object(const Flavor& flavor) {
  Json object = k8s::make({k8s::kinds::resource_flavor, "", flavor.name}, nullptr);
  if (!flavor.node_labels.empty()) object["spec"]["nodeLabels"] = flavor.node_labels;
  if (!flavor.topology_name.empty()) object["spec"]["topologyName"] = flavor.topology_name;
  return object;
}

}  // namespace

std::vector<Flavor> flavors_of(const Holdings& holdings, const Observed& observed) {
  const FlavorMix mix = mix_of(holdings);
  std::vector<Flavor> flavors;
  for (const Holding& holding : with_queued_apart(holdings)) {
    Flavor flavor = flavor_of(holding, mix);
    if (Flavor* same = find_by(flavors, flavor.node_labels, &Flavor::node_labels)) {
      same->quota += flavor.quota;
      continue;
    }
    choose_name(flavor, holding, flavors, observed);
    flavors.push_back(std::move(flavor));
  }
  return flavors;
}

Json cluster_queue_for(const std::vector<Flavor>& flavors, const HostQuota& hosts,
                       const Observed& observed) {
  Json whole = queues::undivided(observed.object(cluster_queue));
  Json& spec = whole["spec"];
  if (spec.is_null()) {
    spec = {{"namespaceSelector", Json::object()},
            {"preemption",
             {{"reclaimWithinCohort", "Never"}, {"withinClusterQueue", "LowerPriority"}}}};
  }
  set_quotas(whole, flavors, hosts);
  const Json present = field(spec, {"admissionChecksStrategy", "admissionChecks"});
  const Json checks = admission_checks(present, flavors);
  if (checks.empty()) {
    spec.erase("admissionChecksStrategy");
  } else {
    spec["admissionChecksStrategy"]["admissionChecks"] = checks;
  }
  return whole;
}

std::vector<Json> queue_dependencies(const std::vector<Flavor>& flavors, const HostQuota& hosts) {
  std::vector<Json> result;
  for (const Flavor& flavor : flavors) {
    if (!flavor.levels.empty()) result.push_back(topology_object(flavor));
    if (!flavor.admission_check.empty())
      result.push_back(admission_check_object(flavor.admission_check));
    result.push_back(flavor_object(flavor));
  }
  result.push_back(flavor_object({host_flavor}));
  if (hosts.pathways) {
    result.push_back(
        flavor_object({pathways_flavor, StringMap{{node_label::pool, pathways_pool_name}}}));
  }
  return result;
}

Json flex_start_config(const std::vector<Flavor>& flavors) {
  std::set<std::string> resources;
  for (const Flavor& flavor : flavors) resources.insert(flavor.resource);
  if (resources.size() > 1) resources.erase("cpu");
  Json config = k8s::make(flex_start_ref, nullptr);
  config["spec"]["provisioningClassName"] = "queued-provisioning.gke.io";
  if (!resources.empty()) config["spec"]["managedResources"] = resources;
  config["spec"]["podSetUpdates"]["nodeSelector"].push_back(
      {{"key", "autoscaling.gke.io/provisioning-request"},
       {"valueFromProvisioningClassDetail", "ResizeRequestName"}});
  return config;
}

Json local_queue() {
  return k8s::make({k8s::kinds::local_queue, k8s::default_namespace, k8s::local_queue_name},
                   {{"spec", {{"clusterQueue", k8s::cluster_queue_name}}}});
}

std::vector<k8s::Ref> queue_objects_to_observe() {
  return {{k8s::kinds::cluster_queue},   {k8s::kinds::resource_flavor},          {topology},
          {k8s::kinds::admission_check}, deployment_of(pinned_slice_controller), flex_start_ref,
          k8s::ref_of(local_queue()),    deployment_of(pinned_leader_worker_set)};
}

std::vector<std::string> flavors_in_queue(const Observed& observed) {
  std::vector<std::string> names;
  for (const k8s::Quota& quota : observed.get<k8s::Quotas>(cluster_queue))
    push_unique(names, quota.flavor);
  return names;
}

Slicing slicing_in_queue(const Observed& observed) {
  for (const std::string& name : flavors_in_queue(observed)) {
    const auto flavor = observed.get<k8s::ResourceFlavor>({k8s::kinds::resource_flavor, "", name});
    if (flavor.topology_name == sub_slice_topology) return Slicing::sub;
    if (flavor.topology_name == super_slice_topology ||
        flavor.topology_name == k8s::divided_cube_topology) {
      return Slicing::super;
    }
  }
  return Slicing::none;
}

}  // namespace slipway::cluster
