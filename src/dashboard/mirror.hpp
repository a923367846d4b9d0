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
  // Throws if the user may read no runs.
  explicit Mirror(app::Session& session);

  // As Feed::since, once there is something new or `patience` has passed.
  Json news(std::int64_t version, Duration patience);

  // Null if the board has none.
  Json row(const std::string& section, const std::string& key);

  // Those whose runs are shown now. An empty name stands for all.
  NameSpaces name_spaces();

 private:
  using Read = std::function<void(const std::stop_token&)>;

  // These run on threads of their own, and take the lock.
  void poll_scope();
  void poll_gke();
  void poll_groups(const std::stop_token& stop);
  void poll_strikes();
  void poll_services();
  void poll_supervisors();

  // The caller of the rest holds the lock.

  // The `subject` names the watch among the problems; by default it is the kind and namespace.
  template <class T>
  std::jthread follow(kube::ByName<T>& store, const k8s::Ref& ref, std::string subject = "",
                      const std::string& label_selector = "");
  // Starts and stops watches so that they cover the scope. The caller joins those that are
  // returned once it has let go of the lock.
  std::vector<std::jthread> take_scope(Scope scope);
  // Calls `read` again after each pause, and keeps its failure as a problem.
  std::jthread repeat(const std::string& subject, Read read, Duration pause = usual_pause);
  // Cuts a longer pause down to the usual one.
  void hurry(const std::string& subject);
  void note(const std::string& subject, const std::optional<Error>& problem = std::nullopt);
  void mark_stale();
  void refresh();

  static constexpr Duration usual_pause = 5s;

  app::Session& session_;
  kube::Client& kube_;
  app::SupervisionReader supervision_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  kube::ByName<k8s::Node> nodes_;
  kube::ByName<k8s::Pod> pods_;
  kube::ByName<k8s::JobSet> job_sets_;
  kube::ByName<k8s::KueueWorkload> kueue_workloads_;
  kube::ByName<k8s::LocalQueue> local_queues_;
  kube::ByName<k8s::ClusterQueue> cluster_queues_;
  kube::ByName<k8s::ResourceFlavor> flavors_;
  kube::ByName<readiness::Standings> standings_;
  kube::ByName<ValidationRow> validations_;
  // It borrows the objects above only while the board is worked out.
  World world_;
  Problems problems_;
  // The subjects whose first read has not finished.
  std::set<std::string> awaited_;
  std::set<std::string> hurried_;
  Stopwatch since_whole_scope_;
  bool is_stale_ = false;
  Feed feed_;
  // The watches that follow the scope, by subject. One of `threads_` changes them, so it ends
  // first.
  std::map<std::string, std::jthread> scoped_threads_;
  std::vector<std::jthread> threads_;
};

}  // namespace slipway::dashboard
