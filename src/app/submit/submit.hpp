#pragma once

#include "app/changes/change.hpp"
#include "app/submit/pipeline.hpp"
#include "app/submit/queue_context.hpp"
#include "base/files.hpp"
#include "decide/history/record.hpp"
#include "decide/image/contents.hpp"
#include "decide/image/manifest.hpp"
#include "decide/workload/service.hpp"

// The one way into a queue. It checks the fit and the queue's limits, holds the run for approval if
// it needs that, and records it.
namespace slipway::app {

// A folder to ship on top of a base image.
struct Shipment {
  Path folder;
  std::vector<std::string> includes;
  std::string base_image;
  // Nothing for the user's own in the project.
  std::optional<std::string> repository;
  // "amd64" or "arm64"; empty for the device's.
  std::string architecture;
  image::Landing landing = image::Landing::app;
};

struct SubmitOptions {
  // Without a shipment, `spec.image` is a ready image.
  workload::Spec spec;
  std::optional<Shipment> shipment;
  // For a service, whose spec describes one replica.
  std::optional<workload::Serving> serving;
  // The inference collection that a service's replicas must stay in.
  std::optional<std::string> collection;
  // Applied after the queue's own preset.
  std::vector<std::string> presets;
  std::vector<std::string> connections;
  // A priority that the user chose is refused, and not lowered, if the queue does not allow it.
  bool has_chosen_priority = false;
  // For the nodes that GKE makes.
  std::optional<std::string> reservation;
  // Makes a Vertex experiment, whose name is CLUSTER-WORKLOAD unless the spec gives one.
  bool uses_tensorboard = false;
  // Where to write the JobSet too.
  std::optional<std::string> manifest_file;
  history::Origin origin;
  bool asks_approval = false;
  // Names of destinations, and addresses to store as such.
  std::vector<std::string> notify;
  Pipelining pipelining;
  // It is off its host's network only by default, and is moved there if its storage needs that.
  bool may_join_host_network = false;
  // It does without the auto-mounted Storages.
  bool mounts_only_named = false;
  // Where a ready image is pushed once it has packages. Nothing for the user's own in the project.
  std::optional<std::string> repository;
};

struct Submitted {
  // In a dry run, this holds the plan.
  ChangeResult change;
  // Nothing in a dry run.
  std::optional<workload::Run> run;
  // The files of the shipment, if there is one.
  std::optional<image::Contents> shipped;
  // Where to watch it.
  std::vector<std::string> links;
  // A service's address in the cluster.
  std::string address;
  bool is_headless = false;
  // Nothing was submitted, since `run` has the idempotency key already. Even a dry run has it.
  bool is_earlier = false;
};

// Throws if the user declines.
Submitted submit(Session& session, const ChangeOptions& change_options,
                 const SubmitOptions& options);

// Starts the reads of `resubmit`, for a repeat of that name.
void expect_resubmission(Session& session, const history::Submission& earlier,
                         const std::string& name);

// Submits the JobSet of an earlier run to `queue` again; call it inside `change.until_current`.
// Throws if the queue has gone, or no longer has the run's buckets, claims or connections, or would
// refuse it for its limits or its validation, and if the user declines.
Submitted resubmit(Change& change, const gke::Cluster& cluster, const std::string& queue,
                   Json job_set, const history::Origin& origin, workload::Supervising supervising);

struct PreparedProbe {
  // With all that the cluster and the queue decide.
  workload::Spec spec;
  // What its pods need first. Nothing of it has been carried out.
  plan::Plan preparations;
};

// Checks a probe as `submit` would, and changes nothing. `spec.image` is a ready image, and the
// caller has applied the queue's presets.
PreparedProbe prepare_probe(Session& session, workload::Spec spec, const QueueContext& context);

}  // namespace slipway::app
