#include "cluster/resize.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace slipway::cluster {
namespace {

constexpr std::size_t longest_pool_name = 40;

// Why the pool cannot be one of the group's slices; empty if it can. Another reservation is no
// reason: under xpk, naming a new one is how a cluster grows past the old one.
std::string objection_to(const Pool& pool, const Group& group) {
  if (pool.status == "STOPPING") return "it is being deleted already";
  if (pool.status == "ERROR") return "GKE reports it as failed";
  if (!has_shape(pool, group.device)) {
    return fmt::format("it is {} of {}, not {}", count_of(pool.initial_nodes, "host"),
                       trim(pool.machine_type + " " + pool.topology), group.device.name);
  }
  if (group.sources.empty() ||
      std::ranges::contains(group.sources, pool.capacity, &Source::capacity)) {
    return "";
  }
  return fmt::format("it is {}, not {}", to_string(pool.capacity),
                     to_string(group.sources[0].capacity));
}

void check_same_zone(const Pool& pool, const Group& group, const std::string& cluster_name) {
  const auto is_asked_for = [&](const std::string& zone) {
    return zone == group.zone || std::ranges::contains(group.sources, zone, &Source::zone);
  };
  if (pool.zones.empty() || pool.is_lost() || group.settings.contains("locations") ||
      std::ranges::any_of(pool.zones, is_asked_for)) {
    return;
  }
  throw Error(
      fmt::format("cannot put slices of cluster {} in {}", cluster_name, group.zone),
      fmt::format("{} is in {}, and all slices must share a zone", pool.name, pool.zones[0]),
      "use --zone " + pool.zones[0]);
}

void check_length(const std::string& pool_name, const std::string& owner) {
  if (pool_name.size() <= longest_pool_name) return;
  throw usage_error(fmt::format("the name \"{}\" is too long", owner),
                    fmt::format("its pool {} would pass GKE's limit of {} characters", pool_name,
                                longest_pool_name),
                    fmt::format("shorten it by {}", pool_name.size() - longest_pool_name));
}

// A GB200 pool is one NVLink domain; other GPUs share one pool.
std::vector<int> gpu_pool_sizes(const Device& device, int nodes) {
  const int most =
      device.topology.empty() ? nodes : chips_in_topology(device.topology) / device.chips_per_host;
  std::vector<int> sizes;
  for (; nodes > 0; nodes -= most) sizes.push_back(std::min(nodes, most));
  return sizes;
}

// The nodes of each pool that is wanted, largest first.
std::vector<int> wanted_sizes(const Group& group, const Resize& resize, int present) {
  const Device& device = group.device;
  if (group.slices == 0) return {};
  if (device.kind == DeviceKind::gpu && (group.nodes || resize.kept.empty())) {
    return gpu_pool_sizes(device, group.nodes.value_or(usual_gpu_nodes));
  }
  int nodes = device.hosts;
  if (is_resizable(device)) {
    nodes =
        group.nodes.value_or(resize.kept.empty() ? 1 : std::max(resize.kept[0].initial_nodes, 1));
  }
  const int count =
      device.kind == DeviceKind::gpu ? present : group.slices.value_or(std::max(present, 1));
  std::vector<int> sizes(count, nodes);
  return sizes;
}

// Once pools have gone, a run that resumes this one could no longer count them.
void check_count_is_known(const Group& group, const Resize& resize, int present) {
  const auto is_there = [](const Removal& removal) { return removal.pool.status != "STOPPING"; };
  const auto replaced = std::ranges::find_if(resize.removed, is_there);
  if (replaced == resize.removed.end() || group.slices == 0) return;
  const Pool& pool = replaced->pool;
  const bool is_gpu = group.device.kind == DeviceKind::gpu;
  std::string next;
  if (!is_gpu && !group.slices && present > 1) next = fmt::format("add --num-slices {}", present);

  const Device* before = accelerator_of(pool);
  const bool was_resizable = before != nullptr && is_resizable(*before);
  const bool is_usual = is_gpu ? present == 1 && pool.initial_nodes == usual_gpu_nodes
                               : pool.initial_nodes == 1 || !resize.kept.empty();
  const bool has_size =
      group.nodes || field(group.settings, {"autoscaling"}).contains("totalMaxNodeCount");
  if (is_resizable(group.device) && was_resizable && !pool.autoscales && !is_usual && !has_size) {
    next += (next.empty() ? "add" : " and") + std::string(" --num-nodes");
  }
  if (next.empty()) return;
  throw Error(fmt::format("cannot tell how much {} you want", group.device.name),
              fmt::format("{}, of {}, has to be replaced: {}", pool.name,
                          count_of(pool.initial_nodes, "node"), replaced->reason),
              next);
}

}  // namespace

Resize choose_slices(const std::string& cluster_name, const Group& group,
                     const std::vector<Pool>& pools, const Occupants& occupants) {
  Resize resize;
  int present = 0;
  for (const Pool& pool : pools) {
    if (!pool.is_in(group.name)) continue;
    check_same_zone(pool, group, cluster_name);
    present += pool.status == "STOPPING" ? 0 : 1;
    if (auto objection = objection_to(pool, group); !objection.empty()) {
      resize.removed.push_back({pool, std::move(objection)});
    } else {
      resize.kept.push_back(pool);
    }
  }
  check_count_is_known(group, resize, present);

  const std::vector<int> sizes = wanted_sizes(group, resize, present);
  const int wanted = static_cast<int>(sizes.size());
  std::ranges::sort(resize.kept, {}, [&](const Pool& pool) {
    return std::tuple(!occupants.contains(pool.name), pool.status != "RUNNING", *pool.slice);
  });
  while (resize.slices() > wanted) {
    resize.removed.push_back({resize.kept.back(), fmt::format("{} wanted, {} found",
                                                              count_of(wanted, "slice"), present)});
    resize.kept.pop_back();
  }
  std::ranges::stable_sort(resize.kept, std::greater(), &Pool::initial_nodes);
  for (std::size_t index = 0; group.nodes && index < resize.kept.size(); ++index) {
    const Pool& pool = resize.kept[index];
    if (pool.autoscales || pool.initial_nodes == sizes[index]) continue;
    resize.resized.push_back({pool, sizes[index]});
  }
  const std::string& owner = group.name.empty() ? cluster_name : group.name;
  for (int slice = 0; resize.slices() < wanted; ++slice) {
    if (std::ranges::contains(resize.kept, std::optional(slice), &Pool::slice)) continue;
    resize.added.push_back({slice_pool_name(owner, slice), sizes[resize.slices()]});
    check_length(resize.added.back().name, owner);
  }
  return resize;
}

Resize started_over(Resize resize, const std::string& reason) {
  for (const auto& [pool, nodes] : resize.resized) {
    std::ranges::find(resize.kept, pool.name, &Pool::name)->initial_nodes = nodes;
  }
  for (const Pool& pool : resize.kept) {
    resize.removed.push_back({pool, reason, true});
    resize.added.push_back({pool.name, pool.autoscales ? pool.most_nodes() : pool.initial_nodes});
  }
  resize.kept.clear();
  resize.resized.clear();
  return resize;
}

}  // namespace slipway::cluster
