#include "app/runs/rejection.hpp"

#include "app/runs/history.hpp"
#include "app/runs/runs.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/queues/audit.hpp"

namespace slipway::app {

RunChange reject_run(Session& session, const ChangeOptions& options, const RunChoice& choice,
                     const std::string& reason) try {
  queues::check_reason(reason);
  RunChange result;
  result.change = apply_plan(session, options, [&](Change&) {
    kube::Client& kube = session.kube();
    const SharedReads sharing;
    const auto expect = [&](const history::Entry& early) {
      kube.read_ahead(queues::rejection_ref(early));
    };
    std::string user;
    run_together(
        {[&] { result.entry = read_entry(session, choice, workload::Purpose::change, expect); },
         [&] { user = current_user(kube); }});
    const k8s::Ref ref = queues::rejection_ref(result.entry);
    return queues::plan_rejection(result.entry, kube.get<k8s::AuditRecord>(ref), user, reason,
                                  now());
  });
  if (result.change.status == ChangeStatus::applied) write_outcomes(session.kube(), {result.entry});
  return result;
} catch (const Error& error) {
  const bool is_missing = error.code() == ErrorCode::not_found;
  if ((!is_missing && error.code() != ErrorCode::permission_denied) ||
      !error.sentence().contains("auditrecord/reject-"))
    throw;
  if (is_missing) {
    throw Error(
        ErrorCode::failed_precondition, "cannot reject the run",
        "the cluster keeps no audit trail, which comes with slipway's controller",
        "install that with `slipway cluster update`, or end the run with `slipway ops stop`");
  }
  throw Error(ErrorCode::permission_denied, "only an approver of its queue may reject a run",
              error.cause(),
              "withdraw your own with `slipway ops stop`; if you are an approver, ask an "
              "administrator to run `slipway cluster update`");
}

}  // namespace slipway::app
