#pragma once

#include "io/kube/client.hpp"

// A broken watch resumes where it was, and an expired one starts again from a fresh list. If `ref`
// has a name, only that object is watched. Each function returns whether its callback ended the
// watch before `patience` had passed; `stop` ends it early.
namespace slipway::kube {

// The key is an object's name, with "NAMESPACE/" before it in a watch of all namespaces.
template <class T>
using ByName = std::map<std::string, T>;

struct WatchVisitor {
  // Forgets the objects that `put` has had since the last `flush`.
  std::function<void()> begin;
  // For a deletion, `object.exists()` is false.
  std::function<void(const std::string& key, JsonView object)> put;
  // `are_whole` means a fresh list, which replaces all that was known. True ends the watch.
  std::function<bool(bool are_whole)> flush;
  // If set, it hears of each failure after which the watch tries for a fresh list.
  std::function<void(const Error&)> failed;
  // If set, the caller knows the objects as of this resourceVersion, and no list comes first.
  std::string since;
};

bool visit_watch(Client& client, const k8s::Ref& ref, const std::string& label_selector,
                 Duration patience, const WatchVisitor& visitor, const std::stop_token& stop);

// A deleted object is nullopt.
template <class T>
using Changes = ByName<std::optional<T>>;

template <class T>
void apply_changes(ByName<T>& current, Changes<T> changes, bool are_whole) {
  if (are_whole) current.clear();
  for (auto& [key, object] : changes) {
    if (object) {
      current.insert_or_assign(key, std::move(*object));
    } else {
      current.erase(key);
    }
  }
}

// For a caller that keeps the objects itself. One that `is_needless` reads as deleted.
template <class T>
bool watch_changes(Client& client, const k8s::Ref& ref, const std::string& label_selector,
                   Duration patience,
                   const std::function<bool(Changes<T>, bool are_whole)>& changed,
                   const std::stop_token& stop,
                   const std::function<bool(JsonView)>& is_needless = {},
                   const std::function<void(const Error&)>& failed = {}) {
  Changes<T> changes;
  const auto put = [&](const std::string& key, JsonView object) {
    std::optional<T>& change = changes[key];
    if (object.exists() && !(is_needless && is_needless(object)))
      change.emplace(decode_item<T>(object));
  };
  const auto flush = [&](bool are_whole) { return changed(std::exchange(changes, {}), are_whole); };
  return visit_watch(client, ref, label_selector, patience,
                     {[&] { changes.clear(); }, put, flush, failed}, stop);
}

// Shows `satisfied` the matching objects now and after each change, until it says yes.
template <class T>
bool watch_until(Client& client, const k8s::Ref& ref, const std::string& label_selector,
                 Duration patience, const std::function<bool(const ByName<T>&)>& satisfied,
                 const std::stop_token& stop = {}) {
  ByName<T> current;
  const auto changed = [&](Changes<T> changes, bool are_whole) {
    // Unqualified, this call crashes clang 22.
    kube::apply_changes(current, std::move(changes), are_whole);
    return satisfied(current);
  };
  return watch_changes<T>(client, ref, label_selector, patience, changed, stop);
}

}  // namespace slipway::kube
