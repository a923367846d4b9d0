#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "app/runs/supervision_reader.hpp"
#include "app/session/session.hpp"
#include "dashboard/board.hpp"
#include "dashboard/feed.hpp"
#include "io/kube/watch.hpp"

namespace slipway::dashboard {

// Copies of what the board is made of, each kept fresh by a watch on a thread of its own. The board
// is worked out only while a page asks for it. Safe from any thread.
class Mirror {
 public:
  // An empty namespace stands for all.
  Mirror(app::Session& session, const std::set<std::string>& name_spaces);

  // As Feed::since, once there is something new or `patience` has passed.
  Json news(std::int64_t version, Duration patience);

  // Null if the board has none.
  Json row(const std::string& section, const std::string& key);

 private:
  // The `subject` names the watch among the problems; by default it is the kind and namespace.
  template <class T>
  void follow(kube::ByName<T>& store, const k8s::Ref& ref, std::string subject = "",
              const std::string& label_selector = "");
  void poll_version(app::Session& session);
  void poll_services(const std::set<std::string>& name_spaces);
  void poll_supervisors();
  // Calls `read` again after each pause, and keeps its failure as a problem.
  void repeat(const std::string& subject, std::function<void(const std::stop_token&)> read,
              Duration pause = 5s);
  // The caller of these holds the lock. An empty problem means that there is none.
  void note(const std::string& subject, const std::string& problem);
  void mark_stale();
  void refresh();

  kube::Client& kube_;
  app::SupervisionReader supervision_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  kube::ByName<k8s::Node> nodes_;
  kube::ByName<k8s::Pod> pods_;
  kube::ByName<k8s::JobSet> job_sets_;
  kube::ByName<k8s::KueueWorkload> kueue_workloads_;
  kube::ByName<k8s::ClusterQueue> cluster_queues_;
  kube::ByName<readiness::Standings> standings_;
  kube::ByName<ValidationRow> validations_;
  // It borrows the objects above only while the board is worked out.
  World world_;
  // The subjects whose first read has not finished.
  std::set<std::string> awaited_;
  bool is_stale_ = false;
  Feed feed_;
  std::vector<std::jthread> threads_;
};

}  // namespace slipway::dashboard
