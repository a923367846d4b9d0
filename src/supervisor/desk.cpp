#include "supervisor/desk.hpp"

#include <memory>
#include <utility>

namespace slipway::supervisor {
namespace {

template <class Message>
std::shared_ptr<const std::string> shared_line(const Message& message) {
  return std::make_shared<const std::string>(line_of(message));
}

}  // namespace

Desk::Desk(const Options& options, const Member& member,
           std::function<void(const std::string&)> log, Time now)
    : options_(options),
      member_(member),
      port_(options, now),
      next_step_(now),
      next_roll_call_(now) {
  if (!options.is_leader()) return;
  callers_.resize(options.rules.shape.size());
  leader_.emplace(options.rules, member.status().identity, now);
  const auto request = [this](std::size_t rank, const Request& it) { send(callers_[rank], it); };
  hang_watch_.emplace(
      options, *leader_,
      HangWatch::Effects{request, std::move(log), [this](auto& all) { hand_out(all); }});
}

Report Desk::report() const {
  Report own = member_.report();
  if (!leader_) return own;
  Report report = leader_->report();
  // Without a group, or after SIGTERM, the worker ends by itself.
  if (report.end == Report::End::none) report.end = own.end;
  if (!report.attempts.back().end) report.attempts.back().end = own.attempts.back().end;
  return report;
}

void Desk::send(Port::Caller caller, const Downward& message) {
  if (caller == own_worker) {
    for_own_worker_.push_back(message);
  } else {
    port_.send(caller, shared_line(message));
  }
}

std::vector<Downward> Desk::messages_for_own_worker() { return std::exchange(for_own_worker_, {}); }

void Desk::hand_out(const std::vector<TakenStacks>& stacks) {
  if (awaiting_stacks_.empty()) return;
  const auto line = shared_line(stacks);
  for (const Port::Caller caller : std::exchange(awaiting_stacks_, {})) {
    port_.send_last(caller, line);
  }
}

void Desk::greet(Port::Caller caller, const Greeting& greeting, Time now) {
  if (leader_ && greeting.grant && greeting.ask == Greeting::Ask::watch) {
    leader_->allowance().take(*greeting.grant, now);
    controller_ = caller;
    has_news_ = true;
  }
  switch (greeting.ask) {
    case Greeting::Ask::join:
      if (!leader_) port_.drop(caller);
      break;
    case Greeting::Ask::report:
      port_.send_last(caller, shared_line(report()));
      break;
    case Greeting::Ask::watch:
      watchers_.insert(caller);
      port_.send(caller, shared_line(report()));
      break;
    case Greeting::Ask::stacks:
      awaiting_stacks_.insert(caller);
      if (hang_watch_) {
        hang_watch_->gather(now);
      } else {
        send(own_worker, Request{.kind = Request::Kind::stacks, .most_bytes = 65'536});
      }
      break;
  }
}

void Desk::hear(Port::Caller caller, const Status& status, Time now) {
  const Shape& shape = options_.rules.shape;
  const bool is_new = !ranks_.contains(caller);
  const std::size_t rank =
      shape.has(status.identity.worker) ? shape.rank_of(status.identity.worker) : 0;
  // A connection speaks for one worker, and a worker's newest connection is the one that counts.
  const bool may_speak = (rank == 0) == (caller == own_worker) &&
                         (is_new ? caller > callers_[rank] : ranks_[caller] == rank);
  if (!may_speak || !leader_->receive(status, now)) {
    forget(caller, std::nullopt);
    return;
  }
  has_news_ = true;
  if (!is_new) return;
  ranks_.erase(callers_[rank]);
  port_.drop(callers_[rank]);
  callers_[rank] = caller;
  ranks_[caller] = rank;
  send(caller, leader_->order());
}

void Desk::hear(Port::Caller caller, const Upward& message, Time now) {
  if (!leader_) return;
  if (const auto* status = std::get_if<Status>(&message)) {
    hear(caller, *status, now);
    return;
  }
  const auto rank = ranks_.find(caller);
  if (rank == ranks_.end()) return;
  if (const auto* pulse = std::get_if<Pulse>(&message)) {
    hang_watch_->take(rank->second, *pulse, now);
  } else {
    hang_watch_->take(rank->second, std::get<StacksReply>(message));
    has_news_ = true;
  }
}

void Desk::take(const Upward& message, Time now) {
  hear(own_worker, message, now);
  if (leader_) return;
  if (const auto* reply = std::get_if<StacksReply>(&message)) {
    hand_out({{member_.status().identity, *reply}});
  } else if (std::holds_alternative<Status>(message)) {
    has_news_ = true;
  }
}

void Desk::forget(Port::Caller caller, std::optional<Time> heard) {
  port_.drop(caller);
  watchers_.erase(caller);
  awaiting_stacks_.erase(caller);
  const auto found = ranks_.find(caller);
  if (found == ranks_.end()) return;
  if (heard) leader_->heard(found->second, *heard);
  leader_->disconnected(found->second);
  ranks_.erase(found);
}

void Desk::lead(Time now) {
  leader_->heard(0, now);
  if (controller_ && watchers_.contains(*controller_)) leader_->allowance().heard(now);
  if (now >= next_roll_call_) {
    next_roll_call_ = now + options_.rules.moment();
    for (const auto& [caller, rank] : ranks_) {
      // One that has just sent something needs no asking.
      if (now < leader_->peers()[rank].heard + options_.rules.haste()) continue;
      if (const auto heard = port_.last_heard(caller, now)) leader_->heard(rank, *heard);
    }
  }
  hang_watch_->step(now);
  // One order may make the next one due, as where a worker failed before the group had formed.
  while (leader_->step(now)) {
    const auto line = ranks_.size() > 1 ? shared_line(Downward(leader_->order())) : nullptr;
    for (const auto& [caller, rank] : ranks_) {
      if (caller != own_worker) port_.send(caller, line);
    }
    send(own_worker, leader_->order());
  }
}

void Desk::tell_watchers() {
  if (watchers_.empty()) return;
  Report now = report();
  const auto line = shared_line(now);
  now.attempts.back().progress = {};
  std::string gist = line_of(now);
  if (gist == last_told_) return;
  last_told_ = std::move(gist);
  for (const Port::Caller caller : watchers_) port_.send(caller, line);
}

void Desk::wake_for(Wakers& wakers) const {
  port_.wake_for(wakers);
  if (leader_) wakers.add(next_step_);
  if (has_news_ || !for_own_worker_.empty()) wakers.add(Time{});
}

void Desk::pump(const Wakers& wakers, Time now) {
  for (const Port::Event& event : port_.pump(wakers, now)) {
    if (const auto* greeting = std::get_if<Greeting>(&event.what)) {
      greet(event.caller, *greeting, now);
    } else if (const auto* message = std::get_if<Upward>(&event.what)) {
      hear(event.caller, *message, now);
    } else {
      forget(event.caller, std::get<Port::HungUp>(event.what).heard);
    }
  }
  const bool had_news = std::exchange(has_news_, false);
  if (leader_ && (had_news || now >= next_step_)) {
    next_step_ = now + std::min(options_.rules.moment(), options_.patience.tick) / 4;
    lead(now);
  }
  const int revision = leader_ ? leader_->revision() : 0;
  const bool has_changed = std::exchange(told_revision_, revision) != revision;
  if (has_changed || (had_news && (!leader_ || member_.status().phase == Status::Phase::left))) {
    tell_watchers();
  }
}

bool Desk::is_done(Time now) const {
  return !has_news_ && !(leader_ && leader_->owes_verdict(now));
}

}  // namespace slipway::supervisor
