#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <set>

// What all of a run's supervisors agree on before they meet.
namespace slipway::supervisor {

using Millis = std::chrono::milliseconds;
// Since the epoch, on a clock that never jumps. Each supervisor has its own.
using Time = Millis;

namespace exit_code {
inline constexpr int asks_for_restart = 42;
// As by SIGALRM, SIGTERM and SIGSTOP.
inline constexpr int stalled = 142;
inline constexpr int terminated = 143;
inline constexpr int stopped = 147;
inline constexpr int exhausted = 249;
inline constexpr int infrastructure = 251;
}  // namespace exit_code

// A command's code as the pod's. Two codes are orders to JobSet, which a command may not give.
inline int code_for_pod(int code) {
  return code == exit_code::exhausted || code == exit_code::infrastructure ? 255 : code;
}

struct Worker {
  int job = 0;
  int index = 0;
  int container = 0;

  bool shares_pod_with(const Worker& other) const {
    return job == other.job && index == other.index;
  }
  bool operator==(const Worker&) const = default;
};

struct Shape {
  int jobs = 1;
  int pods = 1;
  int containers = 1;

  std::size_t size() const { return static_cast<std::size_t>(jobs) * pods * containers; }
  bool has(const Worker& it) const {
    return it.job >= 0 && it.job < jobs && it.index >= 0 && it.index < pods && it.container >= 0 &&
           it.container < containers;
  }
  // The leader's is 0.
  std::size_t rank_of(const Worker& it) const {
    return (static_cast<std::size_t>(it.job) * pods + it.index) * containers + it.container;
  }
  Worker worker_at(std::size_t rank) const {
    const int at = static_cast<int>(rank);
    return {at / containers / pods, at / containers % pods, at % containers};
  }
};

struct Rules {
  Shape shape;
  // How often JobSet had restarted the run when it made these pods.
  int generation = 0;
  int max_restarts = 0;
  // How many of those JobSet was never given, since there was no controller. Unset if there was.
  std::optional<int> own_restarts;
  // How often the run had got pods before these, from the queue too. Unset if JobSet does not say.
  std::optional<int> execution;
  bool restarts_in_place = true;
  bool restarts_on_any_code = false;
  std::set<int> restart_codes;
  Millis grace{30'000};
  // How long the pods stay unused once the command has ended for good.
  std::chrono::seconds keep_alive{};
  // For how long a worker goes on without its peers. The other waits are fractions of it.
  Millis fence{40'000};

  bool is_restartable(int code) const {
    return restarts_on_any_code || code == exit_code::asks_for_restart || code >= 127 ||
           restart_codes.contains(code);
  }
  // From SIGTERM to SIGKILL where a replacement may be on its way.
  Millis haste() const { return fence / 10; }
  // How long a worker whose command has ended waits for the group to form.
  Millis wait_for_group() const { return fence / 4; }
  // How long a command that exited with 143 by itself waits for somebody's SIGTERM.
  Millis wait_for_signal() const { return std::max(grace, fence / 2); }
  // How long a Python that has failed may take to end the command by itself.
  Millis wait_for_own_exit() const { return fence / 16; }
  // After this, a process that has had SIGKILL is taken to be stuck in the kernel.
  Millis wait_for_kill() const { return fence / 2; }
  // The controller calls a leader that is not listening yet at least every 10 seconds.
  Millis wait_for_controller() const { return fence * 3 / 8; }
  // Long enough for another controller to take over from one that died before it could answer.
  Millis wait_for_grant() const { return fence * 3 / 4; }
  // Between two lookups of the leader's name. The cluster's DNS, which the command needs too, gets
  // at most 500 a second from the whole run, and 50 if the group never forms.
  Millis wait_between_lookups(Millis tried_for) const {
    const Millis crowd{static_cast<Millis::rep>(shape.size())};
    const Millis wait = std::max(Millis{20}, 2 * crowd) + tried_for / 4;
    return std::min(wait, std::max(fence / 10, 20 * crowd));
  }
  // About as long as Kubernetes takes to see that a pod has ended.
  Millis moment() const { return fence / 40; }
};

}  // namespace slipway::supervisor
