#include "io/kube/observations.hpp"

#include <algorithm>

namespace slipway::kube {

bool is_too_busy(const k8s::Kind& kind) {
  return kind.name == k8s::kinds::pod.name || kind.name == k8s::kinds::node.name ||
         kind.name == k8s::kinds::event.name;
}

bool is_bulky(const k8s::Kind& kind) {
  return kind.name == k8s::kinds::job_set.name || kind.name == k8s::kinds::kueue_workload.name ||
         kind.name == k8s::kinds::job.name;
}

Json metadata_of(JsonView object) {
  Json metadata = Json::object();
  object["metadata"].for_each_member([&](std::string_view key, JsonView value) {
    if (key != "managedFields") metadata[key] = value.whole();
  });
  return {{"metadata", std::move(metadata)}};
}

void Observations::keep_first(const k8s::Ref& ref, Observation observation) {
  const auto entry = entries_.find(ref.path());
  const auto list = listed_.find(ref.collection().path());
  const bool was_read = entry != entries_.end() && entry->second.plan == plan_
                            ? !entry->second.observation.is_partial || observation.is_partial
                            : list != listed_.end() && list->second == plan_;
  if (!was_read) entries_[ref.path()] = {std::move(observation), plan_};
}

void Observations::record(const k8s::Ref& ref, const Json& object) {
  if (is_too_busy(ref.kind)) return;
  const std::scoped_lock lock(mutex_);
  keep_first(ref, {object});
}

void Observations::record_list(const k8s::Ref& collection, const std::vector<Json>& items,
                               bool is_filtered, bool is_partial) {
  const std::scoped_lock lock(mutex_);
  for (const Json& item : items) {
    keep_first({collection.kind, text_field(item, {"metadata", "namespace"}), k8s::name_of(item)},
               {item, is_partial});
  }
  if (is_filtered || is_partial) return;
  const std::string prefix = collection.path() + "/";
  for (auto it = entries_.lower_bound(prefix);
       it != entries_.end() && it->first.starts_with(prefix);)
    it = it->second.plan < plan_ ? entries_.erase(it) : std::next(it);
  listed_[collection.path()] = plan_;
}

void Observations::record_write(const k8s::Ref& ref, const Json& object) {
  if (is_too_busy(ref.kind)) return;
  const std::scoped_lock lock(mutex_);
  entries_[ref.path()] = {{object}, plan_};
}

void Observations::begin_next_plan() {
  const std::scoped_lock lock(mutex_);
  ++plan_;
}

void Observations::rely_on(const k8s::Ref& collection) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::contains(relied_on_, collection.path(), &k8s::Ref::path)) return;
  relied_on_.push_back(collection);
}

std::vector<k8s::Ref> Observations::relied_on() const {
  const std::scoped_lock lock(mutex_);
  return relied_on_;
}

std::optional<Observation> Observations::of(const k8s::Ref& ref) const {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = entries_.find(ref.path()); entry != entries_.end()) {
    return entry->second.observation;
  }
  return listed_.contains(ref.collection().path()) ? std::optional(Observation{}) : std::nullopt;
}

std::map<std::string, Json> Observations::members_of(const k8s::Ref& collection) const {
  const std::scoped_lock lock(mutex_);
  const std::string prefix = collection.path() + "/";
  std::map<std::string, Json> members;
  for (const auto& [path, entry] : entries_) {
    if (path.starts_with(prefix)) members[path.substr(prefix.size())] = entry.observation.object;
  }
  return members;
}

}  // namespace slipway::kube
