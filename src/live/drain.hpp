#pragma once

#include "kube/client.hpp"
#include "plan/step.hpp"

namespace slipway::live {

void drain(kube::Client& kube, const plan::DrainPool& step);

}  // namespace slipway::live
