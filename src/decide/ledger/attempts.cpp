// An attempt is known by three things: when its run was let out of the queue, how often JobSet had
// restarted it, and how often its pods had restarted in place. Each only grows, and an attempt is
// added only for a greater value than the last one's, so none is added twice.

#include "decide/ledger/attempts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "decide/ledger/causes.hpp"
#include "decide/ledger/ledger.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::ledger {
namespace {

// Kueue's clock of an admission stops a moment after ours.
constexpr std::int64_t most_seconds_astray = 5;
// For one look, since a leader may report any number.
constexpr std::int64_t most_restarts_believed = 1000;

std::int64_t evictions_of(const k8s::KueueWorkload& queued) {
  std::int64_t count = 0;
  for (const k8s::EvictionCount& it : queued.evictions) count += it.count;
  return count;
}

class Recorder {
 public:
  Recorder(const Sighting& seen, k8s::Ledger& ledger)
      : seen_(seen),
        job_set_(seen.job_set.value()),
        queued_(queued_as(seen)),
        ledger_(ledger),
        cursor_(ledger.cursor) {}

  bool record() {
    if (was_revived()) {
      blame_dead_node(last());
      cursor_.restarts = last().pods_attempt + 1;
    } else if (has_ended_for_good()) {
      return true;
    }
    follow_restarts_given_back();
    const std::string resumed = time_resumed();
    const bool is_readmitted = resumed > cursor_.resumed;
    if (is_open() && is_readmitted) end_unseen_stay(resumed);
    if (!is_open()) {
      note_unseen_stays(resumed);
      if (is_readmitted) {
        begin_stay(resumed);
      } else if (!resumed.empty() && was_revived() && job_set_.label(k8s::label::queue).empty()) {
        begin_after_last(cursor_.restarts, 0);
      } else if (!resumed.empty()) {
        reopen();
      }
    }
    if (is_open()) return follow_restarts() && follow_to_end();
    // A failure that came with the stop is no attempt of the next admission.
    if (job_set_.is_suspended) {
      cursor_.restarts = job_set_.restarts;
      cursor_.counted = job_set_.restarts_counted();
    }
    // The supervisors' last word comes only once the pods have stopped.
    if (is_last_of_stay()) take_progress(last(), seen_, reports().attempt(last().in_place));
    return true;
  }

 private:
  k8s::LedgerAttempt& last() { return ledger_.attempts.back(); }
  bool is_open() { return !ledger_.attempts.empty() && last().is_open(); }
  Pods pods() { return pods_of(seen_, ledger_, last().pods_attempt); }
  Reports reports() { return reports_of(seen_, pods()); }

  std::string key_of(std::int64_t pods_attempt, std::int64_t in_place) const {
    return fmt::format("{}/{}/{}", cursor_.resumed, pods_attempt, in_place);
  }
  bool is_last_of_stay() {
    return !ledger_.attempts.empty() && last().key == key_of(last().pods_attempt, last().in_place);
  }
  // The controller has undone its failure.
  bool was_revived() {
    return !ledger_.attempts.empty() && last().ending == k8s::ending::failed &&
           last().pods_attempt < job_set_.restarts;
  }
  bool has_ended_for_good() {
    if (ledger_.attempts.empty()) return false;
    const std::string& ending = last().ending;
    return ending == k8s::ending::succeeded || ending == k8s::ending::failed ||
           ending == k8s::ending::deleted;
  }

  // When the run was let out of the queue; empty while it is held.
  std::string time_resumed() {
    if (job_set_.is_suspended) return "";
    if (!queued_.name.empty()) {
      const k8s::Condition& admission = queued_.condition("Admitted");
      return admission.holds() ? admission.last_transition_time : "";
    }
    const k8s::Condition& suspension = job_set_.condition("Suspended");
    if (suspension.holds()) return "";
    std::string time =
        suspension.type.empty() ? job_set_.creation_time : suspension.last_transition_time;
    if (job_set_.label(k8s::label::queue).empty() || ledger_.attempts.empty()) return time;
    // Its Workload has gone, and JobSet noted the same admission a little later than Kueue did.
    return is_open() || time < last().end ? "" : time;
  }

