#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "cloud/autoscaler.hpp"
#include "cloud/progress.hpp"
#include "daemon/cluster_setup.hpp"
#include "system/http.hpp"
#include "system/sockets.hpp"
#include "system/supervisor.hpp"

namespace slipway::sandbox {

// The real programs of one cluster. They start in the background, and stop with this object.
class ControlPlane {
 public:
  // Called about once a second, on another thread, while there is a demand to answer.
  using Autoscaler = std::function<Scaling(const Demand&)>;

  ControlPlane(ClusterSetup setup, Supervisor& supervisor, Listener listener,
               const Cluster& cluster, Autoscaler autoscaler);
  ~ControlPlane();

  // Tells the node agent which nodes there should be, and has the objects of the cluster's features
  // put in it. Those of earlier features stay.
  void follow(const Cluster& cluster);

  ClusterView observe();

  // What is wrong although the cluster answers. Empty when nothing is.
  std::string warning() const;

 private:
  void start(const std::stop_token& stop);
  bool provide_features();
  void act_as_gke();
  void tend(const std::stop_token& stop);
  void wait_for_webhooks(const std::stop_token& stop);
  void wait_for(const std::stop_token& stop, std::string_view program,
                const std::function<bool()>& answers) const;
  void read_ready_nodes();

  const ClusterSetup setup_;
  Supervisor& supervisor_;
  const Relay relay_;
  const Autoscaler autoscaler_;
  // What each pending pod was last told, by its uid.
  std::map<std::string, Notice> told_;
  Json nodes_;
  std::filesystem::file_time_type ready_file_time_;

  mutable std::mutex mutex_;
  std::set<std::string> features_;
  bool can_scale_ = false;
  ClusterView view_;
  std::string warning_;
  std::jthread starter_;
};

}  // namespace slipway::sandbox
