#pragma once

#include <vector>

#include "catalog/device.hpp"

namespace slipway {

// Every TPU name, by size and by shape.
std::vector<Device> tpu_devices();

}  // namespace slipway
