#include "live/preflight.hpp"

namespace slipway::live {

preflight::Findings check_plan(Session&, const plan::Plan&, const Json&, bool) { return {}; }

std::vector<preflight::Room> read_rooms(Session&, const std::vector<std::string>&,
                                        const std::string&, const Device&, Slicing) {
  return {};
}

}  // namespace slipway::live
