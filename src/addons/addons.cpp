#include "addons/addons.hpp"

namespace slipway::addons {

Json cluster_settings(const Wanted&) { return nullptr; }
void plan_addons(plan::Plan&, const Wanted&, const Seen&, const plan::Ids&, const plan::Ids&) {}

}  // namespace slipway::addons
