#include "decide/cluster/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/cluster/bodies.hpp"
#include "decide/workload/gpu.hpp"
#include "model/catalog/catalog.hpp"
#include "model/gke/resource_kinds.hpp"

namespace slipway::cluster {
namespace {

const k8s::Kind network_kind{"networking.gke.io/v1", "Network"};
const k8s::Kind parameters_kind{"networking.gke.io/v1", "GKENetworkParamSet"};

// Of GoogleCloudPlatform/container-engine-accelerators, which has no releases.
const std::string installers_commit = "992db81257553607f1477945f1b3219632991829";

// Autopilot refuses workloads in kube-system. These files have a variant for it, whose name ends in
// -autopilot.yaml, in another namespace.
const StringMap autopilot_namespaces = {
    {"gpudirect-rdma/nccl-rdma-installer.yaml", "rdma-system"},
    {"gpudirect-tcpx/nccl-tcpx-installer.yaml", "gpudirect-system"},
    {"gpudirect-tcpxo/nccl-tcpxo-installer.yaml", "gpudirect-system"},
    {"nri_device_injector/nri-device-injector.yaml", "gpudirect-system"}};

bool has_autopilot_fabric(const Device& device) {
  return device.has_network_profile &&
         autopilot_namespaces.contains(series_of(device).fabric.installer_file);
}

bool needs_net_admin(const Device& device) {
  return series_of(device).fabric.kind != GpuDirect::rdma;
}

Json network_body(const Request& request, const Nic& nic, const std::string& zone) {
  Json body = {{"autoCreateSubnetworks", false}, {"mtu", nic.mtu}};
  body["routingConfig"]["routingMode"] = "REGIONAL";
  if (nic.firewall.empty()) {
    body["networkProfile"] =
        fmt::format("projects/{}/global/networkProfiles/{}-vpc-roce", request.project, zone);
  }
  return body;
}

Json firewall_body(const std::string& network) {
  Json body = {{"network", network}, {"direction", "INGRESS"}};
  body["sourceRanges"].push_back("192.168.0.0/16");
  for (const char* protocol : {"tcp", "udp"})
    body["allowed"].push_back({{"IPProtocol", protocol}, {"ports", Json::array({"0-65535"})}});
  body["allowed"].push_back({{"IPProtocol", "icmp"}});
  return body;
}

}  // namespace

std::vector<Nic> nics_to_make(const std::string& cluster_name, const Group& group,
                              const std::string& zone) {
  const GpuFabric& fabric = series_of(group.device).fabric;
  const Json& asked = field(group.settings, {"networkConfig"});
  if (fabric.kind == GpuDirect::none || asked.contains("additionalNodeNetworkConfigs") ||
      !group.pool_settings().network_profile.empty()) {
    return {};
  }
  std::vector<Nic> nics;
  for (int i = 1; fabric.kind != GpuDirect::rdma && i <= fabric.nics; ++i) {
    nics.push_back({fmt::format("{}-net-{}", cluster_name, i),
                    fmt::format("{}-{}-sub-{}", cluster_name, region_of(zone), i),
                    fmt::format("192.168.{}.0/20", 16 * (i - 1)), 8244,
                    fmt::format("{}-internal-{}", cluster_name, i)});
  }
  const int rdma_nics =
      fabric.nics == 0 && lacks_network_profile(group) ? fabric.profile_nics : fabric.nics;
  if (fabric.kind != GpuDirect::rdma || rdma_nics == 0) return nics;
  // An RDMA machine also has one plain NIC.
  nics.push_back({cluster_name + "-gvnic-net", cluster_name + "-gvnic-sub", "192.168.192.0/21",
                  8896, cluster_name + "-gvnic-internal"});
  // An RDMA network is tied to one zone.
  const std::string stem = cluster_name + "-rdma" + zone.substr(zone.rfind('-'));
  for (int i = 0; i < rdma_nics; ++i) {
    nics.push_back({stem + "-net", fmt::format("{}-sub-{}", stem, i),
                    fmt::format("192.168.{}.0/21", 128 + 8 * i), 8896});
  }
  return nics;
}

std::string ownership_mark(const std::string& region, const std::string& cluster_name) {
  return fmt::format("{} for cluster {} in {}", made_by_slipway, cluster_name, region);
}

plan::Ids plan_networks(plan::Plan& steps, const Request& request, const Group& group,
                        const std::string& zone, const Networks& present) {
  const std::string mark = ownership_mark(region_of(zone), request.name);
  plan::Ids ids;
  const auto provide = [&](const std::string& noun, const gke::ResourceKind& kind,
                           const std::vector<gke::NetworkResource>& existing,
                           const std::string& name, Json body,
                           const plan::Ids& after) -> std::string {
    const gke::NetworkResource* found = find_named(existing, name);
    const std::string owner = found == nullptr ? "" : found->description;
    if (owner.starts_with(made_by_slipway) && owner != mark) {
      throw Error(ErrorCode::already_exists, fmt::format("cannot use the {} {}", noun, name),
                  "its description is: " + owner,
                  "give this cluster another name, or delete that one");
    }
    if (found != nullptr) return "";
    if (name.size() > 63) {
      throw usage_error(fmt::format("the cluster name \"{}\" is too long", request.name),
                        fmt::format("its {} {} would pass the limit of 63 characters", noun, name),
                        fmt::format("shorten it by {}", name.size() - 63));
    }
    body.update({{"name", name}, {"description", mark}});
    const std::string path = kind.path_of(request.project, region_of(zone), name);
    return ids.emplace_back(
        add_once(steps, {noun + "/" + name, fmt::format("create {} {}", noun, name),
                         group.device.name + " nodes talk through extra NICs",
                         plan::CreateResource{path, body}, after}));
  };
  for (const Nic& nic : nics_to_make(request.name, group, zone)) {
    const auto link = fmt::format("projects/{}/global/networks/{}", request.project, nic.network);
    const plan::Ids network = {provide("network", gke::kinds::networks, present.networks,
                                       nic.network, network_body(request, nic, zone), {})};
    provide("subnet", gke::kinds::subnetworks, present.subnets, nic.subnet,
            {{"network", link}, {"ipCidrRange", nic.range}}, network);
    if (nic.firewall.empty()) continue;
    provide("firewall", gke::kinds::firewalls, present.firewalls, nic.firewall, firewall_body(link),
            network);
  }
  return ids;
}

void plan_network_objects(Draft& draft, const Observed& observed, const Pool& pool,
                          const Device& device, const plan::Ids& after) {
  const GpuFabric& fabric = series_of(device).fabric;
  // GKE lists the networks that a profile made, but a pool cannot have both ways to reach them.
  if (fabric.kind == GpuDirect::none || !pool.network_profile.empty()) return;
  for (std::size_t index = 0; index < pool.node_networks.size(); ++index) {
    const auto& nic = pool.node_networks[index];
    const bool is_rdma = fabric.kind == GpuDirect::rdma && index > 0;
    const std::string name = is_rdma                          ? fmt::format("rdma-{}", index - 1)
                             : fabric.kind != GpuDirect::rdma ? fmt::format("vpc{}", index + 1)
                                                              : "gvnic-1";
    const k8s::Ref parameters{parameters_kind, "", name};
    const Json spec = {{"vpc", last_part(nic.network)},
                       {"vpcSubnet", last_part(nic.subnetwork)},
                       {"deviceMode", is_rdma ? "RDMA" : "NetDevice"}};
    const Json& present = field(observed.object(parameters), {"spec"});
    if (!present.is_null() && !includes(present, spec)) {
      draft.drift.push_back(fmt::format("{} names the subnet {}, but {} is on {}",
                                        parameters.label(), text_field(present, {"vpcSubnet"}),
                                        pool.name, last_part(nic.subnetwork)));
    }
    Json network = k8s::make({network_kind, "", name}, nullptr);
    network["spec"]["type"] = "Device";
    network["spec"]["parametersRef"] = {
        {"group", "networking.gke.io"}, {"kind", parameters_kind.name}, {"name", name}};
    plan_if_missing(draft.steps, observed, k8s::make(parameters, {{"spec", spec}}), after);
    plan_if_missing(draft.steps, observed, network, after);
  }
}

Json autopilot_fabric_settings(const Device& device) {
  if (!has_autopilot_fabric(device)) return nullptr;
  Json settings;
  settings["networkConfig"]["enableMultiNetworking"] = true;
  // The sidecars of TCPX and TCPXO have that capability.
  if (needs_net_admin(device))
    settings["autopilot"]["workloadPolicyConfig"]["allowNetAdmin"] = true;
  return settings;
}

void plan_autopilot_networks(Draft& draft, const Request& request, const Group& group,
                             const Observed& observed) {
  const Device& device = group.device;
  if (!has_autopilot_fabric(device)) return;
  const gke::Cluster cluster =
      observed.cluster.exists
          ? observed.cluster
          : decode<gke::Cluster>(patched(autopilot_fabric_settings(device), request.settings));
  const std::string problem = device.name + " nodes will talk without GPUDirect, since the cluster";
  if (!cluster.network_config.has_multi_networking) {
    return draft.warn(problem + " lacks multi-networking",
                      "create an Autopilot cluster with this device, which turns that on");
  }
  if (needs_net_admin(device) && !cluster.allows_net_admin) {
    draft.warn(problem + " forbids the capability NET_ADMIN",
               "run `gcloud container clusters update` with --workload-policies=allow-net-admin");
  }
  const std::string zone = group.sources.empty() ? group.zone : group.sources[0].zone;
  Pool nodes;
  nodes.name = "Autopilot's " + device.name;
  for (const Nic& nic : nics_to_make(request.name, group, zone)) {
    gke::NodeNetwork& network = nodes.node_networks.emplace_back();
    network.network = nic.network;
    network.subnetwork = nic.subnet;
  }
  // Whoever followed Google's guide has given these names to networks of their own.
  const k8s::Ref last{parameters_kind, "", workload::usual_networks(device).back()};
  const std::string subnet = text_field(observed.object(last), {"spec", "vpcSubnet"});
  if (nodes.node_networks.empty() ||
      (!subnet.empty() && subnet != nodes.node_networks.back().subnetwork)) {
    return;
  }
  const plan::Ids networks = plan_networks(draft.steps, request, group, zone, observed.networks);
  plan_network_objects(draft, observed, nodes, device, networks);
}

void plan_installers(Draft& draft, const Observed& observed, const Device& device,
                     bool is_autopilot) {
  plan::Plan& steps = draft.steps;
  const GpuFabric& fabric = series_of(device).fabric;
  if (fabric.kind == GpuDirect::none) return;
  if (is_autopilot && !autopilot_namespaces.contains(fabric.installer_file)) {
    return draft.warn(
        "Google publishes no installer of NCCL's plugin for " + device.name + " on Autopilot",
        "use a Standard cluster for jobs across several nodes");
  }
  // xpk and Cluster Toolkit install GB200's DaemonSet under its upstream name, so look there too.
  const Json& usual =
      observed.object({k8s::kinds::daemon_set, "kube-system", "nccl-rdma-installer"});
  if (compact_json(field(usual, {"spec"})).contains('"' + device.accelerator + '"')) return;
  const auto install = [&](const std::string& name, std::string file) {
    const k8s::Ref ref{k8s::kinds::daemon_set,
                       is_autopilot ? autopilot_namespaces.at(file) : "kube-system", name};
    if (!observed.object(ref).is_null()) return;
    if (is_autopilot) file.insert(file.rfind('.'), "-autopilot");
    const std::string path = "container-engine-accelerators/" + installers_commit + "/" + file;
    const std::string url = "https://raw.githubusercontent.com/GoogleCloudPlatform/" + path;
    add_once(steps,
             {"install/" + name, "install " + name, device.name + " nodes need it for GPUDirect",
              plan::ApplyManifest{url, path, ref}, if_planned(steps, {"cluster"})});
  };
  install(fabric.installer, fabric.installer_file);
  if (fabric.kind == GpuDirect::rdma) return;
  install("device-injector", "nri_device_injector/nri-device-injector.yaml");
}

std::vector<Json> installer_objects(std::vector<Json> manifest, const plan::ApplyManifest& step) {
  const auto is_daemon_set = [](const Json& it) {
    return k8s::ref_of(it).kind.name == "DaemonSet";
  };
  if (std::ranges::count_if(manifest, is_daemon_set) != 1) {
    throw Error(ErrorCode::invalid_input, "cannot install " + step.daemon_set.name,
                "the manifest does not hold one DaemonSet", "check SLIPWAY_MANIFEST_MIRROR");
  }
  // Last, so that its presence shows that the install ran to its end.
  std::ranges::stable_sort(manifest, {}, is_daemon_set);
  Json& daemon_set = manifest.back();
  const std::string upstream_name = k8s::ref_of(daemon_set).name;
  daemon_set["metadata"]["name"] = step.daemon_set.name;
  for (Json* labels : {&daemon_set["spec"]["selector"]["matchLabels"],
                       &daemon_set["spec"]["template"]["metadata"]["labels"]}) {
    for (Json& value : *labels) {
      if (value == upstream_name) value = step.daemon_set.name;
    }
  }
  // Only one of the files for Autopilot holds its namespace.
  const std::string& name_space = step.daemon_set.name_space;
  if (name_space != "kube-system" && k8s::ref_of(manifest.front()).kind.name != "Namespace")
    manifest.insert(manifest.begin(), k8s::make({{"v1", "Namespace"}, "", name_space}, nullptr));
  return manifest;
}

std::vector<k8s::Ref> fabric_objects_to_observe() {
  std::vector<k8s::Ref> refs = {{network_kind}, {parameters_kind}};
  for (const char* name_space : {"kube-system", "gpudirect-system", "rdma-system"})
    refs.push_back({k8s::kinds::daemon_set, name_space});
  return refs;
}

}  // namespace slipway::cluster
