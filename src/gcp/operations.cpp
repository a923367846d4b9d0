#include "gcp/operations.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "http/retry.hpp"
#include "support/poll.hpp"
#include "support/text.hpp"

namespace slipway::gcp {
namespace {

// GKE has been seen to take 35 minutes to report a stock-out.
constexpr Duration patience = 2h;
// How long a change may be turned away by other operations, or by outages.
constexpr Duration patience_to_start = 30min;
constexpr int most_faults_in_a_row = 30;

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }
std::string collection_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// Operations sit beside the resources of their location or region.
std::string operation_path(const std::string& path, const Json& operation) {
  const auto scope = std::min(path.find("/locations/"), path.find("/regions/"));
  const auto end = path.find('/', path.find('/', scope + 1) + 1);
  return path.substr(0, end) + "/operations/" + text_field(operation, {"name"});
}

bool is_clash(const http::StatusError& error) {
  return error.reason() == "CLUSTER_ALREADY_HAS_OPERATION" ||
         error.reason() == "operationInProgress" || error.reason() == "resourceNotReady" ||
         (error.status() == 400 && (error.cause().contains("incompatible operation") ||
                                    error.cause().contains("wait and try again")));
}

// Polls through clashes and short outages.
void persist(const std::string& path, Duration limit, const std::function<bool()>& done) {
  int faults = 0;
  std::string last_refusal = "Google is still working on it";
  const bool finished = poll_until(limit, [&] {
    try {
      const bool result = done();
      faults = 0;
      return result;
    } catch (const Error& error) {
      const auto* refusal = dynamic_cast<const http::StatusError*>(&error);
      // Too many operations at once is a 429, which lasts until one of them ends.
      const bool turned_away =
          refusal != nullptr && (is_clash(*refusal) || refusal->status() == 429);
      if (!turned_away && (!http::is_transient(error) || ++faults > most_faults_in_a_row)) throw;
      last_refusal = error.cause();
      return false;
    }
  });
  if (!finished) {
    throw Error(fmt::format("gave up on {} after {}", name_of(path), format_duration(limit)),
                last_refusal, "run the command again; it resumes");
  }
}

Error failed(const std::string& what, const std::string& cause) {
  const std::string text = lower_case(cause);
  const bool no_capacity = text.contains("stockout") || text.contains("exhausted") ||
                           text.contains("lack of capacity") || text.contains("quota");
  return {what, cause,
          no_capacity ? "try later, or ask for fewer slices, another zone or another capacity type"
                      : "run the command again; what succeeded is kept"};
}

void await_operation(Api& api, const std::string& path, Json operation, const std::string& verb) {
  const std::string location = operation_path(path, operation);
  persist(path, patience, [&] {
    if (text_field(operation, {"status"}) != "DONE") operation = api.get(location);
    return text_field(operation, {"status"}) == "DONE";
  });
  if (const auto failure = failure_of(operation)) {
    throw failed(fmt::format("Google could not {} {}", verb, name_of(path)), *failure);
  }
}

// The operation, or null when the refusal `already` shows that the change was made before: by
// another run, or by an attempt whose reply was lost. That refusal also makes resending safe.
Json start(Api& api, const std::string& method, const std::string& path, const Json& body,
           int already) {
  Json operation;
  persist(path, patience_to_start, [&] {
    try {
      operation = api.call(method, path, body);
    } catch (const http::StatusError& error) {
      if (error.status() != already || is_clash(error)) throw;
    }
    return true;
  });
  return operation;
}

}  // namespace

std::optional<std::string> failure_of(const Json& operation) {
  std::vector<std::string> messages;
  for (const Json& entry : field(operation, {"error", "errors"})) {
    messages.push_back(text_field(entry, {"code"}) + ": " + text_field(entry, {"message"}));
  }
  if (!messages.empty()) return fmt::to_string(fmt::join(messages, "; "));
  if (auto message = text_field(operation, {"error", "message"}); !message.empty()) return message;
  if (auto message = text_field(operation, {"statusMessage"}); !message.empty()) return message;
  if (integer_field(operation, {"error", "code"}) != 0) return compact_json(operation["error"]);
  return std::nullopt;
}

bool create(Api& api, const std::string& path, const Json& body) {
  const Json operation = start(api, "POST", collection_of(path), body, 409);
  if (operation.is_null()) {
    await_ready(api, path);
    return false;
  }
  await_operation(api, path, operation, "create");
  return true;
}

void remove(Api& api, const std::string& path) {
  const Json operation = start(api, "DELETE", path, nullptr, 404);
  if (!operation.is_null()) await_operation(api, path, operation, "delete");
}

void await_ready(Api& api, const std::string& path) {
  persist(path, patience, [&] {
    const Json resource = api.get(path);
    const std::string status = text_field(resource, {"status"});
    if (status == "ERROR" || status == "STOPPING" || status == "INVALID") {
      std::string cause = "its status is " + status;
      for (const Json& condition : field(resource, {"conditions"})) {
        cause += "; " + text_field(condition, {"message"});
      }
      throw failed(name_of(path) + " did not come up", cause);
    }
    return status != "PROVISIONING" && status != "CREATING";
  });
}

void await_gone(Api& api, const std::string& path) {
  // Any other status belongs to a successor that somebody has made in the meantime.
  persist(path, patience,
          [&] { return text_field(api.get_if_present(path), {"status"}) != "STOPPING"; });
}

}  // namespace slipway::gcp
