#include "app/submit/queue_context.hpp"

#include <algorithm>

#include "app/cluster/clusters.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "app/submit/destination.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "decide/queues/documents.hpp"
#include "decide/storage/mounts.hpp"
#include "decide/storage/team_access.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

// Other teams' queues are not decoded, since their settings may be of a later format.
std::optional<queues::Queue> queue_among(std::vector<k8s::ClusterQueue> all,
                                         const std::string& name, const std::string& name_space) {
  std::erase_if(all, [&](const k8s::ClusterQueue& it) {
    return !it.served_namespace.empty() && it.name != name && it.served_namespace != name_space;
  });
  return queues::choose(queues::queues_in(all), name, name_space);
}

// A document that cannot be read stops only the runs that name it.
void each_document(const k8s::ConfigMap& map,
                   const std::function<void(const std::string&, const Json&)>& take) {
  for (const auto& [name, text] : map.data) {
    try {
      take(name, queues::document_in(map, name));
    } catch (const Error& error) {
      console::warn('"' + name + "\" is left out: " + error.sentence());
    }
  }
}

}  // namespace

gke::Cluster connect_to_cluster(Session& session) {
  if (!session.target().context.empty()) return {};
  gke::Cluster cluster = session.existing_cluster();
  session.connect_to(cluster);
  return cluster;
}

QueueContext read_queue_context(Session& session, const std::string& queue, gke::Cluster cluster,
                                const std::string& name_space) {
  QueueContext context{.name_space = name_space.empty() ? session.name_space() : name_space,
                       .cluster = std::move(cluster)};
  kube::Client& kube = session.kube();
  const SharedReads sharing;
  const auto read = [&](const k8s::Ref& ref, k8s::ConfigMap& map) {
    is_permitted([&] { map = decode<k8s::ConfigMap>(kube.get_if_present(ref)); });
  };
  // A team's namespace is most often called as its queue is.
  const bool is_a_teams = is_lower_word(queue, "-", 63) && queue != k8s::local_queue_name;
  const bool is_anywhere = !queue.empty() && session.target().name_space.empty();
  kube.read_ahead(queues::connections_map(is_a_teams && is_anywhere ? queue : context.name_space));
  k8s::ConfigMap presets;
  k8s::ConfigMap connections;
  std::vector<storage::Record> storages;
  const auto read_queue = [&] {
    std::vector<k8s::ClusterQueue> all;
    is_permitted([&] { all = kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); });
    context.queue = queue_among(all, queue, is_anywhere ? "" : context.name_space);
    if (context.team() != nullptr) context.name_space = context.queue->name_space;
    read(queues::connections_map(context.name_space), connections);
  };
  const auto read_storages = [&] { is_permitted([&] { storages = list_storages(session); }); };
  run_together({read_queue, [&] { read(queues::presets_map(), presets); }, read_storages});

  polyaxon::Platform& platform = context.platform;
  if (context.queue) platform.default_preset = context.queue->preset;
  each_document(presets, [&](const std::string& name, const Json& document) {
    platform.presets.push_back(polyaxon::preset_from(name, document));
  });
  each_document(connections, [&](const std::string&, const Json& document) {
    platform.connections.push_back(polyaxon::connection_from(document));
  });
  std::vector<storage::Record> connected;
  std::vector<storage::Record> own;
  for (const storage::Record& record : storages) {
    if (context.queue && !may_mount(*context.queue, record)) continue;
    context.storages.push_back(record);
    if (find_named(platform.connections, record.name) != nullptr) continue;
    platform.connections.push_back(polyaxon::storage_connection(record.name, record.mount_point,
                                                                record.readonly, record.multi_nic));
    connected.push_back(record);
    if (context.queue && std::ranges::contains(context.queue->storages, record.name))
      own.push_back(record);
  }
  // Every team can read an auto-mounted Storage, so a team's own comes first.
  const storage::Record* store = storage::store_among(own);
  if (store == nullptr) store = storage::store_among(connected);
  platform.default_store = polyaxon::DefaultStore();
  if (store != nullptr) platform.default_store = {store->name, store->auto_mount};
  return context;
}

ImpliedHardware read_implied_hardware(Session& session, const workload::Spec& known,
                                      const std::vector<std::string>& presets) {
  const gke::Cluster cluster = connect_to_cluster(session);
  read_ahead([&session, cluster] { read_visible_holdings(session, cluster); });
  if (known.queue.empty()) expect_destination(session, known, cluster);
  const QueueContext context = read_queue_context(session, known.queue, cluster);
  workload::Spec spec;
  apply_platform(spec, context.platform, presets, {});
  if (spec.is_gpu()) return {spec.device.name, 1, spec.device.hosts};
  if (!spec.device.name.empty()) return {spec.device.name, spec.slices};
  const cluster::Holdings holdings = read_visible_holdings(session, context.cluster);
  const auto device = only_device(holdings);
  if (device) console::note("Using " + *device + ", the cluster's only device.");
  return {.device = device.value_or(""), .choices = device_names(holdings)};
}

}  // namespace slipway::app
