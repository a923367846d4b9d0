#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <vector>

#include "base/view.hpp"
#include "io/http/stream.hpp"
#include "model/k8s/object.hpp"

namespace slipway::kube {

struct Endpoint {
  std::string url;
  http::Route route;
};

// How to reach one cluster's API server.
struct Connection {
  // Tried in order; the first that answers is kept.
  std::vector<Endpoint> endpoints;
  http::TokenSource tokens;
};

class Observations;
class ReadAhead;

struct ListVisitor {
  // Called before the first item, and again if the list has to be read from the start.
  std::function<void()> begin;
  JsonView::Use item;
  // The caller reads whole objects, so they are recorded whole too.
  bool is_whole = false;
  // Two pages are in memory at a time.
  int page_size = 500;
};

template <class T>
T decode_item(JsonView json) {
  T item = decode<T>(json);
  // This bookkeeping is often half of an object's size.
  if constexpr (std::same_as<T, Json>) {
    if (json["metadata"].is_object()) item["metadata"].erase("managedFields");
  }
  return item;
}

enum class Mode { for_real, dry_run };

// Speaks to a Kubernetes API server. Refusals are thrown as http::StatusError.
// Writes use strict field validation. Safe from any thread.
class Client {
 public:
  // All that is read or written is recorded in `observations`, unless that is null.
  Client(http::Client& client, Connection connection, Observations* observations = nullptr)
      : client_(client), connection_(std::move(connection)), observations_(observations) {}

  Observations* observations() const { return observations_; }
  void record_in(Observations* observations);

  // Within a SharedReads, starts the `get` of an object or the `list` of a collection.
  void read_ahead(const k8s::Ref& ref, const StringMap& selectors = {});

  // Null if the object, or its kind, does not exist.
  Json get_if_present(const k8s::Ref& ref);

  // The same as a typed view, or nothing.
  template <class T>
  std::optional<T> get(const k8s::Ref& ref) {
    const Json object = get_if_present(ref);
    return object.is_null() ? std::nullopt : std::optional(decode<T>(object));
  }

  // The items of every page as typed views, or as Json for a caller that writes them back.
  // Nothing if the kind does not exist. `selectors` are the labelSelector and the fieldSelector.
  template <class T>
  std::optional<std::vector<T>> list_if_served(const k8s::Ref& ref,
                                               const StringMap& selectors = {}) {
    std::vector<T> items;
    const auto add = [&](JsonView item) { items.push_back(decode_item<T>(item)); };
    if (!visit_list(ref, selectors, {[&] { items.clear(); }, add, std::same_as<T, Json>}))
      return std::nullopt;
    return items;
  }
  // The same, but a kind that does not exist has no items.
  template <class T>
  std::vector<T> list(const k8s::Ref& ref, const StringMap& selectors = {}) {
    return list_if_served<T>(ref, selectors).value_or(std::vector<T>());
  }
  // Returns the list's resourceVersion, or nothing if the kind does not exist.
  std::optional<std::string> visit_list(const k8s::Ref& ref, const StringMap& selectors,
                                        const ListVisitor& visitor);

  Json create(const Json& object, Mode mode = Mode::for_real);
  // Server-side apply, which takes over any field that another tool set.
  void apply(const Json& object);
  // A strategic merge patch for a built-in kind, and a JSON merge patch for any other.
  void patch(const k8s::Ref& ref, const Json& changes);
  // Deletes that very object, and not a later one of its name. Succeeds if it is gone already.
  // With `dependents_first`, the object stays until all that it owns has gone.
  // With a `version`, any other is a conflict (409). Returns the version of an object that is
  // waiting for its finalizers, from which a watch sees it go, and otherwise nothing.
  std::string remove(const k8s::Ref& ref, const std::string& uid, bool dependents_first,
                     const std::string& version = "");

  // Sends any request, whose `url` is a path on the server. `attempt` words the error.
  http::Response send(const http::Request& request, const std::string& attempt);

  // The same for a reply that is read without waiting. It goes to `endpoint()`, so something else
  // must have been asked first.
  std::unique_ptr<http::Stream> open(http::Request request, std::string attempt,
                                     http::Stream::Wake wake);

  // The endpoint that answered, or else the first.
  const Endpoint& endpoint() const { return connection_.endpoints.at(current_); }
  bool has_answered() const { return settled_; }

  // What a ReadAhead is made of. With no `owner`, the replies of all are forgotten.
  using EarlyReply = std::shared_future<http::Response>;
  EarlyReply send_early(const ReadAhead* owner, const std::string& url);
  bool has_early_reply(const std::string& url) const { return early_reply(url).valid(); }
  void forget_early_replies(const ReadAhead* owner = nullptr);

 private:
  http::Response send_to(std::size_t index, http::Request request, bool briefly);
  http::Response send_to_any(const http::Request& request);
  http::Response send_or_share(const http::Request& request);
  bool is_recording() const;
  std::string read_pages(const k8s::Ref& ref, StringMap query, const JsonView::Use& use);
  EarlyReply early_reply(const std::string& url) const;
  void settle_on(std::size_t index);
  Json record_write(const k8s::Ref& ref, const http::Response& response);

  http::Client& client_;
  Connection connection_;
  Observations* observations_;
  std::atomic<std::size_t> current_ = 0;
  std::atomic<bool> settled_ = false;
  mutable std::mutex early_mutex_;
  // By URL.
  std::map<std::string, std::pair<const ReadAhead*, EarlyReply>> early_replies_;
};

}  // namespace slipway::kube
