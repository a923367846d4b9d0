// Reservations, their use, and the part of Compute Engine's API that shows them.

#include "cloud/reservations.hpp"

#include <algorithm>

#include "cloud/compute.hpp"
#include "cloud/names.hpp"
#include "cloud/nodes.hpp"
#include "support/text.hpp"

namespace slipway::sandbox {
namespace {

bool is_calendar(const Reservation& reservation) { return reservation.end != Time(); }
bool has_ended(const Reservation& reservation, Time time) {
  return is_calendar(reservation) && time >= reservation.end;
}

std::string block_name(const Reservation& reservation, int block) {
  return fmt::format("{}-block-{:04}", reservation.name, block + 1);
}

// A reservation, one of its blocks or one of their sub-blocks.
struct Part {
  std::string block;
  std::string sub_block;
  int hosts = 0;
  int degraded_sub_blocks = 0;
};

// The whole comes first. It is empty until its start.
std::vector<Part> parts_of(const Reservation& reservation, Time time) {
  std::vector<Part> parts = {{.hosts = time < reservation.start ? 0 : reservation.hosts}};
  for (int block = 0; block < reservation.blocks && parts[0].hosts > 0; ++block) {
    const int hosts = reservation.hosts / reservation.blocks;
    const int degraded = std::clamp(reservation.degraded - block * reservation.sub_blocks, 0,
                                    reservation.sub_blocks);
    const std::string name = block_name(reservation, block);
    parts.push_back({name, "", hosts, degraded});
    for (int sub = 0; sub < reservation.sub_blocks; ++sub) {
      parts.push_back({name, fmt::format("{}-subblock-{:04}", name, sub + 1),
                       hosts / reservation.sub_blocks, sub < degraded ? 1 : 0});
    }
  }
  return parts;
}

// A pool that names no block or sub-block counts only against the whole.
int hosts_in_use(const Cloud& cloud, const Reservation& reservation, const Part& part = {}) {
  int hosts = 0;
  for (const auto& cluster : cloud.clusters) {
    for (const auto& pool : cluster.pools) {
      const auto path = reservation_path(pool);
      if (path && path->project == reservation.project && path->name == reservation.name &&
          pool.sizes.contains(reservation.zone) &&
          (part.block.empty() || part.block == path->block) &&
          (part.sub_block.empty() || part.sub_block == path->sub_block)) {
        hosts += pool.sizes.at(reservation.zone);
      }
    }
  }
  return hosts;
}

const Reservation* find_reservation(const Cloud& cloud, std::string_view project,
                                    std::string_view zone, std::string_view name, Time time) {
  const auto found = std::ranges::find_if(cloud.reservations, [&](const Reservation& each) {
    return each.project == project && each.zone == zone && each.name == name &&
           !has_ended(each, time);
  });
  return found == cloud.reservations.end() ? nullptr : &*found;
}

std::string link_of(const Reservation& reservation, std::string_view collection = "reservations") {
  return compute_link(fmt::format("zones/{}/{}/{}", reservation.zone, collection, reservation.name),
                      reservation.project);
}

Json chips_of(const Reservation& reservation, int hosts) {
  const Machine machine = *find_machine(reservation.machine_type);
  Json resources;
  Json& accelerator = resources[0]["accelerator"];
  accelerator["acceleratorCount"] = hosts * machine.chips();
  accelerator["acceleratorType"] =
      fmt::format("projects/{}/zones/{}/acceleratorTypes/{}",
                  reservation.project == project_id ? project_number : reservation.project,
                  reservation.zone, machine.family());
  return resources;
}

Json show_aggregate(const Reservation& reservation, int hosts, int used) {
  static const StringMap families = {{"ct3", "DEVICE_CT3"},       {"ct3p", "POD_SLICE_CT3P"},
                                     {"ct4p", "POD_SLICE_CT4P"},  {"ct5lp", "LITE_POD_SLICE_CT5LP"},
                                     {"ct5p", "POD_SLICE_CT5P"},  {"ct6e", "LITE_POD_SLICE_CT6E"},
                                     {"tpu7x", "POD_SLICE_TPU7X"}};
  Json shown;
  const auto family = families.find(find_machine(reservation.machine_type)->family());
  if (family != families.end()) shown["vmFamily"] = "VM_FAMILY_CLOUD_TPU_" + family->second;
  shown["reservedResources"] = chips_of(reservation, hosts);
  if (used > 0) shown["inUseResources"] = chips_of(reservation, used);
  return shown;
}

Json show_instance(const RoutedCall& routed, const Reservation& reservation) {
  Json shown;
  shown["machineType"] = reservation.machine_type;
  if (const auto gpu = find_machine(reservation.machine_type)->gpu) {
    shown["guestAccelerators"][0]["acceleratorType"] = gpu->accelerator;
    shown["guestAccelerators"][0]["acceleratorCount"] = gpu->count;
  }
  if (routed.is_beta() && reservation.periodic) shown["maintenanceInterval"] = "PERIODIC";
  return shown;
}

Json show_reservation(const RoutedCall& routed, const Reservation& reservation) {
  Json shown = StringMap{{"kind", "compute#reservation"},
                         {"name", reservation.name},
                         {"selfLink", link_of(reservation)},
                         {"zone", compute_link("zones/" + reservation.zone, reservation.project)},
                         {"creationTimestamp", format_time(reservation.created)},
                         {"status", "READY"}};
  shown["specificReservationRequired"] = true;
  const int hosts = parts_of(reservation, routed.time)[0].hosts;
  const int used = hosts_in_use(routed.cloud, reservation);
  if (reservation.aggregate) {
    shown["aggregateReservation"] = show_aggregate(reservation, hosts, used);
  } else {
    Json& specific = shown["specificReservation"];
    specific["count"] = specific["assuredCount"] = std::to_string(hosts);
    if (used > 0) specific["inUseCount"] = std::to_string(used);
    specific["instanceProperties"] = show_instance(routed, reservation);
  }
  const bool shared = reservation.project != project_id;
  shown["shareSettings"]["shareType"] = shared ? "SPECIFIC_PROJECTS" : "LOCAL";
  if (shared) shown["shareSettings"]["projectMap"][project_number]["projectId"] = project_number;
  if (reservation.blocks > 0) {
    shown["deploymentType"] = "DENSE";
    shown["resourceStatus"]["reservationBlockCount"] = reservation.blocks;
  }
  if (is_calendar(reservation)) shown["deleteAtTime"] = format_time(reservation.end);
  if (routed.is_beta())
    shown["reservationMode"] = is_calendar(reservation) ? "CALENDAR" : "DEFAULT";
  return shown;
}

Json show_future(const RoutedCall& routed, const Reservation& reservation) {
  Json shown = StringMap{{"kind", "compute#futureReservation"},
                         {"name", reservation.name},
                         {"reservationName", reservation.name},
                         {"reservationMode", "CALENDAR"},
                         {"zone", compute_link("zones/" + reservation.zone, reservation.project)},
                         {"selfLink", link_of(reservation, "futureReservations")}};
  shown["timeWindow"] = StringMap{{"startTime", format_time(reservation.start)},
                                  {"endTime", format_time(reservation.end)}};
  shown["status"]["procurementStatus"] = routed.time < reservation.start ? "APPROVED" : "FULFILLED";
  shown["status"]["autoCreatedReservations"].push_back(link_of(reservation));
  if (reservation.aggregate) {
    shown["aggregateReservation"] = show_aggregate(reservation, reservation.hosts, 0);
  } else {
    shown["specificSkuProperties"]["totalCount"] = std::to_string(reservation.hosts);
    shown["specificSkuProperties"]["instanceProperties"] = show_instance(routed, reservation);
  }
  return shown;
}

Json show_part(const Cloud& cloud, const Reservation& reservation, const Part& part) {
  const bool whole_block = part.sub_block.empty();
  Json shown =
      StringMap{{"kind", whole_block ? "compute#reservationBlock" : "compute#reservationSubBlock"},
                {"name", whole_block ? part.block : part.sub_block},
                {"status", "READY"}};
  shown["count"] = part.hosts;
  if (const int used = hosts_in_use(cloud, reservation, part); used > 0) {
    shown["inUseCount"] = shown["inUseHostCount"] = used;
  }
  Json& health = shown["healthInfo"];
  health["healthStatus"] = part.degraded_sub_blocks > 0 ? "DEGRADED" : "HEALTHY";
  if (whole_block) shown["reservationSubBlockCount"] = reservation.sub_blocks;
  // A degraded sub-block has lost one host.
  health[whole_block ? "degradedSubBlockCount" : "degradedHostCount"] = part.degraded_sub_blocks;
  health[whole_block ? "healthySubBlockCount" : "healthyHostCount"] =
      (whole_block ? reservation.sub_blocks : part.hosts) - part.degraded_sub_blocks;
  return shown;
}

// Another project can be read only if it shares a reservation with this one.
std::string owner_in(const RoutedCall& routed) {
  const std::string& owner = routed.names.at("owner");
  if (owner == project_id || owner == project_number) return std::string(project_id);
  if (std::ranges::contains(routed.cloud.reservations, owner, &Reservation::project)) return owner;
  throw Refusal(
      Code::permission_denied,
      fmt::format("Required 'compute.reservations.get' permission for 'projects/{}'", owner));
}

// What the path's collection holds, whichever of the four that is.
std::vector<Json> collection_in(const RoutedCall& routed) {
  const std::string owner = owner_in(routed);
  const std::string zone = routed.names.contains("zone") ? zone_in(routed) : "";
  std::vector<Json> items;
  if (!routed.names.contains("reservation")) {
    const bool future = routed.call.path.contains("/futureReservations");
    for (const auto& each : routed.cloud.reservations) {
      if (each.project != owner || (!zone.empty() && each.zone != zone)) continue;
      if (future && is_calendar(each)) items.push_back(show_future(routed, each));
      if (!future && !has_ended(each, routed.time)) items.push_back(show_reservation(routed, each));
    }
    return items;
  }
  const auto* reservation =
      find_reservation(routed.cloud, owner, zone, routed.names.at("reservation"), routed.time);
  if (reservation == nullptr) throw compute_not_found(routed);
  const auto parts = parts_of(*reservation, routed.time);
  const std::string block = routed.names.contains("block") ? routed.names.at("block") : "";
  if (!std::ranges::contains(parts, block, &Part::block)) throw compute_not_found(routed);
  for (const auto& part : parts | std::views::drop(1)) {
    if (block.empty() ? part.sub_block.empty() : part.block == block && !part.sub_block.empty()) {
      items.push_back(show_part(routed.cloud, *reservation, part));
    }
  }
  return items;
}

Json list_items(const RoutedCall& routed) {
  return page_of(routed, "items", collection_in(routed));
}

Json get_item(const RoutedCall& routed) {
  for (Json& item : collection_in(routed)) {
    if (item["name"] != routed.names.at("name")) continue;
    return routed.names.contains("reservation") ? Json{{"resource", item}} : std::move(item);
  }
  throw compute_not_found(routed);
}

Json list_everywhere(const RoutedCall& routed) {
  Json reply = Json::object();
  for (const Json& item : collection_in(routed)) {
    if (!passes_filter(routed, item)) continue;
    reply["items"]["zones/" + last_segment(text_field(item, {"zone"}))]
         [last_segment(routed.call.path)]
             .push_back(item);
  }
  return reply;
}

}  // namespace

std::optional<ReservationPath> reservation_path(const Pool& pool) {
  const Json& affinity = field(pool.spec, {"config", "reservationAffinity"});
  if (text_field(affinity, {"consumeReservationType"}) != "SPECIFIC_RESERVATION")
    return std::nullopt;
  const Json& values = field(affinity, {"values"});
  if (text_field(affinity, {"key"}) != "compute.googleapis.com/reservation-name" ||
      values.size() != 1) {
    throw invalid(
        "A specific reservation needs the key compute.googleapis.com/reservation-name and one "
        "value.");
  }
  auto words = split(values[0].get<std::string>(), '/');
  if (words.size() % 2 == 1)
    words.insert(words.begin(), {"projects", std::string(project_id), "reservations"});
  const std::size_t given = words.size();
  words.resize(8);
  if (given < 4 || given > 8 || words[0] != "projects" || words[2] != "reservations" ||
      (given > 4 && words[4] != "reservationBlocks") ||
      (given > 6 && words[6] != "reservationSubBlocks")) {
    throw invalid("Reservation {} is malformed.", compact_json(values[0]));
  }
  return ReservationPath{words[1], words[3], words[5], words[7]};
}

void check_reservation(const Cloud& cloud, const Pool& pool, Time time) {
  const auto path = reservation_path(pool);
  if (!path) return;
  for (const auto& [zone, size] : pool.sizes) {
    const auto* reservation = find_reservation(cloud, path->project, zone, path->name, time);
    if (reservation == nullptr) {
      throw invalid("Reservation \"{}\" was not found in zone \"{}\" of project \"{}\".",
                    path->name, zone, path->project);
    }
    const Machine machine = machine_of(pool);
    if (reservation->aggregate
            ? machine.family() != find_machine(reservation->machine_type)->family()
            : machine.name != reservation->machine_type) {
      throw invalid("No available resources in specified reservations: \"{}\" holds {}, not {}.",
                    path->name, reservation->machine_type, machine.name);
    }
    const bool periodic = text_field(pool.spec, {"config", "hostMaintenancePolicy",
                                                 "maintenanceInterval"}) == "PERIODIC";
    if (periodic != reservation->periodic) {
      throw invalid(
          "Reservation \"{}\" is incorrect for the requested resources: its maintenance interval "
          "is {}.",
          path->name, periodic ? "AS_NEEDED" : "PERIODIC");
    }
    if (std::ranges::none_of(
            parts_of(*reservation, std::max(time, reservation->start)), [&](const Part& part) {
              return part.block == path->block && part.sub_block == path->sub_block;
            })) {
      throw invalid("Reservation \"{}\" has no such block or sub-block.", path->name);
    }
  }
}

int reserved_room(const Cloud& cloud, const Pool& pool, Time time) {
  const ReservationPath path = reservation_path(pool).value();
  const auto* reservation =
      find_reservation(cloud, path.project, pool.sizes.begin()->first, path.name, time);
  if (reservation == nullptr) return 0;
  int room = reservation->hosts;
  for (const auto& part : parts_of(*reservation, time)) {
    if ((part.block.empty() || part.block == path.block) &&
        (part.sub_block.empty() || part.sub_block == path.sub_block)) {
      room = std::min(
          room, part.hosts - part.degraded_sub_blocks - hosts_in_use(cloud, *reservation, part));
    }
  }
  return room;
}

Json describe_reservation(const Cloud& cloud, const Reservation& reservation) {
  Json shown = StringMap{{"name", reservation.name},
                         {"project", reservation.project},
                         {"zone", reservation.zone},
                         {"machineType", reservation.machine_type}};
  shown["hosts"] = reservation.hosts;
  shown["hostsInUse"] = hosts_in_use(cloud, reservation);
  return shown;
}

std::vector<Route> reservation_routes() {
  const std::vector<std::string_view> list = {"maxResults", "pageToken", "filter",
                                              "returnPartialSuccess"};
  std::vector<Route> routes = {
      {"GET", "{owner}/aggregated/reservations", list_everywhere, list},
      {"GET", "{owner}/aggregated/futureReservations", list_everywhere, list}};
  for (const std::string collection :
       {"reservations", "futureReservations", "reservations/{reservation}/reservationBlocks",
        "reservations/{reservation}/reservationBlocks/{block}/reservationSubBlocks"}) {
    routes.push_back({"GET", "{owner}/zones/{zone}/" + collection, list_items, list});
    routes.push_back({"GET", "{owner}/zones/{zone}/" + collection + "/{name}", get_item});
  }
  return routes;
}

}  // namespace slipway::sandbox
