#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/protocol/messages.hpp"

namespace slipway::supervisor {

// What is known of the command at one moment.
struct Evidence {
  // How a Python of the command failed, as its hook told.
  struct Uncaught {
    bool is_exception = true;
    int exit_code = 1;
    Time time{};
    // It lingered in JAX's exit barrier, and was ended there.
    bool was_ended = false;
  };

  std::optional<Uncaught> uncaught;
  // When it printed a traceback that silence followed.
  std::optional<Time> traceback;
  std::vector<std::string> lines;
  Progress progress;
};

// Which of the attempt's processes exist: none, only some outside the command's group, or that.
enum class Remains { nothing, strays, group };

enum class Action {
  // Send `status()` to the leader.
  tell,
  // Pass the pod's SIGTERM on to the command's group.
  pass_signal,
  end_lingering,
  // These two are for every process of the attempt.
  terminate,
  kill,
  // Start the command as attempt `status().attempt`, with the code of `status().revision`.
  start,
  // Exit as `outcome()` says.
  exit,
};

struct Outcome {
  int code = 0;
  int command_code = exit_code::terminated;
  bool have_all_finished = false;
};

// One worker's side of the protocol. It does no I/O. Its first attempt is running when it is made.
class Member {
 public:
  // Without `has_leader` it does not wait for a group.
  Member(Rules rules, Identity identity, bool has_leader, Time now);

  // The leader's host was within reach at this time.
  void heard(Time time);
  void disconnected(Time now);
  void obey(const Order& order, const Evidence& evidence, Time now);
  void command_ended(int code, const Evidence& evidence, Time now);
  void could_not_start(Time now);
  // The code of that rerun is in place.
  void runs(int revision, std::chrono::seconds keep_alive);
  // It has been handed a rerun's code.
  void staged(int revision);
  void used();
  // The pod has had SIGTERM.
  void signalled(const Evidence& evidence, Time now);

  // To be called after each of those, and as time passes.
  std::vector<Action> step(Remains remains, Time now);

  const Status& status() const { return status_; }
  const Outcome& outcome() const { return outcome_; }
  bool is_in_group() const { return !status_.group.empty(); }
  bool is_signalled() const { return is_signalled_; }
  // Nothing but the command's own end is awaited.
  bool is_at_work() const;
  bool is_resting() const { return order_.verb == Order::Verb::rest && !exit_at_; }
  const Order& order() const { return order_; }
  // The leader's last report, with what this worker has seen since.
  Report report() const;

 private:
  Fault fault_of(Failure::Kind kind, const Evidence& evidence, Time time) const;
  std::optional<Fault> suspicion(const Evidence& evidence, Time now) const;
  void record(const Fault& fault);
  void enter(Status::Phase phase, Time now);
  void stop_by(Time deadline, Time now);
  void leave(int code, Report::End end, Time now);
  void leave_alone(Time now);
  void obey_exit(const Order& order, Time now);
  void begin(const Order& order, Time now);
  void watch_leader(Time now);
  void go_on_stopping(Remains remains, Time now);

  Rules rules_;
  bool has_leader_;
  Status status_;
  Order order_;
  Outcome outcome_;
  std::vector<Action> actions_;
  bool has_news_ = true;

  Time started_;
  Time entered_;
  Time heard_;
  std::optional<Time> disconnected_;
  bool is_signalled_ = false;
  Time signalled_{};
  // The command was running when SIGTERM came, so its group may be saving.
  bool awaits_group_ = false;
  bool has_command_ended_ = false;
  std::optional<int> own_failure_;
  // The stop that was ordered begins then, unless the command ends first.
  std::optional<Time> stop_at_;
  std::optional<Time> kill_at_;
  bool is_stop_over_ = false;
  std::optional<Time> exit_at_;
  Report::End end_ = Report::End::none;
  bool has_exited_ = false;
};

}  // namespace slipway::supervisor
