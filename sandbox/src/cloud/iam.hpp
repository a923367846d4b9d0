#pragma once

#include "cloud/model.hpp"
#include "cloud/refusal.hpp"

// IAM policies. A holder is a key of `Cloud::iam_policies`.
namespace slipway::sandbox {

Json show_policy(const Cloud& cloud, const std::string& holder);
// Returns the new policy. Throws a Refusal, whose code is `if_stale` for an etag that is out of
// date.
Json replace_policy(Cloud& cloud, const std::string& holder, Json policy, Code if_stale);

}  // namespace slipway::sandbox
