#include "cloud/repairs.hpp"

#include <fmt/format.h>

#include "cloud/nodes.hpp"
#include "cloud/supply.hpp"
#include "support/encoding.hpp"

namespace slipway::sandbox {

std::vector<std::string> begin_repair(Cloud& cloud, const Cluster& cluster, Pool& pool,
                                      std::vector<std::string> names, Time time) {
  const auto since_epoch = std::chrono::duration_cast<Duration>(time.time_since_epoch());
  const std::string id = sha256_hex(names.front());
  Operation repair;
  repair.name =
      fmt::format("operation-{}-{}-{}", since_epoch.count(), id.substr(0, 8), id.substr(8, 8));
  repair.change = Change::repair_nodes;
  repair.location = cluster.location;
  repair.cluster = cluster.name;
  repair.pool = pool.name;
  repair.node = names.front();
  repair.started = repair.due = time;
  repair.recreates = true;
  if (is_multi_host(pool)) {
    names = names_of(pool.nodes);
    repair.shortage = draw_replacements(cloud, cluster, pool);
  }
  cloud.operations.push_back(std::move(repair));
  retire_nodes(pool, names, time);
  return names;
}

}  // namespace slipway::sandbox
