#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "io/auth/credentials.hpp"
#include "io/gcp/lookout.hpp"
#include "io/http/client.hpp"

namespace slipway::gcp {

// Where a service's paths start: Google's own address, or gcloud's endpoint override.
// With `sandbox_root`, under that instead. Ends in a slash.
std::string service_root(const std::string& service, const std::string& sandbox_root = "");

// Whether a refusal's reason is that the project has not enabled the API.
inline bool is_api_disabled(const std::string& reason) {
  return reason == "SERVICE_DISABLED" || reason == "accessNotConfigured";
}

// ErrorCode::stockout or quota_exceeded, if Google's message tells of one. GKE has no code of its
// own for either, and passes on Compute Engine's inside the message.
std::optional<ErrorCode> shortage_in(const std::string& message);

// A refusal in Google's words, with the step that is likely to cure it.
http::StatusError explain_refusal(const http::Response& response, const http::Request& request,
                                  const std::string& path, const std::string& identity);

// Calls Google's REST APIs. A path starts with the service's name and goes on as the API's
// documents give it: "container/v1beta1/projects/...", "compute/compute/v1/projects/...".
class Api {
 public:
  // `project` is the one that the command works on.
  Api(http::Client& client, auth::Credentials& credentials, std::string sandbox_root,
      std::string project);

  // Throws http::StatusError on a refusal.
  Json call(const std::string& method, const std::string& path, const Json& body);
  // The same, but a request that may have arrived is never sent again.
  Json call_once(const std::string& method, const std::string& path, const Json& body);
  Json get(const std::string& path);
  // For what a command can do without: it is tried once, and for no longer than `limit`.
  Json get_within(const std::string& path, Duration limit, const std::stop_token& stop = {});
  // A POST that only reads.
  Json ask(const std::string& path, const Json& body);
  // The entries under `key` of every page.
  Json list(const std::string& path, const std::string& key = "items");
  // Null if it does not exist.
  Json get_if_present(const std::string& path);

  // For what is not JSON. It fills in the request's `url`, and throws on a refusal.
  http::Response exchange(http::Request request, const std::string& path);
  std::string url_of(const std::string& path) const;
  // For an address that Google has given, and that needs no login.
  http::Client& client() const { return client_; }
  // For GKE's operations and node pools.
  Lookout& lookout() { return lookout_; }

 private:
  Json send(http::Request request, const std::string& path, const Json& body);
  // Tries each project that the call could be charged to, until one is accepted.
  http::Response send_charged(http::Request request, const std::string& path);

  http::Client& client_;
  auth::Credentials& credentials_;
  std::string sandbox_root_;
  std::string project_;
  std::string quota_setting_;
  mutable std::mutex mutex_;
  mutable StringMap roots_;
  // By service, the quota project that it last accepted.
  StringMap accepted_;
  Lookout lookout_;
};

}  // namespace slipway::gcp
