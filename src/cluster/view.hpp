#pragma once

#include "support/json.hpp"

// What `cluster list` and `cluster describe` show. The text is drawn from the JSON.
namespace slipway::cluster {

Json summary_of(const Json& cluster);
std::string summaries_table(const Json& summaries);

// The summary with each pool's expected and ready nodes, from Lists of nodes and pods.
// With no `cluster` from Google, the pools are those that the nodes name.
// With no `nodes`, what they would tell is null.
Json description_of(const Json& cluster, const Json& nodes, const Json& pods);
std::string description_text(const Json& description);

}  // namespace slipway::cluster
