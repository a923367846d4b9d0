#include "io/gcp/operations.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "model/gke/resource_kinds.hpp"

namespace slipway::gcp {
namespace {

// GKE has been seen to take 35 minutes to report a stock-out.
constexpr Duration patience = 2h;
// How long a change may be turned away by other operations, or by outages.
constexpr Duration patience_to_start = 30min;
constexpr int most_faults_in_a_row = 30;

struct ObjectPage : View {
  struct Object : View {
    std::string name = at("name");
    std::string generation = at("generation");
  };
  std::vector<Object> items = at("items");
  std::string next_token = at("nextPageToken");
};

// GKE's and Compute Engine's operations sit beside the resources of their scope. Those of other
// services are named by their whole path.
std::string operation_path(const std::string& path, const std::string& name) {
  if (name.contains('/')) return path.substr(0, path.find('/', path.find('/') + 1) + 1) + name;
  const auto scope =
      std::min({path.find("/locations/"), path.find("/regions/"), path.find("/zones/")});
  if (scope == std::string::npos) {
    return path.substr(0, path.find("/global/")) + "/global/operations/" + name;
  }
  return path.substr(0, path.find('/', path.find('/', scope + 1) + 1)) + "/operations/" + name;
}

// Whether the refusal only means that another operation is under way.
bool is_busy(const http::StatusError& error) {
  const auto says = [&](auto... words) { return (error.cause().contains(words) || ...); };
  return error.reason() == "CLUSTER_ALREADY_HAS_OPERATION" ||
         error.reason() == "operationInProgress" || error.reason() == "resourceNotReady" ||
         // "is not ready" comes from Compute Engine, and GKE passes it on without a reason.
         (error.status() == 400 && says("incompatible operation", "peering operation in progress",
                                        "wait and try again", "' is not ready"));
}

// Polls until `done`, waiting out other operations and short outages.
void keep_trying(const std::string& path, Duration limit, const std::function<bool()>& done) {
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
          refusal != nullptr && (is_busy(*refusal) || refusal->status() == 429);
      if (!turned_away && (!http::is_transient(error) || ++faults > most_faults_in_a_row)) throw;
      last_refusal = error.cause();
      return false;
    }
  });
  if (!finished) {
    throw Error(ErrorCode::timed_out,
                fmt::format("gave up on {} after {}", last_part(path), format_duration(limit)),
                last_refusal, "run the command again; it resumes");
  }
}

// Reads one operation or resource again and again. A plan may wait for a hundred pools at once.
class Poller {
 public:
  Poller(Api& api, std::string path) : api_(api), path_(std::move(path)) {
    const bool is_listed = path_.contains("/operations/") || path_.contains("/nodePools/");
    if (path_.starts_with("container/") && is_listed) wait_.emplace(api.lookout(), path_);
  }

  Json get() {
    Json found = listed();
    return found.is_null() ? api_.get(path_) : std::move(found);
  }
  Json get_if_present() {
    Json found = listed();
    return found.is_null() ? api_.get_if_present(path_) : std::move(found);
  }

 private:
  Json listed() { return wait_ ? wait_->look() : Json(); }

  Api& api_;
  std::string path_;
  std::optional<Lookout::Wait> wait_;
};

// GKE's conditions may have a code, such as GCE_STOCKOUT, that their words do not repeat.
std::string with_conditions(std::string cause,
                            const std::vector<gke::StatusCondition>& conditions) {
  for (const gke::StatusCondition& condition : conditions) {
    for (const std::string& words : {condition.message, condition.code}) {
      if (words != "UNKNOWN" && !cause.contains(words)) cause += "; " + words;
    }
  }
  return cause;
}

// By gRPC's status codes.
ErrorCode code_of(const gke::Status& error) {
  static const std::map<int, ErrorCode> codes = {
      {4, ErrorCode::timed_out},           {5, ErrorCode::not_found},
      {6, ErrorCode::already_exists},      {7, ErrorCode::permission_denied},
      {9, ErrorCode::failed_precondition}, {14, ErrorCode::unavailable}};
  return codes.contains(error.code) ? codes.at(error.code) : ErrorCode::rejected;
}

[[noreturn]] void fail(ErrorCode code, const std::string& what, const std::string& cause) {
  const auto shortage = shortage_in(cause);
  if (!shortage) throw Error(code, what, cause, "run the command again; what succeeded is kept");
  throw NoCapacity(*shortage, what, cause,
                   "try later, ask for fewer slices, or name another zone or capacity type with "
                   "--fallback");
}

// The operation, or null if the HTTP status `already` shows that the change was made before: by
// another run, or by an attempt whose reply was lost. That status also makes resending safe.
Json start(Api& api, const std::string& method, const std::string& path, const Json& body,
           int already) {
  Json operation;
  keep_trying(path, patience_to_start, [&] {
    try {
      operation = api.call(method, path, body);
    } catch (const http::StatusError& error) {
      const bool is_shortage =
          error.code() == ErrorCode::stockout || error.code() == ErrorCode::quota_exceeded;
      if (error.status() == 403 && is_shortage) fail(error.code(), error.what(), error.cause());
      // This 409 means that another change won a race, not that the name is taken.
      if (error.reason() == "ABORTED") return false;
      if (error.status() != already || is_busy(error)) throw;
    }
    return true;
  });
  return operation;
}

