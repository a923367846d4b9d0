#include "model/catalog/catalog.hpp"

#include <set>

#include "expect.hpp"

namespace slipway {
namespace {

TEST(Catalog, HostsTimesChipsIsTheTopologyOfEveryTpu) {
  for (const Device& device : all_devices()) {
    if (device.kind != DeviceKind::tpu) continue;
    EXPECT_EQ(device.chips(), chips_in_topology(device.topology)) << device.name;
    EXPECT_TRUE(device.machine_type.ends_with(std::to_string(device.chips_per_host) + "t"));
  }
}

TEST(Catalog, NoNameIsUsedTwice) {
  std::set<std::string> names;
  for (const Device& device : all_devices()) {
    EXPECT_TRUE(names.insert(device.name).second) << device.name;
  }
}

TEST(Catalog, EveryDeviceIsFoundByItsName) {
  for (const Device& device : all_devices()) {
    const Device& found = device_named(device.name);
    EXPECT_EQ(found.machine_type, device.machine_type) << device.name;
    EXPECT_EQ(found.topology, device.topology) << device.name;
    EXPECT_EQ(found.hosts, device.hosts) << device.name;
  }
}

TEST(Catalog, KnowsTheMachinesThatXpkLacks) {
  const struct {
    std::string name, machine_type, topology;
    int hosts;
  } cases[] = {{"v3-8", "ct3-hightpu-4t", "2x2", 1},
               {"v3-32", "ct3p-hightpu-4t", "4x4", 4},
               {"V5E-1", "ct5lp-hightpu-1t", "1x1", 1},
               {"v5e-2x4", "ct5lp-hightpu-4t", "2x4", 2},
               {"ct6e-standard-8t", "ct6e-standard-8t", "2x4", 1}};
  for (const auto& c : cases) {
    const Device* device = find_device(c.name);
    ASSERT_NE(device, nullptr) << c.name;
    EXPECT_EQ(std::tie(device->machine_type, device->topology, device->hosts),
              std::tie(c.machine_type, c.topology, c.hosts));
  }
}

// As Cluster Toolkit's pkg/config/hardware.go has them.
TEST(Catalog, GclustersNamesOfGpusMeanTheSameMachines) {
  for (const int gpus : {1, 2, 4, 8}) {
    const std::string count = std::to_string(gpus);
    const StringMap machines = {{"rtx-6000-", "g4-standard-" + std::to_string(48 * gpus)},
                                {"a100-40gb-", "a2-highgpu-" + count + "g"},
                                {"a100-80gb-", "a2-ultragpu-" + count + "g"},
                                {"h100-80gb-", "a3-highgpu-" + count + "g"}};
    for (const auto& [family, machine] : machines) {
      const std::string name = family + count;
      const Device& device = device_named(name);
      EXPECT_EQ(std::tie(device.machine_type, device.chips_per_host), std::tie(machine, gpus));
    }
  }
}

TEST(Catalog, EachDeviceBelongsToTheRowThatMadeIt) {
  for (const MachineSeries& series : all_series()) {
    for (const Device& device : devices_of(series))
      ASSERT_EQ(&series_of(device), &series) << device.name;
  }
}

TEST(Catalog, HoldsWhatGooglesPagesSayOfEachGpu) {
  const std::string any = "on demand or as Spot or by flex-start or from a reservation";
  const std::string not_on_demand = "as Spot or by flex-start or from a reservation";
  const struct {
    std::string name, accelerator, offers, quota, driver, gke;
    bool has_fabric;
  } cases[] = {
      {"rtx-6000-1", "nvidia-rtx-pro-6000", any, "GPUS_PER_GPU_FAMILY (NVIDIA_RTX_PRO_6000)", "580",
       "1.34.0-gke.1662000", false},
      {"a100-80gb-8", "nvidia-a100-80gb", any, "NVIDIA_A100_80GB_GPUS", "450", "", false},
      {"h100-80gb-4", "nvidia-h100-80gb", "as Spot or by flex-start",
       "GPUS_PER_GPU_FAMILY (NVIDIA_H100)", "525", "", false},
      {"h100-80gb-8", "nvidia-h100-80gb", any, "GPUS_PER_GPU_FAMILY (NVIDIA_H100)", "525", "",
       true},
      {"h200-141gb-8", "nvidia-h200-141gb", not_on_demand, "", "525", "", true},
      {"b200-8", "nvidia-b200", not_on_demand, "", "570", "1.32.1-gke.1729000", true},
      {"gb200-4", "nvidia-gb200", "from a reservation", "", "580", "1.32.8-gke.1108000", true},
      {"gb300-4", "nvidia-gb300", "from a reservation", "", "580", "1.34.3-gke.1318000", true}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const Device& device = device_named(c.name);
    const MachineSeries& series = series_of(device);
    EXPECT_EQ(device.accelerator, c.accelerator);
    EXPECT_EQ(series.offers_text(), c.offers);
    EXPECT_EQ(series.on_demand_quota.label(), c.quota);
    EXPECT_EQ(series.expectations.minimum_driver, c.driver);
    EXPECT_EQ(device.minimum_gke, c.gke);
    EXPECT_EQ(device.has_network_profile, c.has_fabric);
  }
}

TEST(Catalog, AWrongNameGetsTheNearestRightOnes) {
  EXPECT_REFUSED(device_named("v5p-60"), "are v5p-64, v5p-32, v5p-16");
  EXPECT_REFUSED(device_named("v6e_16"), "are v6e-16,");
  EXPECT_REFUSED(device_named("h100-80g-8"), "are h100-80gb-8,");
  EXPECT_REFUSED(device_named("16"), "unknown device type");
  EXPECT_REFUSED(device_named(""), "unknown device type");
}

TEST(Catalog, AFamilyListsItsSizes) {
  Strings names;
  for (const Device& device : devices_matching("v5e")) names.push_back(device.name);
  EXPECT_EQ(names,
            (Strings{"v5litepod-1", "v5litepod-4", "v5litepod-8", "v5litepod-16", "v5litepod-32",
                     "v5litepod-64", "v5litepod-128", "v5litepod-256", "ct5lp-hightpu-8t"}));
}

}  // namespace
}  // namespace slipway
