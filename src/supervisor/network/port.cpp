#include "supervisor/network/port.hpp"

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <span>
#include <utility>

namespace slipway::supervisor {
namespace {

constexpr std::size_t longest_greeting = 1'024;
constexpr std::size_t longest_message = 524'288;
// Beside one for each worker.
constexpr std::size_t most_strangers = 256;
constexpr std::size_t most_lines_waiting = 64;

// It takes as long wherever the two differ.
bool is_secret(const std::string& given, const std::string& secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at) difference |= given[at] ^ secret[at];
  return difference == 0;
}

}  // namespace

Port::Port(const Options& options, Time now)
    : options_(options), epoll_(epoll_create1(EPOLL_CLOEXEC)), next_round_(now) {}

void Port::keep_house(Time now) {
  next_round_ = now + Millis{1'000};
  is_accepting_ = true;
  // On a host's network, the pod before this one may hold the port for a while.
  if (!listener_ && !options_.secret.empty()) {
    listener_ = listen_on(options_.listen_address, options_.port - options_.self.container);
  }
  while (!strangers_.empty() && now > calls_.at(*strangers_.begin()).began + options_.rules.fence) {
    drop(*strangers_.begin());
  }
}

void Port::watch(Caller caller, Call& call) {
  std::uint32_t events = EPOLLERR;
  if (!call.connection.has_ended()) events |= EPOLLIN;
  if (call.connection.lines_waiting() > 0) events |= EPOLLOUT;
  if (events == call.events) return;
  epoll_event event{.events = events, .data = {.u64 = caller}};
  const int change = call.events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  epoll_ctl(epoll_.get(), change, call.connection.socket(), &event);
  call.events = events;
}

void Port::accept_callers(Time now) {
  // A flood of callers must leave time for the rest of the loop.
  for (int count = 0; count < 128; ++count) {
    OwnedFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      if (errno == EMFILE || errno == ENFILE) is_accepting_ = false;
      return;
    }
    Call call{.connection = {std::move(socket), options_.rules.fence}, .began = now};
    ++last_caller_;
    watch(last_caller_, calls_.emplace(last_caller_, std::move(call)).first->second);
    strangers_.insert(last_caller_);
    if (strangers_.size() > most_strangers + options_.rules.shape.size()) drop(*strangers_.begin());
  }
}

void Port::hear(Caller caller, std::vector<Event>& events, Time now) {
  const auto found = calls_.find(caller);
  if (found == calls_.end()) return;
  Call& call = found->second;
  Connection& connection = call.connection;
  const bool had_ended = connection.has_ended();
  connection.flush();
  bool is_sound = true;
  while (is_sound) {
    const auto line = connection.next_line(call.ask ? longest_message : longest_greeting);
    if (!line) break;
    if (call.ask) {
      auto message = call.ask == Greeting::Ask::join ? upward_in(*line) : std::nullopt;
      is_sound = message.has_value();
      if (is_sound) events.push_back({caller, std::move(*message)});
      continue;
    }
    const auto greeting = greeting_in(*line);
    is_sound = greeting && is_secret(greeting->secret, options_.secret);
    if (!is_sound) break;
    call.ask = greeting->ask;
    strangers_.erase(caller);
    events.push_back({caller, *greeting});
  }
  // One who asks a single question may close its side and still await the answer.
  const bool is_owed = (call.ask == Greeting::Ask::report || call.ask == Greeting::Ask::stacks) &&
                       (!had_ended || call.is_over);
  const bool is_done = call.is_over && connection.lines_waiting() == 0;
  if (is_sound && !is_done && !connection.is_broken() && (is_owed || !connection.has_ended())) {
    watch(caller, call);
    return;
  }
  if (call.ask) events.push_back({caller, HungUp{connection.last_heard(now)}});
  drop(caller);
}

void Port::wake_for(Wakers& wakers) const {
  if (is_accepting_) wakers.add(listener_.get(), POLLIN);
  wakers.add(epoll_.get(), POLLIN);
  wakers.add(next_round_);
}

std::vector<Port::Event> Port::pump(const Wakers& wakers, Time now) {
  std::vector<Event> events;
  if (wakers.woke(epoll_.get())) {
    std::array<epoll_event, 256> ready;
    const int count = epoll_wait(epoll_.get(), ready.data(), static_cast<int>(ready.size()), 0);
    for (const epoll_event& it : std::span(ready).first(std::max(0, count))) {
      hear(it.data.u64, events, now);
    }
  }
  if (wakers.woke(listener_.get())) accept_callers(now);
  if (now >= next_round_) keep_house(now);
  return events;
}

void Port::send(Caller caller, std::shared_ptr<const std::string> line) {
  const auto found = calls_.find(caller);
  if (found == calls_.end()) return;
  Connection& connection = found->second.connection;
  // One who does not read is cut off, which the next `pump` reports.
  if (connection.lines_waiting() == most_lines_waiting) {
    shutdown(connection.socket(), SHUT_RDWR);
    return;
  }
  connection.send(std::move(line));
  watch(caller, found->second);
}

void Port::send_last(Caller caller, std::shared_ptr<const std::string> line) {
  send(caller, std::move(line));
  const auto found = calls_.find(caller);
  if (found != calls_.end() && found->second.connection.lines_waiting() > 0) {
    found->second.is_over = true;
  } else {
    drop(caller);
  }
}

void Port::drop(Caller caller) {
  const auto found = calls_.find(caller);
  if (found == calls_.end()) return;
  // A child that has not yet called exec holds the socket too, and would keep it in the set.
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, found->second.connection.socket(), nullptr);
  calls_.erase(found);
  strangers_.erase(caller);
}

std::optional<Time> Port::last_heard(Caller caller, Time now) const {
  const auto found = calls_.find(caller);
  return found == calls_.end() ? std::nullopt : found->second.connection.last_heard(now);
}

}  // namespace slipway::supervisor
