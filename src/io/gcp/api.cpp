#include "io/gcp/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/console.hpp"
#include "base/text.hpp"
#include "io/auth/gcloud_settings.hpp"
#include "io/gcp/quota_project.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "model/gke/operation.hpp"
#include "model/gke/refusals.hpp"
#include "model/gke/resource_kinds.hpp"

namespace slipway::gcp {
namespace {

struct ListPage : View {
  std::string next_token = at("nextPageToken");
  std::vector<gke::Status> errors = at("executionErrors");
  std::vector<std::string> unreachable =
      at(at("unreachable").exists() ? "unreachable" : "unreachables");
};

// The most specific of the codes that the error carries.
std::string reason_of(const gke::Status& error) {
  for (const auto* list : {&error.details, &error.errors}) {
    for (const gke::Status::Detail& detail : *list) {
      if (!detail.reason.empty()) return detail.reason;
    }
  }
  return error.status;
}

bool is_rate_limit(int status, const std::string& message) {
  return status == 429 &&
         (message.contains("per minute") || !lower_case(message).contains("quota"));
}

ErrorCode code_of(int status, const std::string& reason, const std::string& message) {
  const bool may_be_shortage = status == 403 || (status == 429 && !is_rate_limit(status, message));
  if (const auto shortage = shortage_in(message); shortage && may_be_shortage) return *shortage;
  if (is_api_disabled(reason) || reason == "FAILED_PRECONDITION" ||
      reason == gke::refusal::billing_disabled || reason == gke::refusal::needs_quota_project) {
    return ErrorCode::failed_precondition;
  }
  if (reason == "ALREADY_EXISTS" || reason == "alreadyExists") return ErrorCode::already_exists;
  return http::code_of_status(status);
}

std::string advice(int status, const std::string& reason, const std::string& message,
                   const std::string& role, const std::string& identity) {
  if (status == 401) return "log in again with `gcloud auth application-default login`";
  if (std::string remedy = gke::remedy_for_reason(reason); !remedy.empty()) return remedy;
  if (is_api_disabled(reason))
    return "enable that API with `slipway project setup --apis-only --api NAME`, or prepare a new "
           "project with `slipway project setup --zone ZONE`";
  if (message.contains("Identity Pool does not exist"))
    return "turn Workload Identity on first: `slipway cluster create` with "
           "--enable-workload-identity";
  if (is_rate_limit(status, message)) return "wait a minute, and run the command again; it resumes";
  // GKE also answers 403 when quota is short.
  if (lower_case(message).contains("quota")) {
    return "ask for more quota, or for fewer slices, another zone or another capacity type";
  }
  if (status == 404) return "check the name and --project, and run the command again";
  if (status != 403) return status >= 500 ? "run the command again; it resumes" : "";
  return fmt::format("check --project, or ask its owner to grant {} to {}",
                     role.empty() ? "a role that allows it" : role, identity);
}

bool is_read(const http::Request& request) { return request.method == "GET" || request.repeatable; }

std::string attempt_of(const http::Request& request, const std::string& path) {
  const char* verb = is_read(request)                                   ? "read"
                     : request.method == "DELETE"                       ? "delete"
                     : request.method == "PUT" || path.contains(":set") ? "change"
                                                                        : "add to";
  const std::string resource = gke::resource_name_in(path);
  return fmt::format("{} {}", verb, resource.substr(0, resource.find('?')));
}

// A list may answer 200 although some locations were unreachable, or part of its query failed.
void check_complete(const ListPage& page, const std::string& path) {
  if (!page.errors.empty()) {
    throw Error(ErrorCode::unavailable, "Google could only partly " + attempt_of({}, path),
                page.errors.front().message, "try again");
  }
  for (const std::string& place : page.unreachable) {
    console::warn(fmt::format("Google did not answer for {}; what is shown may have gaps", place));
  }
}

}  // namespace

http::StatusError explain_refusal(const http::Response& response, const http::Request& request,
                                  const std::string& path, const std::string& identity) {
  const auto error = decode<gke::Status>(field(try_parse_json(response.body), {"error"}));
  const std::string reason = gke::true_reason(reason_of(error), error.message);
  std::string message = error.message;
  if (message.empty()) message = trim(response.body.substr(0, 200));
  // Compute Engine's 403 for a rate limit must not pass for a lack of permission, or of capacity.
  const int status =
      response.status == 403 && http::should_retry({}, response) ? 429 : response.status;
  const std::string role = gke::role_for_denial(path, is_read(request), message);
  return {
      {code_of(status, reason, message),
       fmt::format("Google refused to {} (HTTP {})", attempt_of(request, path), response.status),
       message, advice(status, reason, message, role, identity)},
      status,
      reason};
}

std::string service_root(const std::string& service, const std::string& sandbox_root) {
  if (!sandbox_root.empty()) return sandbox_root + service + "/";
  // A regional service, such as us-central1-aiplatform, has one override for all regions.
  std::string root =
      auth::gcloud_setting("api_endpoint_overrides/" + service.substr(service.rfind('-') + 1));
  if (root.empty()) return fmt::format("https://{}.googleapis.com/", service);
  if (!root.ends_with('/')) root += '/';
  // An override may hold the API's own base path, which our paths repeat.
  const std::string base_path = service + "/v1/";
  return root.ends_with("/" + base_path) ? root.substr(0, root.size() - base_path.size()) : root;
}

std::optional<ErrorCode> shortage_in(const std::string& message) {
  const std::string text = lower_case(message);
  const auto says = [&](auto... words) { return (text.contains(words) || ...); };
  if (says("quota_exceeded") || (says("quota") && says("insufficient", "exceeded")))
    return ErrorCode::quota_exceeded;
  if (says("stockout", "resource_pool_exhausted", "resource is exhausted", "lack of capacity",
           "does not have available resources", "does not have enough resources")) {
    return ErrorCode::stockout;
  }
  return std::nullopt;
}

Api::Api(http::Client& client, auth::Credentials& credentials, std::string sandbox_root,
         std::string project)
    : client_(client),
      credentials_(credentials),
      sandbox_root_(std::move(sandbox_root)),
      project_(std::move(project)),
      quota_setting_(sandbox_root_.empty() ? auth::gcloud_setting("billing/quota_project") : ""),
      lookout_([this](const std::string& collection) -> Json {
        const Json page = get_within(collection, 20s);
        return field(page, {last_part(collection)});
      }) {}

http::Response Api::send_charged(http::Request request, const std::string& path) {
  const std::string service = path.substr(0, path.find('/'));
  const auth::Login& login = credentials_.login();
  std::vector<std::string> order = quota_projects(service, login, quota_setting_, project_);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = accepted_.find(service); known != accepted_.end())
      std::ranges::rotate(order, std::ranges::find(order, known->second));
  }
  std::optional<http::StatusError> telling;
  for (const std::string& charged : order) {
    request.headers.erase("X-Goog-User-Project");
    if (!charged.empty()) request.headers["X-Goog-User-Project"] = charged;
    http::Response response = http::send_authorized(client_, request, credentials_.source());
    if (response.ok()) {
      const std::scoped_lock lock(mutex_);
      accepted_[service] = charged;
      return response;
    }
    const http::StatusError refusal = explain_refusal(response, request, path, login.identity);
    // That a quota project is needed says less than why one was turned down.
    if (!telling || refusal.reason() != gke::refusal::needs_quota_project) telling.emplace(refusal);
    if (!blames_quota_project(refusal, charged, project_)) break;
  }
  throw http::StatusError(telling.value());
}

