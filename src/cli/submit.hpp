#pragma once

#include "cli/image_flags.hpp"
#include "live/groundwork.hpp"
#include "workload/plans.hpp"

// From a command line to a submitted workload.
namespace slipway::cli {

// All that describes a pod, its image included.
Flags pod_flags();
// The whole tables of `workload create` and `workload create-pathways`.
Flags create_flags();
Flags create_pathways_flags();

// Reads whichever of those flags the command has. Throws usage errors, and makes no call.
workload::Spec spec_of(const Arguments& arguments, bool is_pathways = false);

struct Prepared {
  // With all that the cluster decides.
  workload::Spec spec;
  workload::Situation situation;
  // Headless Pathways has none.
  std::optional<ChosenImage> image;
  live::Experiment experiment;
  // The cluster's zone or region, where that is known.
  std::string location;
};

// Reads the cluster unless offline, checks that the workload fits, and packs its image.
// Changes nothing. `platform`, such as linux/arm64, is optional.
Prepared prepare(const Arguments& arguments, live::Session& session, workload::Spec spec,
                 const std::string& platform = "");

struct Submitted {
  // Nothing on a dry run, whose plan has been printed.
  std::optional<workload::Run> run;
  // Where to watch it.
  std::vector<std::string> links;
};

// Also writes --output-manifest-file. Throws if the user declines.
Submitted submit_workload(const Arguments& arguments, live::Session& session, workload::Spec spec,
                          const std::string& platform = "");

// Prints the result, if there is one.
ExitCode report_submission(const Arguments& arguments, const Submitted& submitted);

}  // namespace slipway::cli
