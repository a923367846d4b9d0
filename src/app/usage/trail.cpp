#include "app/usage/trail.hpp"

#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/session/permission.hpp"
#include "app/usage/usage.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/queues/audit.hpp"
#include "model/k8s/controller.hpp"

namespace slipway::app {
namespace {

void warn_unless_entered(const Task& enter) try {
  is_permitted(enter);
} catch (const Error& error) {
  console::warn("the audit trail may not name you for this change: " + error.cause());
}

// Nothing if the cluster keeps no trail. Records of queues are kept whatever their age, since each
// change is told from the one before.
std::optional<std::vector<k8s::AuditRecord>> records_in(kube::Client& kube,
                                                        const std::string& space,
                                                        const std::string& since) {
  std::vector<k8s::AuditRecord> records;
  const auto keep = [&](JsonView item) {
    if (item["spec"]["kind"].text() == "queue" ||
        item["metadata"]["creationTimestamp"].text() >= since)
      records.push_back(decode<k8s::AuditRecord>(item));
  };
  if (!kube.visit_list({k8s::kinds::audit_record, space}, {}, {[&] { records.clear(); }, keep}))
    return std::nullopt;
  return records;
}

std::vector<k8s::AuditRecord> readable_records(Session& session, const AuditQuery& query) {
  const std::string since = format_time(query.window.since);
  const auto read = [&](const std::string& space) {
    if (auto records = records_in(session.kube(), space, since)) return std::move(*records);
    throw Error(ErrorCode::failed_precondition, "the cluster keeps no audit trail",
                "that comes with slipway's controller", "install it with `slipway cluster update`");
  };
  std::vector<k8s::AuditRecord> records;
  if (!query.name_space.empty()) return read(query.name_space);
  if (is_permitted([&] { records = read(""); })) return records;
  std::set<std::string> readable;
  std::mutex mutex;
  for_all(namespaces_of(session), [&](const std::string& space) {
    is_permitted([&] {
      std::vector<k8s::AuditRecord> more = read(space);
      const std::scoped_lock lock(mutex);
      append_all(records, std::move(more));
      readable.insert(space);
    });
  });
  if (readable.empty()) {
    throw Error(
        ErrorCode::permission_denied, "cannot read the audit trail",
        "you may read that of no queue's namespace",
        "ask an administrator to make you a member of a queue, or to run `slipway cluster update`");
  }
  console::note("This covers only " + quoted_names(readable) + ".");
  return records;
}

}  // namespace

Recorded add_to_trail(kube::Client& kube, const k8s::AuditRecord& record) try {
  const k8s::Ref ref{k8s::kinds::audit_record, record.name_space};
  kube.send({.method = "POST",
             .url = ref.path(),
             .headers = {{"Content-Type", "application/json"}},
             .body = compact_json(to_json(record)),
             .timeout = 20s},
            "add to the audit trail");
  return Recorded::now;
} catch (const http::StatusError& error) {
  if (error.status() == 409) return Recorded::before;
  if (error.status() == 404) return Recorded::nowhere;
  throw;
}

void add_to_trail_if_possible(kube::Client& kube, const k8s::AuditRecord& record) {
  warn_unless_entered([&] { add_to_trail(kube, record); });
}

void QueueTrail::prepare(kube::Client& kube) {
  const auto deletes_queue = [](const plan::Step& step) {
    return queues::changes_a_queue(step) && std::holds_alternative<plan::DeleteObject>(step.action);
  };
  std::call_once(prepared_, [&] {
    kube_ = &kube;
    user_ = std::async(std::launch::async, [&kube] { return current_user(kube); });
    if (std::ranges::any_of(plan_, deletes_queue))
      before_ = std::async(std::launch::async, [&kube] { return last_records_of_queues(kube); });
  });
}

void QueueTrail::enter(const plan::Plan& steps) {
  if (steps.empty() || !user_.valid()) return;
  warn_unless_entered([&] {
    const std::string user = user_.get();
    const auto before = before_.valid() ? before_.get() : std::vector<k8s::AuditRecord>();
    for_all(queues::records_of_steps(steps, before), [&](k8s::AuditRecord& record) {
      record.user = user;
      if (add_to_trail(*kube_, record) != Recorded::nowhere ||
          record.name_space == k8s::controller_namespace)
        return;
      record.name_space = k8s::controller_namespace;
      add_to_trail(*kube_, record);
    });
  });
}

std::vector<k8s::AuditRecord> last_records_of_queues(kube::Client& kube) {
  return queues::last_of_each_queue(kube.list<k8s::AuditRecord>(
      {k8s::kinds::audit_record}, {{"labelSelector", k8s::audit_subject_label + "=queue"}}));
}

std::vector<k8s::AuditRecord> read_trail(Session& session, const AuditQuery& query) {
  std::vector<k8s::AuditRecord> trail = queues::as_told(readable_records(session, query));
  const std::string since = format_time(query.window.since);
  const std::string until = format_time(query.window.until);
  std::erase_if(trail, [&](const k8s::AuditRecord& it) {
    return it.creation_time < since || (query.has_end && it.creation_time >= until) ||
           (!query.queue.empty() && it.queue != query.queue) ||
           (!query.user.empty() && it.user != query.user);
  });
  return trail;
}

}  // namespace slipway::app