std::string Api::url_of(const std::string& path) const {
  const auto slash = path.find('/');
  const std::scoped_lock lock(mutex_);
  // Finding an override reads gcloud's files, which a copy cannot do for each of its objects.
  std::string& root = roots_[path.substr(0, slash)];
  if (root.empty()) root = service_root(path.substr(0, slash), sandbox_root_);
  return root + path.substr(slash + 1);
}

http::Response Api::exchange(http::Request request, const std::string& path) {
  request.url = url_of(path);
  return send_charged(std::move(request), path);
}

Json Api::send(http::Request request, const std::string& path, const Json& body) {
  if (!body.is_null()) {
    request.headers["Content-Type"] = "application/json";
    request.body = compact_json(body);
  }
  const auto response = exchange(std::move(request), path);
  return response.status == 204 ? Json() : http::object_in(response.body, "Google's reply");
}

Json Api::call(const std::string& method, const std::string& path, const Json& body) {
  return send({.method = method}, path, body);
}

Json Api::call_once(const std::string& method, const std::string& path, const Json& body) {
  return send({.method = method, .most_attempts = 1}, path, body);
}

Json Api::get(const std::string& path) { return call("GET", path, nullptr); }

Json Api::get_within(const std::string& path, Duration limit, const std::stop_token& stop) {
  return send({.timeout = limit, .most_attempts = 1, .stop = stop}, path, nullptr);
}

Json Api::ask(const std::string& path, const Json& body) {
  return send({.method = "POST", .repeatable = true}, path, body);
}

Json Api::list(const std::string& path, const std::string& key) {
  Json entries = Json::array();
  std::string token;
  do {
    const Json page = get(http::with_query(path, {{"pageToken", token}}));
    const auto about = decode<ListPage>(page);
    check_complete(about, path);
    for (const Json& entry : field(page, {key})) entries.push_back(entry);
    token = about.next_token;
  } while (!token.empty());
  return entries;
}

Json Api::get_if_present(const std::string& path) try {
  return get(path);
} catch (const http::StatusError& error) {
  if (error.status() == 404) return nullptr;
  throw;
}

}  // namespace slipway::gcp
