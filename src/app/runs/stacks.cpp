#include "app/runs/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "app/runs/supervision.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "model/k8s/scrubbing.hpp"

namespace slipway::app {
namespace {

// The leader waits 12 seconds for a worker that does not answer.
constexpr Duration stacks_patience = 25s;

struct TakenStacks : View {
  int container = at("worker", "container");
  std::string pod = at("pod");
  std::string stacks = at("stacks");
  std::string problem = at("problem");
};

struct StacksAnswer : View {
  std::vector<TakenStacks> workers = at("workers");
};

void require_supervisor(const workload::Run& run) {
  if (run.annotations.contains(k8s::annotation::supervisor)) return;
  throw Error(ErrorCode::failed_precondition,
              fmt::format("cannot take the stacks of workload \"{}\"", run.name),
              run.is_service() ? "a service has no supervisor"
                               : "it was submitted without slipway's supervisor",
              fmt::format("with py-spy in the image, run `slipway workload exec {} --all -- sh -c "
                          "'py-spy dump --pid $(pgrep -o python)'`",
                          run.name));
}

// What the supervisors have answered, by pod.
class StacksInquiry {
 public:
  StacksInquiry(kube::Client& kube, const workload::Run& run) : kube_(kube), run_(run) {}

  // The first pod answers for all that have joined it. The others, such as a sweep's trials, are
  // asked one by one.
  void ask(const std::vector<workload::WorkerPod>& pods) {
    keep(ask_one(pods.front().name));
    std::vector<std::string> rest;
    for (const workload::WorkerPod& pod : pods) {
      if (pod.name != pods.front().name && !taken.contains(pod.name)) rest.push_back(pod.name);
    }
    for (const Reply& reply : gather(rest, [&](const auto& pod) { return ask_one(pod); }, 64))
      keep(reply);
  }

  std::map<std::string, std::vector<TakenStacks>> taken;
  std::string first_failure;

 private:
  struct Reply {
    StacksAnswer answer;
    std::string failure;
  };

  Reply ask_one(const std::string& pod) const {
    try {
      return {decode<StacksAnswer>(ask_supervisor(kube_, run_, pod, "stacks", stacks_patience)),
              ""};
    } catch (const Error& error) {
      if (error.code() == ErrorCode::permission_denied) throw;
      return {{}, fmt::format("{}: {}", error.what(), error.cause())};
    }
  }

  void keep(const Reply& reply) {
    if (first_failure.empty()) first_failure = reply.failure;
    for (const TakenStacks& worker : reply.answer.workers) {
      if (worker.pod.empty()) continue;
      std::vector<TakenStacks>& known = taken[worker.pod];
      if (!std::ranges::contains(known, worker.container, &TakenStacks::container))
        known.push_back(worker);
    }
  }

  kube::Client& kube_;
  const workload::Run& run_;
};

}  // namespace

RunStacks take_stacks(Session& session, const std::string& name) {
  const SharedReads sharing;
  RunningWorkers running = running_workers(session, name, {.all = true}, workload::Purpose::read);
  const workload::Run& run = running.run;
  require_supervisor(run);
  if (run.kind == "pathways") {
    // Only its head runs the user's program.
    std::erase_if(running.pods, [](const auto& pod) { return pod.worker.role.empty(); });
    running.misses_some = false;
  }
  kube::Client& kube = session.kube();
  StacksInquiry inquiry(kube, run);
  if (!running.pods.empty()) inquiry.ask(running.pods);
  if (inquiry.taken.empty()) {
    throw Error(ErrorCode::unavailable,
                fmt::format("no supervisor of workload \"{}\" answered", run.name),
                inquiry.first_failure.empty() ? "none runs its command" : inquiry.first_failure,
                fmt::format("see in `slipway workload logs {}` whether it could start", run.name));
  }

  const k8s::Secrets secrets = k8s::secrets_in(field(kube.get_if_present(run.ref()), {"spec"}));
  RunStacks result{.run = run, .misses_some = running.misses_some};
  for (const workload::WorkerPod& pod : running.pods) {
    const std::string label = label_of(pod.worker);
    const std::vector<TakenStacks>& containers = inquiry.taken[pod.name];
    if (containers.empty()) {
      result.workers.push_back({label, "", "its supervisor did not answer"});
      result.misses_some = true;
    }
    for (const TakenStacks& it : containers) {
      result.workers.push_back(
          {containers.size() == 1 ? label : fmt::format("{}#{}", label, it.container),
           k8s::text_without_secrets(it.stacks, secrets),
           k8s::text_without_secrets(it.problem, secrets)});
    }
    result.pods.resize(result.workers.size(), pod.name);
  }
  return result;
}

Json to_json(const RunStacks& stacks) {
  const auto groups = supervisor::progress::group_stacks(stacks.workers);
  Json entries = Json::array();
  for (const auto& group : groups) {
    Json workers = Json::array();
    for (const std::size_t member : group.members)
      workers.push_back({{"worker", stacks.workers[member].worker}, {"pod", stacks.pods[member]}});
    entries.push_back({{"workers", workers},
                       {"stacks", text_or_null(group.stacks)},
                       {"problem", text_or_null(group.problem)}});
  }
  const auto odd = supervisor::progress::odd_one_out(groups);
  return {{"name", stacks.run.name},
          {"id", stacks.run.id},
          {"odd_worker", odd ? Json(stacks.workers[*odd].worker) : Json()},
          {"groups", entries}};
}

}  // namespace slipway::app
