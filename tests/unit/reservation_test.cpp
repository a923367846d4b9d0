#include <fmt/format.h>

#include "decide/preflight/room.hpp"
#include "fake_cloud.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::preflight {
namespace {

class Rooms : public testing::Test {
 protected:
  // Ten v5p hosts, of which two are in use.
  void reserve(std::string_view patch = "{}", const std::string& project = "p") {
    Json& reservation = cloud.replies[project + "/zones/us-east5-a/reservations/r"];
    reservation = json(
        R"({"status": "READY", "deploymentType": "DENSE", "specificReservation": {"count": "10",
      "inUseCount": "2", "instanceProperties": {"machineType": "ct5p-hightpu-4t"}}})");
    reservation.merge_patch(json(patch));
  }

  // A line for each room: its path, its hosts, and what is said against it.
  std::string found(const Strings& asked, const std::string& device = "v5p-16",
                    Slicing slicing = Slicing::none) {
    const ReservationQuery request{"p", "us-east5-a", asked, device_named(device), slicing};
    rooms = cloud.run([&](Facts& facts) { return capacities_of(request, facts); });
    std::string text;
    for (const ReservationCapacity& room : rooms) {
      text += fmt::format("{} {}{}{}\n", room.path, room.free_hosts.value_or(-1), room.objection,
                          room.unread);
    }
    return text;
  }

  FakeCloud cloud;
  std::vector<ReservationCapacity> rooms;
};

TEST(ParseReservation, TakesXpksFormsAndDropsTheClustersOwnProject) {
  for (const std::string rest :
       {"r", "r/reservationBlocks/b", "r/reservationBlocks/b/reservationSubBlocks/s"}) {
    EXPECT_EQ(parse_reservation(" " + rest, "p").path(), rest);
    EXPECT_EQ(parse_reservation("projects/p/reservations/" + rest, "p").path(), rest);
    EXPECT_EQ(parse_reservation("projects/o/reservations/" + rest, "p").path(),
              "projects/o/reservations/" + rest);
  }
  for (const char* bad :
       {"", "r/", "/r", "a/b", "projects/o", "projects/o/r", "projects//reservations/r",
        "projects/o/reservations/", "r/reservationBlocks", "r/reservationBlocks/",
        "r/reservationSubBlocks/s", "r/reservationBlocks/b/x/s", "r?x=1", "..", "r s"}) {
    EXPECT_REFUSED(parse_reservation(bad, "p"), "does not name a reservation") << bad;
  }
}

TEST_F(Rooms, CountsHostsOnceAndReadsASharedOneWhereItLives) {
  reserve();
  reserve(R"({"specificReservation": {"assuredCount": "6"}})", "owner");
  EXPECT_EQ(found({"r", "projects/owner/reservations/r", "projects/p/reservations/r"}),
            "r 8\nprojects/owner/reservations/r 4\nr 0\n");
  EXPECT_EQ(cloud.asked.size(), 2);
}

TEST_F(Rooms, AnAggregateOneCountsChips) {
  reserve(R"({"specificReservation": null, "aggregateReservation": {
    "reservedResources": [{"accelerator": {"acceleratorType": "projects/12/zones/z/acceleratorTypes/ct6e", "acceleratorCount": 64}}],
    "inUseResources": [{"accelerator": {"acceleratorType": "projects/p/zones/z/acceleratorTypes/ct6e", "acceleratorCount": 18}}]}})");
  EXPECT_EQ(found({"r"}, "v6e-16"), "r 11\n");
  EXPECT_SAYS(found({"r"}), "holds ct6e, and v5p-16 needs ct5p-hightpu-4t");
}

TEST_F(Rooms, SaysWhyOneCannotBeUsed) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"status": "CREATING"})", "is CREATING, not READY"},
      {R"({"deleteAtTime": "2026-12-31T08:00:00-08:00"})",
       "has ended: it ran until 2026-12-31 16:00 UTC"},
      {R"({"specificReservationRequired": false})", "use --on-demand"},
      {R"({"deploymentType": null})", "is not a dense one"}};
  for (const auto& [patch, words] : cases) {
    reserve(patch);
    EXPECT_SAYS(found({"r"}, "v5p-16", Slicing::sub), words);
    EXPECT_EQ(rooms.at(0).free_hosts, 0);
  }
  cloud.replies["aggregated/reservations"] = json(
      R"([{"name": "far", "zone": "zones/us-west4-a"}, {"name": "r", "zone": "zones/us-east5-a"}])");
  EXPECT_SAYS(found({"far"}), "is in us-west4-a, not us-east5-a");
  EXPECT_SAYS(found({"typo"}), "was not found in us-east5-a of project p; that zone has r");
}

