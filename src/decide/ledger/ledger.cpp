#include "decide/ledger/ledger.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "decide/ledger/attempts.hpp"
#include "decide/ledger/bounds.hpp"
#include "decide/ledger/causes.hpp"
#include "decide/ledger/lines.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::ledger {
namespace {

using workload::Status;

constexpr std::size_t longest_message = 500;

k8s::Ledger new_ledger(const k8s::JobSet& job_set) {
  k8s::Ledger ledger;
  ledger.name = job_set.uid;
  ledger.name_space = job_set.name_space;
  ledger.format = k8s::ledger_format;
  ledger.labels[k8s::ledger_label::name] = job_set.name;
  if (const std::string& uuid = job_set.annotation(k8s::annotation::run);
      is_lower_word(uuid, "", 63))
    ledger.labels[k8s::ledger_label::run] = ledger.run.uuid = uuid;
  take_origin(ledger.run, job_set);
  ledger.run.kind = clipped(workload::run_of(job_set).kind, longest_name);
  return ledger;
}

void take_run(k8s::LedgerRun& noted, const workload::Run& run) {
  noted.name = run.name;
  noted.created = run.created;
  noted.queue = clipped(run.queue, longest_name);
  if (noted.priority.empty() || !run.kueue_workload.empty()) noted.priority = run.priority;
  noted.image = clipped(run.image, longest_message);
  noted.slices = run.slices;
  noted.hosts = run.hosts;
  noted.chips = run.chips;
  noted.max_restarts = run.max_restarts;
  noted.is_supervised = run.is_supervised();
}

// xpk does not say which device it asked for, and an attempt that got no node cannot.
void share_device(k8s::Ledger& ledger) {
  for (const k8s::LedgerAttempt& attempt : ledger.attempts) {
    if (ledger.run.device.empty()) ledger.run.device = attempt.device;
  }
  for (k8s::LedgerAttempt& attempt : ledger.attempts) {
    if (attempt.device.empty()) attempt.device = ledger.run.device;
  }
}

// `sign` is 1 or -1.
void add_to_totals(k8s::LedgerTotals& totals, const std::vector<k8s::LedgerAttempt>& attempts,
                   std::int64_t sign) {
  for (const k8s::LedgerAttempt& attempt : attempts) {
    totals.attempts += sign;
    totals.inexact += attempt.is_exact ? 0 : sign;
    totals.restarts_in_place += attempt.is_in_place() && !attempt.is_rerun ? sign : 0;
    totals.queued_seconds += sign * attempt.queued_seconds;
    k8s::LedgerUse* use = first_passing(totals.use, [&](const k8s::LedgerUse& it) {
      return it.device == attempt.device && it.capacity == attempt.capacity;
    });
    if (use == nullptr) use = &totals.use.emplace_back(View(), attempt.device, attempt.capacity, 0);
    use->chip_seconds += sign * attempt.chip_seconds;
  }
  std::erase_if(totals.use, [](const k8s::LedgerUse& it) { return it.chip_seconds == 0; });
  std::ranges::sort(totals.use, {},
                    [](const k8s::LedgerUse& it) { return std::tie(it.device, it.capacity); });
}

bool is_over(const k8s::LedgerOutcome& outcome) {
  return outcome.status == to_string(Status::succeeded) ||
         outcome.status == to_string(Status::failed) ||
         outcome.status == to_string(Status::stopped);
}

// It may have, and not be over, while the controller reviews that.
bool has_failed_last(const k8s::Ledger& ledger) {
  return !ledger.attempts.empty() && ledger.attempts.back().ending == k8s::ending::failed;
}

// A message may change with every pod that starts, and is not worth a write of its own.
void take_state(k8s::LedgerOutcome& outcome, const workload::State& state) {
  if (outcome.status == to_string(state.status) && outcome.reason == state.reason) return;
  outcome.status = to_string(state.status);
  outcome.reason = state.reason;
  outcome.message = clipped(state.message, longest_message);
  outcome.since = in_seconds(state.since);
}

void take_outcome(k8s::Ledger& ledger, const Sighting& seen, workload::Run run) {
  if (const auto supervision = supervision_due(seen, ledger)) take_supervision(run, *supervision);
  if (run.state.since.empty()) run.state.since = run.created;
  k8s::LedgerOutcome& outcome = ledger.outcome;
  // The controller ends only a run that is under way, so a later note of an ending is a member's.
  if (run.state.status == Status::failed && outcome.status == to_string(Status::failed) &&
      k8s::ending_of(seen.job_set.value()))
    return;
  // Only its Workload says that a run timed out, and that may go before the JobSet does.
  const bool has_lost_workload = !seen.kueue_workload && !run.queue.empty();
  if (is_finished(run.state.status)) return take_state(outcome, run.state);
  if (is_over(outcome) && (has_lost_workload || is_being_deleted(seen))) return;
  if (!is_being_deleted(seen)) return take_state(outcome, run.state);
  const std::string status = outcome.status.empty() ? to_string(run.state.status) : outcome.status;
  take_state(outcome, {Status::stopped, "Deleted", "it was taken away while " + status,
                       format_time(seen.now)});
}

void take_vanishing(k8s::Ledger& ledger, const Sighting& seen) {
  for (k8s::LedgerAttempt& attempt : ledger.attempts) {
    if (!attempt.is_open()) continue;
    attempt.is_exact = false;
    close(attempt, seen, last_watched(seen), k8s::ending::unknown);
  }
  if (is_over(ledger.outcome)) return;
  take_state(
      ledger.outcome,
      {Status::unknown, "Vanished",
       "its workload was deleted while slipway's controller was not watching", last_watched(seen)});
}

// Before any attempt is dropped.
void enter_use(k8s::Ledger& ledger, const Sighting& seen) {
  make_lines(ledger);
  if (const auto supervision = supervision_due(seen, ledger)) {
    const std::string since = supervision->stall ? in_seconds(supervision->stall->since) : "";
    // A stall that ended unseen counts for as long as it was seen.
    const bool has_ended_unseen = since.empty() && !ledger.attempts.empty() &&
                                  ledger.attempts.back().stalled_since < last_watched(seen);
    follow_stall(ledger, since, has_ended_unseen ? last_watched(seen) : format_time(seen.now));
  }
  if (seen.ledger && ledger.totals.attempts == seen.ledger->totals.attempts &&
      is_finished(workload::status_named(ledger.outcome.status)))
    make_line_of_wait(ledger, waiting_since(*seen.ledger), ledger.outcome.since);
}

const k8s::LedgerAttempt* last_attempt_in_pods(const k8s::Ledger& ledger) {
  return ledger.attempts.empty() || ledger.run.kind == "sweep" ? nullptr : &ledger.attempts.back();
}

std::optional<k8s::Stall> stall_in(const k8s::SupervisorReport& report, const Sighting& seen) {
  if (!report.stall || !report.end.empty()) return std::nullopt;
  k8s::Stall stall = *report.stall;
  stall.since = clipped(stall.since, 40);
  stall.summary = clipped(k8s::text_without_secrets(stall.summary, seen.secrets), longest_message);
  return stall;
}

std::optional<k8s::Stall> stall_among_trials(const Sighting& seen, const k8s::Ledger& ledger) {
  for (const k8s::Pod* pod : running_trials(seen, ledger)) {
    auto stall = stall_in(value_of(seen.reports, pod->name), seen);
    if (!stall) continue;
    const std::int64_t number = parse_integer(pod->label(k8s::label::worker)).value_or(0);
    const Json params = workload::params_of_trial(seen.job_set.value().annotations, number);
    stall->summary = "in " + workload::trial_in_words(number, params) + ", " + stall->summary;
    stall->worker.reset();
    return stall;
  }
  return std::nullopt;
}

}  // namespace

