#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "base/system.hpp"
#include "io/http/exchange.hpp"

struct nghttp2_session;

namespace slipway::http {

// What the connections to one server share.
struct Http2Peer {
  enum class Support { unknown, present, lacking };
  std::atomic<Support> support = Support::unknown;
  // On one connection. An API server's own default, until the server says.
  std::atomic<std::size_t> most_streams = 100;
  // By the streams that are open.
  std::atomic<std::int64_t> received = 0;
};

// One HTTP/2 connection for GET requests, with a thread of its own. libcurl connects, and nghttp2
// speaks the protocol. libcurl's own HTTP/2 would hold up to 10 MiB of each stream whose reader is
// slow, and cannot tell a quiet connection from a dead one. Safe from any thread.
class Http2Connection {
 public:
  using Id = std::int64_t;
  using OnNews = std::function<void()>;

  Http2Connection(std::string origin, Route route, std::shared_ptr<Http2Peer> peer);
  ~Http2Connection();

  // Connects, for its first stream.
  Id begin_with(const Request& request, const OnNews& on_news);
  // Nothing if it is full, or is closing.
  std::optional<Id> open(const Request& request, const OnNews& on_news);
  bool has_closed() const { return has_closed_; }

  // As for an Exchange.
  Exchange::News take_news(Id id);
  Response result(Id id);
  void hang_up(Id id);

 private:
  using State = Exchange::State;
  static constexpr std::int32_t first_window = 8 << 10;

  struct Channel {
    std::vector<std::pair<std::string, std::string>> headers;
    std::int64_t window = 0;
    Duration stall_timeout;
    OnNews on_news;
    // HTTP/2's, while the stream is open.
    std::int32_t number = 0;
    // The server has been allowed to send `granted` bytes, and the reader has had `taken`.
    std::int64_t granted = 0;
    std::int64_t taken = 0;
    Stopwatch silence;
    Exchange::News news;
    Response response;
    std::optional<TransportError> failure;
  };
  struct Callbacks;

  Id add(const Request& request, const OnNews& on_news);
  void nudge();
  void grant(Channel& channel);
  void end(Channel& channel, State state);
  void fail(Channel& channel, const std::string& cause);
  void begin_session();
  void submit_waiting();
  // The bytes that are due to be sent.
  std::string gather_output();
  void give_up_stalled();
  // Returns why the connection ended.
  std::string converse(void* handle);
  void run();

  std::string origin_;
  Route route_;
  std::shared_ptr<Http2Peer> peer_;
  PipeEnds nudges_ = open_pipe();
  std::atomic<bool> has_closed_ = false;

  std::mutex mutex_;
  nghttp2_session* session_ = nullptr;
  std::map<Id, Channel> channels_;
  // Those that are not yet sent, and those that are open, by their numbers.
  std::set<Id> waiting_;
  std::map<std::int32_t, Channel*> open_;
  Id last_id_ = 0;
  bool is_nudged_ = false;
  bool is_closing_ = false;
  std::stop_source stop_;
  std::thread thread_;
};

}  // namespace slipway::http
