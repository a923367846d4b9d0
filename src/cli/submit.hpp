#pragma once

#include "cli/image_flags.hpp"
#include "history/record.hpp"
#include "live/groundwork.hpp"
#include "live/offer.hpp"
#include "workload/service.hpp"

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

// The queue of that name, or with none the namespace's, and what its runs may name.
live::Offer offer_of(const Arguments& arguments, live::Session& session, const std::string& queue);

struct Submission {
  workload::Spec spec;
  // For a service, whose spec is not yet sized for its replicas.
  std::optional<workload::Serving> serving;
  // Set by a caller that has applied its presets and connections to the spec already. Otherwise
  // those of --preset, --connection and the queue are applied.
  std::optional<live::Offer> offer;
  history::Origin origin;
  bool asks_approval = false;
  // Such as linux/arm64; empty for the device's.
  std::string platform;
};

// The one way into a queue: checks the fit, parks the run if it needs approval, and records it.
Submitted submit(const Arguments& arguments, live::Session& session, Submission submission);

// Also writes --output-manifest-file. Throws if the user declines.
Submitted submit_workload(const Arguments& arguments, live::Session& session, workload::Spec spec,
                          const std::string& platform = "");

// Prints the result, if there is one.
ExitCode report_submission(const Arguments& arguments, const Submitted& submitted);

}  // namespace slipway::cli