std::optional<k8s::Ledger> brought_up_to_date(const Sighting& seen) {
  if (!seen.ledger && !seen.job_set) return std::nullopt;
  k8s::Ledger ledger = seen.ledger ? *seen.ledger : new_ledger(seen.job_set.value());
  mark_open(ledger);
  k8s::LedgerTotals& totals = ledger.totals;
  add_to_totals(totals, ledger.attempts, -1);
  if (seen.job_set) {
    const workload::Run run = run_in(seen);
    take_run(ledger.run, run);
    if (!(ledger.run.kind == "sweep" ? record_trials : record_attempts)(seen, ledger))
      return std::nullopt;
    share_device(ledger);
    add_to_totals(totals, ledger.attempts, 1);
    totals.restarts = seen.job_set->restarts;
    totals.restarts_counted = seen.job_set->restarts_counted() + totals.restarts_in_place;
    totals.preemptions = std::max(totals.preemptions, run.preemptions);
    take_outcome(ledger, seen, run);
  } else {
    take_vanishing(ledger, seen);
    add_to_totals(totals, ledger.attempts, 1);
  }
  if (seen.job_set && !seen.is_gone) {
    ledger.outcome.gone.clear();
  } else if (ledger.outcome.gone.empty()) {
    ledger.outcome.gone = format_time(seen.now);
  }
  enter_use(ledger, seen);
  if (!seen.ledger || ledger.attempts != seen.ledger->attempts) keep_within_bounds(ledger);
  return ledger;
}

