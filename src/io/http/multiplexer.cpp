#include "io/http/multiplexer.hpp"

#include <algorithm>

#include "io/http/url.hpp"

namespace slipway::http {
namespace {

class MultiplexedExchange : public Exchange {
 public:
  MultiplexedExchange(std::shared_ptr<Http2Connection> connection, Http2Connection::Id id)
      : connection_(std::move(connection)), id_(id) {}
  ~MultiplexedExchange() override { connection_->hang_up(id_); }

  News take_news() override { return connection_->take_news(id_); }
  Response result() override { return connection_->result(id_); }

 private:
  std::shared_ptr<Http2Connection> connection_;
  Http2Connection::Id id_;
};

}  // namespace

std::unique_ptr<Exchange> Multiplexer::open(const Request& request,
                                            const std::function<void()>& on_news) {
  if (!request.url.starts_with("https:")) return nullptr;
  const std::string origin = origin_of(request.url);
  const std::scoped_lock lock(mutex_);
  auto [found, end] = servers_.equal_range(origin);
  while (found != end && found->second.route != request.route) ++found;
  if (found == end) found = servers_.emplace(origin, Server{request.route});
  Server& server = found->second;
  if (server.peer->support == Http2Peer::Support::lacking) return nullptr;
  std::erase_if(server.connections, [](const auto& it) { return it->has_closed(); });
  for (const auto& connection : server.connections) {
    if (const auto id = connection->open(request, on_news))
      return std::make_unique<MultiplexedExchange>(connection, *id);
  }
  const auto connection = std::make_shared<Http2Connection>(origin, request.route, server.peer);
  server.connections.push_back(connection);
  const Http2Connection::Id id = connection->begin_with(request, on_news);
  return std::make_unique<MultiplexedExchange>(connection, id);
}

}  // namespace slipway::http
