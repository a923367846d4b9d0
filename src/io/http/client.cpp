#include "io/http/client.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <random>
#include <set>
#include <thread>
#include <utility>

#include "base/console.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"
#include "io/http/transfer.hpp"
#include "io/http/url.hpp"
#include "io/http/websocket.hpp"

namespace slipway::http {

// The one thread that touches libcurl's connections. Others hand it tasks.
class Client::Driver {
 public:
  ~Driver() {
    stopping_ = true;
    curl_multi_wakeup(multi_);
    thread_.join();
    for (Handshake& handshake : handshakes_) release(handshake.transfer);
    handshakes_.clear();
    curl_multi_cleanup(multi_);
  }

  void start(Transfer& transfer) {
    post([&] {
      active_.insert(&transfer);
      curl_multi_add_handle(multi_, transfer.handle());
    });
  }

  void shake_hands(Request request) {
    post([this, request = std::move(request)] {
      Transfer& transfer = handshakes_.emplace_back(request).transfer;
      // This ends the transfer just before its request, and an HTTP/2 connection stays open.
      const auto stop = +[](void*, char*, char*, int, int) { return int{CURL_PREREQFUNC_ABORT}; };
      curl_easy_setopt(transfer.handle(), CURLOPT_PREREQFUNCTION, stop);
      active_.insert(&transfer);
      curl_multi_add_handle(multi_, transfer.handle());
    });
  }

  void resume(Transfer& transfer) {
    post([this, resumed = &transfer] {
      if (active_.contains(resumed)) curl_easy_pause(resumed->handle(), CURLPAUSE_CONT);
    });
  }

  // On the driver's thread, since even a finished handle shares non-atomic reference counts with
  // the connection that it used.
  void destroy(Transfer* transfer) {
    const auto done = std::make_shared<std::promise<void>>();
    const auto destroyed = done->get_future();
    post([this, transfer, done] {
      release(*transfer);
      std::default_delete<Transfer>()(transfer);
      done->set_value();
    });
    destroyed.wait();
  }

 private:
  struct Handshake {
    Request request;
    Transfer transfer{request};
  };

  void post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    curl_multi_wakeup(multi_);
  }

  void release(Transfer& transfer) {
    if (active_.erase(&transfer) > 0) curl_multi_remove_handle(multi_, transfer.handle());
  }

  void run() {
    while (!stopping_) {
      std::unique_lock lock(mutex_);
      const auto tasks = std::exchange(tasks_, {});
      lock.unlock();
      for (const auto& task : tasks) task();

      int count = 0;
      curl_multi_perform(multi_, &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
        Transfer* transfer = nullptr;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        const CURLcode code = message->data.result;
        release(*transfer);
        transfer->finish(code);
      }
      curl_multi_poll(multi_, nullptr, 0, 1000, nullptr);
    }
  }

  CURLM* multi_ = (curl_global_init(CURL_GLOBAL_DEFAULT), curl_multi_init());
  std::set<Transfer*> active_;
  std::list<Handshake> handshakes_;
  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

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

double random_jitter() {
  thread_local std::minstd_rand generator{std::random_device{}()};
  return std::uniform_real_distribution()(generator);
}

}  // namespace

Client::Client(bool trace) : trace_(trace), driver_(std::make_unique<Driver>()) {
  // A connection to each worker of a large run is more than the usual limit of 1,024 files.
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}
Client::~Client() = default;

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
  const auto destroy = [this](Transfer* it) { driver_->destroy(it); };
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
      mask_credential(request, response);
      if (trace_) trace(request, std::to_string(response.status), watch.elapsed());
      if (last || !should_retry(request, response)) return response;
      retry_after = response.header("retry-after");
    } catch (const TransportError& error) {
      if (trace_) trace(request, error.cause(), watch.elapsed());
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
