#pragma once

#include <optional>

#include "cloud/model.hpp"

namespace slipway::sandbox {

bool is_calendar(const Reservation& reservation);
bool has_ended(const Reservation& reservation, Time time);
// Null when there is none, or it has ended.
const Reservation* find_reservation(const Cloud& cloud, std::string_view project,
                                    std::string_view zone, std::string_view name, Time time);

// A reservation, one of its blocks or one of their sub-blocks.
struct Part {
  std::string block;
  std::string sub_block;
  int hosts = 0;
  int degraded_sub_blocks = 0;
};

// The whole comes first. It is empty until its start.
std::vector<Part> parts_of(const Reservation& reservation, Time time);
// A pool that names no block or sub-block counts only against the whole.
int hosts_in_use(const Cloud& cloud, const Reservation& reservation, const Part& part = {});

// The part of a reservation that a pool names. `block` and `sub_block` may be empty.
struct ReservationPath {
  std::string project;
  std::string name;
  std::string block;
  std::string sub_block;
};

// Nothing unless the pool consumes a specific reservation. Throws a Refusal if it is misspelled.
std::optional<ReservationPath> reservation_path(const Pool& pool);

// Throws a Refusal unless the reservation that the pool names exists and suits it.
void check_reservation(const Cloud& cloud, const Pool& pool, Time time);

// How many more hosts the pool can take from its reservation.
int reserved_room(const Cloud& cloud, const Pool& pool, Time time);

// As `sandbox status` shows it.
Json describe_reservation(const Cloud& cloud, const Reservation& reservation);

}  // namespace slipway::sandbox
