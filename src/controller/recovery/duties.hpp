#pragma once

#include "controller/world.hpp"

// The duties that decide/recovery decides. Each is in a file of its own.
namespace slipway::controller {

// Frees runs from dead nodes, and keeps new pods off the slices of those nodes.
std::unique_ptr<Duty> rescuing();
// Revives runs that a dead node failed, and ends those that lose the chips which they only kept.
std::unique_ptr<Duty> correcting_verdicts();
// Ends runs that restart too often.
std::unique_ptr<Duty> ending_runs();
// Keeps the chips that cannot run work out of the quota.
std::unique_ptr<Duty> withholding_quota();
std::unique_ptr<Duty> counting_strikes();
std::unique_ptr<Duty> sending_notices(http::Client& http);

}  // namespace slipway::controller
