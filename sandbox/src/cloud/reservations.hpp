#pragma once

#include <optional>

#include "cloud/model.hpp"

namespace slipway::sandbox {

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
