#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "supervisor/system.hpp"

// Getting an answer from a program or a port without waiting for it.
namespace slipway::supervisor::progress {

// The path of the program on PATH, if it is there.
std::optional<std::string> find_program(const std::string& name);

class Errand {
 public:
  // Runs a program in a process group of its own, and takes its stdout.
  explicit Errand(const std::vector<std::string>& words);
  // Sends `request` to a port on loopback, and takes the reply.
  Errand(int port, std::string request);
  // Kills the program if it still runs.
  ~Errand();
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;

  // Takes what has come. True once no more will, also if it never started.
  bool is_done();
  const std::string& answer() const { return answer_; }

 private:
  void finish();

  OwnedFd source_;
  pid_t child_ = 0;
  std::string unsent_;
  std::string answer_;
};

}  // namespace slipway::supervisor::progress
