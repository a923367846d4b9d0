#include "supervisor/network/connection.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace slipway::supervisor {
namespace {

void set_option(int socket, int level, int name, long long value) {
  const int number = static_cast<int>(value);
  setsockopt(socket, level, name, &number, sizeof number);
}

template <class Address>
OwnedFd listening(int family, const Address& address) {
  OwnedFd listener(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  set_option(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (family == AF_INET6) set_option(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const bool is_open =
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      listen(listener.get(), 65'535) == 0;
  return is_open ? std::move(listener) : OwnedFd{};
}

}  // namespace

Connection::Connection(OwnedFd socket, Millis fence) : socket_(std::move(socket)) {
  const int it = socket_.get();
  set_option(it, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(it, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(it, IPPROTO_TCP, TCP_KEEPIDLE, std::max<long long>(1, fence.count() / 10'000));
  set_option(it, IPPROTO_TCP, TCP_KEEPINTVL, std::max<long long>(1, fence.count() / 20'000));
  // TCP waits ever longer between tries, so a new connection is the quicker way back after an
  // outage. This leaves half of the time for one.
  set_option(it, IPPROTO_TCP, TCP_USER_TIMEOUT, std::max<long long>(5'000, fence.count() / 2));
}

void Connection::send(std::shared_ptr<const std::string> line) {
  waiting_.push_back(std::move(line));
  flush();
}

void Connection::send(std::string line) {
  send(std::make_shared<const std::string>(std::move(line)));
}

void Connection::take_error() {
  if (errno == EAGAIN || errno == EINTR) return;
  if (!is_broken_) has_timed_out_ = errno != ECONNRESET && errno != EPIPE;
  is_broken_ = true;
}

void Connection::flush() {
  while (!waiting_.empty() && !is_broken_) {
    const std::string& line = *waiting_.front();
    const ssize_t size = ::send(socket(), line.data() + sent_, line.size() - sent_, MSG_NOSIGNAL);
    if (size < 0) {
      take_error();
      return;
    }
    sent_ += size;
    if (sent_ < line.size()) continue;
    waiting_.pop_front();
    sent_ = 0;
  }
}

std::optional<std::string> Connection::next_line(std::size_t longest) {
  std::size_t end = received_.find('\n');
  while (end == std::string::npos && received_.size() <= longest) {
    std::array<char, 16'384> piece;
    const ssize_t size = recv(socket(), piece.data(), piece.size(), 0);
    if (size < 0) take_error();
    if (size == 0) has_ended_ = true;
    if (size <= 0) return std::nullopt;
    received_.append(piece.data(), size);
    end = received_.find('\n', received_.size() - size);
  }
  if (end > longest) {
    is_broken_ = true;
    return std::nullopt;
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  received_.shrink_to_fit();
  return line;
}

std::optional<Time> Connection::last_heard(Time now) const {
  if (has_timed_out_) return std::nullopt;
  if (has_ended_ || is_broken_) return now;
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return now - Millis(std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
}

OwnedFd listen_on(const std::string& address, int port) {
  if (address.empty()) {
    sockaddr_in6 all{};
    all.sin6_family = AF_INET6;
    all.sin6_port = htons(port);
    if (OwnedFd listener = listening(AF_INET6, all)) return listener;
  }
  sockaddr_in one{};
  one.sin_family = AF_INET;
  one.sin_port = htons(port);
  inet_pton(AF_INET, address.c_str(), &one.sin_addr);
  return listening(AF_INET, one);
}

}  // namespace slipway::supervisor
