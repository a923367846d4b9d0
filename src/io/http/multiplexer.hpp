#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "io/http/http2.hpp"

namespace slipway::http {

// Spreads streams over as few HTTP/2 connections as their servers allow. Safe from any thread.
class Multiplexer {
 public:
  // Null unless the server speaks HTTP/2, or may. `on_news` is called from another thread.
  std::unique_ptr<Exchange> open(const Request& request, const std::function<void()>& on_news);

 private:
  struct Server {
    Route route;
    std::shared_ptr<Http2Peer> peer = std::make_shared<Http2Peer>();
    std::vector<std::shared_ptr<Http2Connection>> connections;
  };

  std::mutex mutex_;
  // By origin.
  std::multimap<std::string, Server> servers_;
};

}  // namespace slipway::http
