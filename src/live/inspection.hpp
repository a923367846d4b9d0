#pragma once

#include "live/session.hpp"

namespace slipway::live {

// What `inspector` reports of the target, and of `workload` unless that is empty: an array of
// sections, each with a `title` and either its `content` or the `error` that kept it from being
// read. Content is text or an object, and holds no variable's value and no command.
Json inspect(Session& session, const std::string& workload);

}  // namespace slipway::live
