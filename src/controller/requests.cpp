#include "controller/requests.hpp"

#include <map>
#include <mutex>

#include "base/console.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"

namespace slipway::controller {

Json read_once(kube::Client& kube, const k8s::Ref& ref, Duration patience) try {
  const http::Request request{.url = ref.path(), .timeout = patience, .most_attempts = 1};
  return http::object_in(kube.send(request, "read " + ref.label()).body, "the cluster's reply");
} catch (const http::StatusError& error) {
  if (error.status() != 404) throw;
  return nullptr;
}

Json store_once(kube::Client& kube, const Json& object, Duration patience) {
  const k8s::Ref ref = k8s::ref_of(object);
  const bool is_new = text_field(object, {"metadata", "resourceVersion"}).empty();
  const http::Request request{.method = is_new ? "POST" : "PUT",
                              .url = (is_new ? ref.collection() : ref).path(),
                              .headers = {{"Content-Type", "application/json"}},
                              .body = compact_json(object),
                              .timeout = patience,
                              .most_attempts = 1};
  return http::object_in(kube.send(request, "write " + ref.label()).body, "the cluster's reply");
}

Json patch_once(kube::Client& kube, const k8s::Ref& ref, const Json& changes) try {
  const http::Request request{.method = "PATCH",
                              .url = ref.path(),
                              .headers = {{"Content-Type", "application/merge-patch+json"}},
                              .body = compact_json(changes),
                              .timeout = 20s,
                              .most_attempts = 1};
  return http::object_in(kube.send(request, "change " + ref.label()).body, "the cluster's reply");
} catch (const http::StatusError& error) {
  if (error.status() != 404) throw;
  return nullptr;
}

std::optional<queues::Queue> read_queue(kube::Client& kube, const std::string& name) try {
  if (!is_lower_word(name, "-", 63)) return std::nullopt;
  const auto found = kube.get<k8s::ClusterQueue>(
      {k8s::kinds::cluster_queue, "", queues::Queue{.name = name}.cluster_queue()});
  if (!found) return std::nullopt;
  const std::vector<queues::Queue> known = queues::queues_in({*found});
  const queues::Queue* queue = find_named(known, name);
  return queue != nullptr ? std::optional(*queue) : std::nullopt;
} catch (const Error& error) {
  // Settings that cannot be read must not keep a run from its own destinations.
  if (error.code() != ErrorCode::invalid_input) throw;
  console::warn(error.sentence());
  return std::nullopt;
}

void complain(const std::string& topic, const std::exception& exception) {
  static std::mutex mutex;
  static std::map<std::string, Stopwatch> logged;
  const std::scoped_lock lock(mutex);
  const auto [last, is_first] = logged.try_emplace(topic);
  if (!is_first && last->second.elapsed() < 5min) return;
  last->second = Stopwatch();
  console::warn(as_error(exception).sentence());
}

}  // namespace slipway::controller
