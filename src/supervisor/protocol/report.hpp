#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/protocol/rules.hpp"

// What supervisors say of a run, to observers and in termination messages.
namespace slipway::supervisor {

struct Failure {
  enum class Kind { exit, exception, stopped, stalled, lost, disruption };

  // Absent for a stall in which none stands out.
  std::optional<Worker> worker;
  std::string pod;
  std::string node;
  Kind kind = Kind::exit;
  std::optional<int> exit_code;
  Time time{};
  std::vector<std::string> lines;

  bool is_of_infrastructure() const { return kind == Kind::lost || kind == Kind::disruption; }
  bool operator==(const Failure&) const = default;
};

struct Progress {
  std::optional<Time> time;
  std::optional<std::int64_t> step;

  bool operator==(const Progress&) const = default;
};

struct Attempt {
  int index = 0;
  Time start{};
  std::optional<Time> end;
  Progress progress;
  std::optional<Failure> failure;
  std::vector<Failure> others;
  std::string stacks;
  // How many attempts of these pods a rerun began, up to and with this one.
  int reruns = 0;
  // The rerun whose code it runs.
  int revision = 0;
};

struct Stall {
  Time since{};
  std::string summary;
  std::optional<Worker> worker;

  bool operator==(const Stall&) const = default;
};

// The command has ended for good, and the pods stay until they have been unused for `seconds`.
struct Kept {
  Time since{};
  std::int64_t seconds = 0;
  int exit_code = 0;
  // The rerun whose code ended so.
  int revision = 0;
};

// No worker has used its chips for at least `seconds`, which were counted up to the time `seen`.
struct Idle {
  std::int64_t seconds = 0;
  Time seen{};
};

struct Report {
  enum class End { none, succeeded, failed, exhausted, disrupted, cut_off };

  // The name of the leader's pod.
  std::string pods;
  // Every worker has joined, so one that is cut off stops its command.
  bool is_formed = false;
  // Those after a failure. With the reruns, they add up to the last attempt's index.
  int restarts = 0;
  int reruns = 0;
  // All have stopped, and wait for the controller to grant the restart of this number.
  std::optional<int> asks_for;
  std::optional<Stall> stall;
  std::optional<Idle> idle;
  std::optional<Kept> kept;
  End end = End::none;
  // Oldest first, and never empty.
  std::vector<Attempt> attempts;
};

}  // namespace slipway::supervisor
