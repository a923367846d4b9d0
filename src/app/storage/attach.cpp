#include <fmt/format.h>

#include <future>

#include "app/cluster/glance.hpp"
#include "app/queues/queue_admin.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "decide/addons/grants.hpp"
#include "io/gcp/api.hpp"
#include "io/http/url.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

storage::Peering read_peering(Session& session, const storage::Type& type,
                              const storage::Network& network) {
  gcp::Api& google = session.google();
  std::string number;
  Json connections;
  Json range;
  Json firewall;
  const auto read_connections = [&] {
    number = session.number_of(network.project);
    const StringMap query = {{"network", numbered_link(network, number)}};
    connections = google.list(http::with_query(storage::connections_path(), query), "connections");
  };
  run_together({read_connections, [&] { range = google.get_if_present(address_path(network)); },
                [&] { firewall = google.get_if_present(firewall_path(network, type)); }});
  const auto address = range.is_null() ? std::nullopt : std::optional(decode<gke::Address>(range));
  return {number, !connections.empty(), address, !firewall.is_null()};
}

// A bucket that others share with us may be usable, though neither it nor its policy is readable.
void read_bucket(Session& session, const storage::Request& request, storage::Observed& seen) {
  const storage::Source& source = seen.found.source;
  const auto read_policy = [&] { return read_bucket_policy(session, source.name); };
  auto early_policy = std::async(std::launch::async, [&] { return if_allowed(read_policy); });
  const auto bucket = if_allowed([&] { return session.google().get_if_present(source.path()); });
  if (!bucket && request.creates) {
    throw Error(ErrorCode::already_exists, "cannot create " + source.title(),
                "it exists, and you may not read it",
                "choose another --bucket: all of Google Cloud shares their names");
  }
  seen.found.resource = decode<gke::StorageResource>(bucket.value_or(Json::object()));
  if (!seen.found.resource.exists) return;
  const auto policy = early_policy.get();
  seen.bucket_policy = policy.value_or(Json());
  if (policy) return;
  console::warn(fmt::format(
      "you may not read the IAM policy of {}; its owner must give the workloads' account access",
      source.title()));
}

std::vector<storage::Source> places_to_look(const storage::Request& request,
                                            const gke::Cluster& cluster) {
  const std::string name = source_to_read(request);
  if (name.empty()) return {};
  return candidates(request.type, request.project, request.zone, name, cluster);
}

std::vector<Task> reads_of_source(Session& session, const storage::Request& request,
                                  storage::Observed& seen) {
  if (request.type == storage::gcsfuse) {
    return {[&] { read_bucket(session, request, seen); },
            [&] { seen.project_number = session.project_number(); }};
  }
  if (source_to_read(request).empty()) return {};
  return {[&] {
    storage::Found found = find_source(session, places_to_look(request, seen.cluster));
    if (found.resource.exists) seen.found = std::move(found);
  }};
}

}  // namespace

storage::Observed observe_for_attach(Session& session, const storage::Request& request,
                                     bool offline) {
  storage::Observed seen{.offline = offline, .project_number = plan::unknown};
  seen.peering.project_number = plan::unknown;
  if (!offline) {
    seen.cluster = session.existing_cluster();
    session.connect_to(seen.cluster);
  }
  if (const auto places = places_to_look(request, seen.cluster); !places.empty())
    seen.found.source = request.creates ? new_source(request, seen.cluster) : places.front();
  if (offline) return seen;

  kube::Client& kube = session.kube();
  storage::Inventory& inventory = seen.inventory;
  std::vector<Task> reads = {
      [&] { inventory.volumes = kube.list<k8s::PersistentVolume>({storage::volume_kind}); },
      [&] { seen.definition = kube.get_if_present(addons::storage_definition); },
      [&] { inventory.storages = list_storages(session); }};
  std::map<std::string, Json> objects;
  for (const k8s::Ref& ref : objects_to_read(request)) {
    if (ref.kind.name == storage::volume_kind.name) continue;
    reads.emplace_back([&kube, ref, &it = objects[ref.path()]] { it = kube.get_if_present(ref); });
  }
  append_all(reads, reads_of_source(session, request, seen));
  const storage::Network network = storage::network_of(request.project, seen.cluster);
  if (request.creates && needs_peering(request, network)) {
    reads.emplace_back([&] { seen.peering = read_peering(session, request.type, network); });
  }
  run_together(reads);
  for (const auto& [path, object] : objects) inventory.add(object);
  return seen;
}

storage::Observed observe_source(Session& session, const storage::Request& request) {
  storage::Observed seen = observe_for_attach(session, request, true);
  run_together(reads_of_source(session, request, seen));
  seen.has_read_source = true;
  return seen;
}

Attachment attach_storage(Session& session, storage::Request request,
                          const ChangeOptions& options) {
  request.project = session.target().project;
  request.zone = session.target().zone;
  request.cluster = session.target().cluster;
  Change change(session, options);
  std::optional<Glance> glance;
  if (!change.is_offline()) glance.emplace(session).at({{k8s::kinds::cluster_queue}});
  std::optional<storage::Record> narrowed;
  const auto planner = [&] {
    const storage::Observed seen = observe_for_attach(session, request, options.is_offline);
    const storage::Record* old = find_named(seen.inventory.storages, request.name);
    if (old != nullptr &&
        ((request.readonly && !old->readonly) || (old->auto_mount && !request.auto_mount)))
      narrowed = *old;
    return plan_attach(request, seen);
  };
  change.until_current([&] { carry_out_drafts(change, planner); });
  const bool was_attached = change.result().steps.empty();
  return {with_teams_updated(change, narrowed), was_attached};
}

}  // namespace slipway::app
