#include "controller/recovery/courier.hpp"

#include <fmt/format.h>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "decide/recovery/notices.hpp"
#include "io/http/url.hpp"

namespace slipway::controller {
namespace {

constexpr Duration webhook_patience = 30s;

struct PostOutcome {
  // Empty if it arrived.
  std::string problem;
  std::optional<Duration> pause;
};

// Throws if there is none that may be used.
std::string address_of(kube::Client& kube, const std::string& name) {
  const auto secret = kube.get<k8s::ConfigMap>(recovery::addresses_secret);
  const std::string address = secret ? from_base64(value_of(secret->data, name), "the Secret") : "";
  recovery::check_address(address);
  return address;
}

// Slack says what is wrong in a word, such as channel_is_archived. Others may quote the address.
std::string refusal_in(const http::Response& reply, const std::string& address) {
  const std::string word(trim(reply.body));
  const bool is_told = is_lower_word(word, "_", 40) && !address.contains(word);
  return fmt::format("it answered {}{}{}", reply.status, is_told ? " " + word : "",
                     reply.status / 100 == 3 ? ", and redirects are not followed" : "");
}

PostOutcome post(http::Client& http, const std::string& address, const Letter& letter,
                 const std::stop_token& stop) try {
  const http::Response reply = http.send({.method = "POST",
                                          .url = address,
                                          .headers = {{"Content-Type", "application/json"}},
                                          .body = compact_json(letter.body),
                                          .timeout = webhook_patience,
                                          .most_attempts = 1,
                                          .on_data = [](std::string_view) { return false; },
                                          .stop = stop});
  if (reply.ok()) return {};
  return {refusal_in(reply, address),
          recovery::pause_after(letter.tries, reply.status, reply.header("retry-after"))};
} catch (const http::TransportError& error) {
  // For some services, the host's name is the secret.
  const std::string cause =
      replace_all(lower_case(error.cause()), lower_case(http::host_of(address)), "its host");
  // One that was sent and not answered may have arrived, and is not sent twice.
  const bool is_unsent = error.stage() == http::TransportError::Stage::unreached;
  return {"it did not answer: " + cause,
          is_unsent ? recovery::pause_after(letter.tries, 0, "") : std::nullopt};
}

}  // namespace

void Courier::send(kube::Client& kube, Letter letter) {
  const std::scoped_lock lock(mutex_);
  Route& route = routes_[letter.destination];
  route.letters.emplace(std::chrono::steady_clock::now(), std::move(letter));
  if (!route.thread.joinable()) {
    route.thread = std::jthread(
        [this, &kube, &route](const std::stop_token& stop) { serve(kube, route, stop); });
  }
  added_.notify_all();
}

void Courier::serve(kube::Client& kube, Route& route, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !route.letters.empty(); }) &&
         !stop.stop_requested()) {
    if (const auto due = route.letters.begin()->first; due > std::chrono::steady_clock::now()) {
      added_.wait_until(lock, stop, due, [&] { return route.letters.begin()->first < due; });
      continue;
    }
    Letter letter = std::move(route.letters.extract(route.letters.begin()).mapped());
    lock.unlock();
    ++letter.tries;
    const std::optional<Duration> pause = deliver(kube, letter, stop);
    if (stop.stop_requested()) return;
    if (!pause) letter.done();
    lock.lock();
    if (pause) route.letters.emplace(std::chrono::steady_clock::now() + *pause, std::move(letter));
  }
}

std::optional<Duration> Courier::deliver(kube::Client& kube, const Letter& letter,
                                         const std::stop_token& stop) {
  const std::string& name = letter.destination;
  PostOutcome outcome;
  try {
    outcome = post(http_, address_of(kube, name), letter, stop);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    outcome.problem = error.sentence();
    if (error.code() != ErrorCode::usage)
      outcome.pause = recovery::pause_after(letter.tries, 0, "");
  }
  if (stop.stop_requested()) return std::nullopt;
  if (!outcome.problem.empty())
    console::warn(fmt::format("cannot post to destination {}: {}", name, outcome.problem));
  try {
    const recovery::Delivery delivery{.time = format_time(now()), .problem = outcome.problem};
    kube.patch(recovery::destinations_map, delivery_report(name, delivery, letter.is_test));
  } catch (const std::exception& exception) {
    console::warn(as_error(exception).sentence());
  }
  return letter.is_test ? std::nullopt : outcome.pause;
}

}  // namespace slipway::controller
