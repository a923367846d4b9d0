#include "supervisor/loop.hpp"

#include <sys/random.h>

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "supervisor/desk.hpp"
#include "supervisor/network/fitting.hpp"
#include "supervisor/network/uplink.hpp"
#include "supervisor/process/command.hpp"
#include "supervisor/process/relay.hpp"
#include "supervisor/process/state_folder.hpp"
#include "supervisor/process/tail.hpp"
#include "supervisor/process/visitors.hpp"
#include "supervisor/progress/monitor.hpp"
#include "supervisor/progress/processes.hpp"
#include "supervisor/rerun/inbox.hpp"

namespace slipway::supervisor {
namespace {

// For a `tee` behind the command to pass on its last lines.
constexpr Millis time_for_last_output{100};

Identity identity_of(const Options& options) {
  auto number = static_cast<unsigned long long>(time_now().count()) + getpid();
  const bool is_random = getrandom(&number, sizeof number, GRND_NONBLOCK) > 0;
  return {options.self, options.pod, options.node,
          (is_random ? "r" : "t") + std::to_string(number)};
}

// Joins the protocol to the command, the log and the network.
class Supervisor {
 public:
  explicit Supervisor(const Options& options)
      : options_(options),
        state_(options.state_folder),
        monitor_(options.state_folder, options.patience),
        relay_([this](std::string_view bytes, bool is_stderr, Time now) {
          tail_.add(bytes, is_stderr, now);
          monitor_.on_output(bytes, is_stderr, now);
        }),
        member_(options.rules, identity_of(options), options.has_leader(), time_now()),
        desk_(options, member_, [this](auto& text) { relay_.say(text, true); }, time_now()) {
    if (options.has_leader() && !options.is_leader()) uplink_.emplace(options, time_now());
    if (options.reruns.empty() || !options.rules.restarts_in_place) return;
    inbox_.emplace(options.state_folder, options.program, options.reruns);
    member_.runs(inbox_->first_revision(), options.rules.keep_alive);
  }

  int run() {
    if (!start(time_now())) {
      throw std::runtime_error("it cannot start a process, or write to " + options_.state_folder);
    }
    while (!has_worker_ended_ || !desk_.is_done(time_now())) turn();
    const Report report = cut_to_fit(desk_.report(), options_.report_bytes);
    // A message of the command's own stays, unless it may be an earlier attempt's.
    if (member_.status().attempt > 0 || progress::read_from(options_.termination_log).empty()) {
      overwrite(options_.termination_log, line_of(report));
    }
    relay_.finish(options_.rules.fence);
    state_.write_result(member_.outcome());
    return member_.outcome().code;
  }

 private:
  struct Ended {
    int code;
    Time time;
  };

  // False if the files of the rerun that is due could not be put in place.
  bool take_up_rerun(Command::Launch& launch) try {
    const int revision = member_.status().revision;
    if (!inbox_ || revision == 0) return revision == 0;
    const Bundle& bundle = inbox_->take_up(revision);
    member_.runs(revision, std::chrono::seconds(
                               bundle.keep_seconds.value_or(options_.rules.keep_alive.count())));
    launch.variables.emplace_back("SLIPWAY_RERUN", std::to_string(revision));
    if (bundle.command.empty()) return true;
    // On GPUs the pod also has its command in this variable, as xpk's do.
    if (const char* copy = std::getenv("COMMAND"); copy && launch.words.back() == copy)
      launch.variables.emplace_back("COMMAND", bundle.command);
    launch.words.back() = bundle.command;
    return true;
  } catch (const std::runtime_error& error) {
    relay_.say(std::string("slipway: ") + error.what(), true);
    return false;
  }

