#pragma once

#include "dashboard/board.hpp"

// The board's part on readiness, by the deciders of `cluster readiness`.
namespace slipway::dashboard {

// A record's ConfigMap as a row of the history: without the findings and measurements, which may
// take a megabyte. One that cannot be read has only a `problem`.
Json validation_row(const Json& object);

// Adds `classes`, `validations`, each pool's `class`, and a trouble for each convicted host.
void add_readiness(Json& board, const World& world);

}  // namespace slipway::dashboard
