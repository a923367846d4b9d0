#include "app/storage/files/helper_pod.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csignal>

#include "app/submit/prepare.hpp"
#include "app/why/evidence.hpp"
#include "base/console.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "decide/storage/files/helper.hpp"
#include "io/kube/streams.hpp"
#include "io/kube/watch.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/pod.hpp"

namespace slipway::app {
namespace {

// Time for a new node, and for a disk to be attached to it.
constexpr Duration longest_helper_start = 5min;
constexpr std::array ending_signals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> signal_pipe = -1;

}  // namespace

HelperPod::Cleanup::Cleanup(kube::Client& kube, k8s::Ref job_set)
    : kube_(kube), job_set_(std::move(job_set)) {
  PipeEnds ends = open_pipe();
  signals_ = std::move(ends.reader);
  signalling_ = std::move(ends.writer);
  signal_pipe = signalling_.get();
  for (const int number : ending_signals) {
    const auto earlier = std::signal(number, [](int caught) {
      // A second one ends the program at once.
      std::signal(caught, SIG_DFL);
      const auto byte = static_cast<char>(caught);
      write_all(signal_pipe, {&byte, 1});
    });
    // As under nohup.
    if (earlier == SIG_IGN) std::signal(number, SIG_IGN);
  }
  listener_ = std::jthread([this] {
    char caught = 0;
    while (::read(signals_.get(), &caught, 1) < 0 && errno == EINTR) continue;
    if (caught == 0) return;
    // It is never unlocked, so the other threads cannot end the program with an error of their own.
    mutex_.lock();
    console::set_status_line("");
    console::note("\nInterrupted. A copy resumes if you run the command again.");
    remove();
    constexpr int by_signal = 128;
    ::_exit(by_signal + caught);
  });
}

HelperPod::Cleanup::~Cleanup() {
  std::unique_lock lock(mutex_);
  remove();
  for (const int number : ending_signals) {
    if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  lock.unlock();
  signalling_ = Descriptor();
}

void HelperPod::Cleanup::create(const Json& job_set) {
  const std::scoped_lock lock(mutex_);
  kube_.create(job_set);
}

// By its name, which is its own, since the reply that had its uid may have been lost.
void HelperPod::Cleanup::remove() try {
  kube_.send({.method = "DELETE", .url = job_set_.path()}, "delete " + job_set_.label());
} catch (const std::exception& exception) {
  if (http::status_of(exception) == 404) return;
  console::warn(as_error(exception).sentence() + "; it ends by itself within minutes");
}

HelperPod::HelperPod(Session& session, const QueueContext& context, workload::Spec spec)
    : kube_(session.kube()), container_(spec.container) {
  if (context.queue && context.queue->requires_approval()) {
    throw Error(ErrorCode::failed_precondition, "cannot start a pod that reaches the files",
                fmt::format("queue \"{}\" takes only runs that are approved", context.queue->name),
                "choose another --queue, or ask an administrator to copy them");
  }
  Change change(session, {});
  Prepared prepared;
  change.until_current([&] {
    prepared =
        prepare(change, {.spec = spec, .may_join_host_network = true, .mounts_only_named = true},
                context, true);
    change.carry_out(prepared.request.situation.preparations);
  });
  spec = prepared.request.spec;
  const Json job_set = storage::helper::job_set_of(spec);
  cleanup_.emplace(kube_, k8s::ref_of(job_set)).create(job_set);
  await_start(session, spec);
  keeper_ = std::jthread([this](const std::stop_token& stop) { keep_alive(stop); });
}

bool HelperPod::note_start(const std::map<std::string, k8s::Pod>& pods) {
  for (const auto& [name, pod] : pods) {
    const auto* status = find_named(pod.container_statuses, container_);
    if (status != nullptr && status->is_ready) pod_ = {k8s::kinds::pod, pod.name_space, name};
    if (!pod_.name.empty() || pod.phase == "Failed") return true;
  }
  return false;
}

void HelperPod::await_start(Session& session, const workload::Spec& spec) {
  console::set_status_line("starting a pod that mounts the storage");
  const auto has_started = [this](const kube::ByName<k8s::Pod>& pods) { return note_start(pods); };
  kube::watch_until<k8s::Pod>(kube_, {k8s::kinds::pod, spec.name_space},
                              k8s::label::job_set + "=" + spec.name, longest_helper_start,
                              has_started);
  console::set_status_line("");
  if (!pod_.name.empty()) return;
  throw Error(ErrorCode::failed_precondition, "the pod that mounts the storage did not start",
              inquire(session, spec.name_space, spec.name, "", Depth::answer).answer.summary,
              "cure that, and run the command again; `slipway workload cp` reaches what a running "
              "workload has mounted");
}

void HelperPod::keep_alive(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (!never.wait_for(lock, stop, storage::helper::patience / 4,
                         [&] { return stop.stop_requested(); })) {
    try {
      run(storage::helper::keep_alive, {});
    } catch (const Error&) {
      // The copy's own next request says what is wrong.
      continue;
    }
  }
}

int HelperPod::run(const std::string& script, const std::vector<std::string>& words, int input,
                   const Output& output, int tolerated) {
  constexpr std::size_t most_error_bytes = 2000;
  std::string errors;
  kube::Exec exec{container_, {"sh", "-c", script, "sh"}, input};
  append_all(exec.command, words);
  exec.on_output = [&](std::string_view bytes, bool is_stderr) {
    if (is_stderr) errors.append(bytes.substr(0, most_error_bytes - errors.size()));
    if (!is_stderr && output) output(bytes);
    return true;
  };
  const int code = kube::exec(kube_, pod_, exec).value_or(1);
  if (code == 0 || code == tolerated) return code;
  throw Error(ErrorCode::failed_precondition, "cannot reach the files in the storage",
              errors.empty() ? fmt::format("a command in its pod exited with {}", code)
                             : std::string(trim(errors)),
              "cure that, and run the command again; a copy resumes");
}

}  // namespace slipway::app
