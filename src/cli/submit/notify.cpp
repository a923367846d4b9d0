#include "cli/submit/submit.hpp"
#include "decide/recovery/destinations.hpp"

namespace slipway::cli {

Flag notify_flag() {
  return {"notify", "NAMES",
          "Destinations to tell when it ends, stalls or awaits approval. An administrator may give "
          "a webhook's address"};
}

std::vector<std::string> notify_of(const Arguments& arguments) {
  arguments.forbid_empty("notify");
  return recovery::parse_notify(arguments.all("notify"));
}

}  // namespace slipway::cli
