#include "supervisor/progress/errand.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor::progress {

std::optional<std::string> find_program(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (std::string_view rest = folders == nullptr ? "" : folders; !rest.empty();) {
    std::string path = std::string(take_until(rest, ":")) + '/' + name;
    if (::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

Errand::Errand(const std::vector<std::string>& words) {
  Pipe pipe = make_pipe();
  if (!pipe.reader) return;
  source_ = std::move(pipe.reader);
  ::fcntl(source_.get(), F_SETFL, O_NONBLOCK);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, pipe.writer.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t settings;
  ::posix_spawnattr_init(&settings);
  ::posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP);
  if (::posix_spawn(&child_, arguments[0], &files, &settings, arguments.data(), environ) != 0)
    child_ = 0;
  ::posix_spawnattr_destroy(&settings);
  ::posix_spawn_file_actions_destroy(&files);
}

Errand::Errand(int port, std::string request)
    : source_(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      unsent_(std::move(request)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int result =
      ::connect(source_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address);
  if (result != 0 && errno != EINPROGRESS) finish();
}

Errand::~Errand() { finish(); }

void Errand::finish() {
  source_.reset();
  // Only a child that has not been reaped is sure to still have its number.
  if (child_ > 0 && ::waitpid(child_, nullptr, WNOHANG) == 0) ::kill(-child_, SIGKILL);
  child_ = 0;
}

bool Errand::is_done() {
  constexpr std::size_t most_bytes = std::size_t{1} << 18U;
  std::array<char, 4096> buffer;
  while (source_) {
    const ssize_t count = unsent_.empty()
                              ? ::read(source_.get(), buffer.data(), buffer.size())
                              : ::send(source_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (count <= 0 || answer_.size() > most_bytes) {
      finish();
    } else if (unsent_.empty()) {
      answer_.append(buffer.data(), static_cast<std::size_t>(count));
    } else {
      unsent_.erase(0, static_cast<std::size_t>(count));
    }
  }
  return true;
}

}  // namespace slipway::supervisor::progress
