#include <fmt/format.h>

#include <ranges>

#include "app/cluster/glance.hpp"
#include "app/queues/queue_admin.hpp"
#include "app/queues/queues.hpp"
#include "app/runs/places.hpp"
#include "app/storage/storage.hpp"
#include "app/submit/queue_context.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "formats/polyaxon/references.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

void require_document(const std::string& noun, const std::string& name, const auto& present) {
  if (present.contains(name)) return;
  const auto shown = [&](const std::string& key) {
    return noun == "component" ? polyaxon::component_name(key) : key;
  };
  const queues::Names names = list_of(std::views::keys(present), shown);
  throw Error(ErrorCode::not_found,
              fmt::format("{} \"{}\" was not found", noun, shown(name).substr(0, 80)),
              names.empty() ? "there is none" : "there is " + quoted_names(nearest(name, names, 8)),
              fmt::format("see them with `slipway {} list`", noun));
}

k8s::Ref documents_map(Session& session, const DocumentOptions& where) {
  if (where.are_presets) return queues::presets_map();
  if (where.are_components) return queues::components_map();
  return queues::connections_map(namespace_for_queue(session, where.queue));
}

// A queue's namespace usually has its name.
void glance_at_connections(Glance& glance, Session& session, const DocumentOptions& where) {
  glance.at({{k8s::kinds::cluster_queue}});
  const std::string guess = where.queue.value_or(session.name_space());
  if (is_lower_word(guess, "-", 63)) glance.at({queues::connections_map(guess)});
}

QueueContext read_connections(Session& session, const DocumentOptions& where) {
  Glance glance(session);
  glance_at_connections(glance.at({queues::presets_map(), {storage::storage_kind}}), session,
                        where);
  const k8s::Ref map = documents_map(session, where);
  // A submission passes over connections that the user may not read, but a list must fail.
  session.kube().get_if_present(map);
  return read_queue_context(session, where.queue.value_or(""), {}, map.name_space);
}

void check_preset_is_unused(Session& session, const std::string& name) {
  for (const queues::Queue& queue : read_queue_settings(session.kube())) {
    if (queue.preset != name) continue;
    throw Error(ErrorCode::failed_precondition, "cannot delete preset \"" + name + "\"",
                fmt::format("queue \"{}\" gives it to all its runs", queue.name),
                fmt::format("first run `slipway queue update {} --preset ''`", queue.name));
  }
}

}  // namespace

ChangeResult store_documents(Session& session, const DocumentOptions& where,
                             const queues::Documents& documents, const ChangeOptions& options) {
  const std::string& name = documents.begin()->first;
  const bool deletes = documents.begin()->second.is_null();
  return apply_plan(session, options, [&](const Change& change) {
    std::optional<k8s::ConfigMap> map;
    if (change.is_offline()) {
      if (deletes) map.emplace().data[name] = plan::unknown;
      const k8s::Ref ref =
          !where.are_connections()
              ? documents_map(session, where)
              : queues::connections_map(where.queue ? plan::unknown : change.name_space());
      return queues::plan_storing(ref, map, where.noun(), documents);
    }
    std::optional<Glance> glance;
    if (where.are_connections()) glance_at_connections(glance.emplace(session), session, where);
    if (deletes && where.are_presets)
      glance.emplace(session).at({queues::presets_map(), {k8s::kinds::cluster_queue}});
    const k8s::Ref ref = documents_map(session, where);
    map = session.kube().get<k8s::ConfigMap>(ref);
    const k8s::ConfigMap present = map.value_or(k8s::ConfigMap());
    if (deletes) require_document(where.noun(), name, present.data);
    if (deletes && where.are_presets) check_preset_is_unused(session, name);
    plan::Plan steps = queues::plan_storing(ref, map, where.noun(), documents);
    if (!where.are_connections() || steps.empty()) return steps;
    return plan_connections(session, ref.name_space, present, documents, std::move(steps));
  });
}

queues::Documents list_documents(Session& session, const DocumentOptions& where) {
  if (!where.are_connections()) {
    const auto map = session.kube().get<k8s::ConfigMap>(documents_map(session, where));
    return queues::documents_in(map.value_or(k8s::ConfigMap()));
  }
  const QueueContext context = read_connections(session, where);
  const queues::Queue* team = context.team();
  queues::Documents documents;
  for (const polyaxon::Connection& one : context.platform.connections) {
    if (team == nullptr || team->is_privileged || !one.uses_host()) {
      documents[one.name] = one.document;
      continue;
    }
    console::note(
        fmt::format("Connection \"{}\" is left out, because it needs the host and queue "
                    "\"{}\" is not privileged.",
                    one.name, team->name));
  }
  return documents;
}

void check_preset_exists(Session& session, const std::string& name) {
  const auto map = session.kube().get<k8s::ConfigMap>(queues::presets_map());
  require_document("preset", name, map.value_or(k8s::ConfigMap()).data);
}

Json find_document(Session& session, const DocumentOptions& where, const std::string& name) {
  queues::Documents documents;
  if (where.are_connections()) {
    const QueueContext context = read_connections(session, where);
    for (const auto& one : context.platform.connections) documents[one.name] = one.document;
  } else {
    documents = list_documents(session, where);
  }
  require_document(where.noun(), name, documents);
  return documents.at(name);
}

}  // namespace slipway::app
