#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "cloud/progress.hpp"
#include "daemon/cluster_setup.hpp"
#include "system/http.hpp"
#include "system/sockets.hpp"
#include "system/supervisor.hpp"

namespace slipway::sandbox {

// The real programs of one cluster. They start in the background, and stop with this object.
class ControlPlane {
 public:
  ControlPlane(ClusterSetup setup, Supervisor& supervisor, Listener listener,
               std::set<std::string> features);
  ~ControlPlane();

  // Tells the node agent which nodes there should be.
  void set_nodes(const Json& nodes);

  // Has the objects of these features put in the cluster. Those of earlier ones stay.
  void set_features(std::set<std::string> features);

  ClusterView observe();

  // What is wrong although the cluster answers. Empty when nothing is.
  std::string warning() const;

 private:
  void start(const std::stop_token& stop);
  bool provide_features();
  void tend(const std::stop_token& stop);
  void wait_for_webhooks(const std::stop_token& stop);
  void wait_for(const std::stop_token& stop, std::string_view program,
                const std::function<bool()>& answers) const;
  void read_ready_nodes();

  const ClusterSetup setup_;
  Supervisor& supervisor_;
  const Relay relay_;
  Json nodes_;
  std::filesystem::file_time_type ready_file_time_;

  mutable std::mutex mutex_;
  std::set<std::string> features_;
  ClusterView view_;
  std::string warning_;
  std::jthread starter_;
};

}  // namespace slipway::sandbox
