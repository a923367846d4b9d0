#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

// POSIX leaves it to each program to declare this.
extern char** environ;

namespace slipway {
namespace {

std::vector<std::string> merged_environment(const StringMap& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : added) entries.push_back(name + "=" + value);
  return entries;
}

pid_t spawn(const Program& program, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!program.interactive) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  const auto variables = merged_environment(program.environment);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, program.arguments.at(0).c_str(), &actions, nullptr,
                                 c_strings(program.arguments).data(), c_strings(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw system_error("cannot run " + program.arguments[0], "install it");
  return pid;
}

// False if the time or the room ran out first.
bool read_to_end(int fd, Duration timeout, std::string& output) {
  const Stopwatch watch;
  std::array<char, 16384> buffer;
  while (watch.elapsed() < timeout && output.size() < most_file_bytes) {
    pollfd readable{.fd = fd, .events = POLLIN};
    if (::poll(&readable, 1, 100) <= 0) continue;
    const auto count = ::read(fd, buffer.data(), buffer.size());
    if (count == 0) return true;
    if (count > 0) output.append(buffer.data(), count);
  }
  return false;
}

}  // namespace

ProgramResult run_program(const Program& program) {
  auto [reader, writer] = open_pipe();
  const pid_t pid = spawn(program, writer.get());
  writer = Descriptor();

  ProgramResult result;
  const bool finished = read_to_end(reader.get(), program.timeout, result.output);
  if (!finished) ::kill(pid, SIGKILL);
  int status = 0;
  ::waitpid(pid, &status, 0);
  if (!finished) {
    throw Error(ErrorCode::local_system, program.arguments[0] + " did not finish",
                "it ran past " + format_duration(program.timeout) + " or printed without end",
                "run it yourself to see why");
  }
  result.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

std::optional<Path> find_on_path(const std::string& name) {
  for (const auto& folder : split(environment("PATH"), ':')) {
    Path candidate = Path(folder) / name;
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

void replace_process(const std::vector<std::string>& arguments) {
  ::execvp(arguments.at(0).c_str(), c_strings(arguments).data());
  throw system_error("cannot run " + arguments[0]);
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace slipway
