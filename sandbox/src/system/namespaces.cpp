#include "system/namespaces.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <mntent.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

// Newer than the C library that we build against, and the same on every architecture.
constexpr long pidfd_open_call = 434;

constexpr Duration longest_stop = 60s;

Error namespace_error(const std::string& step) {
  const Error error = system_error("the sandbox cannot " + step);
  return {ErrorCode::local_system, error.what(),
          fmt::format("this system forbids or limits user namespaces ({})", error.cause()),
          "an administrator can allow them with whichever of these applies:\n"
          "  sysctl kernel.apparmor_restrict_unprivileged_userns=0   (Ubuntu)\n"
          "  sysctl kernel.unprivileged_userns_clone=1               (older Debian)\n"
          "  sysctl user.max_user_namespaces=15000\n"
          "  in Docker, a --security-opt for each of seccomp=unconfined, apparmor=unconfined\n"
          "  and systempaths=unconfined"};
}

void become_root_in_namespace(pid_t pid) {
  const std::array<std::pair<const char*, std::string>, 3> settings{{
      {"setgroups", "deny"},
      {"uid_map", fmt::format("0 {} 1", ::geteuid())},
      {"gid_map", fmt::format("0 {} 1", ::getegid())},
  }};
  for (const auto& [name, value] : settings) {
    const Descriptor file(::open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_WRONLY));
    if (!file || !write_all(file.get(), value)) throw namespace_error("map its user");
  }
}

// A caller that reads our output to its end must not be left waiting for the daemon.
void close_inherited_files_on_exec() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const auto fd = parse_integer(entry.path().filename().string()).value_or(0);
    if (fd > STDERR_FILENO) ::fcntl(static_cast<int>(fd), F_SETFD, FD_CLOEXEC);
  }
}

// Only these are passed on. A proxy, above all, cannot be reached from inside.
std::vector<std::string> daemon_environment() {
  std::vector<std::string> entries;
  for (const std::string name : {"HOME", "PATH", "LANG", "LD_LIBRARY_PATH", "ASAN_OPTIONS",
                                 "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
    if (!environment(name).empty()) entries.push_back(name + "=" + environment(name));
  }
  return entries;
}

struct flock whole_file_lock() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

void launch_daemon(const State& state, const std::vector<std::string>& arguments) {
  // The file is empty, so it serves as everyone's stdin, and every child inherits its lock.
  const Descriptor input = lock_file(state.processes_lock());
  const Descriptor log(::open(state.daemon_log().c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
  if (!log) throw system_error("cannot write " + state.daemon_log().string());
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw system_error("cannot make a pipe");
  const Descriptor wait_end(ends[0]);
  const Descriptor go_end(ends[1]);
  close_inherited_files_on_exec();
  const auto variables = daemon_environment();
  const auto argv = c_strings(arguments);
  const auto envp = c_strings(variables);

  const auto pid = static_cast<pid_t>(
      ::syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0));
  if (pid < 0) throw namespace_error("make its namespaces");
  if (pid == 0) {
    // An exec before the user is mapped would drop the capabilities.
    char go = 0;
    ::close(go_end.get());
    if (::read(wait_end.get(), &go, 1) != 1 || ::setsid() < 0 || ::chdir("/") != 0) ::_exit(1);
    ::dup2(input.get(), STDIN_FILENO);
    ::dup2(log.get(), STDOUT_FILENO);
    ::dup2(log.get(), STDERR_FILENO);
    ::execve(argv[0], argv.data(), envp.data());
    ::_exit(1);
  }
  become_root_in_namespace(pid);
  write_all(go_end.get(), "!");
}

Descriptor claim_daemon_lock(const State& state) {
  Descriptor file(::open(state.daemon_lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  auto lock = whole_file_lock();
  if (!file || ::fcntl(file.get(), F_SETLK, &lock) != 0) {
    throw system_error("cannot lock " + state.daemon_lock().string());
  }
  return file;
}

void mount_proc() {
  if (::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0) {
    throw namespace_error("mount its own /proc");
  }
}

void leave_machine_network() {
  if (::unshare(CLONE_NEWNET) != 0) throw namespace_error("make its own network");
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP;
  if (::ioctl(socket.get(), SIOCSIFFLAGS, &loopback) != 0) {
    throw namespace_error("bring up its own loopback");
  }
}

void unmount_under(const Path& folder) {
  const std::string prefix = std::filesystem::weakly_canonical(folder) / "";
  FILE* table = ::setmntent("/proc/self/mounts", "re");
  if (table == nullptr) throw system_error("cannot read /proc/self/mounts");
  std::vector<std::string> points;
  while (const mntent* mount = ::getmntent(table)) points.emplace_back(mount->mnt_dir);
  ::endmntent(table);
  for (const auto& point : points) {
    if (point.starts_with(prefix)) ::umount2(point.c_str(), MNT_DETACH);
  }
}

int daemon_pid(const State& state) {
  const Descriptor file(::open(state.daemon_lock().c_str(), O_RDONLY | O_CLOEXEC));
  auto lock = whole_file_lock();
  if (!file || ::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return 0;
  return std::max(lock.l_pid, 0);
}

bool kill_daemon(const State& state) {
  bool killed = false;
  for (const Stopwatch watch; is_locked(state.processes_lock());) {
    if (watch.elapsed() > longest_stop) {
      throw Error(ErrorCode::local_system, "cannot stop the sandbox",
                  "some of its processes are still there after " + format_duration(longest_stop),
                  "if it was started in a container, run `slipway sandbox down` there");
    }
    if (const int pid = daemon_pid(state); pid != 0) {
      // A namespace's first process ends only after all the others.
      const Descriptor process(static_cast<int>(::syscall(pidfd_open_call, pid, 0)));
      killed = ::kill(pid, SIGKILL) == 0;
      pollfd ended{.fd = process.get(), .events = POLLIN};
      if (process && killed) ::poll(&ended, 1, static_cast<int>(longest_stop.count()));
    }
    std::this_thread::sleep_for(5ms);
  }
  return killed;
}

}  // namespace slipway::sandbox
