#include "controller/leaders.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <ranges>
#include <utility>

#include "base/error.hpp"
#include "controller/connecting.hpp"

namespace slipway::controller {
namespace {

// A report has at most 20 attempts, each with a few workers' last lines and perhaps their stacks.
constexpr std::size_t largest_report = std::size_t{1} << 20;
constexpr std::size_t most_attempts_heard = 32;
constexpr std::size_t most_lines_heard = 32;
constexpr std::size_t most_failures_heard = 8;
// A leader is read no faster than this.
constexpr std::size_t bytes_at_a_time = std::size_t{256} << 10;
constexpr Duration reading_interval = 50ms;
// A request for a restart comes just after other reports, and all the run's chips wait for it.
constexpr std::size_t small_report = std::size_t{32} << 10;
constexpr Duration interval_after_small = 10ms;
constexpr Duration shortest_redial = 200ms;
constexpr Duration longest_redial = 10s;

template <class T>
void keep_last(std::vector<T>& items, std::size_t most) {
  if (items.size() <= most) return;
  items.erase(items.begin(), items.end() - static_cast<std::ptrdiff_t>(most));
  items.shrink_to_fit();
}

// A few bytes of JSON can stand for a large struct.
void bound(k8s::SupervisorReport& report) {
  keep_last(report.attempts, most_attempts_heard);
  for (k8s::ReportedAttempt& attempt : report.attempts) {
    keep_last(attempt.others, most_failures_heard);
    if (attempt.failure) keep_last(attempt.failure->lines, most_lines_heard);
    for (k8s::WorkerFailure& other : attempt.others) keep_last(other.lines, most_lines_heard);
  }
}

std::optional<k8s::SupervisorReport> report_on(std::string_view line) {
  constexpr std::ptrdiff_t most_objects = 20'000;
  if (std::ranges::count_if(line, [](char it) { return it == '{' || it == ','; }) > most_objects)
    return std::nullopt;
  auto report = k8s::report_in(try_parse_json(line));
  if (report) bound(*report);
  return report;
}

auto links_of(auto& links, const std::string& id) {
  const auto is_own = [id](const auto& link) {
    return link.first.substr(0, link.first.find('/')) == id;
  };
  return std::ranges::subrange(links.lower_bound(id), links.lower_bound(id + '0')) |
         std::views::filter(is_own);
}

}  // namespace

Leaders::Leaders(std::function<void(const std::string&, bool)> on_report, int port)
    : on_report_(std::move(on_report)),
      port_(port),
      bell_(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (!bell_) throw system_error("cannot make an eventfd");
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void Leaders::rouse() const { ::eventfd_write(bell_.get(), 1); }

void Leaders::follow(const std::string& id, const std::optional<Lead>& lead,
                     std::int64_t first_wanted) {
  const std::scoped_lock lock(mutex_);
  if (!lead && !links_.contains(id)) return;
  Link& link = links_[id];
  if (lead && !link.report.contains(lead->pod)) link.report.clear();
  for (auto& [pod, report] : link.report)
    std::erase_if(report.attempts, [&](const auto& it) { return it.index < first_wanted; });
  if (std::exchange(link.lead, lead) != lead) rouse();
}

void Leaders::follow_trials(const std::string& id, const std::vector<Lead>& leads) {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, link] : links_of(links_, id)) link.lead.reset();
  for (const Lead& lead : leads) links_[id + "/" + lead.pod].lead = lead;
  for (auto& [key, link] : links_of(links_, id)) {
    if (!link.lead) link.report.clear();
  }
  rouse();
}

void Leaders::forget(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, link] : links_of(links_, id)) {
    link.lead.reset();
    link.report.clear();
    rouse();
  }
}

std::map<std::string, k8s::SupervisorReport> Leaders::reports(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  decltype(Link::report) all;
  for (const auto& [key, link] : links_of(links_, id))
    all.insert(link.report.begin(), link.report.end());
  return all;
}

void Leaders::hang_up(Link& link) {
  link.socket = Descriptor();
  link.has_asked = false;
  link.lines = {};
  link.pause = std::clamp(2 * link.pause, shortest_redial, longest_redial);
  link.rests_until = Clock::now() + link.pause;
}

void Leaders::call(Link& link) const {
  link.socket = begin_connecting(link.connected.value().address, port_).socket;
  if (!link.socket) return hang_up(link);
  // A leader speaks only when something changes, so its silence says nothing.
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(link.socket.get(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

bool Leaders::ask(const std::string& id, Link& link) {
  Json request = {{"secret", id}, {"ask", "watch"}};
  if (const auto& grant = link.connected.value().grant)
    request["grant"] = {{"restarts", grant->restarts}, {"left", grant->left}};
  const std::string line = compact_json(request) + "\n";
  link.has_asked = true;
  return ::send(link.socket.get(), line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
}

bool Leaders::listen(const std::string& id, Link& link) {
  std::string bytes(bytes_at_a_time, '\0');
  const ssize_t count = ::recv(link.socket.get(), bytes.data(), bytes.size(), 0);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  const bool is_small = std::cmp_less(count, small_report);
  link.rests_until = Clock::now() + (is_small ? interval_after_small : reading_interval);
  link.lines.add(std::string_view(bytes).substr(0, static_cast<std::size_t>(count)));
  // Each report holds all that the ones before it did.
  std::optional<std::string_view> last;
  while (const auto line = link.lines.next()) last = line;
  if (!last) return link.lines.rest().size() <= largest_report;
  auto report = report_on(*last);
  if (!report) return false;
  const std::size_t hash = std::hash<std::string_view>()(*last);
  if (link.lines.rest().empty()) link.lines = {};
  link.pause = {};
  if (std::exchange(link.last_hash, hash) == hash && !link.report.empty()) return true;
  report->pods = link.connected.value().pod;
  const bool is_waiting =
      report->asks_for > value_of(link.report, link.connected.value().pod).asks_for;
  link.report = {{link.connected.value().pod, std::move(*report)}};
  on_report_(id, is_waiting);
  return true;
}

void Leaders::serve(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { rouse(); });
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    std::erase_if(links_,
                  [](const auto& it) { return !it.second.lead && it.second.report.empty(); });
    std::vector<pollfd> polled = {{.fd = bell_.get(), .events = POLLIN}};
    std::vector<decltype(links_)::value_type*> owners = {nullptr};
    const auto time = Clock::now();
    auto until = time + 1h;
    for (auto& entry : links_) {
      Link& link = entry.second;
      if (link.connected != link.lead) {
        hang_up(link);
        link.connected = link.lead;
        link.pause = {};
        link.rests_until = {};
      }
      if (!link.connected) continue;
      if (!link.socket && link.rests_until <= time) call(link);
      if (link.rests_until > time) {
        until = std::min(until, link.rests_until);
        continue;
      }
      polled.push_back(
          {.fd = link.socket.get(), .events = link.has_asked ? short{POLLIN} : short{POLLOUT}});
      owners.push_back(&entry);
    }
    lock.unlock();
    ::poll(polled.data(), polled.size(),
           static_cast<int>(std::chrono::ceil<Duration>(until - time).count()));
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    lock.lock();
    for (std::size_t i = 1; i < polled.size(); ++i) {
      auto& [key, link] = *owners[i];
      const std::string id = key.substr(0, key.find('/'));
      if (polled[i].revents == 0 || link.connected != link.lead) continue;
      if (!(link.has_asked ? listen(id, link) : ask(id, link))) hang_up(link);
    }
  }
}

}  // namespace slipway::controller
