#include "io/http/retry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/text.hpp"

namespace slipway::http {
namespace {

bool is_repeatable(const Request& request) {
  return request.repeatable || (request.method != "POST" && request.method != "PATCH");
}

bool is_transient_status(int status) {
  return status == 408 || status == 500 || status == 502 || status == 503 || status == 504;
}

// Refused before anything was done. Compute Engine reports its rate limits as 403.
bool is_throttled(const Response& response) {
  const auto says = [&](const char* words) { return response.body.contains(words); };
  return response.status == 429 || (response.status == 403 && (says("ateLimitExceeded\"") ||
                                                               says(" per minute' of service")));
}

}  // namespace

bool should_retry(const Request& request, const Response& response) {
  return is_throttled(response) || (is_transient_status(response.status) && is_repeatable(request));
}

bool should_retry(const Request& request, const TransportError& error) {
  if (error.stage() == TransportError::Stage::unreached) return true;
  // Part of a stream may have been delivered; only its reader knows where to resume.
  return error.stage() == TransportError::Stage::cut_off && is_repeatable(request) &&
         !request.on_data && !request.on_socket;
}

bool is_transient(const std::exception& error) {
  if (const auto* lost = dynamic_cast<const TransportError*>(&error)) {
    return lost->stage() != TransportError::Stage::hopeless;
  }
  return status_of(error) == 429 || is_transient_status(status_of(error));
}

TransportError garbled(const Error& error) {
  return {{ErrorCode::unavailable, error.what(), error.cause(),
           "try again, and check any proxy on the way"},
          TransportError::Stage::cut_off};
}

Json object_in(std::string_view body, std::string_view source) try {
  Json value = parse_json(body, source);
  if (value.is_object()) return value;
  throw Error(ErrorCode::invalid_input, fmt::format("cannot use {}", source),
              "it is not a JSON object");
} catch (const Error& error) {
  throw garbled(error);
}

Duration backoff(int attempt, double jitter, const std::string& retry_after) {
  const auto ceiling = std::min<Duration>(200ms * (1 << std::min(attempt - 1, 10)), 10s);
  const std::chrono::seconds asked(
      std::clamp<std::int64_t>(parse_integer(retry_after).value_or(0), 0, 60));
  return asked + std::chrono::duration_cast<Duration>(ceiling * (1 + jitter) / 2);
}

double random_jitter() {
  thread_local std::minstd_rand generator{std::random_device{}()};
  return std::uniform_real_distribution()(generator);
}

}  // namespace slipway::http