// While a deletion waits for its turn, another run may replace the pool. GKE's delete takes no
// precondition, so a pool that was broken and is now healthy is taken for a new one, and is kept.
Json start_removing_pool(Api& api, const std::string& path) {
  Json operation;
  bool was_broken = false;
  keep_trying(path, patience, [&] {
    const auto pool = decode<gke::Resource>(api.get_if_present(path));
    const bool is_broken = pool.status == "ERROR" || pool.status == "STOPPING";
    if (!pool.exists || (was_broken && !is_broken)) return true;
    was_broken = is_broken;
    if (pool.status == "STOPPING") return false;
    try {
      operation = api.call_once("DELETE", path, nullptr);
    } catch (const http::StatusError& error) {
      if (error.status() != 404) throw;
    }
    return true;
  });
  return operation;
}

std::string query_to_create(const std::string& path) {
  // Given the same id, Compute Engine answers a resent request with the first one's operation.
  if (path.starts_with("compute/")) return "?requestId=" + random_uuid();
  if (parent_path(path).ends_with("/instances")) return "?instanceId=" + last_part(path);
  if (parent_path(path).ends_with("/repositories")) return "?repositoryId=" + last_part(path);
  return path.contains('?') ? path.substr(path.find('?')) : "";
}

// Only an empty bucket can be deleted. A page at a time, so that memory stays small.
void empty_bucket(Api& api, const std::string& path) {
  std::string token;
  do {
    const auto page = decode<ObjectPage>(api.get_if_present(
        http::with_query(path + "/o", {{"versions", "true"}, {"pageToken", token}})));
    for_all(page.items, [&](const ObjectPage::Object& object) {
      const std::string version = http::with_query(path + "/o/" + http::percent_encode(object.name),
                                                   {{"generation", object.generation}});
      start(api, "DELETE", version, nullptr, 404);
    });
    token = page.next_token;
  } while (!token.empty());
}

}  // namespace

std::string failure_of(const gke::Operation& operation) {
  const gke::Status& error = operation.error;
  const auto in_words = [](const gke::Status::Detail& it) { return it.code + ": " + it.message; };
  if (!error.errors.empty()) return joined(list_of(error.errors, in_words), "; ");
  if (!error.message.empty()) return error.message;
  // In GKE this is the older form of an error. In Compute Engine it is any remark.
  if (!operation.status_message.empty() && operation.kind != "compute#operation")
    return operation.status_message;
  return error.code != 0 ? compact_json(error.whole) : "";
}

void await_operation(Api& api, const std::string& path, const Json& started,
                     const std::string& verb) {
  // Cloud Storage and IAM answer a change with its result, and not with an operation.
  if (path.starts_with("storage/") || path.starts_with("iam/")) return;
  auto operation = decode<gke::Operation>(started);
  Poller poller(api, operation_path(path, operation.name));
  // A new operation may not be readable at once.
  int misses_left = 3;
  keep_trying(path, patience, [&] {
    try {
      if (!operation.is_done) operation = decode<gke::Operation>(poller.get());
    } catch (const http::StatusError& error) {
      if (error.status() != 404 || misses_left-- == 0) throw;
      std::this_thread::sleep_for(1s);
    }
    return operation.is_done;
  });
  if (const std::string failure = failure_of(operation); !failure.empty()) {
    fail(code_of(operation.error), fmt::format("Google could not {} {}", verb, last_part(path)),
         with_conditions(with_conditions(failure, operation.cluster_conditions),
                         operation.pool_conditions));
  }
}

bool create(Api& api, const std::string& path, const Json& body) {
  const Json operation = start(api, "POST", parent_path(path) + query_to_create(path), body, 409);
  if (operation.is_null()) {
    await_ready(api, path.substr(0, path.find('?')));
    return false;
  }
  await_operation(api, path, operation, "create");
  return true;
}

void update(Api& api, const std::string& method, const std::string& path, const Json& body,
            const Guards& guards) {
  // A project's ID may hold a colon too.
  const std::string resource = path.substr(0, path.find(':', path.rfind('/')));
  Json operation;
  bool sent = false;
  keep_trying(resource, patience, [&] {
    if (sent || guards.check) {
      // GKE runs one change at a time, so one that is under way is waited out and then seen.
      const Json current = api.get(resource);
      if (decode<gke::Resource>(current).status == "RECONCILING") return false;
      if (sent && guards.has_happened(current)) return true;
      if (guards.check) guards.check(current);
    }
    sent = true;
    operation = api.call_once(method, path, body);
    return true;
  });
  if (!operation.is_null()) await_operation(api, resource, operation, "change");
}

void remove(Api& api, const std::string& path) {
  if (parent_path(path) == gke::kinds::buckets.path) empty_bucket(api, path);
  const Json operation = path.contains("/nodePools/") ? start_removing_pool(api, path)
                                                      : start(api, "DELETE", path, nullptr, 404);
  if (!operation.is_null()) await_operation(api, path, operation, "delete");
}

void await_ready(Api& api, const std::string& path) {
  static const std::set<std::string> broken = {"DELETING", "ERROR", "FAILED", "INVALID",
                                               "STOPPING"};
  static const std::set<std::string> pending = {"CREATING", "PROVISIONING", "RECONCILING",
                                                "RESERVING", "RESTORING"};
  Poller poller(api, path);
  keep_trying(path, patience, [&] {
    const auto resource = decode<gke::Resource>(poller.get());
    if (broken.contains(resource.status)) {
      fail(ErrorCode::rejected, last_part(path) + " did not come up",
           with_conditions("its status is " + resource.status, resource.conditions));
    }
    return !pending.contains(resource.status);
  });
}

void await_gone(Api& api, const std::string& path) {
  // Any other status belongs to a new resource of that name.
  Poller poller(api, path);
  keep_trying(path, patience, [&] {
    const std::string status = decode<gke::Resource>(poller.get_if_present()).status;
    return status != "STOPPING" && status != "DELETING";
  });
}

}  // namespace slipway::gcp
