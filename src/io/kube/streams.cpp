#include "io/kube/streams.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "io/http/url.hpp"
#include "io/http/websocket.hpp"

// Each message starts with a byte that names its channel.
namespace slipway::kube {
namespace {

namespace channel {
constexpr char input = 0;
constexpr char output = 1;
constexpr char error_output = 2;
constexpr char status = 3;
constexpr char resize = 4;
constexpr char close = '\xff';
constexpr char port_data = 0;
}  // namespace channel

// How often a stop, or a terminal's new size, is looked for.
constexpr Duration tick = 100ms;

// Sends what the descriptor has to give. False at its end.
bool pass_input(http::WebSocket& socket, int descriptor, char to_channel) {
  std::array<char, 32768> message;
  message[0] = to_channel;
  const auto count = ::read(descriptor, &message[1], message.size() - 1);
  if (count > 0) socket.send(std::string(message.data(), count + 1));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

int exit_code_in(const std::string& report, const k8s::Ref& pod) {
  const Json status = try_parse_json(report);
  if (text_field(status, {"status"}) == "Success") return 0;
  for (const Json& cause : field(status, {"details", "causes"})) {
    if (text_field(cause, {"reason"}) != "ExitCode") continue;
    return static_cast<int>(parse_integer(text_field(cause, {"message"})).value_or(1));
  }
  if (status.is_null()) {
    throw Error(ErrorCode::unavailable, "lost the connection to pod " + pod.name,
                "it closed before the command's end",
                "check that the workload is still running; the command may be too");
  }
  throw Error(ErrorCode::rejected, "cannot run the command in pod " + pod.name,
              text_field(status, {"message"}),
              "check that the image has that program, and that the worker is running");
}

// Returns what the status channel said, or nothing after hanging up.
std::optional<std::string> relay_exec(http::WebSocket& socket, const Exec& what) {
  std::string report;
  int input = what.input;
  TerminalSize size;
  while (!what.stop.stop_requested()) {
    if (what.terminal_size && what.terminal_size() != size) {
      size = what.terminal_size();
      socket.send(channel::resize +
                  fmt::format(R"({{"Width":{},"Height":{}}})", size.columns, size.rows));
    }
    // One message a round, so that a flood of output cannot keep a Ctrl-C from being sent.
    const auto message = socket.receive();
    if (message && message->size() > 1) {
      const char from = message->front();
      const auto bytes = std::string_view(*message).substr(1);
      if (from == channel::status) report += bytes;
      if ((from == channel::output || from == channel::error_output) &&
          !what.on_output(bytes, from == channel::error_output)) {
        return std::nullopt;
      }
    }
    if (socket.has_ended()) return report;
    if (socket.wait(socket.has_sent_all() ? input : -1, message ? 0ms : tick) &&
        !pass_input(socket, input, channel::input)) {
      socket.send({channel::close, channel::input});
      input = -1;
    }
  }
  return std::nullopt;
}

// Never blocks, since the client may read only once it has sent all. False if it has gone.
bool write_some(int local, std::string& unwritten) {
  const auto count = ::send(local, unwritten.data(), unwritten.size(), MSG_DONTWAIT);
  if (count > 0) unwritten.erase(0, count);
  return count >= 0 || errno == EAGAIN || errno == EINTR;
}

void await_writable(int local, bool or_readable) {
  pollfd watched{local, static_cast<short>(or_readable ? POLLOUT | POLLIN : POLLOUT), 0};
  ::poll(&watched, 1, 10);
}

// What a forwarded port has sent on its two channels.
struct PortReply {
  std::string data;
  std::string error;
  std::array<bool, 2> is_open{};

  void take(const std::optional<std::string>& message) {
    if (!message || message->empty()) return;
    const bool is_data = message->front() == channel::port_data;
    // Each of the two channels opens with the port's number.
    if (std::exchange(is_open[is_data ? 0 : 1], true)) (is_data ? data : error).append(*message, 1);
  }
};

http::Request port_request(const k8s::Ref& pod, int port,
                           std::function<void(http::WebSocket&)> on_socket) {
  return {.url = fmt::format("{}/portforward?ports={}", pod.path(), port),
          .headers = {{"Sec-WebSocket-Protocol", "v4.channel.k8s.io"}},
          .most_attempts = 2,
          .on_socket = std::move(on_socket)};
}

Error unreachable_port(const k8s::Ref& pod, int port, const std::string& cause) {
  return {ErrorCode::unavailable, fmt::format("cannot reach port {} of pod {}", port, pod.name),
          cause, "check that the program listens there"};
}

// Returns what the error channel said, if anything.
std::string relay_port(http::WebSocket& remote, int local, const std::stop_token& stop) {
  // The protocol cannot tell the pod that the client has finished sending, and a client that has
  // gone looks just the same. So the pod gets this long to say more.
  constexpr Duration longest_linger = 10s;
  PortReply reply;
  std::string& unwritten = reply.data;
  bool is_sending = true;
  Stopwatch quiet;
  while (!stop.stop_requested() && (is_sending || quiet.elapsed() < longest_linger)) {
    if (unwritten.empty() && remote.has_ended()) break;
    const auto message = unwritten.empty() ? remote.receive() : std::nullopt;
    reply.take(message);
    const bool may_rest = !message && unwritten.empty() && !remote.has_ended();
    if (!unwritten.empty() && !write_some(local, unwritten)) break;
    if (message || !unwritten.empty()) quiet = {};
    if (remote.wait(is_sending && remote.has_sent_all() ? local : -1, may_rest ? tick : 0ms)) {
      is_sending = pass_input(remote, local, channel::port_data);
      quiet = {};
    }
    if (!unwritten.empty()) await_writable(local, is_sending && remote.has_sent_all());
  }
  return reply.error;
}

}  // namespace

std::optional<int> exec(Client& client, const k8s::Ref& pod, const Exec& what) {
  const bool has_terminal = what.terminal_size != nullptr;
  std::string url =
      http::with_query(pod.path() + "/exec", {{"container", what.container},
                                              {"stdin", what.input < 0 ? "" : "true"},
                                              {"stdout", "true"},
                                              {has_terminal ? "tty" : "stderr", "true"}});
  for (const std::string& word : what.command) url += "&command=" + http::percent_encode(word);
  // Before Kubernetes 1.30 there is only v4, which cannot end a command's stdin.
  std::string protocols = "v5.channel.k8s.io";
  if (what.input < 0 || has_terminal) protocols += ", v4.channel.k8s.io";
  std::optional<std::string> report;
  client.send({.url = url,
               .headers = {{"Sec-WebSocket-Protocol", protocols}},
               .most_attempts = 2,
               .on_socket = [&](http::WebSocket& socket) { report = relay_exec(socket, what); }},
              "run a command in pod " + pod.name);
  return report ? std::optional(exit_code_in(*report, pod)) : std::nullopt;
}

void forward(Client& client, const k8s::Ref& pod, int port, int socket,
             const std::stop_token& stop) {
  std::string pod_error;
  const auto relay = [&](http::WebSocket& remote) { pod_error = relay_port(remote, socket, stop); };
  client.send(port_request(pod, port, relay), "forward a port to pod " + pod.name);
  if (!pod_error.empty()) throw unreachable_port(pod, port, pod_error);
}

std::string exchange_line(Client& client, const k8s::Ref& pod, int port, const std::string& line,
                          Duration patience) {
  constexpr std::size_t longest_line = std::size_t{256} << 20;
  const Stopwatch watch;
  PortReply reply;
  std::size_t end = std::string::npos;
  auto request = port_request(pod, port, [&](http::WebSocket& remote) {
    remote.send(channel::port_data + line + "\n");
    while (end == std::string::npos && reply.error.empty() && !remote.has_ended() &&
           watch.elapsed() < patience && reply.data.size() < longest_line) {
      const std::size_t searched = reply.data.size();
      const auto message = remote.receive();
      reply.take(message);
      end = reply.data.find('\n', searched);
      if (!message && !remote.has_ended()) remote.wait(-1, tick);
    }
  });
  request.timeout = patience;
  request.most_attempts = 1;
  client.send(request, "forward a port to pod " + pod.name);
  if (end != std::string::npos) return reply.data.substr(0, end);
  if (!reply.error.empty()) throw unreachable_port(pod, port, reply.error);
  throw unreachable_port(pod, port,
                         watch.elapsed() < patience
                             ? "it gave no whole answer"
                             : "it did not answer in " + format_duration(patience));
}

}  // namespace slipway::kube
