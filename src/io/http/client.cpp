#include "io/http/client.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "base/console.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "io/http/driver.hpp"
#include "io/http/multiplexer.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "io/http/websocket.hpp"

namespace slipway::http {

namespace {

// Bodies are left out: they hold keys, tokens and users' variables.
void trace(const Request& request, const std::string& outcome, Duration took) {
  std::string text = fmt::format("http: {} {} -> {} in {} ms", request.method,
                                 without_secrets(request.url), outcome, took.count());
  for (const auto& [name, value] : request.headers) {
    text += fmt::format("\n      {}: {}", name, names_a_secret(name) ? masked : value);
  }
  console::note(text);
}

// A refusal is shown to the user, and a proxy's may quote the request.
void mask_credential(const Request& request, Response& response) {
  // Anything shorter could be an ordinary word.
  constexpr std::size_t shortest = 16;
  const auto header = request.headers.find("Authorization");
  if (response.ok() || header == request.headers.end()) return;
  const std::string credential = header->second.substr(header->second.find(' ') + 1);
  if (credential.size() >= shortest) response.body = replace_all(response.body, credential, masked);
}

}  // namespace

Client::Client(bool trace)
    : trace_(trace),
      driver_(std::make_unique<Driver>()),
      multiplexer_(std::make_unique<Multiplexer>()) {
  // Without HTTP/2, as behind some proxies, each worker's log needs a connection. That is more than
  // the usual limit of 1,024 files, or 256 on macOS, which may refuse more than 10,240.
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  for (const rlim_t wanted : {rlim_t{65536}, rlim_t{10240}}) {
    const rlimit raised{std::min(files.rlim_max, wanted), files.rlim_max};
    if (raised.rlim_cur <= files.rlim_cur || ::setrlimit(RLIMIT_NOFILE, &raised) == 0) return;
  }
}
Client::~Client() = default;

void Client::report(const Request& request, Response& response, Duration took) const {
  mask_credential(request, response);
  if (trace_) trace(request, std::to_string(response.status), took);
}

void Client::report(const Request& request, const TransportError& error, Duration took) const {
  if (trace_) trace(request, error.cause(), took);
}

void Client::connect_ahead(const std::string& url, const Route& route) {
  driver_->shake_hands({.url = url, .route = route});
}

// A WebSocket is driven by its own thread, and shares no connection.
Response Client::upgrade(const Request& request) {
  constexpr int switching_protocols = 101;
  Transfer transfer(request);
  transfer.finish(curl_easy_perform(transfer.handle()));
  if (transfer.status() < 300) {
    if (transfer.result().status != switching_protocols) {
      throw Error(ErrorCode::unavailable, "cannot open a WebSocket to " + origin_of(request.url),
                  "it gave a plain reply", "check that any proxy on the way passes WebSockets");
    }
    WebSocket socket(transfer.handle());
    request.on_socket(socket);
    return {.status = 200};
  }
  // libcurl drops the body of a refusal, which a plain request gets again.
  Request plain = request;
  plain.on_socket = nullptr;
  Response refusal = send_once(plain);
  if (refusal.status == transfer.status()) return refusal;
  return {.status = transfer.status(), .body = "it would not open a WebSocket"};
}

Response Client::send_once(const Request& request) {
  if (request.on_socket) return upgrade(request);
  // The transfer must end before its request does.
  const auto destroy = [this](Transfer* it) {
    const auto done = std::make_shared<std::promise<void>>();
    const auto destroyed = done->get_future();
    driver_->end(*it, [it, done] {
      std::default_delete<Transfer>()(it);
      done->set_value();
    });
    destroyed.wait();
  };
  const std::unique_ptr<Transfer, decltype(destroy)> transfer(new Transfer(request), destroy);
  driver_->start(*transfer);
  while (!request.stop.stop_requested()) {
    const auto piece = transfer->next_piece();
    if (!piece) break;
    driver_->resume(*transfer);
    if (!request.on_data(*piece)) return {.status = 200};
  }
  return request.stop.stop_requested() ? Response{.status = 200} : transfer->result();
}

Response Client::send(const Request& request) {
  for (int attempt = 1;; ++attempt) {
    const bool last = attempt >= request.most_attempts;
    const Stopwatch watch;
    std::string retry_after;
    try {
      Response response = send_once(request);
      report(request, response, watch.elapsed());
      if (last || !should_retry(request, response)) return response;
      retry_after = response.header("retry-after");
    } catch (const TransportError& error) {
      report(request, error, watch.elapsed());
      if (last || !should_retry(request, error)) throw;
      if (watch.elapsed() > 5s) {
        console::note(
            fmt::format("{} in {}; trying again", error.what(), format_duration(watch.elapsed())));
      }
    }
    const Duration pause = backoff(attempt, random_jitter(), retry_after);
    if (pause > 5s) {
      console::note(fmt::format("{} is busy; trying again in {}", origin_of(request.url),
                                format_duration(pause)));
    }
    std::this_thread::sleep_for(pause);
  }
}

Response send_authorized(Client& client, Request request, const TokenSource& tokens) {
  const std::string token = tokens ? tokens("") : "";
  if (token.empty()) return client.send(request);
  request.headers["Authorization"] = "Bearer " + token;
  Response response = client.send(request);
  if (response.status != 401) return response;
  const std::string fresh = tokens(token);
  if (fresh == token) return response;
  request.headers["Authorization"] = "Bearer " + fresh;
  return client.send(request);
}

}  // namespace slipway::http
