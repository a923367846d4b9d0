#pragma once

#include <set>

#include "support/json.hpp"

// Making objects fit to be attached to a bug report.
namespace slipway::objects {

// The object without the values of its variables, its containers' commands and arguments, and the
// annotations that hold copies of those. Any of them may hold a secret under any name.
Json redacted(Json object);

// The values of the variables, anywhere in `value`, whose names say that they are secret.
std::set<std::string> secrets_in(const Json& value);

// Masks those values in all text of `value`, such as a controller's log.
void mask_all(Json& value, const std::set<std::string>& secrets);

}  // namespace slipway::objects