  void begin_stay(const std::string& resumed) {
    const bool is_first = ledger_.attempts.empty();
    const std::string before = is_first ? "" : last().end;
    cursor_.resumed = resumed;
    cursor_.pods_from = std::min(before, resumed);
    cursor_.evictions = evictions_of(queued_) - (queued_.condition("Evicted").holds() ? 1 : 0);
    cursor_.held_seconds = queued_.past_execution_seconds;
    k8s::LedgerAttempt& attempt =
        add_attempt(ledger_, key_of(cursor_.restarts, 0), std::max(before, resumed));
    attempt.pods_attempt = cursor_.restarts;
    attempt.queued_seconds =
        seconds_queued(seen_, is_first ? job_set_.creation_time : before, resumed);
  }

  // The run goes on under the same admission, so it only seemed to have stopped or gone.
  void reopen() {
    if (!is_last_of_stay() || queued_.condition("Evicted").holds()) return;
    if (last().ending != k8s::ending::suspended && last().ending != k8s::ending::unknown) return;
    if (last().ending == k8s::ending::suspended)
      cursor_.held_seconds -= seconds_between(cursor_.resumed, last().end);
    last().end.clear();
    last().ending.clear();
    last().chip_seconds = 0;
  }

  void end_stay(const std::string& end, const std::string& ending) {
    end_attempt(end, ending);
    cursor_.held_seconds += seconds_between(cursor_.resumed, last().end);
  }

  // Kueue keeps only the total length of a run's earlier admissions, so this attempt gets all that
  // is not accounted for.
  void end_unseen_stay(const std::string& until) {
    const std::int64_t held = queued_.past_execution_seconds - cursor_.held_seconds;
    const bool is_single = evictions_of(queued_) == cursor_.evictions + 1;
    // Kueue keeps the message of an eviction that is over, after "Previously: ".
    const bool was_preempted =
        is_single && queued_.condition("Evicted").message.contains("Preempted to accommodate");
    const std::string end = held > 0 ? seconds_after(cursor_.resumed, held) : last_watched(seen_);
    last().is_exact = last().is_exact && was_preempted && held > 0;
    end_stay(std::min(end, until), was_preempted ? k8s::ending::preempted : k8s::ending::unknown);
  }

  // One attempt stands for all the admissions that began and ended unseen.
  void note_unseen_stays(const std::string& resumed) {
    const k8s::Condition& eviction = queued_.condition("Evicted");
    // Kueue has yet to add the last admission to its total.
    if (eviction.holds() && queued_.condition("Admitted").holds()) return;
    const std::int64_t seconds = queued_.past_execution_seconds - cursor_.held_seconds;
    const std::int64_t known = cursor_.evictions + (cursor_.resumed.empty() ? 0 : 1);
    if (evictions_of(queued_) <= known || seconds <= most_seconds_astray) return;
    const std::string end = resumed.empty() ? eviction.last_transition_time : resumed;
    const std::string earliest = ledger_.attempts.empty() ? job_set_.creation_time : last().end;
    cursor_.held_seconds = queued_.past_execution_seconds;
    k8s::LedgerAttempt& attempt =
        add_attempt(ledger_, fmt::format("{}/unseen/{}", earliest, cursor_.held_seconds),
                    std::max(earliest, seconds_after(end, -seconds)));
    attempt.pods_attempt = cursor_.restarts;
    attempt.is_exact = false;
    close(attempt, seen_, end, k8s::ending::unknown);
  }

  void place(const Pods& own) {
    std::int64_t expected = 0;
    for (const k8s::ReplicatedJob& job : job_set_.replicated_jobs)
      expected += job.replicas * std::max<std::int64_t>(1, job.parallelism);
    take_placement(last(), seen_, own, expected);
  }

