#include "base/system.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "base/paths.hpp"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

namespace slipway {
namespace {

#ifdef __APPLE__

constexpr int only_to_search = O_SEARCH;

// A program that starts between the two calls inherits the pipe, and delays its end until it exits.
PipeEnds try_pipe() {
  std::array ends = {-1, -1};
  if (::pipe(ends.data()) != 0) return {Descriptor(), Descriptor()};
  return {uninherited(ends[0]), uninherited(ends[1])};
}

Descriptor try_nameless_file() {
  std::string name = std::filesystem::temp_directory_path() / "slipway.XXXXXX";
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (file) ::unlink(name.c_str());
  return file;
}

#else

constexpr int only_to_search = O_PATH;

PipeEnds try_pipe() {
  std::array ends = {-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {Descriptor(), Descriptor()};
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor try_nameless_file() { return Descriptor(::memfd_create("slipway", MFD_CLOEXEC)); }

#endif

}  // namespace

PipeEnds open_pipe() {
  PipeEnds ends = try_pipe();
  if (!ends.reader) throw system_error("cannot make a pipe");
  return ends;
}

Descriptor uninherited(int fd) {
  if (fd >= 0) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  return Descriptor(fd);
}

Descriptor nameless_file(std::string_view content) {
  Descriptor file = try_nameless_file();
  if (!file || !write_all(file.get(), content) || ::lseek(file.get(), 0, SEEK_SET) != 0)
    throw system_error("cannot make a temporary file");
  return file;
}

Descriptor enter_folder(int parent, const Path& name, int flags) {
  return Descriptor(
      ::openat(parent, name.c_str(), only_to_search | O_DIRECTORY | O_CLOEXEC | flags));
}

#ifdef __APPLE__

const timespec& modified_at(const struct stat& status) { return status.st_mtimespec; }
const timespec& changed_at(const struct stat& status) { return status.st_ctimespec; }

Path program_path() {
  std::uint32_t size = 0;
  ::_NSGetExecutablePath(nullptr, &size);
  std::string path(size, '\0');
  ::_NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.c_str());
}

#else

const timespec& modified_at(const struct stat& status) { return status.st_mtim; }
const timespec& changed_at(const struct stat& status) { return status.st_ctim; }

Path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

#endif

}  // namespace slipway
