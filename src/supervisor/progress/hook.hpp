#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/progress/monitor.hpp"
#include "supervisor/progress/processes.hpp"

// The supervisor's side of slipway_hook.py.
namespace slipway::supervisor::progress {

class Hook {
 public:
  enum class Request {
    // Answered by the hook's own thread, or else when the main thread next runs Python code. It is
    // safe at any time.
    python = 52,
    // Answered at once, by reading the other threads' frames without a lock.
    faulthandler = 53,
  };

  Hook(const std::string& state_folder, const Patience& patience);

  std::optional<std::string> install(const char* python_path);
  // Forgets what the attempts before that of `group` left.
  void forget(pid_t group, Millis now);

  void read_notes(Millis now);
  // Given the processes that live now, forgets those that ended a while ago.
  void follow(const std::vector<Process>& processes, Millis now);
  bool has_debugger() const;
  bool is_exiting() const;
  Millis lingering(Millis now) const;
  std::optional<Uncaught> uncaught(Millis now) const;
  void end_lingering();

  // Whether the process has the hook, and still holds its file for stacks.
  bool has(pid_t pid) const;
  // Signals the process only if that is sure to do no harm. Returns where its answer will start.
  std::optional<std::int64_t> ask(pid_t pid, Request request) const;
  std::string answer(pid_t pid, std::int64_t start) const;

 private:
  struct Python {
    std::optional<Uncaught> failure;
    // When it entered JAX's exit barrier.
    std::optional<Millis> barrier;
    bool has_debugger = false;
    bool is_alive = true;
    Millis last_alive{};
  };
  std::string stacks_path(pid_t pid) const;
  bool is_forgotten(const Python& python, Millis now) const;

  std::string folder_;
  Patience patience_;
  std::int64_t notes_read_ = 0;
  std::map<pid_t, Python> pythons_;
  Millis last_sweep_{};
};

}  // namespace slipway::supervisor::progress
