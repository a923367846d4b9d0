#include "decide/nodes/units.hpp"

#include <algorithm>
#include <ranges>

#include "decide/recovery/fleet.hpp"

namespace slipway::nodes {
namespace {

// Where Kueue hands out parts of a slice, the other parts still work.
std::int64_t hosts_of_unit(const k8s::Node& node) {
  return recovery::is_in_divided_slice(node) ? 1 : recovery::slice_size(node);
}

}  // namespace

bool Unit::can_run_work() const {
  return std::ranges::count_if(nodes, [](const k8s::Node* it) { return takes_work(*it); }) >= hosts;
}

std::string unit_name_of(const k8s::Node& node) {
  return hosts_of_unit(node) > 1 ? node.pool() : node.name;
}

bool takes_work(const k8s::Node& node) {
  // A job can use some of a node's GPUs, but only all of its TPUs.
  const std::int64_t least = node.label(node_label::tpu_accelerator).empty()
                                 ? std::min<std::int64_t>(node.chips(), 1)
                                 : node.chips();
  return node.is_ready() && !node.is_cordoned && !node.is_under_maintenance() &&
         node.allocatable.chips() >= least;
}

std::vector<Unit> units_of(const std::vector<k8s::Node>& nodes) {
  std::map<std::string, Unit> units;
  for (const k8s::Node& node : nodes) {
    if (node.chips() == 0) continue;
    const std::string name = unit_name_of(node);
    Unit& unit = units[name];
    unit.name = name;
    unit.hosts = hosts_of_unit(node);
    unit.nodes.push_back(&node);
  }
  return std::ranges::to<std::vector<Unit>>(units | std::views::values | std::views::as_rvalue);
}

void UnitCount::add(const k8s::Node& node) {
  if (node.chips() == 0) return;
  std::int64_t& lacking =
      lacking_.try_emplace(unit_name_of(node), hosts_of_unit(node)).first->second;
  if (takes_work(node)) --lacking;
}

std::set<std::string> UnitCount::unusable() const {
  std::set<std::string> names;
  for (const auto& [name, lacking] : lacking_) {
    if (lacking > 0) names.insert(name);
  }
  return names;
}

bool UnusableUnits::take(const std::set<std::string>& names, Time now) {
  for (const std::string& name : names) since_.try_emplace(name, now);
  return std::erase_if(since_, [&](const auto& it) { return !names.contains(it.first); }) > 0;
}

std::set<std::string> UnusableUnits::lasting(Time now) const {
  // A node that starts, or that an upgrade drains, soon takes work or goes.
  constexpr Duration time_to_last = 2min;
  std::set<std::string> names;
  for (const auto& [name, since] : since_) {
    if (now - since >= time_to_last) names.insert(name);
  }
  return names;
}

}  // namespace slipway::nodes
