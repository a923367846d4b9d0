#include "supervisor/protocol/member.hpp"

#include <algorithm>
#include <utility>

#include "supervisor/protocol/findings.hpp"

namespace slipway::supervisor {

Member::Member(Rules rules, Identity identity, bool has_leader, Time now)
    : rules_(std::move(rules)),
      has_leader_(has_leader),
      status_{.identity = std::move(identity),
              .generation = rules_.generation,
              .keep_seconds = rules_.keep_alive.count()},
      started_(now),
      entered_(now),
      heard_(now) {}

bool Member::is_at_work() const {
  return status_.phase == Status::Phase::running && !is_signalled_ && !stop_at_;
}

void Member::heard(Time time) { heard_ = std::max(heard_, time); }

void Member::disconnected(Time now) {
  if (!disconnected_) disconnected_ = now;
}

void Member::runs(int revision, std::chrono::seconds keep_alive) {
  status_.revision = revision;
  status_.keep_seconds = keep_alive.count();
  staged(revision);
}

void Member::staged(int revision) {
  status_.staged = std::max(status_.staged, revision);
  has_news_ = true;
}

void Member::used() {
  ++status_.uses;
  has_news_ = true;
}

Fault Member::fault_of(Failure::Kind kind, const Evidence& evidence, Time time) const {
  const Identity& self = status_.identity;
  return {.failure = {self.worker, self.pod, self.node, kind, std::nullopt, time, evidence.lines},
          .certain_at = time};
}

// What suggests that the command failed before now, if anything does.
std::optional<Fault> Member::suspicion(const Evidence& evidence, Time now) const {
  if (const auto& uncaught = evidence.uncaught) {
    const auto kind = uncaught->is_exception ? Failure::Kind::exception : Failure::Kind::exit;
    Fault fault = fault_of(kind, evidence, uncaught->time);
    fault.failure.exit_code = uncaught->exit_code;
    return fault;
  }
  if (!evidence.traceback) return std::nullopt;
  Fault fault = fault_of(Failure::Kind::exception, evidence, *evidence.traceback);
  fault.is_guess = true;
  fault.certain_at = now;
  return fault;
}

void Member::record(const Fault& fault) {
  std::erase_if(status_.faults, [&](const Fault& it) {
    return it.failure.is_of_infrastructure() == fault.failure.is_of_infrastructure();
  });
  status_.faults.push_back(fault);
  has_news_ = true;
}

void Member::enter(Status::Phase phase, Time now) {
  if (status_.phase == Status::Phase::left) return;
  status_.phase = phase;
  entered_ = now;
  has_news_ = true;
}

void Member::stop_by(Time deadline, Time now) {
  stop_at_.reset();
  // It would start after this worker had confirmed that nothing runs.
  std::erase(actions_, Action::start);
  if (!kill_at_) {
    actions_.push_back(Action::terminate);
    enter(Status::Phase::stopping, now);
  }
  kill_at_ = std::min(deadline, kill_at_.value_or(deadline));
}

void Member::leave(int code, Report::End end, Time now) {
  outcome_.code = code;
  end_ = end;
  exit_at_ = now;
  enter(Status::Phase::left, now);
}

// As a worker without a supervisor would.
void Member::leave_alone(Time now) {
  const int code = code_for_pod(outcome_.command_code);
  leave(code, code == 0 ? Report::End::succeeded : Report::End::failed, now);
}

void Member::begin(const Order& order, Time now) {
  status_.attempt = order.attempt;
  status_.revision = order.revision;
  status_.faults.clear();
  status_.progress = {};
  outcome_ = {};
  started_ = now;
  has_command_ended_ = is_stop_over_ = false;
  own_failure_.reset();
  kill_at_.reset();
  enter(Status::Phase::running, now);
  actions_.push_back(Action::start);
}

void Member::obey_exit(const Order& order, Time now) {
  leave(order.code, order.report->end, now);
  outcome_.have_all_finished = order.code == 0;
  if (order.code == 0) {
    outcome_.command_code = 0;
    return;
  }
  if (!is_signalled_) stop_by(now + rules_.haste(), now);
  // Kubernetes keeps the pod that fails first, with its log, and deletes those that still run.
  const auto& first = order.report->attempts.back().failure;
  const Worker& self = status_.identity.worker;
  if (first && first->worker && !own_failure_ && !first->worker->shares_pod_with(self)) {
    exit_at_ = now + rules_.moment();
  }
}

void Member::obey(const Order& order, const Evidence& evidence, Time now) {
  if (exit_at_ || (is_in_group() && order.group != status_.group)) return;
  disconnected_.reset();
  order_ = order;
  const std::string group = order.verb == Order::Verb::alone ? "" : order.group;
  if (group != status_.group) has_news_ = true;
  status_.group = group;
  if (order.verb == Order::Verb::exit) obey_exit(order, now);
  if (exit_at_ || is_signalled_ || !is_in_group()) return;
  if (order.attempt > status_.attempt) {
    if (status_.phase != Status::Phase::stopped) return;
    begin(order, now);
    // The attempt failed elsewhere while this worker was out of reach.
    if (order.verb == Order::Verb::stop) stop_by(now, now);
  } else if (order.verb == Order::Verb::stop && !kill_at_ && !stop_at_) {
    stop_at_ = now;
    if (has_command_ended_) return;
    status_.progress = evidence.progress;
    if (const auto fault = suspicion(evidence, now)) record(*fault);
    // It may have been first, and then its own exit code is the one that counts.
    if (evidence.uncaught) {
      stop_at_ = now + rules_.wait_for_own_exit();
      actions_.push_back(Action::end_lingering);
    }
  }
}

void Member::command_ended(int code, const Evidence& evidence, Time now) {
  has_command_ended_ = true;
  status_.progress = evidence.progress;
  if (is_signalled_) return;
  // While it is being stopped, only a crash is news. A large process is slow to die of one.
  if (kill_at_ && (code <= 128 || code == exit_code::terminated)) return;
  outcome_.command_code = code;
  if (!kill_at_) enter(code == 0 ? Status::Phase::finished : Status::Phase::failed, now);
  if (code == 0) return;
  Fault fault = suspicion(evidence, now).value_or(fault_of(Failure::Kind::exit, evidence, now));
  if (fault.is_guess) fault.failure.kind = Failure::Kind::exit;
  // The abort that ends a lingering Python gives a restartable code, as JAX's own would have.
  if (!evidence.uncaught || !evidence.uncaught->was_ended) fault.failure.exit_code = code;
  if (rules_.max_restarts == 0) outcome_.command_code = *fault.failure.exit_code;
  own_failure_ = fault.code = outcome_.command_code;
  record(fault);
}

void Member::could_not_start(Time now) {
  Fault fault = fault_of(Failure::Kind::lost, {.lines = {"slipway: cannot start a process"}}, now);
  fault.code = exit_code::infrastructure;
  record(fault);
  leave(exit_code::infrastructure, Report::End::failed, now);
}

void Member::signalled(const Evidence& evidence, Time now) {
  if (is_signalled_) return;
  is_signalled_ = true;
  signalled_ = now;
  stop_at_.reset();
  if (exit_at_) {
    exit_at_ = now;
    return;
  }
  awaits_group_ = !has_command_ended_ && !kill_at_;
  if (awaits_group_) actions_.push_back(Action::pass_signal);
  if (!has_command_ended_) status_.progress = evidence.progress;
  if (!own_failure_) outcome_.command_code = exit_code::terminated;
  Fault fault = fault_of(Failure::Kind::disruption, evidence, now);
  fault.code = exit_code::infrastructure;
  record(fault);
}

void Member::watch_leader(Time now) {
  const bool is_disrupted = order_.report && order_.report->end == Report::End::disrupted;
  if (now >= heard_ + rules_.fence) {
    stop_by(now + rules_.haste(), now);
    if (exit_at_) return;
    Fault fault = fault_of(Failure::Kind::lost, {}, heard_);
    fault.code = exit_code::infrastructure;
    record(fault);
    leave(exit_code::infrastructure, is_disrupted ? Report::End::disrupted : Report::End::cut_off,
          now);
    return;
  }
  // The leader's host answers, but the leader does not: it must not hold the run for ever.
  const bool awaits_order =
      status_.phase == Status::Phase::failed || status_.phase == Status::Phase::stopped;
  if (awaits_order && !is_disrupted && !is_resting() &&
      now >= entered_ + rules_.wait_for_signal() + 2 * rules_.fence) {
    leave(code_for_pod(own_failure_.value_or(exit_code::infrastructure)), Report::End::failed, now);
  }
}

void Member::go_on_stopping(Remains remains, Time now) {
  const bool is_stuck = now >= *kill_at_ + rules_.wait_for_kill();
  if (remains == Remains::nothing || is_stuck) {
    is_stop_over_ = true;
    enter(remains == Remains::nothing ? Status::Phase::stopped : Status::Phase::stuck, now);
  } else if (now >= *kill_at_) {
    actions_.push_back(Action::kill);
  }
}

std::vector<Action> Member::step(Remains remains, Time now) {
  if (has_exited_) return {};
  if (stop_at_ && (has_command_ended_ || now >= *stop_at_)) stop_by(now + rules_.grace, now);
  // After SIGTERM the kubelet ends the pod, and a save may use all of the grace period.
  if (is_in_group() && !is_signalled_) watch_leader(now);
  if (kill_at_ && !is_stop_over_) go_on_stopping(remains, now);

  const bool is_busy = (kill_at_ && !is_stop_over_) ||
                       (awaits_group_ && (!has_command_ended_ || remains == Remains::group));
  // Only the leader knows whether the run's success still stands.
  const bool may_succeed = is_resting() && order_.code == 0 && now < signalled_ + rules_.haste();
  if (!exit_at_ && is_signalled_ && !is_busy && !may_succeed) {
    leave(exit_code::terminated, Report::End::disrupted, now);
  } else if (!exit_at_ && !is_signalled_ && !is_in_group() && has_command_ended_ &&
             (!has_leader_ || now >= entered_ + rules_.wait_for_group())) {
    leave_alone(now);
  }
  // The leader hears of a signal before the command can act on it.
  if (std::exchange(has_news_, false)) actions_.insert(actions_.begin(), Action::tell);
  if (exit_at_ && now >= *exit_at_ && !is_busy) {
    has_exited_ = true;
    actions_.push_back(Action::exit);
  }
  return std::exchange(actions_, {});
}

Report Member::report() const {
  Report report = order_.report ? *order_.report : Report{};
  if (order_.verb == Order::Verb::exit) return report;
  if (report.attempts.empty() || report.attempts.back().index < status_.attempt) {
    report.attempts.push_back({.index = status_.attempt, .start = started_});
  }
  report.end = end_;
  if (exit_at_) report.kept.reset();
  Attempt& attempt = report.attempts.back();
  if (exit_at_) attempt.end = exit_at_;
  if (status_.progress.time > attempt.progress.time) attempt.progress = status_.progress;
  if (attempt.failure) return report;
  Findings findings(rules_.moment());
  for (const Fault& fault : status_.faults) findings.add(fault);
  // What ends a pod most often, after its leader has gone, is JobSet's answer to that.
  if (is_in_group() && is_signalled_ && disconnected_) {
    findings.add({.failure = {.worker = Worker{}, .pod = report.pods, .kind = Failure::Kind::lost},
                  .certain_at = *disconnected_});
  }
  findings.name_in(attempt);
  // From here it looks as if the leader was lost, whichever side the fault is on.
  if (end_ == Report::End::cut_off && attempt.failure->kind == Failure::Kind::lost) {
    attempt.failure = {
        .worker = Worker{}, .pod = report.pods, .kind = Failure::Kind::lost, .time = heard_};
  }
  return report;
}

}  // namespace slipway::supervisor
