#pragma once

#include "support/json.hpp"

namespace slipway::sandbox {

enum class Message { create_cluster, create_pool, resource_policy };

// The body with each value in the type that Google replies with. Throws a Refusal that names a
// field the sandbox does not know, or a value of the wrong type.
Json checked_body(Message message, const Json& body, bool beta);

// A NodePool as the v1 API shows it.
Json without_beta_fields(Json pool);

}  // namespace slipway::sandbox
