#include "workload/fit.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "catalog/catalog.hpp"
#include "objects/object.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "workload/job_set.hpp"

namespace slipway::workload {
namespace {

Error too_large(const Spec& spec, std::string cause, std::int64_t slices_that_fit) {
  const std::string grow = fmt::format("`slipway cluster create --device-type {} --num-slices {}`",
                                       spec.device.name, spec.slices);
  return {fmt::format("workload {} is larger than the cluster", spec.name), std::move(cause),
          slices_that_fit > 0 ? fmt::format("use --num-slices {}, or grow the cluster with {}",
                                            slices_that_fit, grow)
                              : "grow the cluster with " + grow};
}

Error wrong_hardware(const Spec& spec, const std::string& what_it_has) {
  return {fmt::format("the cluster has no {} slices", spec.device.name), "it has " + what_it_has,
          "ask for that type, or submit to another cluster"};
}

void check_hosts(const Spec& spec, const Json& resources) {
  // Where GKE makes the pools, the queue holds the limit.
  if (resources.contains(spec.device.accelerator)) return;
  if (!resources.contains(spec.device.canonical_name)) {
    std::vector<std::string> devices;
    for (const auto& item : resources.items()) {
      if (find_device(item.key()) != nullptr) devices.push_back(item.key());
    }
    if (devices.empty()) return;
    throw wrong_hardware(spec, fmt::to_string(fmt::join(devices, " and ")));
  }
  const auto slices = integer_field(resources, {spec.device.canonical_name}) / spec.device.hosts;
  if (spec.slices <= slices) return;
  throw too_large(spec,
                  fmt::format("it needs {} of {}, and the cluster has {}",
                              count_of(spec.slices, "slice"), spec.device.name, slices),
                  slices);
}

// Why a flavor's nodes are not the device's; empty if they may be.
std::string mismatch(const Device& device, const Json& flavors, const std::string& name) {
  const Json& items = field(flavors, {"items"});
  const auto flavor = std::ranges::find(items, name, objects::name_of);
  if (flavor == items.end()) return "";
  StringMap labels = string_map_field(*flavor, {"spec", "nodeLabels"});
  if (labels.contains(node_label::machine_type) &&
      labels[node_label::machine_type] != device.machine_type) {
    return labels[node_label::machine_type];
  }
  for (const auto& [key, value] : node_labels(device)) {
    if (labels.contains(key) && labels[key] != value) {
      return std::string(
          trim(labels[node_label::tpu_accelerator] + " " + labels[node_label::tpu_topology]));
    }
  }
  return "";
}

void check_quota(const Spec& spec, const Capacity& capacity) {
  const std::string resource = resource_name(spec.device);
  std::string other_hardware = "no quota for " + resource;
  std::optional<std::int64_t> largest;
  for (const Json& group : field(capacity.cluster_queue, {"spec", "resourceGroups"})) {
    for (const Json& flavor : field(group, {"flavors"})) {
      for (const Json& entry : field(flavor, {"resources"})) {
        if (text_field(entry, {"name"}) != resource) continue;
        if (auto other = mismatch(spec.device, capacity.flavors, text_field(flavor, {"name"}));
            !other.empty()) {
          other_hardware = std::move(other);
          continue;
        }
        const double quota = objects::parse_quantity(field(entry, {"nominalQuota"})).value_or(0);
        largest = std::max(largest.value_or(0), static_cast<std::int64_t>(quota));
      }
    }
  }
  if (!largest) throw wrong_hardware(spec, other_hardware);

  const bool may_borrow = !text_field(capacity.cluster_queue, {"spec", "cohortName"}).empty();
  const std::int64_t per_slice = std::int64_t{request_per_pod(spec.device)} * spec.device.hosts;
  if (may_borrow || per_slice * spec.slices <= *largest) return;
  throw too_large(spec,
                  fmt::format("it needs {} of {}, and the queue's whole quota is {}",
                              per_slice * spec.slices, resource, *largest),
                  *largest / per_slice);
}

}  // namespace

void check_fit(const Spec& spec, const Capacity& capacity) {
  if (!capacity.resources.is_null()) check_hosts(spec, capacity.resources);
  if (!capacity.cluster_queue.is_null()) check_quota(spec, capacity);
}

std::string workload_policy_in(const Capacity& capacity, const Device& device) {
  for (const Json& group : field(capacity.cluster_queue, {"spec", "resourceGroups"})) {
    for (const Json& entry : field(group, {"flavors"})) {
      for (const Json& flavor : field(capacity.flavors, {"items"})) {
        const Json& labels = field(flavor, {"spec", "nodeLabels"});
        if (field(entry, {"name"}) == objects::name_of(flavor) &&
            includes(labels, node_labels(device))) {
          return text_field(labels, {node_label::workload_policy});
        }
      }
    }
  }
  return "";
}

}  // namespace slipway::workload
