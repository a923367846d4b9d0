#include "cluster/request.hpp"

#include <fmt/format.h>

#include <utility>

#include "objects/conventions.hpp"
#include "support/error.hpp"

namespace slipway::cluster {

std::string to_string(Capacity capacity) {
  switch (capacity) {
    case Capacity::on_demand:
      return "ON_DEMAND";
    case Capacity::spot:
      return "SPOT";
    case Capacity::reservation:
      return "RESERVATION";
    case Capacity::flex_start:
      return "FLEX_START";
  }
  std::unreachable();
}

void validate(const Request& request) {
  objects::check_name("cluster", request.name, 40);
  if (region_of(request.zone) == request.zone) {
    throw usage_error(request.zone + " is not a zone", "all slices of a cluster sit in one zone",
                      "give one such as --zone us-east5-a");
  }
  if (request.device.kind == DeviceKind::gpu) {
    throw usage_error("cannot create a cluster of " + request.device.name,
                      "slipway creates TPU and CPU pools, and this is a GPU type",
                      "choose a TPU or CPU type from `slipway devices`");
  }
  if (request.capacity == Capacity::spot && !request.device.offers_spot) {
    throw usage_error(fmt::format("cannot get {} as Spot", request.device.name),
                      "GKE has no Spot quota for this TPU version", "use --on-demand");
  }
}

}  // namespace slipway::cluster