TEST_F(Rooms, OnlyWhatWaitingCouldMendIsNoMistake) {
  const auto is_mistake = [&](const std::string& asked, const std::string& device = "v5p-16") {
    found({asked}, device);
    return rooms.at(0).is_mistake;
  };
  reserve();
  cloud.replies["projects/odd/zones/us-east5-a/reservations/r"] = 400;
  for (const char* asked : {"typo", "projects/typo/reservations/r", "projects/odd/reservations/r",
                            "r/reservationBlocks/b"}) {
    EXPECT_TRUE(is_mistake(asked)) << asked;
  }
  cloud.replies["r/reservationBlocks"] = json(R"([{"name": "b", "count": 8}])");
  EXPECT_TRUE(is_mistake("r/reservationBlocks/b/reservationSubBlocks/s"));
  EXPECT_TRUE(is_mistake("r", "v6e-16"));
  EXPECT_FALSE(is_mistake("r/reservationBlocks/b"));
  reserve(R"({"status": "CREATING"})");
  EXPECT_FALSE(is_mistake("r"));
}

TEST_F(Rooms, OneThatCannotBeReadHasNoCountAndNoObjection) {
  cloud.replies["reservations/r"] = 403;
  EXPECT_EQ(found({"r"}), "r -1could not check reservation r: refused\n");
  EXPECT_SAYS(found({"r"}, "tpu7x-4x4x4", Slicing::super), "name the sub-blocks");
}

TEST_F(Rooms, ACalendarOneSaysWhenItStarts) {
  Json& futures = cloud.replies["aggregated/futureReservations"];
  futures = json(R"([{"name": "f", "reservationName": "r", "zone": "zones/us-east5-a",
    "timeWindow": {"startTime": "2027-01-04T00:00:00Z", "endTime": "2027-02-01T00:00:00Z"}}])");
  const char* early =
      "has not started: it runs from 2027-01-04 until 2027-02-01; run the command again in 3d";
  EXPECT_SAYS(found({"r"}), early);
  reserve(R"({"reservationMode": "CALENDAR"})");
  EXPECT_SAYS(found({"r"}), early);
  futures[0]["timeWindow"]["startTime"] = "2026-12-30T00:00:00Z";
  EXPECT_EQ(found({"r"}), "r 8\n");
  EXPECT_EQ(rooms.at(0).period, "from 2026-12-30 until 2027-02-01");
}

TEST_F(Rooms, ThePoolIsShapedAfterTheReservation) {
  reserve(
      R"({"resourcePolicies": {"policy": "regions/us-east5/resourcePolicies/close"}, "specificReservation": {
    "instanceProperties": {"machineType": "a3-megagpu-8g", "maintenanceInterval": "PERIODIC",
                           "localSsds": [{"interface": "NVME"}, {"interface": "NVME"}]}}})");
  EXPECT_EQ(found({"r"}, "h100-mega-80gb-8"), "r 8\n");
  EXPECT_EQ(rooms.at(0).pool_settings,
            json(R"({"placementPolicy": {"policyName": "close"}, "config": {
    "hostMaintenancePolicy": {"maintenanceInterval": "PERIODIC"}, "ephemeralStorageLocalSsdConfig": {"localSsdCount": 2}}})"));
}

TEST_F(Rooms, BlocksAndSubBlocksCountOnlyWhatIsHealthyAndNotYetGiven) {
  reserve();
  cloud.replies["r/reservationBlocks"] = json(R"([{"name": "b", "count": 8, "inUseCount": 1}])");
  cloud.replies["b/reservationSubBlocks"] = json(R"([
    {"name": "s0", "count": 4, "inUseCount": 1, "healthInfo": {"healthStatus": "HEALTHY"}},
    {"name": "s1", "count": 2, "healthInfo": {"healthStatus": "DEGRADED"}},
    {"name": "s2", "count": 2, "healthInfo": {"healthStatus": "HEALTHY"}}])");
  const std::string block = "r/reservationBlocks/b";
  const std::string sub = block + "/reservationSubBlocks/";
  EXPECT_EQ(found({sub + "s2", block, "r"}), sub + "s2 2\n" + block + " 5\nr 1\n");
  EXPECT_EQ(found({"r"}, "v5p-16", Slicing::super), sub + "s0 2\n" + sub + "s2 2\n");
  EXPECT_SAYS(found({sub + "s1"}), "is not healthy");
  EXPECT_SAYS(found({sub + "s9"}),
              "names a sub-block that does not exist; there are s0, s1 and s2");
  EXPECT_SAYS(found({"r/reservationBlocks/x"}), "names a block that does not exist; there are b");
}

}  // namespace
}  // namespace slipway::preflight
