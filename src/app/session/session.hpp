#pragma once

#include <memory>
#include <mutex>

#include "base/time.hpp"
#include "model/gke/cluster.hpp"

// Declared only, so that a front end can hold a Session without seeing io/.
namespace slipway::auth {
class Credentials;
struct Login;
}  // namespace slipway::auth
namespace slipway::gcp {
class Api;
}
namespace slipway::http {
class Client;
}
namespace slipway::kube {
class Client;
class Observations;
}  // namespace slipway::kube
namespace slipway::oci {
struct Access;
}

namespace slipway::app {

struct SandboxLink;

// The `context` of the cluster in which this program runs, reached as its pod's account.
inline const std::string own_pod_context = "(this pod)";

// What a command addresses: a GKE cluster, or with `context` any cluster in the kubeconfig.
struct Target {
  std::string project;
  // A zone or a region; empty searches the project.
  std::string zone;
  std::string cluster;
  std::string context;
  // Empty takes the context's, or "default".
  std::string name_space;
  // Empty unless the user gave it.
  std::string project_number;
};

// One command's connections. Each is made when first needed, so an offline run makes none.
class Session {
 public:
  Session(Target target, bool verbose);
  ~Session();

  const Target& target() const { return target_; }
  http::Client& http() { return *http_; }
  auth::Credentials& credentials() { return *credentials_; }
  // With its expiry.
  std::pair<std::string, Time> access_token();
  gcp::Api& google();
  kube::Client& kube();
  // Forgets what was read, and records all reads from now on, so that writes can be conditional.
  void record_reads();
  // Null until `record_reads`.
  kube::Observations* observations() { return observations_.get(); }
  oci::Access registries();
  // `upstream`, unless a mirror is set, which has the file at `mirror_path`.
  std::string manifest_url(const std::string& upstream, const std::string& mirror_path);
  std::string name_space();
  // As the user gave it, or else from Resource Manager.
  std::string project_number();
  std::string number_of(const std::string& project);

  // The target cluster as GKE reports it now, which need not exist.
  gke::Cluster cluster();
  // The same, but its absence is an error that says where to look.
  gke::Cluster existing_cluster();
  // Connects to a cluster that has been read already, so that `kube` need not look it up.
  void connect_to(const gke::Cluster& cluster);
  // `cluster` then answers with this one, and does not ask GKE.
  void remember(const gke::Cluster& cluster);
  bool remembers_cluster() const;
  // Ends that, and all reading ahead, so that each later read is a new one.
  void forget_early_reads();
  // All of the project's.
  gke::ClusterList clusters();

 private:
  const SandboxLink& sandbox();
  auth::Login find_login();
  // It has only what `connect_to` needs.
  gke::Cluster way_to_cluster();
  gke::Cluster find_cluster(const std::string& query);
  gke::Cluster look_up_cluster(const std::string& query);

  Target target_;
  std::unique_ptr<http::Client> http_;
  std::unique_ptr<auth::Credentials> credentials_;
  std::once_flag sandbox_reached_;
  std::unique_ptr<SandboxLink> sandbox_;
  std::once_flag google_made_;
  std::unique_ptr<gcp::Api> google_;
  std::once_flag connected_ahead_;
  std::recursive_mutex kube_mutex_;
  std::unique_ptr<kube::Observations> observations_;
  std::unique_ptr<kube::Client> kube_;
  std::string context_namespace_;
  // Of the GKE cluster that `kube_` reaches.
  std::string location_;
  mutable std::mutex remembered_mutex_;
  std::unique_ptr<const gke::Cluster> remembered_;
};

}  // namespace slipway::app
