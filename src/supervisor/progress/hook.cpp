#include "supervisor/progress/hook.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include "supervisor/progress/reading.hpp"
#include "supervisor/system.hpp"

namespace slipway::supervisor::progress {
namespace {

constexpr std::string_view sitecustomize_text =
#include "sitecustomize.py.inc"
    ;
constexpr std::string_view hook_text =
#include "slipway_hook.py.inc"
    ;

bool has_handler(pid_t pid, int signal) {
  const std::string status = read_from("/proc/" + std::to_string(pid) + "/status");
  std::string_view rest = text_after(status, "\nSigCgt:");
  const std::uint64_t caught = std::strtoull(std::string(take_word(rest)).c_str(), nullptr, 16);
  return (caught >> static_cast<unsigned>(signal - 1) & 1U) != 0;
}

}  // namespace

Hook::Hook(const std::string& state_folder, const Patience& patience)
    : folder_(state_folder + "/python"), patience_(patience) {}

std::optional<std::string> Hook::install(const char* python_path) {
  ::mkdir(folder_.substr(0, folder_.rfind('/')).c_str(), 0755);
  ::mkdir(folder_.c_str(), 0755);
  ::mkdir((folder_ + "/stacks").c_str(), 0755);
  // A container that restarts keeps the folder, and gives out the same process ids.
  ::unlink((folder_ + "/notes").c_str());
  notes_read_ = 0;
  char* resolved = ::realpath(folder_.c_str(), nullptr);
  const std::string folder = resolved == nullptr ? "" : resolved;
  std::free(resolved);
  if (folder.empty() || folder.contains(':') ||
      !overwrite(folder + "/slipway_hook.py", hook_text) ||
      !overwrite(folder + "/sitecustomize.py", sitecustomize_text))
    return std::nullopt;
  const bool has_path = python_path != nullptr && *python_path != '\0';
  // sitecustomize.py says what the dot is for.
  return has_path ? folder + ':' + python_path : folder + "/.";
}

void Hook::forget(pid_t group, Millis now) {
  read_notes(now);
  // The new attempt may have been quick enough to leave a note already.
  std::erase_if(pythons_, [&](const auto& entry) { return ::getpgid(entry.first) != group; });
}

void Hook::read_notes(Millis now) {
  const std::string text = read_from(folder_ + "/notes", notes_read_);
  std::string_view rest = std::string_view(text).substr(0, text.rfind('\n') + 1);
  notes_read_ += std::ssize(rest);
  while (!rest.empty()) {
    std::string_view line = take_line(rest);
    const auto number = [&line] { return leading_number(take_word(line)).value_or(0); };
    Python& python = pythons_[static_cast<pid_t>(number())];
    python.last_alive = now;
    const std::string_view note = take_word(line);
    if (note == "debugger") python.has_debugger = true;
    if (note == "barrier") python.barrier = now;
    if (note == "passed") python.barrier.reset();
    if (note == "exception" || note == "exit")
      python.failure = Uncaught{note == "exception", static_cast<int>(number()), Millis(number())};
  }
}

// A script that goes on has dealt with the failure. One that we ended may first tidy up.
bool Hook::is_forgotten(const Python& python, Millis now) const {
  const bool was_ended = python.failure && python.failure->was_ended;
  const Millis memory =
      std::max(was_ended ? patience_.automatic : patience_.stopped, Millis(5'000));
  return now - python.last_alive > memory;
}

void Hook::follow(const std::vector<Process>& processes, Millis now) {
  for (auto& [pid, python] : pythons_) {
    python.is_alive = std::ranges::find(processes, pid, &Process::pid) != processes.end();
    if (python.is_alive) python.last_alive = now;
  }
  std::erase_if(pythons_, [&](const auto& entry) { return is_forgotten(entry.second, now); });
  if (now - last_sweep_ < patience_.idle) return;
  last_sweep_ = now;
  // A process that is killed, or ends as forked ones do, leaves its file.
  for (const pid_t pid : numbered_entries(folder_ + "/stacks")) {
    if (::kill(pid, 0) != 0 && errno == ESRCH) ::unlink(stacks_path(pid).c_str());
  }
}

bool Hook::has_debugger() const {
  return std::ranges::any_of(pythons_, [](const auto& entry) {
    return entry.second.is_alive && entry.second.has_debugger && !entry.second.barrier;
  });
}

bool Hook::is_exiting() const {
  return std::ranges::any_of(pythons_, [](const auto& entry) {
    return entry.second.is_alive && entry.second.failure && !entry.second.barrier;
  });
}

Millis Hook::lingering(Millis now) const {
  Millis longest{};
  for (const auto& [pid, python] : pythons_) {
    if (python.is_alive && python.barrier && python.failure)
      longest = std::max(longest, now - *python.barrier);
  }
  return longest;
}

std::optional<Uncaught> Hook::uncaught(Millis now) const {
  const auto rank = [](const Uncaught& it) { return std::pair(!it.was_ended, it.time); };
  std::optional<Uncaught> first;
  for (const auto& [pid, python] : pythons_) {
    if (!python.failure || (!python.is_alive && is_forgotten(python, now))) continue;
    if (!first || rank(*python.failure) < rank(*first)) first = python.failure;
  }
  return first;
}

void Hook::end_lingering() {
  for (auto& [pid, python] : pythons_) {
    if (!python.is_alive || !python.barrier || !python.failure) continue;
    // A trainer's core would be huge, and would tell nothing.
    const rlimit no_core{};
    ::prlimit(pid, RLIMIT_CORE, &no_core, nullptr);
    if (::kill(pid, SIGABRT) == 0) python.failure->was_ended = true;
  }
}

std::string Hook::stacks_path(pid_t pid) const {
  return folder_ + "/stacks/" + std::to_string(pid);
}

// The file's first line is its descriptor. A program that the process has since executed does not
// hold it, nor does a stranger with the same number, nor a process that has closed all its files.
bool Hook::has(pid_t pid) const {
  const auto descriptor = leading_number(read_from(stacks_path(pid)));
  if (!descriptor) return false;
  const std::string link = "/proc/" + std::to_string(pid) + "/fd/" + std::to_string(*descriptor);
  struct stat held{};
  struct stat named{};
  return ::stat(link.c_str(), &held) == 0 && ::stat(stacks_path(pid).c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

std::optional<std::int64_t> Hook::ask(pid_t pid, Request request) const {
  const int signal = static_cast<int>(request);
  struct stat file{};
  if (::stat(stacks_path(pid).c_str(), &file) != 0 || !has(pid) || !has_handler(pid, signal))
    return std::nullopt;
  const auto listener = static_cast<pid_t>(
      request == Request::python ? number_after(read_from(stacks_path(pid)), "\nlistener ") : 0);
  const bool is_sent = (listener > 0 && ::syscall(SYS_tgkill, pid, listener, signal) == 0) ||
                       ::kill(pid, signal) == 0;
  return is_sent ? std::optional<std::int64_t>(file.st_size) : std::nullopt;
}

std::string Hook::answer(pid_t pid, std::int64_t start) const {
  return read_from(stacks_path(pid), start);
}

}  // namespace slipway::supervisor::progress
