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
  ControlPlane(ClusterSetup setup, Supervisor& supervisor, Listener listener);
  ~ControlPlane();

  // Tells the node agent which nodes there should be.
  void set_nodes(const Json& nodes);

  ClusterView observe();

  // What is wrong although the cluster answers. Empty when nothing is.
  std::string warning() const;

 private:
  void start(const std::stop_token& stop);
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
  ClusterView view_;
  std::string warning_;
  std::jthread starter_;
};

// The nodes on which a pod runs that is not a system's. Empty if the API server cannot say.
std::set<std::string> busy_nodes(const ClusterSetup& setup);

}  // namespace slipway::sandbox
