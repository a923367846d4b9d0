#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "base/view.hpp"
#include "model/k8s/ledger.hpp"
#include "model/k8s/object.hpp"
#include "model/k8s/scrubbing.hpp"

// A run's record, which outlives its JobSet. It is a ConfigMap in the run's namespace that has only
// annotations, so that no pod can mount what its submitter may still change.
namespace slipway::history {

// Both hold JSON. The submission never changes; the outcome is the latest that is known of the run.
inline const std::string submission_annotation = "slipway/submission";
inline const std::string outcome_annotation = "slipway/outcome";

// By these labels one run is found without reading all. A record that an earlier release wrote has
// neither. The second has only the start of the uuid, as much as `ops ls` shows.
inline const std::string name_label = "slipway/name";
inline const std::string uuid_label = "slipway/uuid";
inline constexpr std::size_t digits_in_label = 8;

using Words = std::vector<std::string>;

// What only the submitting command knows.
struct Origin : View {
  // 32 hex digits. A random one is chosen if this is empty.
  std::string uuid = at("uuid");
  // Polyaxon's project, which groups runs.
  std::string project = at("project");
  // The name that the user gave, where that is not the workload's.
  std::string title = at("title");
  std::string description = at("description");
  Words tags = at("tags");
  // The resolved operation, and its parameters by name. Null for a workload that flags describe.
  Json operation = at("operation").whole();
  Json params = at("params").whole();
  Words presets = at("presets");
  Words connections = at("connections");
  // The uuid of the run that this one repeats.
  std::string restart_of = at("restart_of");
  // Of the folder that was shipped, or else of the one that it was submitted from.
  std::string git_commit = at("git_commit");
  std::optional<bool> is_git_clean = at("git_clean").optional<bool>();
  // Values that an earlier record masks. They stay masked, even if they no longer look secret.
  k8s::Secrets secrets;
  // Each urlRef and hubRef that was followed, as ADDRESS#sha256=DIGEST.
  Words references = at("references");
};

// What `submission_of` wrote.
struct Submission : Origin {
  std::int64_t format = at("format");
  std::string name = at("name");
  std::string name_space = at("namespace");
  std::string kind = at("kind");
  std::string submitter = at("submitter");
  std::string created = at("created");
  // The creation time again, which orders the runs of one second.
  std::int64_t milliseconds = at("milliseconds");
  std::string queue = at("queue");
  std::string priority = at("priority");
  std::string device = at("device");
  std::int64_t chips = at("chips");
  std::string image = at("image");
  std::string service_account = at("service_account");
  bool needs_approval = at("needs_approval");
  bool has_ttl = at("has_ttl");
  // The JobSet or Deployment, with its secrets masked.
  Json manifest = at("manifest").whole();
  // The parts that were left out because the record would have been too large.
  Words omitted = at("omitted");
};

struct StatusChange : View {
  std::string status = at("status");
  std::string reason = at("reason");
  std::string message = at("message");
  std::string time = at("time");
};

// The latest that is known of a run. Its `id` is empty until a command has seen its workload.
struct Outcome : View {
  std::string id = at("id");
  std::string status = at("status");
  std::string reason = at("reason");
  std::string message = at("message");
  std::string since = at("since");
  std::string priority = at("priority");
  std::int64_t restarts = at("restarts");
  std::string admitted = at("admitted");
  std::string finished = at("finished");
  std::string image_digest = at("image_digest");
  std::set<std::string> pools = at("pools");
  std::vector<StatusChange> statuses = at("statuses");
};

Json to_json(const std::vector<StatusChange>& statuses);
Json to_json(const Outcome& outcome);

k8s::Ref record_ref(const std::string& name_space, const std::string& uuid);

// What is written down about `object`, a JobSet or a Deployment, with its secrets masked.
Json submission_of(const Origin& origin, const Json& object, Time time);

Json build_record(Json submission);

// Members cannot delete a ledger, so `ops delete` leaves a ConfigMap that hides it from the
// history. The ledger owns that, so the two go together.
k8s::Ref hiding_ref(const k8s::Ledger& ledger);
Json build_hiding(const k8s::Ledger& ledger, const std::string& user);

}  // namespace slipway::history
