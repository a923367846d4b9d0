#include "controller/duties.hpp"

namespace slipway::controller {

std::vector<std::unique_ptr<Duty>> all_duties(http::Client& /*http*/) {
  std::vector<std::unique_ptr<Duty>> duties;
  return duties;
}

}  // namespace slipway::controller
