#include "io/kube/watch.hpp"

#include <nlohmann/json.hpp>

#include "base/lines.hpp"
#include "base/poll.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"

namespace slipway::kube {
namespace {

// etcd holds no object of more than 1.5 MiB.
constexpr std::size_t largest_event = std::size_t{16} << 20;

struct Watch {
  Client& client;
  k8s::Ref collection;
  StringMap selectors;
  const WatchVisitor& visitor;
  // Where the next connection resumes. Empty calls for a fresh list.
  std::string version;

  // Follows changes on one connection, for at most `time`. True once satisfied.
  bool follow(Duration time, const std::stop_token& stop) {
    if (version.empty() && relist()) return true;
    if (version.empty() || time <= 0ms) return false;
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(std::min<Duration>(time, 5min));
    StringMap query = selectors;
    query.insert({{"watch", "true"},
                  {"allowWatchBookmarks", "true"},
                  {"resourceVersion", version},
                  {"timeoutSeconds", std::to_string(seconds.count())}});
    LineBuffer lines;
    bool done = false;
    const auto on_data = [&](std::string_view bytes) {
      lines.add(bytes);
      while (const auto line = lines.next()) {
        done = take(*line);
        if (done || version.empty()) return false;
      }
      if (lines.rest().size() <= largest_event) return true;
      throw Error(ErrorCode::unavailable, "cannot watch " + collection.label(),
                  "one of its events is larger than 16 MiB",
                  "check that the address is a Kubernetes API server's");
    };
    client.send({.url = http::with_query(collection.path(), query),
                 .timeout = seconds + 10s,
                 .stall_timeout = 0s,
                 .most_attempts = 1,
                 .on_data = on_data,
                 .stop = stop},
                "watch " + collection.label());
    return done;
  }

  // Across namespaces, a name alone could be that of several objects.
  std::string key_of(JsonView object) const {
    const JsonView metadata = object["metadata"];
    const std::string space = collection.name_space.empty() ? metadata["namespace"].text() : "";
    return (space.empty() ? "" : space + "/") + metadata["name"].text();
  }

  bool relist() {
    const auto put = [&](JsonView item) { visitor.put(key_of(item), item); };
    version = client.visit_list(collection, selectors, {visitor.begin, put}).value_or("");
    return visitor.flush(true);
  }

  bool take(std::string_view line) {
    // A garbled event cannot be stepped over, and an ERROR carries no version. Both lead to a
    // fresh list.
    version.clear();
    bool is_change = false;
    try {
      view_json(line, "the cluster's reply", [&](JsonView event) {
        const std::string type = event["type"].text();
        const JsonView object = event["object"];
        version = object["metadata"]["resourceVersion"].text();
        is_change = type != "ERROR" && type != "BOOKMARK" && object.is_object();
        if (is_change) visitor.put(key_of(object), type == "DELETED" ? JsonView() : object);
      });
    } catch (const Error& error) {
      throw http::garbled(error);
    }
    return is_change && visitor.flush(false);
  }
};

}  // namespace

bool visit_watch(Client& client, const k8s::Ref& ref, const std::string& label_selector,
                 Duration patience, const WatchVisitor& visitor, const std::stop_token& stop) {
  const StringMap selectors = {
      {"labelSelector", label_selector},
      {"fieldSelector", ref.name.empty() ? "" : "metadata.name=" + ref.name}};
  Watch watch{client, ref.collection(), selectors, visitor, visitor.since};
  const Stopwatch clock;
  const bool ended = poll_until(patience, [&] {
    try {
      // A connection that has lasted was closed as a matter of routine, and needs no pause.
      for (bool has_lasted = true; has_lasted && !stop.stop_requested();) {
        const Stopwatch connection;
        if (watch.follow(patience - clock.elapsed(), stop)) return true;
        has_lasted = connection.elapsed() > 1min;
      }
      return stop.stop_requested();
    } catch (const Error& error) {
      const int status = http::status_of(error);
      const bool expired = status == 410;
      if (!expired && !http::is_transient(error)) throw;
      if (status != 0) watch.version.clear();
      if (visitor.failed && !expired && watch.version.empty()) visitor.failed(error);
      return false;
    }
  });
  return ended && !stop.stop_requested();
}

}  // namespace slipway::kube
