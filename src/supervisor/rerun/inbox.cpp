#include "supervisor/rerun/inbox.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "supervisor/progress/processes.hpp"
#include "supervisor/progress/reading.hpp"
#include "supervisor/rerun/unpacking.hpp"

// In the state folder, each bundle is a file that is named by its revision. A sender writes that
// number to the FIFO `bell`, and waits for it to appear in `running`.
namespace slipway::supervisor {
namespace {

std::string bytes_of(const std::string& path) {
  return read_all(OwnedFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

Bundle sound_bundle(std::string_view packed) {
  auto bundle = bundle_in(packed);
  if (!bundle) throw std::runtime_error("the files of the rerun are missing or damaged");
  return std::move(*bundle);
}

bool replace_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new" + std::to_string(getpid());
  return overwrite(draft, bytes) && std::rename(draft.c_str(), path.c_str()) == 0;
}

std::int64_t running_revision(const std::string& folder) {
  return progress::leading_number(bytes_of(folder + "/running")).value_or(0);
}

// A FIFO that nobody reads cannot be opened in this way.
OwnedFd bell_of(const std::string& folder) {
  OwnedFd bell(open((folder + "/bell").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!bell) throw std::runtime_error("its supervisor is not running");
  return bell;
}

void check_for_rerun(const std::string& folder, const std::string& root) {
  bell_of(folder);
  if (!root.empty() && access(root.c_str(), W_OK) != 0) {
    const std::string cause = std::strerror(errno);
    throw std::runtime_error("its user cannot write to " + root + ": " + cause);
  }
  std::printf("%lld\n", static_cast<long long>(running_revision(folder)));
}

void send_bundle(const std::string& folder, Millis patience) {
  const std::string packed = read_all(STDIN_FILENO);
  const int revision = sound_bundle(packed).revision;
  const OwnedFd bell = bell_of(folder);
  std::signal(SIGPIPE, SIG_IGN);
  if (!replace_file(folder + "/" + std::to_string(revision), packed) ||
      !write_whole(bell.get(), std::to_string(revision) + "\n")) {
    throw std::runtime_error(std::string("cannot hand the files over: ") + std::strerror(errno));
  }
  const Time began = time_now();
  while (patience > Millis{} && running_revision(folder) < revision) {
    const Millis waited = time_now() - began;
    if (waited > patience) {
      throw std::runtime_error(
          "the workers have not started again: one has not stopped, or has not reached the first");
    }
    // The only event of a FIFO's writing end that need not be asked for is its reader's end.
    pollfd gone{bell.get(), 0, 0};
    if (poll(&gone, 1, static_cast<int>(2 + waited.count() / 100)) > 0 &&
        running_revision(folder) < revision) {
      throw std::runtime_error("its pod is ending");
    }
  }
}

}  // namespace

Inbox::Inbox(std::string state_folder, std::string program, const std::string& stored)
    : folder_(std::move(state_folder)), program_(std::move(program)) {
  struct stat status{};
  if (stat(stored.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  apply(bytes_of(stored));
  first_revision_ = current_.revision;
}

// A bundle repeats every earlier change, and the command may have written to those paths since.
void Inbox::apply(std::string_view packed) {
  current_ = sound_bundle(packed);
  std::erase_if(current_.entries, [&](const auto& it) {
    const auto& [path, entry] = it;
    const std::size_t hash =
        std::hash<std::string>()(entry.content) + static_cast<std::size_t>(entry.kind);
    // A deletion takes along the folders that it leaves empty.
    return std::exchange(applied_[path], hash) == hash && entry.kind != Bundle::Entry::Kind::folder;
  });
  unpack(current_);
  current_.entries.clear();
}

const Bundle& Inbox::take_up(int revision) {
  if (revision == current_.revision) return current_;
  apply(bytes_of(folder_ + "/" + std::to_string(revision)));
  // The folder is in memory.
  for (const int held : progress::numbered_entries(folder_)) {
    if (held <= revision) unlink((folder_ + "/" + std::to_string(held)).c_str());
  }
  return current_;
}

// The attempt before may have emptied the folder.
void Inbox::announce() {
  const std::string bell = folder_ + "/bell";
  if (mkfifo(bell.c_str(), 0600) == 0 || !bell_)
    bell_ = OwnedFd(open(bell.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  replace_file(folder_ + "/running", std::to_string(current_.revision));
  // Senders run this link, and so never a program that the wrapper has refused.
  std::ignore = symlink(program_.c_str(), (folder_ + "/supervisor").c_str());
}

std::optional<int> Inbox::pump(const Wakers& wakers) {
  if (!wakers.woke(bell_.get())) return std::nullopt;
  const std::string rings = read_all(bell_.get());
  std::optional<int> newest;
  for (std::string_view rest = rings; !rest.empty();) {
    const auto revision = progress::leading_number(progress::take_line(rest)).value_or(0);
    newest = std::max(newest.value_or(0), static_cast<int>(revision));
  }
  return newest;
}

void serve_rerun(std::span<const std::string> words) {
  const std::string verb = words.size() > 1 ? words[0] : "";
  const std::string last = words.size() > 2 ? words[2] : "";
  if (verb == "check") {
    check_for_rerun(words[1], last);
  } else if (verb == "send") {
    send_bundle(words[1], std::chrono::seconds(progress::leading_number(last).value_or(0)));
  } else if (verb == "unpack") {
    unpack(sound_bundle(bytes_of(words[1])));
  } else {
    throw std::invalid_argument("--rerun takes check, send or unpack, and a path");
  }
}

}  // namespace slipway::supervisor
