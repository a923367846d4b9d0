#include "app/storage/storage.hpp"

#include <fmt/format.h>

#include "base/console.hpp"
#include "base/parallel.hpp"
#include "decide/addons/grants.hpp"
#include "io/gcp/api.hpp"
#include "io/http/url.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

storage::Found find_source(Session& session, const std::vector<storage::Source>& candidates) {
  const auto read = [&](const auto& it) { return session.google().get_if_present(it.path()); };
  const std::vector<Json> resources = gather(candidates, read);
  storage::Found found{candidates.front()};
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (resources[i].is_null()) continue;
    if (found.resource.exists) {
      // With a zone named, the one in it is meant, as in xpk.
      if (found.source.location == session.target().zone) break;
      throw usage_error(
          "there is more than one " + found.source.title(),
          fmt::format("one is in {}, and one in {}", found.source.location, candidates[i].location),
          "choose with --zone");
    }
    found = {candidates[i], decode<gke::StorageResource>(resources[i])};
  }
  return found;
}

Json read_bucket_policy(Session& session, const std::string& bucket) {
  return session.google().get_if_present(addons::bucket_resource(http::percent_encode(bucket)) +
                                         "/iam?optionsRequestedPolicyVersion=3");
}

std::vector<storage::Record> list_storages(Session& session) {
  return session.kube().list<storage::Record>({storage::storage_kind});
}

std::vector<k8s::Ref> inventory_refs(const std::string& name_space) {
  return {{storage::claim_kind, name_space}, {storage::storage_kind}, {storage::volume_kind}};
}

storage::Inventory read_inventory(Session& session, const std::string& name_space,
                                  bool is_for_teams) {
  kube::Client& kube = session.kube();
  storage::Inventory all;
  const auto read_users = [&] {
    // Claims are read first. A workload that the later lists miss will see their marks and stop.
    all.claims = kube.list<k8s::PersistentVolumeClaim>({storage::claim_kind, name_space});
    if (all.claims.empty() && (is_for_teams || !name_space.empty())) return;
    run_together(
        {[&] { all.pods = kube.list<k8s::Pod>({k8s::kinds::pod, name_space}); },
         [&] { all.job_sets = kube.list<k8s::JobSet>({k8s::kinds::job_set, name_space}); }});
  };
  const auto read_classes = [&] {
    if (name_space.empty()) all.classes = kube.list<k8s::Object>({storage::class_kind});
  };
  run_together({read_users, read_classes, [&] { all.storages = list_storages(session); },
                [&] { all.volumes = kube.list<k8s::PersistentVolume>({storage::volume_kind}); }});
  return all;
}

void carry_out_drafts(Change& change, const std::function<storage::Draft()>& planner) {
  // An address range, then an instance, then its volumes, and one to spare.
  constexpr int most_rounds = 4;
  storage::Draft draft = planner();
  for (const std::string& warning : draft.warnings) console::warn(warning);
  if (change.is_dry_run()) change.carry_out(draft.steps);
  if (change.is_dry_run() || !change.has_consent(draft.steps)) return;
  for (int round = 1;; ++round, draft = planner()) {
    plan::Plan ready = draft.ready_steps();
    for (plan::Step& step : ready) step.needs_consent = false;
    change.carry_out(ready);
    if (ready.size() == draft.steps.size()) return;
    if (round < most_rounds) continue;
    throw Error(ErrorCode::unavailable, "cannot go on to " + draft.steps.back().summary,
                "an earlier step has not taken effect, or Google does not report its result",
                "run the command again; --dry-run shows what is unknown");
  }
}

}  // namespace slipway::app
