#include "live/pool_sizes.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/console.hpp"
#include "support/parallel.hpp"

namespace slipway::live {
namespace {

bool can_be_resized(const Json& pool) {
  if (flag_field(pool, {"autoscaling", "enabled"})) return false;
  if (!field(pool, {"config", "accelerators"}).empty()) return true;
  const std::string machine = text_field(pool, {"config", "machineType"});
  return (machine.starts_with("ct") || machine.starts_with("tpu")) &&
         field(pool, {"placementPolicy"}).empty();
}

// Each zone has a group of its own, and all have the same size.
void read_size(gcp::Api& google, Json& pool) {
  const std::string url = text_field(pool["instanceGroupUrls"].front(), {});
  try {
    const Json group = google.get("compute/compute/v1/" + url.substr(url.find("projects/")));
    const auto size = integer_field(group, {"targetSize"});
    // A pool that failed to get its nodes still stands for the size that was asked.
    if (size > 0 || text_field(pool, {"status"}) != "ERROR") pool["initialNodeCount"] = size;
  } catch (const http::StatusError& error) {
    if (error.status() == 404) return;
    console::warn(fmt::format("cannot read the size of {}, and takes it to be as it was made: {}",
                              text_field(pool, {"name"}), error.cause()));
  }
}

}  // namespace

Json with_present_sizes(Session& session, Json cluster) {
  if (field(cluster, {"nodePools"}).empty()) return cluster;
  std::vector<Task> reads;
  for (Json& pool : cluster["nodePools"]) {
    if (!can_be_resized(pool) || field(pool, {"instanceGroupUrls"}).empty()) continue;
    reads.emplace_back([&] { read_size(session.google(), pool); });
  }
  run_together(reads);
  return cluster;
}

}  // namespace slipway::live
