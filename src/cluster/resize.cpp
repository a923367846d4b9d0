#include "cluster/resize.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace slipway::cluster {
namespace {

constexpr std::size_t longest_pool_name = 40;

bool has_shape(const Pool& pool, const Device& device) {
  if (pool.machine_type != device.machine_type) return false;
  if (device.kind == DeviceKind::cpu) return pool.autoscales || pool.initial_nodes == device.hosts;
  if (device.needs_workload_policy) return pool.policy == workload_policy_name(device);
  if (device.hosts > 1) return pool.topology == device.topology;
  return pool.policy.empty() && (pool.topology.empty() || pool.topology == device.topology);
}

// Why the pool cannot be one of the request's slices; empty if it can.
std::string objection_to(const Pool& pool, const Request& request) {
  if (pool.status == "STOPPING") return "it is being deleted already";
  if (pool.status == "ERROR") return "GKE reports it as failed";
  if (!has_shape(pool, request.device)) {
    return fmt::format("it is {} of {}, not {}", count_of(pool.initial_nodes, "host"),
                       trim(pool.machine_type + " " + pool.topology), request.device.name);
  }
  if (request.capacity && pool.capacity != *request.capacity) {
    return fmt::format("it is {}, not {}", to_string(pool.capacity), to_string(*request.capacity));
  }
  return "";
}

std::optional<Capacity> shared_capacity(const std::vector<Pool>& pools) {
  const auto is_like_first = [&](const Pool& pool) { return pool.capacity == pools[0].capacity; };
  if (pools.empty() || !std::ranges::all_of(pools, is_like_first)) return std::nullopt;
  return pools[0].capacity;
}

void check_zone(const Pool& pool, const Request& request) {
  if (pool.zones.empty() || std::ranges::contains(pool.zones, request.zone)) return;
  throw Error(
      fmt::format("cannot put slices of cluster {} in {}", request.name, request.zone),
      fmt::format("{} is in {}, and all slices must share a zone", pool.name, pool.zones[0]),
      "use --zone " + pool.zones[0]);
}

void check_length(const std::string& pool_name, const Request& request) {
  if (pool_name.size() <= longest_pool_name) return;
  throw usage_error(fmt::format("the cluster name \"{}\" is too long", request.name),
                    fmt::format("its pool {} would pass GKE's limit of {} characters", pool_name,
                                longest_pool_name),
                    fmt::format("shorten it by {}", pool_name.size() - longest_pool_name));
}

}  // namespace

Resize choose_slices(const Request& request, const std::vector<Pool>& pools,
                     const Occupants& occupants) {
  Resize resize;
  int present = 0;
  for (const Pool& pool : pools) {
    if (!pool.slice) continue;
    check_zone(pool, request);
    present += pool.status == "STOPPING" ? 0 : 1;
    if (auto objection = objection_to(pool, request); !objection.empty()) {
      resize.removed.push_back({pool, std::move(objection)});
    } else {
      resize.kept.push_back(pool);
    }
  }

  const int wanted = request.slices.value_or(std::max(present, 1));
  // Once pools have gone, a run that resumes this one could no longer count them.
  if (!request.slices && wanted > 1 && resize.slices() < wanted) {
    throw Error(fmt::format("cannot tell how many slices of {} you want", request.device.name),
                fmt::format("{} has to be replaced: {}", resize.removed.front().pool.name,
                            resize.removed.front().reason),
                fmt::format("add --num-slices {}", wanted));
  }
  std::ranges::sort(resize.kept, {}, [&](const Pool& pool) {
    return std::tuple(!occupants.contains(pool.name), pool.status != "RUNNING", *pool.slice);
  });
  while (resize.slices() > wanted) {
    resize.removed.push_back({resize.kept.back(), fmt::format("{} wanted, {} found",
                                                              count_of(wanted, "slice"), present)});
    resize.kept.pop_back();
  }
  for (int slice = 0; resize.slices() < wanted; ++slice) {
    if (std::ranges::contains(resize.kept, std::optional(slice), &Pool::slice)) continue;
    check_length(resize.added.emplace_back(slice_pool_name(request.name, slice)), request);
  }
  resize.capacity = request.capacity ? request.capacity : shared_capacity(resize.kept);
  return resize;
}

}  // namespace slipway::cluster
