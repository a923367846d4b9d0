#pragma once

#include "app/session/session.hpp"
#include "decide/queues/queue.hpp"
#include "decide/storage/volumes.hpp"
#include "decide/workload/spec.hpp"
#include "formats/polyaxon/platform.hpp"

namespace slipway::app {

// A queue, with the presets, connections and Storages that its runs may use.
struct QueueContext {
  // Nothing for a LocalQueue that slipway did not make, and offline.
  std::optional<queues::Queue> queue;
  // Where its runs go.
  std::string name_space;
  polyaxon::Platform platform;
  // It does not exist for a kubeconfig context, or offline.
  gke::Cluster cluster;
  std::vector<storage::Record> storages;

  // Null unless it is a team's queue.
  const queues::Queue* team() const { return queue && !queue->is_default() ? &*queue : nullptr; }
};

// Connects, and gives the cluster as GKE reports it. For a kubeconfig context, it does not exist.
gke::Cluster connect_to_cluster(Session& session);

// The queue of that name, or else the namespace's. What the user may not read counts as absent.
// An empty namespace is the session's.
QueueContext read_queue_context(Session& session, const std::string& queue, gke::Cluster cluster,
                                const std::string& name_space = "");

// The hardware of a workload that names none.
struct ImpliedHardware {
  // That of its presets, or else the cluster's only device. If it is empty, there are `choices`.
  std::string device;
  int slices = 1;
  int nodes = 1;
  std::set<std::string> choices;
};
// `known` has the workload's name, kind, queue and priority, by which its other reads are started.
ImpliedHardware read_implied_hardware(Session& session, const workload::Spec& known,
                                      const std::vector<std::string>& presets);

}  // namespace slipway::app
