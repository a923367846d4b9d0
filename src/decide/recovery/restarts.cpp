#include "decide/recovery/restarts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "decide/ledger/facts.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::recovery {
namespace {

using ledger::seconds_between;

// An attempt that has lasted this long, as it may while the controller is down, could be healthy.
constexpr Duration newest_attempt = 10min;
// Work for this long counts as progress. A step counter may start from zero in each attempt, and
// many programs print none.
constexpr Duration progress_with_steps = 30min;
constexpr Duration progress_without_steps = 5min;
// A program that does a piece of its work and then asks for a restart need not take long over it.
constexpr Duration progress_before_asking = 1min;
constexpr std::int64_t exit_asking_for_restart = 42;
// A short outage of something that the run needs can cost many quick restarts, so a row of failures
// must be long either in time or in number.
constexpr std::int64_t most_slow_failures = 10;
constexpr Duration shortest_slow_row = 10min;
constexpr std::int64_t most_quick_failures = 30;
// Kubernetes calls a node silent 50 s after its last word, and looks every 5 s.
constexpr Duration time_to_be_called_silent = 1min;

bool has_worked_long(const k8s::LedgerAttempt& attempt) {
  const Duration worked =
      1s * seconds_between(attempt.running.empty() ? attempt.start : attempt.running,
                           attempt.last_progress.empty() ? attempt.end : attempt.last_progress);
  if (attempt.last_step) return worked >= progress_with_steps;
  // Any other class comes from an error in its log, whatever a script made of the exit code.
  const bool has_asked = attempt.cause && attempt.cause->exit_code == exit_asking_for_restart &&
                         attempt.cause->failure_class == "code";
  return worked >= (has_asked ? progress_before_asking : progress_without_steps);
}

// The failures since the run last got further.
struct FailureRow {
  std::int64_t count = 0;
  Duration length = 0ms;
  std::optional<std::int64_t> furthest_step;
  std::string last_cause;
};

FailureRow last_row(const std::vector<k8s::LedgerAttempt>& attempts) {
  FailureRow row;
  for (const k8s::LedgerAttempt& attempt : attempts) {
    if (attempt.is_open()) continue;
    if (attempt.last_step > row.furthest_step || has_worked_long(attempt) || !attempt.is_exact) {
      row = {.furthest_step = std::max(row.furthest_step, attempt.last_step)};
    } else if (attempt.is_counted) {
      ++row.count;
      row.length += 1s * seconds_between(attempt.start, attempt.end);
      row.last_cause = attempt.cause ? attempt.cause->message : "";
    }
  }
  return row;
}

}  // namespace

std::optional<k8s::Ending> ending_for(const k8s::Ledger& ledger, Time now) {
  // A sweep counts the restarts of each trial apart.
  if (ledger.run.kind == "sweep" || ledger.attempts.empty()) return std::nullopt;
  const k8s::LedgerAttempt& last = ledger.attempts.back();
  if (!last.is_open() || 1s * seconds_between(last.start, format_time(now)) > newest_attempt)
    return std::nullopt;
  // Only a failure of its own ends a run, and not a return from the queue or from a lost node.
  if (ledger.attempts.size() < 2 || !ledger.attempts[ledger.attempts.size() - 2].is_counted)
    return std::nullopt;
  const FailureRow row = last_row(ledger.attempts);
  if (row.count <= (row.length >= shortest_slow_row ? most_slow_failures : most_quick_failures))
    return std::nullopt;
  return k8s::Ending{
      .reason = "TooManyRestarts",
      .message = fmt::format(
          "it failed {} times in a row without {}{}", row.count,
          row.furthest_step ? fmt::format("getting past step {}", *row.furthest_step) : "progress",
          row.last_cause.empty() ? "" : "; the last time, " + row.last_cause),
      .time = format_time(now),
      .id = ledger.name};
}

std::optional<std::int64_t> restart_to_pay_for(const k8s::JobSet& job_set, const k8s::Pod& leader,
                                               const k8s::SupervisorReport& report) {
  const bool is_waiting = report.end.empty() && leader.is_running() && !leader.is_leaving() &&
                          attempt_of(leader) == job_set.restarts && is_under_way(job_set);
  if (!is_waiting || job_set.restarts_left() == 0 ||
      report.asks_for <= grant_to(job_set, leader.name).restarts)
    return std::nullopt;
  return report.asks_for;
}

k8s::Grant grant_to(const k8s::JobSet& job_set, const std::string& leader) {
  // Earlier pods may have used what was paid for them, though nobody saw it.
  const k8s::Payments paid = job_set.payments();
  return {paid.pod == leader ? paid.number : 0, job_set.restarts_left()};
}

bool had_died_by(const RunSight& run, const k8s::Pod& stranded, const std::string& failure) {
  const k8s::Condition& ready = run.nodes.at(stranded.spec.node_name).condition("Ready");
  return !stranded.has_ended() &&
         1s * seconds_between(failure, ready.last_transition_time) <= time_to_be_called_silent;
}

std::int64_t restarts_to_give_back(const k8s::Ledger& ledger, const RunSight& run) {
  const k8s::JobSet& job_set = run.job_set;
  if (job_set.label(k8s::label::workload).empty() || ledger.run.kind == "sweep") return 0;
  // Whatever failed in later pods did so for want of the dead node's worker.
  std::int64_t first = job_set.restarts;
  for (const k8s::Pod* pod : stranded_pods(run)) {
    const std::int64_t pods_attempt = attempt_of(*pod);
    const auto own =
        std::ranges::find_last(ledger.attempts, pods_attempt, &k8s::LedgerAttempt::pods_attempt);
    if (!own.empty() && !own.front().is_open() && had_died_by(run, *pod, own.front().end))
      first = std::min(first, pods_attempt);
  }
  // A supervisor uses no restart for a peer that is taken away.
  const auto last = std::ranges::find_last(ledger.attempts, job_set.restarts - 1,
                                           &k8s::LedgerAttempt::pods_attempt);
  if (!k8s::is_supervised(job_set) && !last.empty() &&
      pod_taken_before(run, job_set.restarts - 1, last.front().end) != nullptr)
    first = std::min(first, job_set.restarts - 1);
  std::int64_t count = 0;
  for (std::size_t i = 0; i + 1 < ledger.attempts.size(); ++i) {
    const k8s::LedgerAttempt& it = ledger.attempts[i];
    count +=
        it.is_counted && it.pods_attempt >= first && !ledger.attempts[i + 1].is_in_place() ? 1 : 0;
  }
  return std::min(count, job_set.restarts_counted());
}

}  // namespace slipway::recovery
