#include "decide/workload/runs/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/text.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/runs/after.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "decide/workload/team_priority.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::workload {
namespace {

void add_job(Run& run, const k8s::JobSet& job_set, const k8s::ReplicatedJob& job) {
  const k8s::PodSpec& pod = job.pod.spec;
  if (run.priority.empty()) run.priority = priority_of(job_set.labels, pod);
  if (run.image.empty()) run.image = pod.main_container().image;
  // The counts are of the hosts with chips.
  if (job.name == pathways_head_job) {
    run.kind = "pathways";
    return;
  }
  const auto hosts_each = std::max<std::int64_t>(1, job.parallelism);
  run.slices += job.replicas;
  run.hosts += job.replicas * hosts_each;
  run.chips += job.replicas * hosts_each * pod.chips();
  if (const auto* status = find_named(job_set.job_statuses, job.name)) {
    run.hosts_done += hosts_each * status->succeeded;
    run.hosts_started += hosts_each * (status->ready + status->succeeded);
  }
}

// `ops prioritize` may have changed the number in the Kueue Workload, and not the JobSet's class.
void take_priority(Run& run, std::int64_t value) {
  const bool is_usual = std::ranges::contains(k8s::priorities, run.priority, &k8s::Priority::name);
  if (!run.priority.empty() && !is_usual) return;
  if (const auto* priority = find_by(k8s::priorities, value, &k8s::Priority::value))
    run.priority = priority->name;
}

void add_kueue_workload(Run& run, const k8s::KueueWorkload& kueue_workload) {
  run.kueue_workload = kueue_workload.name;
  run.kueue_workload_id = kueue_workload.uid;
  run.most_seconds = kueue_workload.maximum_execution_seconds;
  if (const k8s::Condition& admission = kueue_workload.condition("Admitted"); admission.holds())
    run.admitted = admission.last_transition_time;
  for (const k8s::EvictionCount& evictions : kueue_workload.evictions) {
    if (evictions.reason == "Preempted") run.preemptions += evictions.count;
  }
  take_priority(run, kueue_workload.priority);
}

std::string or_none(const std::string& text) { return text.empty() ? "<none>" : text; }

}  // namespace

Run run_named_by(const k8s::Object& object) {
  Run run{.name = object.name,
          .id = object.uid,
          .name_space = object.name_space,
          .submitter = object.annotation(k8s::annotation::submitter),
          .created = object.creation_time,
          .device = object.annotation(k8s::annotation::device),
          .queue = object.label(k8s::label::queue),
          .labels = object.labels,
          .annotations = object.annotations};
  std::erase_if(run.annotations, [](const auto& it) { return !it.first.starts_with("slipway/"); });
  return run;
}

Run run_of(const k8s::JobSet& job_set, const k8s::KueueWorkload* kueue_workload) {
  Run run = run_named_by(job_set);
  run.restarts = job_set.restarts;
  run.restarts_counted = job_set.restarts_counted();
  run.max_restarts = parse_integer(job_set.annotation(k8s::annotation::max_restarts))
                         .value_or(job_set.max_restarts);
  run.unsupervised_state = unsupervised_state_of(job_set, kueue_workload);
  if (run.unsupervised_state.since.empty()) run.unsupervised_state.since = run.created;
  take_supervision(run, k8s::supervision_of(job_set));
  for (const k8s::ReplicatedJob& job : job_set.replicated_jobs) add_job(run, job_set, job);
  if (kueue_workload != nullptr) add_kueue_workload(run, *kueue_workload);
  if (const std::string& kind = job_set.annotation(kind_annotation); !kind.empty()) run.kind = kind;
  if (awaits_approval(job_set) || awaits_runs(job_set) || is_sweep_of_runs(run))
    run.queue = job_set.annotation(k8s::annotation::queue);
  return run;
}

