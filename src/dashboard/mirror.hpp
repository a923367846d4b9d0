#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "dashboard/board.hpp"
#include "dashboard/feed.hpp"
#include "kube/client.hpp"

namespace slipway::dashboard {

// Copies of what the board is made of, each kept fresh by a watch on a thread of its own. The board
// is worked out only while a page asks for it. Safe from any thread.
class Mirror {
 public:
  // An empty namespace stands for all.
  Mirror(kube::Client& kube, const std::set<std::string>& name_spaces);

  // As Feed::since, once there is something new or `patience` has passed.
  Json news(std::int64_t version, Duration patience);

  // The run's row, or null.
  Json run(const std::string& id);

 private:
  void follow(Json& list, const objects::Ref& ref, const std::vector<std::string>& fields);
  void take(Json& list, const objects::Ref& ref, Json changes, bool is_whole);
  void poll_services(const std::set<std::string>& name_spaces);
  // Calls `read` again every few seconds, and keeps its failure as a problem.
  void repeat(const std::string& subject, std::function<void(const std::stop_token&)> read);
  // These need the lock. An empty problem is none.
  void note(const std::string& subject, const std::string& problem);
  void refresh();

  kube::Client& kube_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  World world_;
  // The subjects of which nothing has been heard yet.
  std::set<std::string> awaited_;
  bool is_behind_ = false;
  Feed feed_;
  std::vector<std::jthread> threads_;
};

}  // namespace slipway::dashboard
