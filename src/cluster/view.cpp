#include "cluster/view.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cluster/pool.hpp"
#include "objects/object.hpp"
#include "support/console.hpp"

namespace slipway::cluster {
namespace {

struct NodeCount {
  std::string machine_type;
  std::string topology;
  int total = 0;
  int ready = 0;
  int chips = 0;
  bool simulated = false;
};

std::map<std::string, NodeCount> count_nodes(const Json& nodes) {
  std::map<std::string, NodeCount> counts;
  for (const Json& node : field(nodes, {"items"})) {
    NodeCount& count = counts[objects::label_of(node, node_label::pool)];
    count.machine_type = objects::label_of(node, node_label::machine_type);
    count.topology = objects::label_of(node, node_label::tpu_topology);
    count.simulated = objects::label_of(node, "slipway/simulated") == "true";
    ++count.total;
    if (!objects::condition_holds(node, "Ready")) continue;
    ++count.ready;
    count.chips +=
        static_cast<int>(integer_field(node, {"status", "allocatable", "google.com/tpu"}));
  }
  return counts;
}

// A pool that scales has no size to expect.
Json pool_entry(const Pool& pool) {
  const auto zones = std::max<std::size_t>(pool.zones.size(), 1);
  return {{"name", pool.name},
          {"status", pool.status},
          {"machine_type", pool.machine_type},
          {"topology", text_or_null(pool.topology)},
          {"capacity", to_string(pool.capacity)},
          {"expected_nodes", pool.autoscales ? Json() : Json(pool.initial_nodes * zones)}};
}

std::string cell(const Json& object, const char* key) {
  const Json& value = field(object, {key});
  if (value.is_array() && !value.empty()) {
    return fmt::to_string(fmt::join(value.get<std::vector<std::string>>(), ","));
  }
  if (value.is_number()) return compact_json(value);
  const std::string text = text_field(value, {});
  return text.empty() ? "-" : text;
}

using Columns = std::vector<std::pair<const char*, const char*>>;

std::string table_of(const Json& items, const Columns& columns) {
  console::Table rows(1);
  for (const auto& column : columns) rows[0].emplace_back(column.first);
  for (const Json& item : items) {
    auto& row = rows.emplace_back();
    for (const auto& column : columns) row.push_back(cell(item, column.second));
  }
  return console::format_table(rows);
}

}  // namespace

Json summary_of(const Json& cluster) {
  int slices = 0;
  std::set<std::string> machine_types;
  for (const Pool& pool : pools_of(cluster)) {
    if (!pool.slice) continue;
    ++slices;
    machine_types.insert(pool.machine_type);
  }
  return {{"name", field(cluster, {"name"})},
          {"location", field(cluster, {"location"})},
          {"status", field(cluster, {"status"})},
          {"version", field(cluster, {"currentMasterVersion"})},
          {"slices", slices},
          {"machine_types", machine_types}};
}

std::string summaries_table(const Json& summaries) {
  return table_of(summaries, {{"NAME", "name"},
                              {"LOCATION", "location"},
                              {"MASTER_VERSION", "version"},
                              {"SLICES", "slices"},
                              {"MACHINE_TYPE", "machine_types"},
                              {"STATUS", "status"}});
}

Json description_of(const Json& cluster, const Json& nodes, const Json& pods) {
  auto counts = count_nodes(nodes);
  std::map<std::string, Json> entries;
  for (const Pool& pool : pools_of(cluster)) entries[pool.name] = pool_entry(pool);
  for (const auto& [name, count] : counts) {
    if (entries.contains(name)) continue;
    entries[name] =
        pool_entry({.name = name, .machine_type = count.machine_type, .autoscales = true});
    entries[name]["status"] = entries[name]["capacity"] = nullptr;
  }

  Occupants occupants = occupants_of(nodes, pods);
  const auto if_read = [&](Json value) { return nodes.is_null() ? Json() : std::move(value); };
  Json description = summary_of(cluster);
  if (cluster.is_null()) description["slices"] = description["machine_types"] = nullptr;
  description["simulated"] = false;
  description["pools"] = Json::array();
  for (auto& [name, entry] : entries) {
    const NodeCount& count = counts[name];
    if (!count.topology.empty()) entry["topology"] = count.topology;
    entry["nodes"] = if_read(count.total);
    entry["ready_nodes"] = if_read(count.ready);
    entry["ready_chips"] = if_read(count.chips);
    entry["workloads"] = if_read(occupants[name]);
    if (count.simulated) description["simulated"] = true;
    description["pools"].push_back(entry);
  }
  return description;
}

std::string description_text(const Json& description) {
  std::string text;
  if (!description["name"].is_null()) text = summaries_table(Json::array({description})) + "\n";
  text += table_of(description["pools"], {{"NODEPOOL_NAME", "name"},
                                          {"TOPOLOGY", "topology"},
                                          {"TYPE", "machine_type"},
                                          {"EXPECTED_HEALTHY_NODES", "expected_nodes"},
                                          {"ACTUAL_HEALTHY_NODES", "ready_nodes"},
                                          {"TOTAL_NODES", "nodes"},
                                          {"CAPACITY", "capacity"},
                                          {"STATUS", "status"},
                                          {"WORKLOADS", "workloads"}});
  return description["simulated"] == true ? text + "\nThese nodes and their chips are simulated.\n"
                                          : text;
}

}  // namespace slipway::cluster
