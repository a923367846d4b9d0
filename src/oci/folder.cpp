#include "oci/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "image/dockerignore.hpp"
#include "support/error.hpp"

namespace slipway::oci {
namespace {

using Kind = image::Entry::Kind;

image::FileTime time_of(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

image::Entry entry_of(std::string path, const struct stat& status) {
  Kind kind = (status.st_mode & S_IXUSR) != 0 ? Kind::executable : Kind::file;
  if (S_ISLNK(status.st_mode)) kind = Kind::link;
  return {std::move(path),        kind, status.st_size, status.st_ino, time_of(status.st_mtim),
          time_of(status.st_ctim)};
}

// std::filesystem gives neither the inode nor the ctime. `prefix` is empty, or ends in a slash.
void add_children(image::Entries& entries, const Path& root, const std::string& prefix,
                  const image::IgnoreRules& rules) {
  const auto unreadable = [&](const std::string& path) {
    return system_error("cannot read " + (root / path).string(), "list it in .dockerignore");
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir((root / prefix).c_str()), ::closedir);
  if (!folder) throw unreadable(prefix);
  std::vector<std::string> names;
  for (errno = 0; const dirent* child = ::readdir(folder.get()); errno = 0) {
    const std::string_view name = child->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) throw unreadable(prefix);
  std::ranges::sort(names);

  for (const auto& name : names) {
    std::string path = prefix + name;
    const bool ignored = rules.ignores(path);
    if (ignored && !rules.may_keep_something_in(path)) continue;
    struct stat status{};
    if (::fstatat(::dirfd(folder.get()), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      // Editors' swap files come and go.
      if (errno == ENOENT) continue;
      throw unreadable(path);
    }
    if (S_ISDIR(status.st_mode)) {
      const std::size_t before = entries.size();
      add_children(entries, root, path + "/", rules);
      if (!ignored && entries.size() == before) entries.push_back({path, Kind::empty_folder});
    } else if (!ignored && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))) {
      entries.push_back(entry_of(std::move(path), status));
    }
  }
}

}  // namespace

image::Entries list_folder(const Path& folder, const std::optional<std::string>& ignore_rules) {
  const image::IgnoreRules rules(
      ignore_rules ? *ignore_rules : read_file_if_present(folder / ".dockerignore").value_or(""));
  image::Entries entries;
  add_children(entries, folder, "", rules);
  return entries;
}

}  // namespace slipway::oci