Run run_of(const k8s::Ledger& ledger) {
  const k8s::LedgerRun& noted = ledger.run;
  const k8s::LedgerOutcome& outcome = ledger.outcome;
  const k8s::LedgerTotals& totals = ledger.totals;
  Run run{.name = noted.name,
          .id = ledger.name,
          .name_space = ledger.name_space,
          .kind = noted.kind,
          .submitter = noted.submitter,
          .created = noted.created,
          .priority = noted.priority,
          .device = noted.device,
          .image = noted.image,
          .slices = noted.slices,
          .hosts = noted.hosts,
          .restarts = totals.restarts + totals.restarts_in_place,
          .restarts_counted = totals.restarts_counted,
          .preemptions = totals.preemptions,
          .state = {status_named(outcome.status), outcome.reason, outcome.message, outcome.since},
          .queue = noted.queue,
          .chips = noted.chips,
          .max_restarts = noted.max_restarts,
          .is_gone = true};
  // The controller is down, or has yet to notice.
  if (!is_finished(run.state.status)) {
    run.state = {Status::unknown, "Vanished",
                 fmt::format("it was last seen {}, and has gone since", outcome.status),
                 outcome.since};
  }
  if (run.state.status == Status::succeeded) run.hosts_started = run.hosts_done = run.hosts;
  if (!noted.uuid.empty()) run.annotations[k8s::annotation::run] = noted.uuid;
  if (noted.is_supervised) run.annotations[k8s::annotation::supervisor] = "";
  run.supervision.restarts_in_place = totals.restarts_in_place;
  run.supervision.is_final = true;
  run.unsupervised_state = run.state;
  return run;
}

void take_supervision(Run& run, const k8s::Supervision& supervision) {
  // Only a failure that uses a restart is mended in place.
  const std::int64_t added = supervision.restarts_in_place - run.supervision.restarts_in_place;
  run.restarts += added;
  run.restarts_counted += added;
  run.supervision = supervision;
  run.supervision.forget_what_was_rerun(run.annotations);
  run.state = supervised(run.unsupervised_state, run.restarts, run.supervision);
}

void take_report(Run& run, const k8s::SupervisorReport& report) {
  if (run.supervision.is_final) return;
  k8s::Supervision supervision = run.supervision;
  supervision.take_in(report);
  take_supervision(run, supervision);
}

std::vector<Run> runs_of(const std::vector<k8s::JobSet>& job_sets,
                         const std::vector<k8s::KueueWorkload>& kueue_workloads) {
  // By uid, since a deleted run's Workload can outlive it beside a new run of the same name.
  std::map<std::string, const k8s::KueueWorkload*> by_owner;
  for (const k8s::KueueWorkload& item : kueue_workloads) {
    for (const k8s::OwnerReference& owner : item.owners) by_owner[owner.uid] = &item;
  }
  std::vector<Run> runs =
      list_of(job_sets, [&](const k8s::JobSet& it) { return run_of(it, by_owner[it.uid]); });
  std::ranges::sort(runs, {}, [](const Run& run) { return std::tie(run.created, run.name); });
  return runs;
}

Json to_json(const Run& run) {
  Json json = {{"name", run.name},
               {"id", run.id},
               {"kind", run.kind},
               {"namespace", run.name_space},
               {"submitter", text_or_null(run.submitter)},
               {"queue", text_or_null(run.queue)},
               {"status", to_string(run.state.status)},
               {"reason", run.state.reason},
               {"message", run.state.message},
               {"since", run.state.since},
               {"created", run.created},
               {"priority", text_or_null(run.priority)},
               {"device", text_or_null(run.device)},
               {"image", run.image},
               {"slices", run.slices},
               {"hosts", run.hosts},
               {"chips", run.chips},
               {"restarts", run.restarts},
               {"restarts_counted", run.restarts_counted},
               {"preemptions", run.preemptions}};
  if (run.is_gone) json["gone"] = true;
  add_sweep_fields(json, run);
  return json;
}

std::string to_table(const std::vector<Run>& runs, bool with_submitter, bool with_namespace) {
  console::Table rows = {{"Jobset Name", "Created Time", "Priority", "TPU/GPU VMs Needed",
                          "TPU/GPU VMs Running/Ran", "TPU/GPU VMs Done", "Status", "Status Message",
                          "Status Time", "Submitter"}};
  for (const Run& run : runs) {
    rows.push_back({run.name, run.created, or_none(run.priority), std::to_string(run.hosts),
                    std::to_string(run.hosts_started), std::to_string(run.hosts_done),
                    to_string(run.state.status), run.state.reason + ": " + run.state.message,
                    run.state.since, or_none(run.submitter)});
  }
  if (!with_submitter) {
    for (auto& row : rows) row.pop_back();
  }
  for (std::size_t i = 0; with_namespace && i < rows.size(); ++i)
    rows[i].insert(rows[i].begin(), i == 0 ? "Namespace" : runs[i - 1].name_space);
  return console::format_table(rows);
}

std::string to_sentence(const Run& run) {
  return fmt::format("{}: {} ({}): {}", run.name, to_string(run.state.status), run.state.reason,
                     run.state.message);
}

}  // namespace slipway::workload
