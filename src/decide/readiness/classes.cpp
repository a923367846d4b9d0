#include "decide/readiness/classes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "decide/cluster/pool.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::readiness {
namespace {

const std::string driver_annotation = "cloud.google.com/cuda.driver-version.full";

Host host_of(const k8s::Node& node, const Device& device) {
  Host host{.name = node.name,
            .pool = node.pool(),
            .labels = node.labels,
            .taints = node.taints,
            .allocatable = static_cast<std::int64_t>(node.allocatable[resource_name(device)]),
            .is_ready = node.is_ready(),
            .is_cordoned = node.is_cordoned,
            .uid = node.uid};
  const StringMap traits = {{"node_version", node.kubelet_version},
                            {"node_image", node.os_image + " " + node.kernel_version},
                            {"driver_mode", node.label(node_label::gpu_driver)},
                            {"driver", node.annotation(driver_annotation)},
                            {"topology", device.topology}};
  for (const auto& [key, value] : traits) {
    if (!trim(value).empty()) host.fingerprint[key].emplace(trim(value));
  }
  return host;
}

}  // namespace

StringMap uids_in(const Class& capacity) {
  StringMap uids;
  for (const Host& host : hosts_in(capacity.units)) uids[host.name] = host.uid;
  return uids;
}

std::vector<Unit> each_host(const std::vector<Unit>& units) {
  std::vector<Unit> hosts;
  for (const Host& host : hosts_in(units)) hosts.push_back({host.name, {host}});
  return hosts;
}

std::vector<Class> classes_of(const std::vector<k8s::Node>& nodes,
                              const std::vector<k8s::Pod>& pods) {
  StringMap occupants;
  for (const k8s::Pod& pod : pods) {
    if (cluster::is_users_work(pod)) occupants[pod.spec.node_name] = cluster::occupant_name(pod);
  }
  std::map<StringMap, const Device*> devices;
  std::map<std::string, Class> classes;
  std::map<std::pair<std::string, std::string>, Unit> units;
  for (const k8s::Node& node : nodes) {
    StringMap hardware;
    for (const std::string& key : {node_label::machine_type, node_label::tpu_accelerator,
                                   node_label::tpu_topology, node_label::gpu_accelerator}) {
      hardware[key] = node.label(key);
    }
    if (!devices.contains(hardware)) devices[hardware] = device_of_node(hardware);
    const Device* device = devices[hardware];
    if (device == nullptr) continue;

    const std::string& mode = node.label(node_label::gpu_driver);
    const bool is_gpu = device->kind == DeviceKind::gpu;
    const std::string name =
        cluster::plain_name(*device) +
        (is_gpu ? fmt::format(".{}-driver", mode.empty() ? "team" : mode) : "");
    Class& found = classes.try_emplace(name, name, *device, is_gpu && mode.empty() ? "team" : "gke")
                       .first->second;
    found.is_simulated &= node.label("slipway/simulated") == "true";
    Host host = host_of(node, *device);
    host.occupant = occupants[host.name];
    const std::string unit = device->hosts > 1 ? host.pool : host.name;
    units.try_emplace({name, unit}, unit).first->second.hosts.push_back(std::move(host));
  }
  for (auto& [key, unit] : units) classes.at(key.first).units.push_back(std::move(unit));
  return std::ranges::to<std::vector<Class>>(classes | std::views::values | std::views::as_rvalue);
}

Fingerprint fingerprint_of(const std::vector<Unit>& units, const std::string& gke_version) {
  Fingerprint fingerprint;
  if (!gke_version.empty()) fingerprint["gke"].insert(gke_version);
  for (const Host& host : hosts_in(units)) {
    // A cordoned node takes no work, so a change to it makes no validation stale.
    if (host.is_cordoned) continue;
    for (const auto& [key, values] : host.fingerprint)
      fingerprint[key].insert(values.begin(), values.end());
  }
  return fingerprint;
}

std::string change_between(const Fingerprint& then, const Fingerprint& now) {
  for (const auto& [key, values] : now) {
    // An unknown value is no change, as GKE's version is under --context, or a new node's driver.
    if (!then.contains(key) || std::ranges::includes(then.at(key), values)) continue;
    return fmt::format("its {} was {}, and is now {}",
                       key == "gke" ? "GKE version" : replace_all(key, "_", " "),
                       joined(then.at(key), " and "), joined(values, " and "));
  }
  return "";
}

}  // namespace slipway::readiness
