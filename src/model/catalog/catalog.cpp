#include "model/catalog/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

const Catalog* substitute = nullptr;

Device cpu_hosts(const std::string& machine_type, int vcpus, int hosts) {
  const std::string name = fmt::format("{}-{}", machine_type, hosts);
  return {.name = name,
          .canonical_name = name,
          .kind = DeviceKind::cpu,
          .family = machine_type.substr(0, machine_type.rfind('-')),
          .machine_type = machine_type,
          .hosts = hosts,
          .chips_per_host = vcpus};
}

// From xpk 1.16.0's system_characteristics.py.
constexpr struct {
  const char* family;
  int vcpus;
  int most_hosts;
} cpu_machines[] = {{"m1-megamem", 96, 1},
                    {"n2-standard", 4, 256},
                    {"n2-standard", 32, 2048},
                    {"n2-standard", 64, 1}};

// "v5p-17" is one letter from many names, but its nearest are the sizes on either side.
std::vector<std::string> suggestions(const std::string& name) {
  const auto dash = name.rfind('-');
  const auto size = parse_integer(name.substr(dash + 1));
  std::vector<std::pair<std::int64_t, std::string>> same_series;
  for (const Device& device : all_devices()) {
    if (!size || !device.name.starts_with(name.substr(0, dash) + "-")) continue;
    if (const auto other =
            parse_integer(device.name.substr(std::min(dash + 1, device.name.size())))) {
      same_series.emplace_back(std::abs(*other - *size), device.name);
    }
  }
  if (same_series.empty()) return nearest(name, list_of(all_devices(), &Device::name), 5);
  std::ranges::sort(same_series);
  return std::ranges::to<std::vector>(same_series | std::views::take(5) | std::views::values);
}

const std::vector<MachineSeries>& shipped_series() {
  static const std::vector<MachineSeries> rows = known_series();
  return rows;
}

std::vector<Device> devices_in(const std::vector<MachineSeries>& rows) {
  std::vector<Device> devices;
  for (const MachineSeries& row : rows) append_all(devices, devices_of(row));
  for (const auto& [family, vcpus, most_hosts] : cpu_machines) {
    for (int hosts = 1; hosts <= most_hosts; hosts *= 2)
      devices.push_back(cpu_hosts(fmt::format("{}-{}", family, vcpus), vcpus, hosts));
  }
  return devices;
}

// Most devices are named after their family. Making only that one's spares a submission the
// thousands of others.
const Device* shipped_device_of_a_series(const std::string& name) {
  static std::mutex mutex;
  static std::map<const MachineSeries*, std::vector<Device>> made;
  const std::scoped_lock lock(mutex);
  for (const MachineSeries& row : shipped_series()) {
    if (!name.starts_with(row.common.family + "-")) continue;
    if (!made.contains(&row)) made[&row] = devices_of(row);
    if (const Device* device = find_by(made[&row], name, &Device::name)) return device;
  }
  return nullptr;
}

}  // namespace

Catalog::Catalog(std::vector<MachineSeries> rows)
    : series(std::move(rows)), devices(devices_in(series)) {}

void substitute_catalog(const Catalog* other) { substitute = other; }

const std::vector<Device>& all_devices() {
  static const std::vector<Device> shipped = devices_in(shipped_series());
  return substitute != nullptr ? substitute->devices : shipped;
}

// Help texts read these at every start, which is not to wait for the thousands of devices.
const std::vector<MachineSeries>& all_series() {
  return substitute != nullptr ? substitute->series : shipped_series();
}

const MachineSeries& series_of(const std::string& machine_type) {
  static const MachineSeries ordinary;
  const auto found = std::ranges::find_if(
      all_series(), [&](const MachineSeries& row) { return machine_type.starts_with(row.prefix); });
  return found == all_series().end() ? ordinary : *found;
}

const MachineSeries& series_with_accelerator(const std::string& accelerator) {
  for (const MachineSeries& row : all_series()) {
    if (!accelerator.empty() && row.common.accelerator == accelerator) return row;
  }
  return series_of("");
}

