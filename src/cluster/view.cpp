#include "cluster/view.hpp"

#include <fmt/ranges.h>

#include "catalog/catalog.hpp"
#include "support/console.hpp"
#include "support/text.hpp"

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
    for (const char* resource : {"google.com/tpu", "nvidia.com/gpu"}) {
      count.chips += static_cast<int>(integer_field(node, {"status", "allocatable", resource}));
    }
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
          {"zones", pool.zones},
          {"reservation", text_or_null(pool.reservation)},
          {"group", text_or_null(pool.group)},
          {"collection", text_or_null(collection_of(pool))},
          {"driver_owner", text_or_null(driver_owner(pool))},
          {"lifecycle_owner", text_or_null(pool.whole.is_null() ? "" : lifecycle_owner(pool))},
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

Json collections_of(const std::vector<Pool>& pools) {
  std::map<std::string, std::vector<std::string>> members;
  for (const Pool& pool : pools) {
    if (!collection_of(pool).empty()) members[collection_of(pool)].push_back(pool.name);
  }
  Json collections = Json::array();
  for (const auto& [name, names] : members)
    collections.push_back({{"name", name}, {"pools", names}});
  return collections;
}

std::string amount_of(const Json& entry) {
  const std::string device = text_field(entry, {"device"});
  const auto nodes = integer_field(entry, {"nodes"});
  const auto slices = integer_field(entry, {"slices"});
  const bool counts_nodes =
      device_named(device).kind == DeviceKind::gpu || nodes != slices * device_named(device).hosts;
  return fmt::format("{} of {}", counts_nodes ? count_of(nodes, "node") : count_of(slices, "slice"),
                     device);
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
  description["collections"] = collections_of(pools_of(cluster));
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
  if (!description["collections"].empty()) {
    text +=
        "\n" + table_of(description["collections"], {{"COLLECTION", "name"}, {"POOLS", "pools"}});
  }
  if (!field(description, {"capacity"}).empty()) {
    text += "\n" + table_of(description["capacity"], {{"DEVICE", "device"},
                                                      {"GROUP", "group"},
                                                      {"SUPPLY", "supply"},
                                                      {"QUOTA_CHIPS", "chips"},
                                                      {"DRIVER_OWNER", "driver_owner"},
                                                      {"LIFECYCLE_OWNER", "lifecycle_owner"}});
  }
  return description["simulated"] == true ? text + "\nThese nodes and their chips are simulated.\n"
                                          : text;
}

Json capacity_of(const Holdings& holdings, const std::vector<Pool>& pools) {
  Json entries = Json::array();
  for (const Holding& holding : holdings) {
    std::map<Source, std::vector<std::string>> by_source;
    bool scales = holding.supply != Supply::pools;
    for (const Pool& pool : pools) {
      if (!holding.has(pool)) continue;
      by_source[pool.source()].push_back(pool.name);
      scales = scales || pool.autoscales;
    }
    Json entry = {{"device", plain_name(holding.device)},
                  {"group", text_or_null(holding.group)},
                  {"supply", holding.is_foreign ? "foreign-pools" : to_string(holding.supply)},
                  {"slices", holding.slices},
                  {"nodes", holding.chips / holding.device.chips_per_host},
                  {"chips", holding.chips},
                  {"scales", scales},
                  {"driver_owner", text_or_null(holding.driver_owner)},
                  {"lifecycle_owner", text_or_null(holding.lifecycle_owner)},
                  {"obtained", Json::array()}};
    for (const auto& [source, names] : by_source) {
      entry["obtained"].push_back({{"capacity", to_string(source.capacity)},
                                   {"zone", text_or_null(source.zone)},
                                   {"reservation", text_or_null(source.reservation)},
                                   {"source", to_text(source)},
                                   {"pools", names}});
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string capacity_sentence(const Json& capacity) {
  std::vector<std::string> parts;
  for (const Json& entry : capacity) {
    parts.push_back((entry["scales"] == true ? "up to " : "") + amount_of(entry));
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

std::string sources_text(const Json& capacity) {
  console::Table rows;
  for (const Json& entry : capacity) {
    for (const Json& source : entry["obtained"]) {
      rows.push_back({"  " + cell(entry, "device"), count_of(std::ssize(source["pools"]), "pool"),
                      cell(source, "source")});
    }
  }
  return rows.empty() ? "" : console::format_table(rows);
}

}  // namespace slipway::cluster
