#include "model/plan/preconditions.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/k8s/object.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::plan {
namespace {

// The items of a list have no apiVersion or kind.
Json desired_state(Json object) {
  if (!object.is_object()) return object;
  // The controller's note on a JobSet is status in all but its place.
  if (field(object, {"metadata", "annotations"}).is_object())
    object["metadata"]["annotations"].erase(k8s::annotation::supervision);
  Json metadata = Json::object();
  for (const char* key : {"uid", "labels", "annotations", "deletionTimestamp"}) {
    if (const Json& value = field(object, {"metadata", key}); !value.empty()) metadata[key] = value;
  }
  object["metadata"] = std::move(metadata);
  for (const char* key : {"apiVersion", "kind", "status"}) object.erase(key);
  return object;
}

bool agree_under(const Json& patch, const Json& one, const Json& other) {
  if (!patch.is_object()) return one == other;
  return std::ranges::all_of(patch.get_ref<const Json::object_t&>(), [&](const auto& entry) {
    return agree_under(entry.second, field(one, {entry.first}), field(other, {entry.first}));
  });
}

}  // namespace

bool is_unchanged(const Json& seen, const Json& current) {
  return desired_state(seen) == desired_state(current);
}

bool has_same_generation(const Json& seen, const Json& current) {
  const JsonPath generation = {"metadata", "generation"};
  return field(seen, generation) == field(current, generation) &&
         desired_state(seen)["metadata"] == desired_state(current)["metadata"];
}

bool is_unchanged_under(const Json& patch, const Json& seen, const Json& current) {
  return k8s::uid_of(seen) == k8s::uid_of(current) && agree_under(patch, seen, current);
}

}  // namespace slipway::plan
