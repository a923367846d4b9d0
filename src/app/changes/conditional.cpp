#include "app/changes/conditional.hpp"

#include <functional>

#include "io/kube/observations.hpp"
#include "model/k8s/metadata.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

// An apply that names a version creates a missing object, and conflicts with any other version.
const std::string version_of_nothing = "1";
constexpr int most_status_changes = 20;

// What a conflict means, given the object as it is now.
enum class Conflict { only_status_changed, already_done, stale };

using Write = std::function<void(const std::string& version)>;
using Judge = std::function<Conflict(const kube::Observation& seen, const Json& current)>;

std::optional<kube::Observation> observation_of(kube::Client& kube, const k8s::Ref& ref) {
  return kube.observations() == nullptr ? std::nullopt : kube.observations()->of(ref);
}

// A status update changes the resourceVersion but leaves the plan valid, so the write is retried.
void write_if_unchanged(kube::Client& kube, const k8s::Ref& ref, const Write& write,
                        const Judge& judge) {
  const auto seen = observation_of(kube, ref);
  if (!seen) return write("");
  Json current = seen->object;
  for (int round = 0; round < most_status_changes; ++round) {
    try {
      return write(current.is_null() ? version_of_nothing
                                     : text_field(current, {"metadata", "resourceVersion"}));
    } catch (const http::StatusError& error) {
      if (error.status() != 409 && (error.status() != 404 || current.is_null())) throw;
    }
    current = kube.get_if_present(ref);
    const Conflict conflict = judge(*seen, current);
    if (conflict == Conflict::stale) break;
    if (conflict == Conflict::already_done) return kube.observations()->record_write(ref, current);
  }
  throw plan::changed_meanwhile(ref.label());
}

Conflict judge_whole(const kube::Observation& seen, const Json& current) {
  const auto holds = seen.is_partial ? plan::has_same_generation : plan::is_unchanged;
  return holds(seen.object, current) ? Conflict::only_status_changed : Conflict::stale;
}

Json at_version(Json object, const std::string& version) {
  if (!version.empty()) object["metadata"]["resourceVersion"] = version;
  return object;
}

}  // namespace

void apply_if_unchanged(kube::Client& kube, const Json& object) {
  const k8s::Ref ref = k8s::ref_of(object);
  const auto write = [&](const std::string& version) {
    Json body = at_version(object, version);
    // Without its uid, an object that was deleted meanwhile would be created again.
    const std::string uid =
        k8s::uid_of(observation_of(kube, ref).value_or(kube::Observation{}).object);
    if (!uid.empty()) body["metadata"]["uid"] = uid;
    kube.apply(body);
  };
  write_if_unchanged(kube, ref, write, [&](const kube::Observation& seen, const Json& current) {
    const bool is_already_created = seen.object.is_null() && includes(current, object);
    return is_already_created ? Conflict::already_done : judge_whole(seen, current);
  });
}

void patch_if_unchanged(kube::Client& kube, const k8s::Ref& ref, const Json& patch) {
  const auto write = [&](const std::string& version) {
    kube.patch(ref, at_version(patch, version));
  };
  write_if_unchanged(kube, ref, write, [&](const kube::Observation& seen, const Json& current) {
    if (seen.is_partial) return judge_whole(seen, current);
    // A finalizer is removed to let the object go, and its controller may have done that first.
    const Json& finalizers = field(patch, {"metadata", "$deleteFromPrimitiveList/finalizers"});
    if (current.is_null() && !finalizers.is_null()) return Conflict::already_done;
    return plan::is_unchanged_under(patch, seen.object, current) ? Conflict::only_status_changed
                                                                 : Conflict::stale;
  });
}

std::string remove_if_unchanged(kube::Client& kube, const plan::DeleteObject& step) {
  std::string going;
  const auto write = [&](const std::string& version) {
    going = kube.remove(step.ref, step.uid, step.until_gone, version);
  };
  const auto judge = [&](const kube::Observation& seen, const Json& current) {
    if (k8s::uid_of(current) != step.uid) return Conflict::already_done;
    // Somebody else's deletion, or our own whose reply was lost.
    if (decode<k8s::Object>(current).is_being_deleted) return Conflict::only_status_changed;
    return judge_whole(seen, current);
  };
  write_if_unchanged(kube, step.ref, write, judge);
  return going;
}

void rely_on(kube::Client& kube, const k8s::Ref& collection) {
  if (kube.observations() != nullptr) kube.observations()->rely_on(collection);
}

void check_relied_on(Session& session) {
  if (session.observations() == nullptr) return;
  for (const k8s::Ref& collection : session.observations()->relied_on()) {
    std::map<std::string, Json> seen = session.observations()->members_of(collection);
    std::map<std::string, Json> current;
    for (const Json& item : session.kube().list<Json>(collection)) {
      current[k8s::name_of(item)] = item;
      seen.try_emplace(k8s::name_of(item));
    }
    for (const auto& [name, object] : seen) {
      if (plan::is_unchanged(object, current[name])) continue;
      throw plan::changed_meanwhile(k8s::Ref{collection.kind, "", name}.label());
    }
  }
}

}  // namespace slipway::app
