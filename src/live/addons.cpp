#include "live/addons.hpp"

namespace slipway::live {

addons::Seen observe_addons(Session&, const addons::Wanted&, bool) { return {}; }
std::vector<addons::Belonging> read_belongings(Session&, const Json&) { return {}; }
void grant_roles(Session&, const plan::GrantRoles&) {}
void provide_tensorboard(Session&, const plan::ProvideTensorboard&) {}

}  // namespace slipway::live
