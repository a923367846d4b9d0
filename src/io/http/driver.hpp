#pragma once

#include <atomic>
#include <list>
#include <set>
#include <thread>

#include "io/http/transfer.hpp"

namespace slipway::http {

// A set of connections, and the one thread that touches them. Others hand it tasks.
class Driver {
 public:
  ~Driver();

  void start(Transfer& transfer);
  void shake_hands(Request request);
  // The reader has taken what had arrived.
  void resume(Transfer& transfer);
  // Calls `destroy` on the driver's thread, since even a finished handle shares non-atomic
  // reference counts with the connection that it used.
  void end(Transfer& transfer, std::function<void()> destroy);

 private:
  struct Handshake {
    Request request;
    Transfer transfer{request};
  };

  void post(std::function<void()> task);
  void add(Transfer& transfer);
  void release(Transfer& transfer);
  void run_tasks();
  void run();

  CURLM* multi_ = (curl_global_init(CURL_GLOBAL_DEFAULT), curl_multi_init());
  std::set<Transfer*> active_;
  std::list<Handshake> handshakes_;
  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

}  // namespace slipway::http