  bool start(Time now) {
    const int attempt = member_.status().attempt;
    Command::Launch launch{.words = options_.command, .record = [&](pid_t it) {
                             return state_.write_group(it) || attempt > 0;
                           }};
    if (attempt > 0) {
      relay_.drain(now);
      relay_.say("slipway: attempt " + std::to_string(attempt) + " starts in place", false);
      const int restarts = options_.rules.generation + member_.order().report->restarts;
      launch.variables.emplace_back("SLIPWAY_RESTARTS", std::to_string(restarts));
    }
    state_.make();
    if (!take_up_rerun(launch)) return false;
    if (const auto path = monitor_.install_hook(std::getenv("PYTHONPATH"))) {
      launch.variables.emplace_back("PYTHONPATH", *path);
    }
    launch.output = relay_.open_pipes();
    tail_ = {};
    if (!command_.start(std::move(launch))) return false;
    monitor_.start(command_.group(), now);
    if (inbox_) inbox_->announce();
    return true;
  }

  Progress own_progress() { return {monitor_.last_progress(), monitor_.last_step()}; }

  Evidence evidence(bool has_ended, Time now) {
    relay_.drain(now);
    Tail::Reading reading = tail_.read(has_ended, now);
    Evidence evidence{.traceback = reading.traceback,
                      .lines = std::move(reading.lines),
                      .progress = own_progress()};
    if (const auto it = monitor_.uncaught(now)) {
      evidence.uncaught = {it->is_exception, it->exit_code, from_wall_clock(it->time),
                           it->was_ended};
    }
    return evidence;
  }

  void send(const Upward& message, Time now) {
    if (uplink_) uplink_->send(message);
    desk_.take(message, now);
  }

  void tell(Time now) {
    Status status = member_.status();
    status.sent = time_now();
    send(status, now);
  }

  void report_end(Time now) {
    if (!ended_) return;
    const Ended ended = *std::exchange(ended_, std::nullopt);
    // Searching the last lines for secrets takes a moment, and nobody reads those of a success.
    if (ended.code == 0) relay_.drain(now);
    member_.command_ended(
        ended.code, ended.code == 0 ? Evidence{.progress = own_progress()} : evidence(true, now),
        ended.time);
    if (uplink_ && !member_.is_in_group()) uplink_->hurry(now);
  }

  void watch_command(Time now) {
    if (command_.has_had_signal() && !member_.is_signalled()) {
      member_.signalled(evidence(false, now), now);
      if (uplink_) uplink_->stop_dialling();
    }
    if (const auto code = command_.take_exit_code()) ended_ = {*code, now};
    if (ended_ && (relay_.has_ended() || command_.remains() == Remains::nothing ||
                   now >= ended_->time + time_for_last_output)) {
      report_end(now);
    }
  }

  void obey(const Downward& message, Time now) {
    if (const auto* order = std::get_if<Order>(&message)) {
      report_end(now);
      const bool is_stop = order->verb == Order::Verb::stop;
      member_.obey(*order, is_stop ? evidence(false, now) : Evidence{}, now);
      if (uplink_ && member_.is_in_group()) uplink_->settle();
      act(now);
      return;
    }
    const auto& request = std::get<Request>(message);
    if (request.kind == Request::Kind::stacks) stacks_wanted_ = request.most_bytes;
    if (request.kind == Request::Kind::end_lingering && member_.is_at_work() &&
        request.attempt == member_.status().attempt) {
      monitor_.end_lingering();
    }
  }

  void hear_leader(const Wakers& wakers, Time now) {
    if (uplink_) {
      const Uplink::News news = uplink_->pump(wakers, now);
      if (news.heard) member_.heard(*news.heard);
      if (news.has_connected) tell(now);
      for (const Downward& message : news.messages) obey(message, now);
      if (news.has_closed) member_.disconnected(now);
    } else {
      member_.heard(now);
    }
    for (const Downward& message : desk_.messages_for_own_worker()) obey(message, now);
  }

  // The monitor starts helpers, which must not pass for what is left of an attempt.
  bool is_monitored() const { return member_.status().phase == Status::Phase::running; }

