#pragma once

#include "io/http/message.hpp"

// When a request may be sent again, and after how long.
namespace slipway::http {

bool should_retry(const Request& request, const Response& response);
bool should_retry(const Request& request, const TransportError& error);

// Whether waiting could cure the failure: for callers that wait out an outage.
bool is_transient(const std::exception& error);

// A reply that cannot be parsed was cut short, or written by a proxy. This turns the parser's error
// into a transient one, as if the reply had been lost.
TransportError garbled(const Error& error);
// The JSON object in a successful reply, which `source` names. Throws `garbled` if there is none.
Json object_in(std::string_view body, std::string_view source);

// The pause after `attempt` tries. `jitter`, from 0 to 1, spreads clients apart.
// `retry_after` is the reply's header of that name, if any.
Duration backoff(int attempt, double jitter, const std::string& retry_after);
double random_jitter();

}  // namespace slipway::http
