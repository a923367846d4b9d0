#include "preflight/room.hpp"

namespace slipway::preflight {

std::string Reservation::path() const { return name; }

Reservation parse_reservation(const std::string& text, const std::string& /*project*/) {
  return {.name = text};
}

}  // namespace slipway::preflight