int claimable_nics(const Device& device) {
  const MachineSeries& series = series_of(device);
  if (device.kind != DeviceKind::tpu) return series.fabric.nics + series.fabric.profile_nics;
  // "Configure automated networking for accelerator VMs" lists a network for every two chips.
  return series.allows_network_profile ? (device.chips_per_host + 1) / 2 : 0;
}

std::string titles_where(const std::function<bool(const MachineSeries&)>& test) {
  std::string titles;
  std::string last;
  for (const MachineSeries& row : all_series()) {
    if (!test(row) || row.title == last) continue;
    titles += (titles.empty() ? "" : ", ") + std::exchange(last, row.title);
  }
  return titles.empty() ? last : titles + " and " + last;
}

bool is_tpu_machine(const std::string& machine_type) {
  const MachineSeries& series = series_of(machine_type);
  if (series.has_accelerators()) return series.common.kind == DeviceKind::tpu;
  return machine_type.starts_with("ct") || machine_type.starts_with("tpu");
}

const Device* device_with_machine(const std::string& machine_type) {
  return find_by(all_devices(), machine_type, &Device::machine_type);
}

const Device* device_of_node(const StringMap& labels) {
  const auto machine_type = labels.find(node_label::machine_type);
  if (machine_type == labels.end()) return nullptr;
  const Device* found = nullptr;
  for (const Device& device : all_devices()) {
    if (device.kind == DeviceKind::cpu || device.machine_type != machine_type->second ||
        !std::ranges::includes(labels, node_labels(device))) {
      continue;
    }
    if (found == nullptr || device.name == device.canonical_name) found = &device;
  }
  return found;
}

std::optional<Device> cpu_device(const std::string& machine_type) {
  const auto parts = split(machine_type, '-');
  if (parts.size() != 3 ||
      (parts[1] != "standard" && !parts[1].starts_with("high") && !parts[1].ends_with("mem"))) {
    return std::nullopt;
  }
  const auto vcpus = parse_integer(parts[2]);
  if (!vcpus || *vcpus < 1 || *vcpus > 9999 || machine_type.starts_with('g')) return std::nullopt;
  Device device = cpu_hosts(machine_type, static_cast<int>(*vcpus), 1);
  device.architecture = series_of(machine_type).common.architecture;
  return device;
}

// From Compute Engine's "Allocation quotas".
ComputeQuota cpu_quota_of(const std::string& machine_type) {
  const std::string series = machine_type.substr(0, machine_type.find('-'));
  if (series == "e2" || series == "n1" || series == "custom") return {"cpus"};
  if (std::ranges::contains(split("c2 c2d c3 m1 m2 m3 n2 n2d t2a t2d", ' '), series)) {
    return {series + "_cpus"};
  }
  return {"cpus_per_vm_family", upper_case(series)};
}

std::string catalog_spelling(const std::string& name) {
  std::string lower = lower_case(name);
  for (const MachineSeries& row : all_series()) {
    if (!row.alias.empty() && lower.starts_with(row.alias))
      return row.common.family + lower.substr(row.alias.size());
  }
  return lower;
}

const Device* find_device(const std::string& name) {
  const std::string wanted = catalog_spelling(name);
  const Device* found = substitute == nullptr ? shipped_device_of_a_series(wanted) : nullptr;
  return found != nullptr ? found : find_by(all_devices(), wanted, &Device::name);
}

const Device& device_named(const std::string& name) {
  if (const Device* device = find_device(name)) return *device;
  throw usage_error(fmt::format("unknown device type \"{}\"", name),
                    "the nearest names are " + joined(suggestions(catalog_spelling(name)), ", "),
                    "pick one of those, or see them all with `slipway devices`");
}

std::vector<Device> devices_matching(const std::string& name) {
  const std::string wanted = catalog_spelling(name);
  const auto sizes = those_of(all_devices(), [&](const Device& it) {
    return it.name == it.canonical_name && (it.family == wanted || it.machine_type == wanted);
  });
  return sizes.empty() ? std::vector{device_named(name)} : sizes;
}

}  // namespace slipway
