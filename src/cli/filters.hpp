#pragma once

#include "cli/command.hpp"
#include "workload/run.hpp"

// xpk's ways to narrow down workloads, for listing and for deleting.
namespace slipway::cli {

Flags filter_flags();
std::vector<workload::Run> filtered(std::vector<workload::Run> runs, const Arguments& arguments);

}  // namespace slipway::cli
