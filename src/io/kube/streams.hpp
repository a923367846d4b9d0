#pragma once

#include "base/files.hpp"
#include "io/kube/client.hpp"

// Two-way streams to a pod, through the API server.
namespace slipway::kube {

struct TerminalSize {
  int columns = 0;
  int rows = 0;

  bool operator==(const TerminalSize&) const = default;
};

struct Exec {
  std::string container;
  std::vector<std::string> command;
  // Read to its end, as the command's stdin; negative for none.
  int input = -1;
  // Gives the command a terminal, and is asked from time to time for its size.
  std::function<TerminalSize()> terminal_size;
  // False hangs up.
  std::function<bool(std::string_view bytes, bool is_stderr)> on_output;
  std::stop_token stop;
};

// Returns the command's exit code, or nothing after hanging up. The command is never run twice.
std::optional<int> exec(Client& client, const k8s::Ref& pod, const Exec& what);

// Joins a connected socket to the pod's port until either side ends, or `stop` does.
void forward(Client& client, const k8s::Ref& pod, int port, int socket,
             const std::stop_token& stop);

// Sends one line to the pod's port, and returns the first line of the reply. It tries once, and
// throws if that takes longer than `patience`.
std::string exchange_line(Client& client, const k8s::Ref& pod, int port, const std::string& line,
                          Duration patience);

}  // namespace slipway::kube
