#include "app/submit/polyaxonfile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/submit/prepare.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "formats/polyaxon/operation.hpp"

namespace slipway::app {
namespace {

polyaxon::Resolved resolve_file(const Polyaxonfile& file, const polyaxon::Platform& stored) {
  polyaxon::Resolved resolved =
      resolve(file.operation, file.local_platform.value_or(stored), file.identity, file.upload_to);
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
  return resolved;
}

history::Origin origin_of(const polyaxon::Identity& identity, const polyaxon::Resolved& resolved) {
  const auto operation = decode<polyaxon::Operation>(resolved.operation);
  return {.uuid = identity.uuid,
          .project = identity.project,
          .title = identity.title.empty() ? operation.name : identity.title,
          .description = operation.description,
          .tags = operation.tags,
          .operation = resolved.operation,
          .params = resolved.params,
          .presets = resolved.applied.presets,
          .connections = resolved.applied.connections};
}

}  // namespace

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
    const QueueContext context = observe_queue(change, file.queue);
    file.identity.name_space = context.name_space;
    file.identity.created = format_time(now());
    const polyaxon::Resolved resolved = resolve_file(file, context.platform);
    const SubmitOptions options{.spec = resolved.spec,
                                .shipment = file.upload,
                                .serving = resolved.serving,
                                .origin = origin_of(file.identity, resolved),
                                .asks_approval = resolved.applied.asks_approval,
                                .notify = file.notify};
    submitted = submit_prepared(change, options, prepare(change, options, context));
    if (!submitted.run || resolved.spec.aliases.empty()) return;
    console::note(fmt::format("Outputs are kept in {}, under {}/outputs.",
                              decode<polyaxon::Operation>(resolved.operation).artifacts_store,
                              file.identity.uuid));
  });
  return submitted;
}

}  // namespace slipway::app
