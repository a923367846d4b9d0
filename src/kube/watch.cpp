#include "kube/watch.hpp"

#include <nlohmann/json.hpp>

#include "http/retry.hpp"
#include "http/url.hpp"
#include "support/lines.hpp"
#include "support/poll.hpp"

namespace slipway::kube {
namespace {

class Watch {
 public:
  Watch(Client& client, const objects::Ref& ref, const std::string& label_selector,
        const Satisfied& satisfied)
      : client_(client),
        collection_{ref.kind, ref.name_space},
        selectors_{{"labelSelector", label_selector},
                   {"fieldSelector", ref.name.empty() ? "" : "metadata.name=" + ref.name}},
        satisfied_(satisfied) {}

  // Follows changes on one connection, for at most `time`. True once satisfied.
  bool follow(Duration time, const std::stop_token& stop) {
    if (version_.empty() && relist()) return true;
    if (version_.empty() || time <= 0ms) return false;
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(std::min<Duration>(time, 5min));
    StringMap query = selectors_;
    query.insert({{"watch", "true"},
                  {"allowWatchBookmarks", "true"},
                  {"resourceVersion", version_},
                  {"timeoutSeconds", std::to_string(seconds.count())}});
    LineBuffer lines;
    bool done = false;
    const auto on_data = [&](std::string_view bytes) {
      lines.add(bytes);
      while (const auto line = lines.next()) {
        done = take(parse_json(*line, "the cluster's reply"));
        if (done || version_.empty()) return false;
      }
      return true;
    };
    client_.send({.url = http::with_query(collection_.path(), query),
                  .timeout = seconds + 10s,
                  .stall_timeout = 0s,
                  .most_attempts = 1,
                  .on_data = on_data,
                  .stop = stop},
                 "watch " + collection_.label());
    return done;
  }

  void forget() { version_.clear(); }

 private:
  bool relist() {
    const Json list = client_.list(collection_, selectors_);
    current_ = Json::object();
    for (const Json& item : field(list, {"items"})) current_[objects::name_of(item)] = item;
    version_ = text_field(list, {"metadata", "resourceVersion"});
    return satisfied_(current_);
  }

  bool take(const Json& event) {
    const std::string type = text_field(event, {"type"});
    const Json& object = field(event, {"object"});
    // An ERROR carries no version, which leads to a fresh list.
    version_ = text_field(object, {"metadata", "resourceVersion"});
    if (type == "ERROR" || type == "BOOKMARK") return false;
    if (type == "DELETED") {
      current_.erase(objects::name_of(object));
    } else {
      current_[objects::name_of(object)] = object;
    }
    return satisfied_(current_);
  }

  Client& client_;
  objects::Ref collection_;
  StringMap selectors_;
  const Satisfied& satisfied_;
  Json current_;
  std::string version_;
};

}  // namespace

bool watch_until(Client& client, const objects::Ref& ref, const std::string& label_selector,
                 Duration patience, const Satisfied& satisfied, const std::stop_token& stop) {
  Watch watch(client, ref, label_selector, satisfied);
  const Stopwatch clock;
  const bool ended = poll_until(patience, [&] {
    try {
      return stop.stop_requested() || watch.follow(patience - clock.elapsed(), stop) ||
             stop.stop_requested();
    } catch (const Error& error) {
      const auto* refusal = dynamic_cast<const http::StatusError*>(&error);
      const bool expired = refusal != nullptr && refusal->status() == 410;
      if (!expired && !http::is_transient(error)) throw;
      if (refusal != nullptr) watch.forget();
      return false;
    }
  });
  return ended && !stop.stop_requested();
}

}  // namespace slipway::kube
