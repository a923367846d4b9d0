#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "io/kube/client.hpp"

namespace slipway::controller {

struct Letter {
  std::string destination;
  Json body;
  // A test is tried once, and answers the request for it.
  bool is_test = false;
  // Called once it has arrived, or has been given up.
  std::function<void()> done;
  int tries = 0;
};

// Posts to webhooks in the background. Each has a thread, so a slow one delays only its own
// letters.
class Courier {
 public:
  explicit Courier(http::Client& http) : http_(http) {}

  void send(kube::Client& kube, Letter letter);

 private:
  struct Route {
    // By when each is due.
    std::multimap<std::chrono::steady_clock::time_point, Letter> letters;
    std::jthread thread;
  };

  void serve(kube::Client& kube, Route& route, const std::stop_token& stop);
  // The pause before the next try; nothing if there is to be none.
  std::optional<Duration> deliver(kube::Client& kube, const Letter& letter,
                                  const std::stop_token& stop);

  http::Client& http_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::map<std::string, Route> routes_;
};

}  // namespace slipway::controller
