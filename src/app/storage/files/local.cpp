#include "app/storage/files/local.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/crc32c.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/pieces.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace slipway::app {
namespace {

Error cannot_write_copy(const Path& path) {
  return system_error("cannot write " + path.string(),
                      "make room or check the folder's permissions, and copy again; it resumes");
}

Error cannot_read_source(const Path& path) {
  return system_error("cannot read " + path.string(), "check the path and its permissions");
}

}  // namespace

std::vector<storage::File> files_under(const Path& folder) try {
  std::vector<storage::File> files;
  const std::size_t prefix = (folder / "").string().size();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink() && entry.is_directory()) continue;
    struct stat info{};
    const bool is_file = ::stat(entry.path().c_str(), &info) == 0 && S_ISREG(info.st_mode);
    files.push_back({entry.path().string().substr(prefix),
                     is_file ? storage::File::Kind::file : storage::File::Kind::other,
                     info.st_size});
  }
  return files;
} catch (const std::filesystem::filesystem_error& error) {
  throw Error(ErrorCode::local_system, "cannot read all of " + folder.string(),
              error.code().message(), "check the permissions of the folders in it");
}

Descriptor open_to_read(const Path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) throw cannot_read_source(path);
  return file;
}

std::string crc32c_of(int file, const Path& path) {
  Crc32c crc;
  read_pieces(file, path, [&](std::string_view bytes) { crc.add(bytes); });
  return crc.text();
}

std::string sha256_of(int file, const Path& path) {
  Sha256 hash;
  read_pieces(file, path, [&](std::string_view bytes) { hash.add(bytes); });
  return hash.hex();
}

Arrival::Arrival(const Path& root, const std::string& name)
    : path_(root / name),
      partial_name_(storage::partial_name(last_part(name))),
      folder_(enter_folder(AT_FDCWD, root)) {
  if (!folder_) throw cannot_write_copy(root);
  for (const Path& part : Path(name).parent_path()) {
    const auto enter = [&] { return enter_folder(folder_.get(), part, O_NOFOLLOW); };
    Descriptor inner = enter();
    if (!inner && errno == ENOENT &&
        (::mkdirat(folder_.get(), part.c_str(), ACCESSPERMS) == 0 || errno == EEXIST)) {
      inner = enter();
    }
    if (!inner && (errno == ENOTDIR || errno == ELOOP))
      throw InTheWay(fmt::format("\"{}\" has a file or a link where its folder would be", name));
    if (!inner) throw cannot_write_copy(path_);
    folder_ = std::move(inner);
  }
}

Descriptor Arrival::present(std::int64_t size) const {
  const Path name = path_.filename();
  struct stat info{};
  if (::fstatat(folder_.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISREG(info.st_mode) || info.st_size != size) {
    return Descriptor();
  }
  return Descriptor(
      ::openat(folder_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

std::int64_t Arrival::begin(std::int64_t most) {
  const char* name = partial_name_.c_str();
  partial_ = Descriptor(::openat(
      folder_.get(), name, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE));
  if (!partial_) throw cannot_write_copy(path_);
  // Some file systems have no locks. Another copy may also have just finished the file.
  const bool is_taken = ::flock(partial_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat info{};
  struct stat named{};
  if (is_taken || ::fstat(partial_.get(), &info) != 0 ||
      ::fstatat(folder_.get(), name, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
      named.st_ino != info.st_ino) {
    throw Error(ErrorCode::conflict, "cannot write " + path_.string(), "another copy is writing it",
                "wait for that one to end");
  }
  if (info.st_size <= most) return info.st_size;
  if (::ftruncate(partial_.get(), 0) != 0) throw cannot_write_copy(path_);
  return 0;
}

void Arrival::add(std::string_view bytes) {
  if (!write_all(partial_.get(), bytes)) throw cannot_write_copy(path_);
}

void Arrival::discard() {
  ::unlinkat(folder_.get(), partial_name_.c_str(), 0);
  partial_ = Descriptor();
}

void Arrival::finish() {
  // A network file system may report a failed write only when the file is closed.
  if (::close(::dup(partial_.get())) != 0) throw cannot_write_copy(path_);
  const Path name = path_.filename();
  if (::renameat(folder_.get(), partial_name_.c_str(), folder_.get(), name.c_str()) == 0) return;
  if (errno != EISDIR) throw cannot_write_copy(path_);
  discard();
  throw InTheWay(fmt::format("\"{}\" is a folder already", path_.string()));
}

}  // namespace slipway::app
