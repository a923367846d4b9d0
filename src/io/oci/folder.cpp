#include "io/oci/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "decide/image/selection.hpp"
#include "io/oci/git.hpp"

namespace slipway::oci {
namespace {

using Kind = image::Entry::Kind;

image::FileTime time_of(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool is_environment(int parent, const std::string& name) {
  return ::faccessat(parent, (name + "/pyvenv.cfg").c_str(), F_OK, 0) == 0 ||
         ::faccessat(parent, (name + "/conda-meta").c_str(), F_OK, 0) == 0;
}

Error unreadable_path(const Path& path) {
  return system_error("cannot read " + path.string(), "list it in .gitignore or .dockerignore");
}

std::vector<std::string> names_in(DIR* folder, const Path& path) {
  std::vector<std::string> names;
  for (errno = 0; const dirent* child = ::readdir(folder); errno = 0) {
    const std::string_view name = child->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) throw unreadable_path(path);
  std::ranges::sort(names);
  return names;
}

// std::filesystem gives neither the inode nor the ctime.
struct Walk {
  const Path& root;
  const image::Rules& rules;
  image::Contents& contents;

  // `prefix` is empty, or ends in a slash.
  void add_children(const std::string& prefix, image::Sieve sieve) {
    const Path place = root / prefix;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(place.c_str()), ::closedir);
    if (!folder) throw unreadable_path(place);
    const int descriptor = ::dirfd(folder.get());
    const std::vector<std::string> names = names_in(folder.get(), place);
    if (rules.asks_git()) {
      if (!prefix.empty() && sieve.git().may_be_another_work_tree() &&
          std::ranges::binary_search(names, ".git")) {
        if (auto top = read_work_tree(place)) sieve.git() = std::move(*top);
      }
      if (std::ranges::binary_search(names, ".gitignore")) sieve.git().add(read_gitignore(place));
    }
    for (const auto& name : names) {
      struct stat status{};
      if (::fstatat(descriptor, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        // Editors' swap files come and go.
        if (errno == ENOENT) continue;
        throw unreadable_path(place / name);
      }
      if (S_ISDIR(status.st_mode)) {
        add_folder(prefix + name, {name, true, is_environment(descriptor, name)}, sieve);
      } else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) {
        add_leaf(entry_of(prefix + name, status), sieve.judge({name}));
      }
    }
  }

  void add_folder(const std::string& path, const image::Candidate& folder,
                  const image::Sieve& sieve) {
    const image::Verdict verdict = sieve.judge(folder);
    const std::size_t shipped = contents.entries.size();
    const std::size_t left_out = contents.left_out.size();
    if (verdict.is_worth_entering) add_children(path + "/", sieve.inside(folder, verdict));
    if (contents.entries.size() > shipped) return;
    if (!verdict.omission) return contents.entries.push_back({path, Kind::empty_folder});
    contents.left_out.resize(left_out);
    contents.left_out.push_back({path + "/", *verdict.omission});
  }

  void add_leaf(image::Entry entry, const image::Verdict& verdict) {
    if (verdict.omission) return contents.left_out.push_back({entry.path, *verdict.omission});
    entry.is_named = verdict.is_named;
    contents.entries.push_back(std::move(entry));
  }
};

}  // namespace

image::Entry entry_of(std::string path, const struct stat& status) {
  Kind kind = (status.st_mode & S_IXUSR) != 0 ? Kind::executable : Kind::file;
  if (S_ISLNK(status.st_mode)) kind = Kind::link;
  return {std::move(path),
          kind,
          status.st_size,
          status.st_ino,
          time_of(modified_at(status)),
          time_of(changed_at(status))};
}

image::Contents list_folder(const Path& folder, const std::vector<std::string>& includes) {
  image::Rules rules{.includes = image::parse_includes(includes)};
  if (const auto text = read_file_if_present(folder / ".dockerignore")) {
    rules.dockerignore.emplace(*text);
  }
  if (const auto text = read_file_if_present(folder / ".polyaxonignore")) {
    rules.polyaxonignore = image::parse_gitignore(*text, ".polyaxonignore");
  }
  const image::Sieve sieve(rules,
                           rules.asks_git() ? place_in_work_tree(folder) : image::GitFolder());
  image::Contents contents;
  Walk{folder, rules, contents}.add_children("", sieve);
  for (std::size_t i = 0; i < includes.size(); ++i) {
    const auto is_covered = [&](const image::Entry& entry) {
      return rules.includes[i].covers(split(entry.path, '/'), entry.kind == Kind::empty_folder);
    };
    if (std::ranges::any_of(contents.entries, is_covered)) continue;
    console::warn("--include " + includes[i] + " has no effect: it brings in no file");
  }
  return contents;
}

std::vector<std::string> find_keys(const Path& folder, const image::Entries& entries) {
  std::vector<std::string> keys;
  std::string start(image::judged_bytes, '\0');
  for (const image::Entry& entry : entries) {
    if (entry.is_named || entry.kind == Kind::link || entry.kind == Kind::empty_folder) continue;
    const Path path = folder / entry.path;
    const Descriptor file = open_listed(path);
    const auto count = ::read(file.get(), start.data(), start.size());
    if (count < 0) throw unreadable_path(path);
    if (image::holds_credentials(entry.path, std::string_view(start).substr(0, count))) {
      keys.push_back(entry.path);
    }
  }
  return keys;
}

Descriptor open_listed(const Path& path) {
  // The flags are for a file that has become a link or a pipe since it was listed.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file) throw unreadable_path(path);
  return file;
}

}  // namespace slipway::oci
