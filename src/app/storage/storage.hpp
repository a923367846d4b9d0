#pragma once

#include "app/changes/change.hpp"
#include "decide/storage/plans.hpp"

// The use cases of the `storage` commands, and the steps that they share.
namespace slipway::app {

struct Attachment {
  ChangeResult change;
  // The Storage itself needed no change, though a team's access may have.
  bool was_attached = false;
};

// Also makes the bucket, instance or disk, if the request says so.
Attachment attach_storage(Session& session, storage::Request request, const ChangeOptions& options);
ChangeResult detach_storage(Session& session, const std::string& name, bool revokes_access,
                            const ChangeOptions& options);
// `verbose` traces the requests to other clusters, which are checked if the target has gone.
ChangeResult delete_storage(Session& session, const storage::Type& type, const std::string& name,
                            bool verbose, const ChangeOptions& options);
// Follows the deletion of that workload, and removes the namespace's volumes of storage profiles
// that nothing else mounts.
ChangeResult clean_up_profiles(Session& session, const ChangeOptions& options,
                               const std::string& deleted);
std::vector<storage::Record> list_storages(Session& session);

// What `plan_attach` needs. The request has its project, zone and cluster.
storage::Observed observe_for_attach(Session& session, const storage::Request& request,
                                     bool offline);
// The same before the cluster exists, when only the bucket, instance or disk can be read.
storage::Observed observe_source(Session& session, const storage::Request& request);

// With a team's namespace, it has only that one's claims and their users, and no classes.
// For teams, whose plans ask only who uses a claim, it has no users if there is no claim.
storage::Inventory read_inventory(Session& session, const std::string& name_space = "",
                                  bool is_for_teams = false);
// The collections that it reads first.
std::vector<k8s::Ref> inventory_refs(const std::string& name_space = "");
// Null if there is no such bucket.
Json read_bucket_policy(Session& session, const std::string& bucket);
// The first candidate stands for a source that does not exist.
storage::Found find_source(Session& session, const std::vector<storage::Source>& candidates);
// Carries out a draft's ready steps and plans again, until no step is provisional. Consent is asked
// once, for the whole.
void carry_out_drafts(Change& change, const std::function<storage::Draft()>& planner);

}  // namespace slipway::app
