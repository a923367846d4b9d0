#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/time.hpp"

namespace slipway::http {

class WebSocket;

// How to reach and trust one server. All certificates and keys are PEM.
struct Route {
  // Trusted instead of the system's store.
  std::string authority;
  std::string client_certificate;
  std::string client_key;
  bool skip_verification = false;
  // The name that is asked for and checked in the certificate, if it is not the URL's host.
  std::string server_name;
  // For each request, and never traced. A name may come several times.
  std::vector<std::pair<std::string, std::string>> headers;
  // Unset follows the usual proxy variables; empty is a direct connection.
  std::optional<std::string> proxy;
  Duration connect_timeout = 10s;

  bool operator==(const Route&) const = default;
};

// A body that is read from an open file as it is sent.
struct FileBody {
  int descriptor = -1;
  std::int64_t size = 0;
  // Where in the file it starts.
  std::int64_t offset = 0;
};

struct Request {
  std::string method = "GET";
  std::string url;
  StringMap headers;
  std::string body;
  std::optional<FileBody> file;
  Route route;
  // For the whole exchange; zero is no limit.
  Duration timeout = 60s;
  // For a connection on which nothing moves.
  Duration stall_timeout = 60s;
  // Says that a POST or PATCH does no harm when it takes effect twice.
  bool repeatable = false;
  int most_attempts = 6;
  // Takes a successful reply's body as it arrives, on the caller's thread. False hangs up.
  std::function<bool(std::string_view)> on_data;
  // Hangs up on a stream that `on_data` is waiting for.
  std::stop_token stop;
  // On a shared HTTP/2 connection, a server may send megabytes of each stream ahead of its reader.
  bool own_connection = false;
  // For a Stream that is one of many, or lasts long: about how many bytes the server may send ahead
  // of the reader, and at least 8 KiB. It grows for the busiest streams, by a few MiB in all.
  std::size_t window = 0;
  // The reply's body takes over this text's memory, which spares a large one the cost of fresh.
  std::string* spare = nullptr;
  // Makes this a WebSocket, which lasts until the function returns.
  std::function<void(WebSocket&)> on_socket;
};

struct Response {
  int status = 0;
  // Names are in lower case.
  StringMap headers;
  std::string body;

  bool ok() const { return status / 100 == 2; }
  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

// No whole reply arrived.
class TransportError : public Error {
 public:
  enum class Stage {
    // The server never saw the request.
    unreached,
    // The server may have acted on it.
    cut_off,
    // Trying again cannot help: an untrusted certificate, say.
    hopeless,
  };

  TransportError(const Error& error, Stage stage) : Error(error), stage_(stage) {}
  Stage stage() const { return stage_; }

 private:
  Stage stage_;
};

inline ErrorCode code_of_status(int status) {
  if (status == 401) return ErrorCode::unauthenticated;
  if (status == 403) return ErrorCode::permission_denied;
  if (status == 404) return ErrorCode::not_found;
  if (status == 409 || status == 412) return ErrorCode::conflict;
  return status == 429 || status >= 500 ? ErrorCode::unavailable : ErrorCode::rejected;
}

// The server answered, and said no.
class StatusError : public Error {
 public:
  // Give the error the code `code_of_status(status)`, unless the reply tells more.
  StatusError(const Error& error, int status, std::string reason)
      : Error(error), status_(status), reason_(std::move(reason)) {}
  int status() const { return status_; }
  // The server's own code, such as FAILED_PRECONDITION or AlreadyExists.
  const std::string& reason() const { return reason_; }

 private:
  int status_;
  std::string reason_;
};

// The status with which a server refused, or 0 for any other failure.
inline int status_of(const std::exception& error) {
  const auto* refusal = dynamic_cast<const StatusError*>(&error);
  return refusal != nullptr ? refusal->status() : 0;
}

}  // namespace slipway::http
