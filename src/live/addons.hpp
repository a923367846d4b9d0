#pragma once

#include "addons/addons.hpp"
#include "image/reference.hpp"
#include "live/session.hpp"

namespace slipway::live {

// `reachable` says that `session.kube()` answers. `wanted.slices` is not known yet.
// With no add-on wanted that needs it, makes no Google call.
addons::Seen observe_addons(Session& session, const addons::Wanted& wanted, bool reachable);
std::vector<addons::Belonging> read_belongings(Session& session, const Json& cluster);

// What the image's tag stands for. Empty if it is named by digest, or after a warning if that
// cannot be read. Throws if one of Google's registries says that there is no such image.
std::string read_digest(Session& session, const image::Reference& image);

// The IAM policy of a project or a bucket.
Json read_iam_policy(Session& session, const std::string& resource);
void grant_roles(Session& session, const plan::GrantRoles& step);
void provide_tensorboard(Session& session, const plan::ProvideTensorboard& step);

}  // namespace slipway::live