  void end_attempt(const std::string& end, const std::string& ending) {
    place(pods());
    close(last(), seen_, end, ending);
    take_progress(last(), seen_, reports().attempt(last().in_place));
  }

  void end_in_failure(TimedCause found, const std::string& end) {
    last().cause = std::move(found.cause);
    last().is_exact = last().is_exact && found.is_seen;
    end_attempt(end, k8s::ending::failed);
  }

  void begin_after_last(std::int64_t pods_attempt, std::int64_t in_place) {
    const k8s::LedgerAttempt before = last();
    k8s::LedgerAttempt& next = add_attempt(ledger_, key_of(pods_attempt, in_place), before.end);
    next.pods_attempt = pods_attempt;
    next.in_place = in_place;
  }

  // Chips that were kept after its end count as the attempt's.
  void end_in_place(const Pods& own, const k8s::ReportedAttempt* reported,
                    const k8s::ReportedAttempt* next, bool is_for_rerun) {
    std::string end = last_watched(seen_);
    if (is_for_rerun && next != nullptr)
      end = std::min(in_seconds(next->start), format_time(seen_.now));
    if (is_for_rerun && (reported == nullptr || !reported->failure))
      return end_attempt(end, k8s::ending::rerun);
    TimedCause found = cause_in_place(seen_, own, reported);
    if (!is_for_rerun && !found.time.empty()) end = found.time;
    end_in_failure(std::move(found), end);
    last().is_counted = !is_for_rerun;
  }

  void follow_restarts_in_place() {
    const Pods own = pods();
    const Reports known = reports_of(seen_, own);
    if (known.latest() == nullptr) return;
    const k8s::SupervisorReport& report = *known.latest();
    const std::int64_t reached = std::min(k8s::last_attempt_in(report), most_restarts_believed);
    while (last().in_place < reached) {
      const k8s::ReportedAttempt* next = known.attempt(last().in_place + 1);
      const std::int64_t reruns = last().reruns;
      // Of the attempts that the report has dropped, only the number of reruns is known.
      const auto* later = first_passing(report.attempts, [&](const k8s::ReportedAttempt& it) {
        return it.index > last().in_place;
      });
      const bool is_rerun = reruns < (later != nullptr ? later->reruns : report.reruns);
      end_in_place(own, known.attempt(last().in_place), next, is_rerun);
      begin_after_last(last().pods_attempt, last().in_place + 1);
      last().is_rerun = is_rerun;
      last().reruns = reruns + (is_rerun ? 1 : 0);
      if (next == nullptr) continue;
      last().running =
          std::max(last().start, std::min(in_seconds(next->start), format_time(seen_.now)));
    }
  }

  // The first thing to befall a pod comes first in the pods' watch.
  bool shows_failure(const Pods& own) const {
    return std::ranges::any_of(own, [&](const k8s::Pod* pod) {
      const auto node = seen_.nodes.find(pod->spec.node_name);
      return is_failing(*pod) || pod->is_being_deleted ||
             (node != seen_.nodes.end() && !node->second.is_ready());
    });
  }

  // False means to wait.
  bool end_failed_pods(const std::string& verdict_time) {
    const Pods own = pods();
    if (!shows_failure(own) && may_lag(seen_)) return false;
    const Reports known = reports_of(seen_, own);
    TimedCause found = cause_of_pods(seen_, own, known.attempt(last().in_place));
    std::string end = verdict_time.empty() ? found.time : verdict_time;
    if (end.empty()) {
      // The next pods are made as soon as these have gone.
      const Pods next = pods_of(seen_, ledger_, last().pods_attempt + 1);
      end = next.empty() ? last_watched(seen_)
                         : std::ranges::min(list_of(next, &k8s::Pod::creation_time));
    }
    end_in_failure(std::move(found), end);
    return true;
  }