  void answer_with_stacks(Time now) {
    auto stacks = is_monitored() ? monitor_.take_stacks()
                                 : progress::Stacks{.problem = "its command has ended"};
    if (!stacks) {
      monitor_.ask_for_stacks(now);
      return;
    }
    const std::size_t most_bytes = *std::exchange(stacks_wanted_, std::nullopt);
    send(StacksReply{stacks->text.substr(0, most_bytes), stacks->problem}, now);
  }

  void watch_progress(Time now) {
    if (is_monitored() && now >= monitor_.next_tick() && monitor_.tick(now)) {
      send(Pulse{member_.status().attempt, monitor_.sample(), own_progress(), time_now()}, now);
    }
    if (stacks_wanted_) answer_with_stacks(now);
  }

  void watch_visitors(Time now) {
    if (!member_.is_resting()) {
      visitors_.reset();
    } else if (!visitors_) {
      visitors_.emplace();
      const Kept kept = member_.order().report->kept.value_or(Kept{});
      relay_.say("slipway: the command has ended with " + std::to_string(kept.exit_code) +
                     ", and the chips are kept until they have been unused for " +
                     std::to_string(kept.seconds) + " seconds",
                 true);
    } else if (now >= next_look_at_visitors_) {
      next_look_at_visitors_ = now + Millis{200};
      if (visitors_->look()) member_.used();
    }
  }

  void perform(Action action, Time now) {
    switch (action) {
      case Action::tell:
        tell(now);
        break;
      case Action::pass_signal:
        command_.pass_signal();
        break;
      case Action::end_lingering:
        monitor_.end_lingering();
        break;
      case Action::terminate:
        command_.terminate(now);
        break;
      case Action::kill:
        command_.kill_all();
        break;
      case Action::start:
        if (!start(now)) member_.could_not_start(now);
        break;
      case Action::exit:
        has_worker_ended_ = true;
        break;
    }
  }

  void act(Time now) {
    for (const Action action : member_.step(command_.remains(), now)) perform(action, now);
  }

  void turn() {
    Time now = time_now();
    // The protocol's waits are long beside this, so it needs no timers of its own.
    const bool is_calm = member_.is_at_work() || member_.is_resting() ||
                         member_.status().phase == Status::Phase::finished;
    Wakers wakers{.deadline = now + (is_calm ? options_.rules.moment() / 2 : Millis{20})};
    command_.wake_for(wakers);
    relay_.wake_for(wakers, now);
    desk_.wake_for(wakers);
    if (uplink_) uplink_->wake_for(wakers);
    if (inbox_) inbox_->wake_for(wakers);
    if (visitors_) wakers.add(next_look_at_visitors_);
    if (is_monitored()) wakers.add(monitor_.next_tick());
    if (ended_) wakers.add(ended_->time + time_for_last_output);
    wakers.wait(now);

    now = time_now();
    relay_.pump(wakers, now);
    command_.pump(wakers, now);
    watch_command(now);
    desk_.pump(wakers, now);
    hear_leader(wakers, now);
    if (const auto revision = inbox_ ? inbox_->pump(wakers) : std::nullopt)
      member_.staged(*revision);
    watch_visitors(now);
    act(now);
    watch_progress(now);
  }

  const Options& options_;
  Command command_;
  StateFolder state_;
  progress::Monitor monitor_;
  Tail tail_;
  Relay relay_;
  Member member_;
  Desk desk_;
  std::optional<Uplink> uplink_;
  std::optional<Inbox> inbox_;
  std::optional<Visitors> visitors_;
  Time next_look_at_visitors_{};
  // The command has exited, and the member has yet to hear of it.
  std::optional<Ended> ended_;
  // The most bytes of them.
  std::optional<std::size_t> stacks_wanted_;
  bool has_worker_ended_ = false;
};

}  // namespace

int supervise(const Options& options) { return Supervisor(options).run(); }

}  // namespace slipway::supervisor
