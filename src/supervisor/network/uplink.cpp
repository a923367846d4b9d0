#include "supervisor/network/uplink.hpp"

#include <netdb.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace slipway::supervisor {
namespace {

constexpr std::size_t longest_order = 65'536;
// Pulses that a paused leader does not read would fill its window, which TCP takes for a loss.
constexpr int most_unanswered_pulses = 32;

}  // namespace

Uplink::Uplink(const Options& options, Time now)
    : options_(options), trying_since_(now), due_(now) {}

void Uplink::settle() { is_settled_ = true; }

void Uplink::stop_dialling() {
  if (is_settled_) return;
  may_dial_ = false;
  lookup_.reset();
  dialling_.reset();
}

void Uplink::hurry(Time now) {
  trying_since_ = now;
  if (!lookup_ && !dialling_) due_ = now;
}

void Uplink::retry_later(Time now) {
  const Millis tried_for = now - trying_since_;
  due_ = now + (is_settled_ ? std::min(options_.rules.moment(), Millis{20} + tried_for / 4)
                            : options_.rules.wait_between_lookups(tried_for));
}

// getaddrinfo may block for many seconds, so a child calls it.
void Uplink::look_up(Time now) {
  retry_later(now);
  Pipe pipe = make_pipe();
  const std::string port = std::to_string(options_.port);
  ++tries_;
  const pid_t child = pipe.reader ? fork() : -1;
  if (child > 0) lookup_ = std::move(pipe.reader);
  if (child != 0) return;
  // It must hold neither the log nor the port open.
  for (int file = 0; file < 256; ++file) {
    if (file != pipe.writer.get()) close(file);
  }
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(options_.leader_host.c_str(), port.c_str(), &wanted, &found) != 0) _exit(1);
  std::vector<const addrinfo*> all;
  for (const addrinfo* it = found; it; it = it->ai_next) all.push_back(it);
  const addrinfo& chosen = *all[(tries_ - 1) % all.size()];
  Address address{.storage = {}, .size = chosen.ai_addrlen};
  std::memcpy(&address.storage, chosen.ai_addr, chosen.ai_addrlen);
  _exit(write(pipe.writer.get(), &address, sizeof address) < 0);
}

void Uplink::take_address(Time now) {
  Address address{};
  const bool is_found = read(lookup_.get(), &address, sizeof address) == sizeof address;
  lookup_.reset();
  retry_later(now);
  if (!is_found) return;
  address_ = address;
  dial(now);
}

void Uplink::dial(Time now) {
  retry_later(now);
  const auto* address = reinterpret_cast<const sockaddr*>(&address_->storage);
  OwnedFd fresh(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(fresh.get(), address, address_->size) != 0 && errno != EINPROGRESS) return;
  dialling_ = std::move(fresh);
  due_ = now + options_.rules.fence / 10;
}

void Uplink::finish_dialling(News& news, Time now) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(dialling_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  OwnedFd done = std::move(dialling_);
  retry_later(now);
  if (error != 0) return;
  connection_.emplace(std::move(done), options_.rules.fence);
  connection_->send(line_of(Greeting{.secret = options_.secret}));
  news.has_connected = true;
  is_accepted_ = false;
  unanswered_pulses_ = 0;
}

void Uplink::listen(News& news, Time now) {
  connection_->flush();
  bool is_sound = true;
  while (const auto line = connection_->next_line(longest_order)) {
    auto message = downward_in(*line);
    is_sound = message.has_value();
    if (!is_sound) break;
    news.messages.push_back(std::move(*message));
    is_accepted_ = true;
    unanswered_pulses_ = 0;
  }
  if (is_accepted_) news.heard = connection_->last_heard(now);
  due_ = now + options_.rules.moment();
  if (is_sound && !connection_->has_ended() && !connection_->is_broken()) return;
  connection_.reset();
  news.has_closed = true;
  if (is_accepted_) trying_since_ = now;
  retry_later(now);
}

void Uplink::wake_for(Wakers& wakers) const {
  if (!lookup_ && (connection_ || may_dial_)) wakers.add(due_);
  wakers.add(lookup_.get(), POLLIN);
  wakers.add(dialling_.get(), POLLOUT);
  if (!connection_) return;
  wakers.add(connection_->socket(), connection_->lines_waiting() > 0 ? POLLIN | POLLOUT : POLLIN);
}

Uplink::News Uplink::pump(const Wakers& wakers, Time now) {
  News news;
  if (connection_) {
    if (wakers.woke(connection_->socket()) || now >= due_) listen(news, now);
  } else if (lookup_) {
    if (wakers.woke(lookup_.get())) take_address(now);
  } else if (dialling_ && wakers.woke(dialling_.get())) {
    finish_dialling(news, now);
  } else if (dialling_ && !is_settled_ && now >= due_) {
    dialling_.reset();
    retry_later(now);
  } else if (may_dial_ && now >= due_) {
    dialling_.reset();
    is_settled_ ? dial(now) : look_up(now);
  }
  return news;
}

void Uplink::send(Upward message) {
  if (!connection_) return;
  if (auto* pulse = std::get_if<Pulse>(&message)) {
    if (unanswered_pulses_ == most_unanswered_pulses) return;
    pulse->wants_reply = ++unanswered_pulses_ == most_unanswered_pulses / 2;
  }
  connection_->send(line_of(message));
}

}  // namespace slipway::supervisor
