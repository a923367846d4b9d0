#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "supervisor/progress/sample.hpp"

// Watches one worker's command. No call blocks, and `now` is any steady clock's reading.
namespace slipway::supervisor::progress {

// How a Python of the command failed, as its hook told.
struct Uncaught {
  // False for sys.exit with a code.
  bool is_exception = true;
  int exit_code = 1;
  // Since the epoch.
  Millis time{};
  // It was ended by end_lingering.
  bool was_ended = false;
};

struct Stacks {
  std::string text;
  // Why there are none.
  std::string problem;
};

class Monitor {
 public:
  Monitor(const std::string& state_folder, const Patience& patience);
  ~Monitor();
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  // Writes the Python hook, and returns the command's PYTHONPATH, given the present one or null.
  // Absent if the hook could not be written.
  std::optional<std::string> install_hook(const char* python_path);

  // Begins an attempt, whose command leads the process group `group`.
  void start(pid_t group, Millis now);

  // Takes each piece that is read from the command's stdout or stderr.
  void on_output(std::string_view bytes, bool is_stderr, Millis now);

  // To be called at or after next_tick(), and harmless sooner. True if the leader should get
  // sample() now. It has children of its own, such as py-spy, which anyone may reap.
  bool tick(Millis now);
  Millis next_tick() const;

  const Sample& sample() const;
  // These two look at the newest output, so they are right when the command has just ended.
  std::optional<std::int64_t> last_step();
  // When the command last printed a step or a like sign of progress, on the clock of `now`.
  std::optional<Millis> last_progress();

  // The failure of a Python that still runs or has only just ended. It is no fault by itself, since
  // a script may go on: it dates and names the command's failure.
  std::optional<Uncaught> uncaught(Millis now);
  // Aborts each failed Python that waits in JAX's exit barrier. It may be called again.
  void end_lingering();

  // Begins to take stacks, unless that is under way. Within 10 seconds of ticks, take_stacks
  // returns them, once.
  void ask_for_stacks(Millis now);
  std::optional<Stacks> take_stacks();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace slipway::supervisor::progress
