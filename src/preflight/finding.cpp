#include "preflight/finding.hpp"

namespace slipway::preflight {

Error refusal(const Findings& findings) {
  std::string problems;
  for (const Finding& finding : findings) {
    if (finding.blocks) problems += finding.problem + "\n";
  }
  return {"nothing was changed", problems, "mend each, and run the command again"};
}

}  // namespace slipway::preflight
