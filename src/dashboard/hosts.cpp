#include "dashboard/hosts.hpp"

#include <algorithm>

#include "decide/cluster/capacity/holdings.hpp"
#include "decide/nodes/listing.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::dashboard {
namespace {

// What most hosts lack is left out, since there may be thousands.
Json host_row(const nodes::Row& host, bool sees_all_pods) {
  Json row;
  row["name"] = host.name;
  row["pool"] = host.pool;
  row["state"] = host.state == "Idle" && !sees_all_pods ? "Unknown" : host.state;
  row["troubles"] = row["occupants"] = Json::array();
  if (!host.why.empty()) row["why"] = host.why;
  if (!host.failure.empty()) row["failure"] = host.failure;
  if (host.is_cordoned) row["cordoned"] = true;
  if (host.cordon) row["cordon"] = Json(host)["cordon"];
  if (host.strikes && host.strikes->strikes > 0) row["strikes"] = *host.strikes;
  return row;
}

// Users' work, and any other pod that holds chips.
void add_occupants(Json& hosts, const std::vector<k8s::Pod>& pods,
                   const std::vector<workload::Run>& runs) {
  StringMap ids;
  for (const workload::Run& run : runs) ids[run.name_space + "/" + run.name] = run.id;
  for (const k8s::Pod& pod : pods) {
    const auto host = hosts.find(pod.spec.node_name);
    if (host == hosts.end() || (!cluster::is_users_work(pod) && pod.spec.chips() == 0)) continue;
    std::string name = pod.label(k8s::label::job_set);
    if (name.empty()) name = pod.label(workload::service_label);
    const std::string key = pod.name_space + "/" + (name.empty() ? pod.name : name);
    // An earlier run of the same name may still be stopping.
    const std::string& owner = pod.label(k8s::label::job_set_uid);
    const std::string& id = value_of(ids, key);
    const bool is_shown = !name.empty() && !id.empty() && (owner.empty() || owner == id);
    Json occupant;
    occupant["name"] = is_shown ? name : key;
    occupant["id"] = is_shown ? Json(id) : Json();
    auto& occupants = (*host)["occupants"].get_ref<Json::array_t&>();
    if (std::find(occupants.begin(), occupants.end(), occupant) == occupants.end())
      occupants.push_back(std::move(occupant));
  }
}

// One word for the counts. A slice that is broken can run nothing, and other pools only less.
const char* pool_state(const cluster::PoolDescription& pool, bool sees_all_pods) {
  if (pool.status == "PROVISIONING") return "provisioning";
  if (pool.status == "STOPPING") return "stopping";
  if (pool.status.ends_with("ERROR")) return "broken";
  if (!pool.counts) return "unknown";
  const cluster::PoolCounts& counts = *pool.counts;
  if (counts.missing_hosts > 0 || counts.unallocatable_chips > 0 ||
      (sees_all_pods && counts.stranded_chips > 0))
    return pool.slice_hosts > 1 || counts.ready_nodes == 0 ? "broken" : "degraded";
  if (counts.nodes == 0) return "empty";
  if (counts.held_chips > 0 || !counts.workloads.empty()) return "busy";
  return sees_all_pods ? "idle" : "unknown";
}

// Of the hosts that it should have, those that are not even nodes.
std::int64_t absent_hosts(const cluster::PoolCounts& counts) {
  return counts.ready_nodes + counts.missing_hosts - counts.nodes;
}

Json pool_row(const cluster::PoolDescription& pool, bool sees_all_pods) {
  Json row = pool;
  row.erase("troubles");
  row["state"] = pool_state(pool, sees_all_pods);
  row["absent_hosts"] = pool.counts ? absent_hosts(*pool.counts) : 0;
  if (!sees_all_pods) row["held_chips"] = row["idle_chips"] = row["stranded_chips"] = nullptr;
  // A pool that has lost its nodes stays beside its like. Any other gets its nodes' class later.
  if (pool.counts && pool.counts->nodes > 0) return row;
  if (const Device* device = cluster::accelerator_of(pool))
    row["class"] = cluster::plain_name(*device);
  return row;
}

Json totals_of(const cluster::Description& description, bool sees_all_pods) {
  Json totals = Json::object();
  if (!description.chips) return totals;
  std::int64_t expected = 0;
  std::int64_t healthy = 0;
  for (const cluster::PoolDescription& pool : description.pools) {
    if (!pool.counts) continue;
    const auto troubled =
        std::ranges::to<std::set>(list_of(pool.counts->troubles, &cluster::Trouble::node));
    expected += pool.counts->nodes + absent_hosts(*pool.counts);
    healthy += pool.counts->nodes - std::ssize(troubled);
  }
  Json chips = *description.chips;
  if (!sees_all_pods) chips["held"] = chips["idle"] = chips["stranded"] = nullptr;
  totals["cluster"] = {{"simulated", description.simulated},
                       {"chips", std::move(chips)},
                       {"seen_held_chips", description.chips->held},
                       {"hosts", expected},
                       {"healthy_hosts", healthy}};
  return totals;
}

}  // namespace

void add_map(Json& board, const World& world, const std::vector<workload::Run>& runs, Time now) {
  static const cluster::Snapshot unread;
  const bool sees_all_pods = !board["gaps"].contains("occupants");
  const bool has_nodes = !world.nodes().empty() || !board["gaps"].contains("hosts");
  const cluster::Description description =
      cluster::description_of(world.cluster, has_nodes ? world.snapshot : unread);

  Json hosts = Json::object();
  std::vector<recovery::StruckHost> struck;
  for (const nodes::Row& host : nodes::rows_of(world.nodes(), world.pods(), world.strikes, now)) {
    hosts[host.name] = host_row(host, sees_all_pods);
    if (host.strikes && host.strikes->strikes > 0) struck.push_back(*host.strikes);
  }
  add_occupants(hosts, world.pods(), runs);
  board["pools"] = board["findings"] = Json::object();
  for (const cluster::PoolDescription& pool : description.pools) {
    board["pools"][pool.name] = pool_row(pool, sees_all_pods);
    if (!pool.counts) continue;
    for (const cluster::Trouble& trouble : pool.counts->troubles)
      hosts[trouble.node]["troubles"].push_back(trouble);
  }
  board["hosts"] = std::move(hosts);
  board["totals"] = totals_of(description, sees_all_pods);

  health::Findings findings = health::findings_in(description);
  append_all(findings, world.group_findings);
  health::add_strike_findings(findings, struck);
  for (const health::Finding& finding : findings) {
    if (sees_all_pods || finding.reason != "ScaleDownBlocked")
      board["findings"][finding.key()] = finding;
  }
}

}  // namespace slipway::dashboard
