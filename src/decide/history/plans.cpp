#include "decide/history/plans.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "decide/history/keys.hpp"
#include "decide/history/reruns.hpp"
#include "decide/workload/plans.hpp"
#include "decide/workload/runs/after.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "decide/workload/team_priority.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::history {
namespace {

Error cannot(std::string_view verb, const Entry& entry, std::string cause, std::string next) {
  return {ErrorCode::failed_precondition,
          fmt::format("cannot {} \"{}\"", verb, entry.submission.name), std::move(cause),
          std::move(next)};
}

const workload::Run& unfinished_run(const Entry& entry, std::string_view verb) {
  if (!entry.is_over()) return *entry.run;
  throw cannot(verb, entry, "it is over, with the status " + entry.outcome.status,
               "run it again with `slipway ops restart`");
}

plan::PatchObject priority_patch(const workload::Run& run, const std::string& level) {
  Json patch;
  // Kueue would set the Workload back to the value of its class.
  if (run.labels.contains(workload::priority_label)) {
    patch["metadata"]["uid"] = run.id;
    patch["metadata"]["labels"][workload::priority_label] =
        workload::workload_priority_class(level);
    return {run.ref(), patch};
  }
  const auto* priority = find_by(k8s::priorities, level, &k8s::Priority::name);
  if (priority == nullptr)
    throw usage_error("cannot use priority " + level, "there is no such level");
  patch["spec"]["priority"] = priority->value;
  return {{k8s::kinds::kueue_workload, run.name_space, run.kueue_workload}, patch};
}

Json approval_annotations(const Entry& entry) {
  Json patch;
  patch["metadata"]["annotations"][k8s::annotation::approved_by] = entry.approved_by;
  patch["metadata"]["annotations"][k8s::annotation::approved_at] = entry.approved_at;
  return patch;
}

plan::Plan needing_consent(plan::Plan steps) {
  for (plan::Step& step : steps) step.needs_consent = true;
  return steps;
}

// Fills each masked value from the same place in the live JobSet, to which Kueue only adds fields.
// False if a value is not there.
bool unmask(Json& value, const Json& present) {
  if (value.is_string() && value.get_ref<std::string&>().contains(masked)) {
    value = present;
    return present.is_string() && !present.get_ref<const std::string&>().contains(masked);
  }
  if (value.is_object()) {
    for (const auto& item : value.items()) {
      if (!unmask(item.value(), field(present, {item.key()}))) return false;
    }
  }
  for (std::size_t i = 0; value.is_array() && i < value.size(); ++i) {
    if (!unmask(value[i], present.is_array() && i < present.size() ? present[i] : Json()))
      return false;
  }
  return true;
}

}  // namespace

plan::Plan plan_approval(Entry& entry, const std::string& user, Time time) {
  const workload::Run& run = unfinished_run(entry, "approve");
  plan::Plan steps;
  if (run.state.status == workload::Status::awaiting_approval) {
    entry.approved_by = user;
    entry.approved_at = format_time(time);
    entry.outcome.status = to_string(workload::Status::queued);
    entry.outcome.reason = "Approved";
    entry.outcome.message = "it has joined its queue";
    // With the uid, the patch cannot apply to a later run of the same name.
    Json patch = approval_annotations(entry);
    patch["metadata"]["uid"] = run.id;
    patch["metadata"]["labels"][k8s::label::queue] = workload::queue_once_released(run.annotations);
    add(steps, {"approve", "approve run \"" + run.name + '"',
                fmt::format("{} submitted it to queue \"{}\"", run.submitter, run.queue),
                plan::PatchObject{run.ref(), patch}});
  } else if (entry.approved_by.empty()) {
    throw cannot("approve", entry, "it does not await approval, and is " + entry.outcome.status,
                 "see those that do with `slipway ops ls -q status:AwaitingApproval`");
  }
  if (entry.record && entry.approved_by == user &&
      !entry.record->annotations.contains(k8s::annotation::approved_by)) {
    add(steps,
        {"record", "record the approval", "it is to outlive the run",
         plan::PatchObject{entry.record_ref(), approval_annotations(entry)}, all_ids(steps)});
  }
  return steps;
}

plan::Plan plan_stop(Entry& entry, Time time) {
  if (entry.is_over()) return {};
  take_end(entry, "Stopped", format_time(time));
  return needing_consent(workload::plan_delete({*entry.run}, true));
}