std::vector<why::WantedLog> logs_wanted(const Sighting& seen) {
  if (!seen.job_set) return {};
  const k8s::Ledger ledger = seen.ledger ? *seen.ledger : new_ledger(*seen.job_set);
  std::vector<Pods> failures;
  if (ledger.run.kind == "sweep") {
    for (const k8s::Pod* pod : unrecorded_failures(seen, ledger)) failures.push_back({pod});
  } else if (!seen.job_set->is_suspended &&
             (!is_being_deleted(seen) || verdict_on(*seen.job_set) != nullptr) &&
             !is_over(ledger.outcome) && !has_failed_last(ledger)) {
    // The pods of any earlier attempt have gone, or else there would be no later ones.
    const std::int64_t first = std::max(ledger.cursor.restarts, seen.job_set->restarts - 1);
    for (std::int64_t number = first; number <= seen.job_set->restarts; ++number) {
      Pods pods = pods_of(seen, ledger, number);
      if (std::ranges::any_of(pods, [](const k8s::Pod* pod) { return is_failing(*pod); }))
        failures.push_back(std::move(pods));
    }
  }
  std::vector<why::WantedLog> wanted;
  for (const Pods& pods : failures) {
    if (wanted.size() >= why::most_logs_examined) break;
    for (why::WantedLog& log : why::logs_wanted(evidence_of(seen, pods))) {
      const auto is_it = [&](const k8s::Pod* pod) { return pod->name == log.pod; };
      const auto* pod = first_passing(pods, is_it);
      if (pod == nullptr) continue;
      if (log.container.empty()) log.container = (*pod)->spec.main_container().name;
      wanted.push_back(std::move(log));
    }
  }
  return wanted;
}

bool awaits_entry(const k8s::Pod& pod, const k8s::Ledger& ledger) {
  return std::ranges::any_of(ledger.attempts, [&](const k8s::LedgerAttempt& it) {
    return it.is_open() &&
           (it.trial ? it.key.ends_with("/" + pod.name) : is_of(pod, ledger, it.pods_attempt));
  });
}

const k8s::Pod* running_leader(const Sighting& seen, const k8s::Ledger& ledger) {
  const k8s::LedgerAttempt* attempt = last_attempt_in_pods(ledger);
  if (!ledger.run.is_supervised || attempt == nullptr || !attempt->is_open()) return nullptr;
  for (const k8s::Pod* pod : pods_of(seen, ledger, attempt->pods_attempt)) {
    if (k8s::is_leader(*pod) && pod->is_running() && !has_departed(seen, *pod)) return pod;
  }
  return nullptr;
}

std::vector<const k8s::Pod*> running_trials(const Sighting& seen, const k8s::Ledger& ledger) {
  Pods pods;
  if (ledger.run.kind != "sweep" || !ledger.run.is_supervised) return pods;
  for (const k8s::Pod& pod : seen.pods) {
    if (pod.is_running() && !pod.is_leaving() && !pod.ip.empty()) pods.push_back(&pod);
  }
  return pods;
}

std::optional<k8s::Supervision> supervision_due(const Sighting& seen, const k8s::Ledger& ledger) {
  if (!seen.job_set || !k8s::is_supervised(*seen.job_set)) return std::nullopt;
  k8s::Supervision due = k8s::supervision_of(*seen.job_set);
  due.restarts_in_place = ledger.totals.restarts_in_place;
  due.is_final = verdict_on(*seen.job_set) != nullptr;
  const k8s::Pod* leader = running_leader(seen, ledger);
  // A new controller leaves a stall as it is until the leader has answered.
  const std::optional<k8s::Kept> kept = due.kept;
  if (leader == nullptr || leader->name != due.pods) due.forget_the_present();
  // That the command has ended is not forgotten with its pods, or new ones would run it again.
  if (leader == nullptr && !due.is_final) due.kept = kept;
  const k8s::LedgerAttempt* attempt = last_attempt_in_pods(ledger);
  if (attempt == nullptr) {
    due.stall = stall_among_trials(seen, ledger);
    return due;
  }
  const Reports reports = reports_of(seen, pods_of(seen, ledger, attempt->pods_attempt));
  const k8s::SupervisorReport* report = reports.latest();
  if (report == nullptr) return due;
  if (!report->pods.empty() && report->pods != due.pods) {
    due.pods = clipped(report->pods, longest_name);
    due.kept.reset();
  }
  due.restarts_in_pods = attempt->in_place - attempt->reruns;
  due.is_exhausted = due.is_exhausted || report->end == "exhausted";
  due.is_ending = attempt->is_open() && has_command_ended(*report);
  due.stall = leader != nullptr ? stall_in(*report, seen) : std::nullopt;
  if (leader != nullptr && report->end.empty()) due.kept = report->kept;
  due.forget_what_was_rerun(seen.job_set->annotations);
  if (due.kept) due.kept->since = clipped(due.kept->since, 40);
  return due;
}

}  // namespace slipway::ledger
