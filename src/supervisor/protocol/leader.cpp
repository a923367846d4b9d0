#include "supervisor/protocol/leader.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace slipway::supervisor {
namespace {

constexpr std::size_t most_attempts_kept = 20;
// A command may install packages for some minutes before it opens a chip.
constexpr Millis longest_start{600'000};
// Two hosts' clocks drift apart by less than one part in this many.
constexpr int steadiness = 10'000;

}  // namespace

// How many of the workers are in each state.
struct Leader::Census {
  std::size_t present = 0;
  std::size_t finished = 0;
  std::size_t failed = 0;
  std::size_t stopped = 0;
  // They cannot stop, or have left.
  std::size_t unfit = 0;
  std::size_t lost = 0;
  // They gave up on the group just as it formed.
  std::size_t went_alone = 0;
};

Leader::Leader(Rules rules, const Identity& identity, Time now)
    : rules_(std::move(rules)),
      peers_(rules_.shape.size()),
      order_{.group = identity.incarnation},
      ordered_(now),
      report_{.pods = identity.pod, .attempts = {{.start = now}}},
      findings_(rules_.moment()),
      allowance_(rules_, now) {
  order_.report = std::make_shared<const Report>(report_);
}

// The quickest message shows the difference between the clocks best.
void Leader::set_clock(Peer& peer, Time sent, Time now) {
  const bool is_first = peer.offset_at == Time{};
  if (!is_first && now - sent > peer.offset + (now - peer.offset_at) / steadiness) return;
  peer.offset = now - sent;
  peer.offset_at = now;
}

bool Leader::receive(const Status& status, Time now) {
  const Identity& sender = status.identity;
  if (!rules_.shape.has(sender.worker) || status.generation != rules_.generation) return false;
  if (!status.group.empty() && status.group != order_.group) return false;
  const std::size_t rank = rules_.shape.rank_of(sender.worker);
  Peer& peer = peers_[rank];
  if (peer.identity.incarnation != sender.incarnation) {
    // A pod that replaces one of the group never joins it, so the old one counts as lost.
    if (order_.verb != Order::Verb::alone || peer.is_connected) return false;
    // The failure of a pod that has gone is not to be held against a later group.
    if (!peer.identity.incarnation.empty() && findings_.deciding()) is_dissolved_ = true;
    peer = {.identity = sender};
  }
  peer.is_connected = true;
  peer.heard = now;
  peer.attempt = status.attempt;
  peer.phase = status.phase;
  peer.revision = status.revision;
  peer.staged = status.staged;
  if (std::exchange(peer.uses, status.uses) != status.uses) used_ = now;
  if (rank == 0) rules_.keep_alive = std::chrono::seconds(status.keep_seconds);
  peer.knows_group = !status.group.empty();
  set_clock(peer, status.sent, now);
  if (order_.verb == Order::Verb::exit) return true;
  const bool is_current = status.attempt == order_.attempt;
  if (is_current) take_progress(rank, status.progress, status.sent, now);
  for (Fault fault : status.faults) {
    const bool is_news = is_current && !is_stop_planned_ && order_.verb != Order::Verb::rest;
    if (!is_news && !fault.failure.is_of_infrastructure()) continue;
    fault.failure.time += peer.offset;
    fault.certain_at += peer.offset;
    findings_.add(fault);
    ++revision_;
    if (fault.failure.kind == Failure::Kind::disruption) peer.is_signalled = true;
  }
  return true;
}

void Leader::take_progress(std::size_t rank, const Progress& progress, Time sent, Time now) {
  Peer& peer = peers_[rank];
  set_clock(peer, sent, now);
  Progress& known = report_.attempts.back().progress;
  if (progress.step > known.step) known.step = progress.step;
  if (!progress.time) return;
  known.time = std::max(*progress.time + peer.offset, known.time.value_or(Time{}));
}

void Leader::heard(std::size_t rank, Time time) {
  peers_[rank].heard = std::max(peers_[rank].heard, time);
}

void Leader::disconnected(std::size_t rank) { peers_[rank].is_connected = false; }

void Leader::set_stall(const std::optional<Stall>& stall) {
  if (stall == report_.stall) return;
  report_.stall = stall;
  ++revision_;
}

void Leader::set_idle(std::int64_t seconds, Time now) {
  if (seconds == (report_.idle ? report_.idle->seconds : 0)) return;
  report_.idle = seconds > 0 ? std::optional(Idle{seconds, now}) : std::nullopt;
  ++revision_;
}

void Leader::fail(Failure failure, int code, std::string stacks) {
  if (failure.worker) {
    const Identity& who = peers_[rules_.shape.rank_of(*failure.worker)].identity;
    failure.pod = who.pod;
    failure.node = who.node;
  }
  const Time time = failure.time;
  findings_.add({.failure = std::move(failure), .code = code, .certain_at = time});
  report_.attempts.back().stacks = std::move(stacks);
  ++revision_;
}

bool Leader::is_at_work() const { return order_.verb == Order::Verb::run && !findings_.deciding(); }

// Only success is worth waiting long for, since Kubernetes spreads a failure by itself.
bool Leader::owes_verdict(Time now) const {
  const bool is_success = order_.code == 0;
  return order_.verb == Order::Verb::exit &&
         now < ordered_ + (is_success ? rules_.fence : rules_.moment()) &&
         std::ranges::any_of(
             peers_,
             [&](const Peer& peer) {
               return peer.phase != Status::Phase::left && now < peer.heard + rules_.fence;
             });
}

Report Leader::report() const {
  Report report = report_;
  findings_.name_in(report.attempts.back());
  return report;
}

void Leader::issue(Order::Verb verb, Time now) {
  if (verb != order_.verb) ordered_ = now;
  if (verb != Order::Verb::run || disrupted_) {
    report_.stall.reset();
    report_.idle.reset();
  }
  if (verb != Order::Verb::rest || disrupted_) report_.kept.reset();
  if (verb != Order::Verb::stop) {
    report_.asks_for.reset();
    asked_.reset();
  }
  order_.verb = verb;
  report_.is_formed = verb != Order::Verb::alone;
  order_.report = std::make_shared<const Report>(report());
  has_news_ = true;
  ++revision_;
}

void Leader::end(int code, Report::End how, Time now) {
  order_.code = code;
  report_.end = how;
  if (!report_.attempts.back().end) report_.attempts.back().end = now;
  // A Python may have failed in a command that went on to succeed.
  if (code == 0) findings_ = Findings(rules_.moment());
  issue(Order::Verb::exit, now);
}

// The command will not run again by itself.
void Leader::finish(int code, Report::End how, bool can_stay, Time now) {
  if (!can_stay || rules_.keep_alive <= Millis{}) {
    end(code, how, now);
    return;
  }
  order_.code = code;
  kept_end_ = how;
  used_ = now;
  report_.attempts.back().end = now;
  report_.kept = {now, rules_.keep_alive.count(), code, order_.revision};
  if (const auto& fault = findings_.deciding())
    report_.kept->exit_code = fault->failure.exit_code.value_or(fault->code.value_or(code));
  issue(Order::Verb::rest, now);
}

void Leader::form(Time now) {
  report_.attempts.back().revision = order_.revision = peers_[0].revision;
  const auto agrees = [&](const Peer& it) { return it.revision == order_.revision; };
  if (std::ranges::all_of(peers_, agrees)) {
    issue(Order::Verb::run, now);
  } else {
    // A rerun came while these pods were being made, and some have the code from before it.
    end(exit_code::infrastructure, Report::End::failed, now);
  }
}

void Leader::look_for_new_code() {
  const int staged = peers_[0].staged;
  const auto has_it = [&](const Peer& it) { return it.staged == staged; };
  if (staged > next_revision_ && std::ranges::all_of(peers_, has_it)) next_revision_ = staged;
}

// Every worker has confirmed that nothing of the last one is left.
void Leader::begin_attempt(Time now) {
  report_ = report();
  if (!report_.attempts.back().end) report_.attempts.back().end = now;
  if (report_.attempts.size() == most_attempts_kept) {
    report_.attempts.erase(report_.attempts.begin());
  }
  ++(is_rerun_due() ? report_.reruns : report_.restarts);
  order_.revision = std::max(order_.revision, next_revision_);
  order_.code = 0;
  report_.attempts.push_back({.index = ++order_.attempt,
                              .start = now,
                              .reruns = report_.reruns,
                              .revision = order_.revision});
  findings_ = Findings(rules_.moment());
  failed_.reset();
  is_stop_planned_ = false;
  issue(Order::Verb::run, now);
}

Leader::Census Leader::take_census(Time now) {
  using enum Status::Phase;
  const bool is_formed = order_.verb != Order::Verb::alone;
  const bool is_signalled = std::ranges::any_of(peers_, &Peer::is_signalled);
  if (is_signalled && !disrupted_) {
    disrupted_ = now;
    report_.end = Report::End::disrupted;
  }
  Census census;
  for (const Peer& peer : peers_) {
    const bool is_current = peer.attempt == order_.attempt;
    census.present += peer.is_connected && peer.phase != left;
    census.finished += is_current && peer.phase == finished;
    census.failed += is_current && peer.phase == failed;
    census.stopped += is_current && peer.phase == stopped && peer.is_connected;
    census.unfit += peer.phase == stuck || peer.phase == left;
    census.went_alone += peer.phase == left && !peer.knows_group && !peer.is_signalled;
    const bool is_lost = is_formed && now >= peer.heard + rules_.fence;
    census.lost += is_lost;
    // The SIGTERM may be JobSet's answer to a pod that died without a word.
    const bool came_first = is_formed && disrupted_ == now &&
                            (!peer.is_connected || now >= peer.heard + rules_.fence / 2);
    if ((!is_lost && !came_first) || peer.is_signalled || peer.phase == left) continue;
    const Identity& who = peer.identity;
    findings_.add({.failure = {who.worker, who.pod, who.node, Failure::Kind::lost},
                   .code = exit_code::infrastructure,
                   .certain_at = peer.heard});
  }
  return census;
}

Allowance::Verdict Leader::restart_after(int code, Time now) const {
  if (!rules_.is_restartable(code) || rules_.max_restarts == 0)
    return Allowance::Verdict::left_to_job_set;
  return allowance_.on(report_.restarts, asked_.value_or(now), now);
}

// How long the others go on after a failure.
Millis Leader::hold_for(int code, Time now) const {
  // Workers that stop together exit together, though only one was signalled.
  if (code == exit_code::terminated && rules_.shape.jobs * rules_.shape.pods > 1) {
    return rules_.wait_for_signal();
  }
  // If the pods are to end, there is no hurry, and the others may have an error to print.
  using enum Allowance::Verdict;
  const Allowance::Verdict verdict = restart_after(code, now);
  return verdict == restart || verdict == ask ? Millis{} : rules_.moment();
}

void Leader::go_on_running(const Census& census, Time now) {
  const auto& fault = findings_.deciding();
  const bool have_all_finished = census.finished == peers_.size();
  if (disrupted_) {
    // The others may be saving with it, and Kubernetes' verdict on its pod must come first.
    const bool is_overdue =
        census.finished + census.failed > 0 && now >= *disrupted_ + rules_.grace + 2 * rules_.fence;
    if (census.lost > 0 || is_overdue) blame_infrastructure(now);
  } else if (census.went_alone > 0) {
    is_dissolved_ = true;
    issue(Order::Verb::alone, now);
  } else if (have_all_finished && !is_rerun_due() && rules_.keep_alive <= Millis{}) {
    end(0, Report::End::succeeded, now);
  } else if (census.lost > 0) {
    blame_infrastructure(now);
  } else if (have_all_finished || (is_rerun_due() && !fault)) {
    is_stop_planned_ = true;
    findings_ = Findings(rules_.moment());
    issue(Order::Verb::stop, now);
  } else if (fault) {
    if (!failed_) failed_ = now;
    const bool have_all_ended = census.finished + census.failed == peers_.size();
    if (now >= *failed_ + hold_for(*fault->code, now) ||
        (have_all_ended && fault->code != exit_code::terminated)) {
      issue(Order::Verb::stop, now);
    }
  }
}

void Leader::go_on_stopping(const Census& census, Time now) {
  const auto& fault = findings_.deciding();
  const bool is_settled = census.stopped + census.unfit == peers_.size() &&
                          !(fault && fault->failure.is_of_infrastructure());
  // A host that is dying may bring its peers down some time before it falls silent.
  if (census.lost > 0) {
    blame_infrastructure(now);
  } else if (is_settled || now >= ordered_ + rules_.grace + rules_.fence) {
    conclude(census.stopped == peers_.size() && !disrupted_, now);
  }
}

void Leader::go_on_resting(const Census& census, Time now) {
  const bool is_overdue = disrupted_ && now >= *disrupted_ + rules_.grace + 2 * rules_.fence;
  // New pods would run the command again, and might overwrite what it made.
  if (disrupted_ && order_.code == 0 && peers_[0].staged <= order_.revision) {
    end(0, kept_end_, now);
  } else if (census.lost > 0 || is_overdue) {
    blame_infrastructure(now);
  } else if (!disrupted_ && is_rerun_due()) {
    if (census.stopped == peers_.size()) begin_attempt(now);
  } else if (!disrupted_ && now >= used_ + rules_.keep_alive) {
    end(order_.code, kept_end_, now);
  }
}

void Leader::blame_infrastructure(Time now) {
  end(exit_code::infrastructure, disrupted_ ? Report::End::disrupted : Report::End::cut_off, now);
}

// Whether an attempt in place may have failed only for what the one before it left. That takes
// more forms than any list has, so failing to start where the other started is sign enough.
bool Leader::are_pods_suspect(const Fault& fault) const {
  if (order_.attempt == 0 || fault.code == exit_code::asks_for_restart) return false;
  const auto has_started = [](const Attempt& it, Time end) {
    return it.progress.step || end >= it.start + longest_start;
  };
  if (has_started(report_.attempts.back(), fault.certain_at)) return false;
  const Attempt& before = report_.attempts[report_.attempts.size() - 2];
  // New code needs no other reason to fail.
  const bool is_rerun = report_.reruns > before.reruns;
  return (!is_rerun && has_started(before, report_.attempts.back().start)) ||
         findings_.suggest_leftovers();
}

void Leader::conclude(bool can_restart, Time now) {
  const auto& fault = findings_.deciding();
  // New pods would have a rerun's code too.
  if ((fault && fault->failure.is_of_infrastructure()) || (is_rerun_due() && !can_restart)) {
    blame_infrastructure(now);
  } else if (is_rerun_due()) {
    begin_attempt(now);
  } else if (fault) {
    answer(*fault, can_restart, now);
  } else {
    finish(0, Report::End::succeeded, can_restart, now);
  }
}

void Leader::answer(const Fault& fault, bool can_restart, Time now) {
  const int code = fault.code.value_or(exit_code::infrastructure);
  using enum Allowance::Verdict;
  const Allowance::Verdict verdict = restart_after(code, now);
  // JobSet must not count the failure twice.
  const bool is_counted = verdict == restart && allowance_.is_paid_beyond(report_.restarts);
  if (are_pods_suspect(fault) || (is_counted && !can_restart)) {
    end(exit_code::infrastructure, Report::End::failed, now);
  } else if (verdict == none_left) {
    finish(exit_code::exhausted, Report::End::exhausted, can_restart, now);
  } else if (verdict == restart && can_restart) {
    begin_attempt(now);
  } else if (verdict == ask && (can_restart || asked_)) {
    if (asked_) return;
    asked_ = now;
    report_.asks_for = report_.restarts + 1;
    ++revision_;
  } else {
    const bool is_for_job_set = rules_.is_restartable(code) && rules_.max_restarts > 0;
    finish(code_for_pod(code), Report::End::failed, can_restart && !is_for_job_set, now);
  }
}

bool Leader::step(Time now) {
  if (order_.verb == Order::Verb::exit) return false;
  const bool was_disrupted = disrupted_.has_value();
  const Census census = take_census(now);
  if (disrupted_ && !was_disrupted) issue(order_.verb, now);
  look_for_new_code();
  if (order_.verb == Order::Verb::alone) {
    if (census.present == peers_.size() && !is_dissolved_) form(now);
  } else if (order_.verb == Order::Verb::run) {
    go_on_running(census, now);
  } else if (order_.verb == Order::Verb::rest) {
    go_on_resting(census, now);
  } else {
    go_on_stopping(census, now);
  }
  return std::exchange(has_news_, false);
}

}  // namespace slipway::supervisor