plan::Plan plan_priority(Entry& entry, const std::string& level) {
  const workload::Run& run = unfinished_run(entry, "prioritize");
  if (workload::is_sweep_of_runs(run)) {
    throw cannot("prioritize", entry, "it is a sweep, whose trials are queued one by one",
                 "name a trial that waits, from `slipway ops ls`");
  }
  if (!run.admitted.empty() || run.kueue_workload.empty()) {
    throw cannot(
        "prioritize", entry,
        run.admitted.empty() ? "it has no Kueue Workload of its own" : "it has its quota already",
        "see `slipway ops statuses`; only a job that waits can be moved");
  }
  entry.outcome.priority = level;
  if (level == run.priority) return {};
  return {{"prioritize", fmt::format("give run \"{}\" {} priority", run.name, level),
           "it has " + (run.priority.empty() ? "none" : run.priority), priority_patch(run, level)}};
}

plan::Plan plan_delete(const Entry& entry, const std::string& user) {
  plan::Plan steps;
  if (entry.run) steps = workload::plan_delete({*entry.run}, true);
  const plan::Ids ended = all_ids(steps);
  if (entry.ledger && !entry.is_ledger_hidden) {
    add(steps, {"ledger", "hide the ledger of \"" + entry.submission.name + '"',
                "it is to leave the history, and only the controller deletes ledgers",
                plan::CreateObject{build_hiding(*entry.ledger, user)}, ended});
  }
  if (entry.record) {
    add(steps, {"record", "delete the record of \"" + entry.submission.name + '"',
                "it is to leave the history",
                plan::DeleteObject{entry.record_ref(), entry.record->uid}, ended});
  }
  return needing_consent(std::move(steps));
}

std::string next_name(const Submission& earlier, const std::string& uuid) {
  // The name of a Polyaxonfile's run ends in this many digits of its uuid.
  constexpr std::size_t suffix_size = 6;
  std::string next = earlier.name;
  if (earlier.uuid.size() >= suffix_size &&
      next.ends_with("-" + earlier.uuid.substr(0, suffix_size)))
    next.replace(next.size() - suffix_size, suffix_size, uuid.substr(0, suffix_size));
  return next;
}

Repeat repeat_of(const Entry& entry, const Json& present, const std::string& uuid,
                 const std::string& submitter) {
  const std::string& name = entry.submission.name;
  const auto refuse = [&](const std::string& cause, const std::string& more = "") {
    return cannot("restart", entry, cause, "submit it again as it was first submitted" + more);
  };
  Repeat repeat{entry.submission.manifest, entry.submission};
  if (entry.submission.kind == "service") throw refuse("it is a service");
  if (!entry.record) throw refuse("it has no record");
  if (std::ranges::any_of(reruns_in(*entry.record), &Rerun::differs)) {
    throw cannot("restart", entry, "a rerun changed its code, and its record has only the old",
                 "submit it again from its folder");
  }
  if (repeat.job_set.is_null()) throw refuse("its JobSet was too large for its record");
  repeat.origin.secrets = k8s::secrets_behind(repeat.job_set, present);
  if (!unmask(repeat.job_set, present)) {
    throw refuse("it had values that looked secret, which went with its workload",
                 "; a run that takes them from a Secret can always be restarted");
  }
  const k8s::Ref ref = k8s::ref_of(repeat.job_set);
  // A forged record must not make the caller create some other object.
  if (ref.path() != k8s::Ref{k8s::kinds::job_set, entry.submission.name_space, name}.path())
    throw refuse("its record does not hold its JobSet");
  if (compact_json(repeat.job_set).contains("\"resourceClaimTemplateName\":"))
    throw refuse("its pods claim devices through objects that its record does not hold");

  const std::string old = repeat.origin.uuid;
  const std::string next = next_name(entry.submission, uuid);
  for (Json* part : {&repeat.job_set, &repeat.origin.operation}) {
    *part = parse_json(replace_all(replace_all(compact_json(*part), old, uuid), name, next),
                       "a record");
  }
  repeat.job_set["metadata"]["annotations"][k8s::annotation::submitter] = submitter;
  repeat.job_set["metadata"]["annotations"][k8s::annotation::run] = uuid;
  // The key still finds the run that it made.
  if (Json& labels = repeat.job_set["metadata"]["labels"]; labels.is_object()) {
    labels.erase(key_label);
    labels.erase(asked_label);
  }
  workload::forget_earlier_runs(repeat.job_set);
  repeat.origin.uuid = uuid;
  repeat.origin.restart_of = old;
  return repeat;
}

}  // namespace slipway::history
