#pragma once

#include <cstddef>

#include "supervisor/protocol/report.hpp"

namespace slipway::supervisor {

// With what matters least left out, until its line is no longer than this.
Report cut_to_fit(Report report, std::size_t bytes);

}  // namespace slipway::supervisor
