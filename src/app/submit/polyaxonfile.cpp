#include "app/submit/polyaxonfile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/session/permission.hpp"
#include "app/submit/prepare.hpp"
#include "base/console.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "decide/queues/documents.hpp"
#include "formats/polyaxon/operation.hpp"
#include "formats/polyaxon/references.hpp"
#include "io/http/client.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::app {
namespace {

polyaxon::Resolved resolve_file(const Polyaxonfile& file, const polyaxon::Platform& stored) {
  polyaxon::Resolved resolved = resolve(file.operation, file.local_platform.value_or(stored),
                                        file.identity, file.upload_to, file.dependencies);
  if (!resolved.applied.unknown.empty()) {
    console::warn("no cluster was read, so these are not known: " +
                  joined(resolved.applied.unknown, ", "));
  }
  for (const std::string& path : file.preset_files) {
    const std::string name = Path(path).stem();
    if (std::ranges::contains(resolved.applied.presets, name)) continue;
    console::warn(
        fmt::format("{} has no effect: nothing names it, so add --presets {}", path, name));
  }
  resolved.spec.queue = file.queue;
  resolved.spec.supervising.is_off = file.supervising.is_off;
  resolved.spec.supervising.restarts_in_place = file.supervising.restarts_in_place;
  resolved.spec.supervising.keep_seconds = file.supervising.keep_seconds;
  return resolved;
}

history::Origin origin_of(const Polyaxonfile& file, const polyaxon::Resolved& resolved) {
  const polyaxon::Identity& identity = file.identity;
  const auto operation = decode<polyaxon::Operation>(resolved.operation);
  history::Origin origin{.uuid = identity.uuid,
                         .project = identity.project,
                         .title = identity.title.empty() ? operation.name : identity.title,
                         .description = operation.description,
                         .tags = operation.tags,
                         .operation = resolved.operation,
                         .params = resolved.params,
                         .presets = resolved.applied.presets,
                         .connections = resolved.applied.connections};
  origin.references = file.pins;
  return origin;
}

}  // namespace

bool is_context_of(Session& session, const std::string& cluster) {
  const std::string& context = session.target().context;
  if (context == cluster || (context.starts_with("gke_") && context.ends_with("_" + cluster)))
    return true;
  // A member may read this ConfigMap only under the name of the cluster that it is in.
  Json record;
  is_permitted([&] { record = session.kube().get_if_present(k8s::resources_map_of(cluster)); });
  return !record.is_null();
}

std::string fetch_polyaxonfile(const std::string& url, bool is_traced) {
  std::string text;
  const auto keep = [&](std::string_view bytes) {
    text += bytes;
    return text.size() <= polyaxon::most_text_bytes;
  };
  http::Client client(is_traced);
  const http::Response response = client.send({.url = url, .most_attempts = 3, .on_data = keep});
  if (response.ok()) return text;
  throw Error(http::code_of_status(response.status), "cannot fetch the file",
              fmt::format("the server answered HTTP {}", response.status));
}

std::optional<std::string> find_component(Session& session, const std::string& key) {
  const auto map =
      if_allowed([&] { return session.kube().get<k8s::ConfigMap>(queues::components_map()); });
  if (!map) {
    throw Error(ErrorCode::permission_denied, "cannot read the cluster's components",
                "you may not read " + queues::components_map().label(),
                "ask an admin to run `slipway queue update` on your queue, which grants that");
  }
  if (!*map || !(*map)->data.contains(key)) return std::nullopt;
  return polyaxon::component_text(queues::document_in(**map, key));
}

polyaxon::Resolved check_polyaxonfile(Session* session, Polyaxonfile file) {
  if (session == nullptr) return resolve_file(file, {.is_known = false});
  const QueueContext context =
      read_queue_context(*session, file.queue, connect_to_cluster(*session));
  file.identity.name_space = context.name_space;
  return resolve_file(file, context.platform);
}

Submitted submit(Session& session, const ChangeOptions& change_options, Polyaxonfile file) {
  Change change(session, change_options);
  Submitted submitted;
  change.until_current([&] {
    const SharedReads sharing;
    const QueueContext context = observe_queue(change, file.queue);
    file.identity.name_space = context.name_space;
    file.identity.created = format_time(now());
    const polyaxon::Resolved resolved = resolve_file(file, context.platform);
    SubmitOptions options{.spec = resolved.spec,
                          .shipment = file.upload,
                          .serving = resolved.serving,
                          .origin = origin_of(file, resolved),
                          .asks_approval = resolved.applied.asks_approval,
                          .notify = file.notify,
                          .pipelining = file.pipelining};
    options.repository = file.repository;
    submitted = submit_prepared(change, options, prepare(change, options, context));
    if (!submitted.run || submitted.is_earlier || resolved.spec.aliases.empty()) return;
    console::note(fmt::format("Outputs are kept in {}, under {}/outputs.",
                              decode<polyaxon::Operation>(resolved.operation).artifacts_store,
                              file.identity.uuid));
  });
  return submitted;
}

}  // namespace slipway::app
