#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/error.hpp"

namespace slipway {

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(fd, bytes.begin(), bytes.size());
    if (written < 0 && errno == EAGAIN && fd <= STDERR_FILENO) {
      // Whoever shares our terminal or pipe may have made it non-blocking.
      pollfd room{.fd = fd, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else if (written < 0 && errno != EINTR) {
      return false;
    }
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

namespace {

std::optional<std::string> read_content(const Path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file) throw system_error("cannot read " + path.string());
  std::string content;
  std::array<char, 65536> buffer;
  while (const auto count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw system_error("cannot read " + path.string());
    if (count > 0) content.append(buffer.data(), count);
    if (content.size() > most_file_bytes) {
      throw Error(ErrorCode::invalid_input, "cannot read " + path.string(),
                  fmt::format("it is larger than {} MiB", most_file_bytes >> 20));
    }
  }
  return content;
}

}  // namespace

std::optional<std::string> read_file_if_present(const Path& path) {
  std::error_code unknown;
  if (!std::filesystem::is_other(path, unknown)) return read_content(path);
  // A pipe gives its text only once, and a command that plans again reads its files again.
  static std::mutex mutex;
  static std::map<Path, std::optional<std::string>> pipes;
  const std::scoped_lock lock(mutex);
  if (!pipes.contains(path)) pipes.emplace(path, read_content(path));
  return pipes.at(path);
}

std::string read_file(const Path& path) {
  if (auto content = read_file_if_present(path)) return std::move(*content);
  throw Error(ErrorCode::not_found, "cannot read " + path.string(), "no such file",
              "check the path");
}

void write_private_file(const Path& path, std::string_view content) {
  const Path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  std::filesystem::create_directories(target.parent_path());
  std::string temporary = target.string() + ".XXXXXX";
  const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!file || !write_all(file.get(), content) || ::fsync(file.get()) != 0 ||
      ::rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(temporary.c_str());
    errno = cause;
    throw system_error("cannot write " + path.string(), "check the folder's room and permissions");
  }
}

Descriptor lock_file(const Path& path) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || ::flock(file.get(), LOCK_EX) != 0) {
    throw system_error("cannot lock " + path.string());
  }
  return file;
}

bool is_locked(const Path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace slipway
