#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/json.hpp"
#include "support/time.hpp"

// The simulated project as one value. Everything under cloud/ reads or changes it without I/O.
namespace slipway::sandbox {

inline constexpr std::string_view project_id = "local";
inline constexpr std::string_view user_name = "you@sandbox.local";

enum class Phase { provisioning, running, stopping, error };

struct Node {
  std::string name;
  std::string zone;
  bool down = false;
};

struct Pool {
  std::string name;
  Phase phase = Phase::provisioning;
  // The NodePool that was asked for, with the server's defaults filled in.
  Json spec;
  // Of one slice. Empty without TPUs.
  std::string topology;
  std::vector<Node> nodes;
  // Being shut down. They are replaced once gone, unless the pool is stopping.
  std::vector<Node> leaving;
  Time left_at;
};

struct Cluster {
  std::string name;
  std::string location;
  std::string id;
  std::string version;
  Phase phase = Phase::provisioning;
  // The Cluster that was asked for, without its pools.
  Json spec;
  Time created;
  // Tells apart the addresses and ports of clusters, which share one network namespace.
  int slot = 0;
  // The API server's port on the machine's loopback, and its authority. Unset until it starts.
  int port = 0;
  std::string authority;
  std::vector<Pool> pools;

  std::string key() const { return name + "." + location; }
};

enum class Change { create_cluster, delete_cluster, create_pool, delete_pool };

struct Operation {
  std::string name;
  Change change = Change::create_cluster;
  std::string location;
  std::string cluster;
  // Empty when the whole cluster is the target.
  std::string pool;
  Time started;
  // It ends no sooner than this.
  Time due;
  Time ended;
  bool done = false;
  std::string error;
};

struct Policy {
  std::string name;
  std::string region;
  std::string id;
  Phase phase = Phase::provisioning;
  Json spec;
  Time created;
};

struct PolicyOperation {
  std::string name;
  std::string id;
  bool deletes = false;
  std::string region;
  std::string policy;
  std::string policy_id;
  std::string request_id;
  Time started;
  Time due;
  bool done = false;
};

struct Cloud {
  std::vector<Cluster> clusters;
  std::vector<Operation> operations;
  std::vector<Policy> policies;
  std::vector<PolicyOperation> policy_operations;
  // Counts up to make names that are never used twice.
  std::int64_t serial = 0;
};

// The least time that operations take.
struct Delays {
  Duration cluster = 1s;
  Duration pool = 500ms;
  Duration policy = 200ms;
};

// The words of GKE's API.
std::string status_name(Phase phase);
std::string operation_type(Change change);

// Null when there is none.
Cluster* find_cluster(Cloud& cloud, std::string_view location, std::string_view name);
Pool* find_pool(Cluster& cluster, std::string_view name);
const Policy* find_policy(const Cloud& cloud, std::string_view region, std::string_view name);

Json cloud_to_json(const Cloud& cloud);
// Null gives an empty project.
Cloud cloud_from_json(const Json& stored);

}  // namespace slipway::sandbox