  void blame_dead_node(k8s::LedgerAttempt& attempt) {
    TimedCause found = cause_of_pods(seen_, pods_of(seen_, ledger_, attempt.pods_attempt), nullptr);
    if (found.cause.reason == to_string(why::Reason::node_failed))
      attempt.cause = std::move(found.cause);
  }

  // JobSet's count falls only when the controller finds that a dead node caused the last restarts.
  void follow_restarts_given_back() {
    const std::int64_t counted = job_set_.restarts_counted();
    for (auto next = ledger_.attempts.size(); next-- > 1 && cursor_.counted > counted;) {
      k8s::LedgerAttempt& attempt = ledger_.attempts[next - 1];
      if (!attempt.is_counted || ledger_.attempts[next].is_in_place()) continue;
      attempt.is_counted = false;
      --cursor_.counted;
      blame_dead_node(attempt);
    }
    cursor_.counted = std::min(cursor_.counted, counted);
  }

  bool follow_restarts() {
    for (follow_restarts_in_place(); last().pods_attempt < job_set_.restarts;
         follow_restarts_in_place()) {
      if (!end_failed_pods("")) return false;
      last().is_counted = cursor_.counted < job_set_.restarts_counted();
      cursor_.counted += last().is_counted ? 1 : 0;
      cursor_.restarts = last().pods_attempt + 1;
      begin_after_last(cursor_.restarts, 0);
    }
    return true;
  }

  bool follow_to_end() {
    const Pods own = pods();
    if (const k8s::Condition* verdict = verdict_on(job_set_)) {
      if (verdict->type == "Failed") return end_failed_pods(verdict->last_transition_time);
      if (std::ranges::none_of(own, &k8s::Pod::has_succeeded) && may_lag(seen_)) return false;
      end_attempt(verdict->last_transition_time, k8s::ending::succeeded);
    } else if (is_being_deleted(seen_)) {
      end_attempt(format_time(seen_.now), k8s::ending::deleted);
    } else if (job_set_.is_suspended) {
      return end_stopped();
    } else if (last().running.empty() || last().hosts == 0 || last().capacity.empty()) {
      // Each pod that starts would otherwise cost a write.
      k8s::LedgerAttempt before = last();
      place(own);
      if (last().running.empty()) last() = std::move(before);
    }
    return true;
  }

  bool end_stopped() {
    const std::string reason = reason_to_stop(seen_);
    if (reason.empty() && may_lag(seen_)) return false;
    if (evictions_of(queued_) > cursor_.evictions + 1) {
      end_unseen_stay(format_time(seen_.now));
      return true;
    }
    const k8s::Condition& suspension = job_set_.condition("Suspended");
    const std::string end =
        suspension.holds() ? suspension.last_transition_time : format_time(seen_.now);
    end_stay(end, reason.empty() ? k8s::ending::suspended : reason);
    return true;
  }

  const Sighting& seen_;
  const k8s::JobSet& job_set_;
  const k8s::KueueWorkload& queued_;
  k8s::Ledger& ledger_;
  k8s::LedgerCursor& cursor_;
};

}  // namespace

bool record_attempts(const Sighting& seen, k8s::Ledger& ledger) {
  // Kueue has admitted it, and the Workload that says when is on its way.
  const k8s::JobSet& job_set = seen.job_set.value();
  if (!job_set.is_suspended && !job_set.label(k8s::label::queue).empty() && !seen.is_gone &&
      ledger.attempts.empty() && !seen.kueue_workload && may_lag(seen))
    return false;
  return Recorder(seen, ledger).record();
}

k8s::LedgerAttempt& add_attempt(k8s::Ledger& ledger, const std::string& key,
                                const std::string& start) {
  k8s::LedgerAttempt attempt;
  attempt.key = key;
  attempt.number = ledger.totals.dropped + std::ssize(ledger.attempts);
  attempt.start = start;
  attempt.is_exact = true;
  attempt.device = ledger.run.device;
  attempt.chips = ledger.run.chips;
  return ledger.attempts.emplace_back(std::move(attempt));
}

}  // namespace slipway::ledger
