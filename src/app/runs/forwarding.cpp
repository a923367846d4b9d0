#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>
#include <list>
#include <thread>

#include "app/runs/workers.hpp"
#include "app/runs/workloads.hpp"
#include "base/console.hpp"
#include "base/system.hpp"
#include "io/kube/streams.hpp"

namespace slipway::app {
namespace {

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

// One connection's failure is no reason to drop the others.
void serve(kube::Client& kube, const workload::Run& run, const workload::WorkerChoice& worker,
           int port, const Descriptor& client, const std::stop_token& stop) {
  try {
    const auto pods = find_workers(kube, run, worker);
    if (pods.empty())
      throw Error(ErrorCode::failed_precondition, "cannot forward a connection",
                  "the worker is not running");
    switch_on(client, IPPROTO_TCP, TCP_NODELAY);
    kube::forward(kube, {k8s::kinds::pod, run.name_space, pods.back().name}, port, client.get(),
                  stop);
  } catch (const std::exception& exception) {
    console::warn(as_error(exception).sentence());
  }
}

}  // namespace

ForwardedPort listen_for(int local, int remote) {
  Descriptor socket = uninherited(::socket(AF_INET, SOCK_STREAM, 0));
  ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(local), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const std::string what = fmt::format("cannot listen on 127.0.0.1:{}", local);
  const std::string next =
      fmt::format("choose another port with LOCAL:{0}, or any with :{0}", remote);
  if (::bind(socket.get(), generic, size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    throw system_error(what, next);
  }
  return {std::move(socket), ntohs(address.sin_port), remote};
}

void forward_ports(Session& session, const workload::Run& run, const workload::WorkerChoice& worker,
                   const std::vector<ForwardedPort>& ports) {
  kube::Client& kube = session.kube();
  const auto accept_all = [&](const std::stop_token& stop, const ForwardedPort* port) {
    std::list<std::future<void>> connections;
    while (!stop.stop_requested()) {
      std::erase_if(connections,
                    [](const auto& it) { return it.wait_for(0s) == std::future_status::ready; });
      pollfd watched{port->listener.get(), POLLIN, 0};
      if (::poll(&watched, 1, 200) <= 0) continue;
      Descriptor accepted = uninherited(::accept(port->listener.get(), nullptr, nullptr));
      if (!accepted) continue;
      connections.push_back(std::async(std::launch::async, [&kube, &run, &worker, port, stop,
                                                            held = std::move(accepted)] mutable {
        const Descriptor client = std::move(held);
        serve(kube, run, worker, port->remote, client, stop);
      }));
    }
  };
  std::vector<std::jthread> listeners;
  listeners.reserve(ports.size());
  for (const ForwardedPort& port : ports) listeners.emplace_back(accept_all, &port);
  await_end(kube, run, without_end, {});
}

}  // namespace slipway::app
