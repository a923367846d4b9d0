#pragma once

#include "app/changes/change.hpp"
#include "decide/project/setup.hpp"

// The use cases that prepare a project, and that undo it.
namespace slipway::app {

ChangeResult set_up_project(Session& session, const project::Request& request,
                            const ChangeOptions& options);

// Of one region, or of all if `region` is empty. The nodes' account loses its roles on the
// project's own buckets, and on `buckets`.
ChangeResult tear_down_project(Session& session, const std::string& region,
                               const std::set<std::string>& buckets, const ChangeOptions& options);

// Whether a new cluster there should use what setup made.
bool is_set_up(Session& session, const std::string& region);

}  // namespace slipway::app
