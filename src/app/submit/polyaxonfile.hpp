#pragma once

#include "app/submit/submit.hpp"
#include "formats/polyaxon/resolve.hpp"

// The use cases of `check` and `run`.
namespace slipway::app {

struct Polyaxonfile {
  polyaxon::Node operation;
  polyaxon::Identity identity;
  // Empty for the namespace's own.
  std::string queue;
  // Presets and connections from local files, in the place of the cluster's.
  std::optional<polyaxon::Platform> local_platform;
  std::vector<std::string> preset_files;
  // A folder to ship in an image of its own, and where it goes under the run's artifacts.
  std::optional<Shipment> upload;
  std::optional<std::string> upload_to;
  // The operation has the timeout for hangs.
  workload::Supervising supervising;
  std::vector<std::string> notify;
};

// Without a session, the cluster's presets and connections are unknown.
polyaxon::Resolved check_polyaxonfile(Session* session, Polyaxonfile file);

Submitted submit(Session& session, const ChangeOptions& change_options, Polyaxonfile file);

}  // namespace slipway::app
