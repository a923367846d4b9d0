#include "controller/recovery/knock.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "base/error.hpp"

namespace slipway::controller {

Knock::Knock(const std::string& address, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> place(found, ::freeaddrinfo);
  Descriptor socket(::socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw system_error("cannot make a socket");
  const int outcome = ::connect(socket.get(), place->ai_addr, place->ai_addrlen) == 0 ? 0 : errno;
  was_answered_ = outcome == 0 || outcome == ECONNREFUSED;
  if (outcome == EINPROGRESS) socket_ = std::move(socket);
}

bool Knock::was_answered() {
  pollfd ready{.fd = socket_.get(), .events = POLLOUT};
  if (!socket_ || ::poll(&ready, 1, 0) != 1) return was_answered_;
  int outcome = 0;
  socklen_t size = sizeof outcome;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &outcome, &size);
  socket_ = Descriptor();
  was_answered_ = outcome == 0 || outcome == ECONNREFUSED || outcome == ECONNRESET;
  return was_answered_;
}

}  // namespace slipway::controller
