#include "supervisor/network/fitting.hpp"

#include <string>

#include "supervisor/network/wire.hpp"

namespace slipway::supervisor {
namespace {

// Leaves out the one thing that matters least. False if nothing is left to leave out.
bool shrink(Report& report) {
  auto& attempts = report.attempts;
  // The last attempt that failed is what a reader wants to know about.
  const bool keeps_two = attempts.size() > 1 && !attempts.back().failure;
  Attempt& chief = attempts[attempts.size() - (keeps_two ? 2 : 1)];
  const bool is_bare = chief.others.empty() && chief.stacks.empty() &&
                       (!chief.failure || chief.failure->lines.empty());
  if (&chief != &attempts.front() || (keeps_two && is_bare)) {
    attempts.erase(attempts.begin());
  } else if (chief.others.size() > 1) {
    chief.others.pop_back();
  } else if (!chief.others.empty() && chief.others[0].lines.size() > 4) {
    chief.others[0].lines.erase(chief.others[0].lines.begin());
  } else if (!chief.stacks.empty()) {
    const std::size_t end = chief.stacks.rfind('\n', chief.stacks.size() * 9 / 10);
    chief.stacks.resize(end == std::string::npos ? 0 : end);
  } else if (!chief.others.empty()) {
    chief.others.clear();
  } else if (chief.failure && !chief.failure->lines.empty()) {
    chief.failure->lines.erase(chief.failure->lines.begin());
  } else {
    return false;
  }
  return true;
}

}  // namespace

Report cut_to_fit(Report report, std::size_t bytes) {
  while (line_of(report).size() > bytes && shrink(report)) {
  }
  return report;
}

}  // namespace slipway::supervisor
