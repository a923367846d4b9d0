#include "decide/rerun/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "decide/workload/additions.hpp"
#include "model/k8s/container.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/sweep.hpp"

namespace slipway::rerun {
namespace {

const std::string submit_anew = "submit it again, with --force to replace it";

struct RerunContainer : k8s::ContainerDetails {
  std::vector<std::string> command = at("command");

  bool takes_reruns() const {
    return std::ranges::contains(mounts, k8s::rerun_volume, &k8s::VolumeMount::name);
  }
};

struct RerunVolume : k8s::Named {
  bool is_own = at("emptyDir").exists();
};

struct RerunPod : View {
  std::vector<RerunContainer> containers = at("template", "spec", "template", "spec", "containers");
  std::vector<RerunVolume> volumes = at("template", "spec", "template", "spec", "volumes");
};

struct RerunJobSet : View {
  std::vector<RerunPod> pods = at("spec", "replicatedJobs");
};

std::string as_folder(std::string path) {
  while (path.ends_with('/')) path.pop_back();
  return path + "/";
}

void check_kind(const workload::Run& run, bool needs_approval) {
  if (needs_approval || run.annotations.contains(k8s::annotation::approved_by) ||
      run.state.status == workload::Status::awaiting_approval) {
    throw refusal(run.name, "it may run only what an approver has seen",
                  "submit the new code, and have that approved");
  }
  if (run.kind == "sweep" || run.labels.contains(k8s::label::sweep))
    throw refusal(run.name, "a sweep's trials must all run the same code", submit_anew);
  if (run.kind == "pathways")
    throw refusal(run.name, "Pathways' workers cannot start again in their pods", submit_anew);
  if (!run.is_supervised())
    throw refusal(run.name, "it was submitted without slipway's supervisor", submit_anew);
  if (workload::is_finished(run.state.status)) {
    throw refusal(
        run.name,
        fmt::format("it has {}, and given its chips back", lower_case(to_string(run.state.status))),
        "submit it again with --keep-alive, which keeps them for a while after its end");
  }
}

// A rerun must not write to the user's storage, which the image's files never reached either.
void take_mounts(Target& target, const RerunPod& pod, const RerunContainer& container,
                 bool is_copied) {
  const std::string root = as_folder(target.shipment.root);
  const k8s::VolumeMount* holder = nullptr;
  for (const k8s::VolumeMount& mount : container.mounts) {
    const std::string folder = as_folder(mount.path);
    if (root.starts_with(folder)) {
      if (holder == nullptr || holder->path.size() < mount.path.size()) holder = &mount;
    } else if (folder.starts_with(root)) {
      target.hidden.push_back(folder.substr(root.size(), folder.size() - root.size() - 1));
    }
  }
  if (holder == nullptr) return;
  const RerunVolume* volume = find_named(pod.volumes, holder->name);
  if (is_copied && volume != nullptr && volume->is_own) return;
  throw refusal(target.run.name,
                fmt::format("{} is on a volume, and not in its pods", target.shipment.root),
                submit_anew);
}

}  // namespace

Error refusal(const std::string& name, std::string cause, std::string next) {
  return {ErrorCode::failed_precondition, fmt::format("cannot rerun \"{}\"", name),
          std::move(cause), std::move(next)};
}

Target target_of(const Json& job_set, bool needs_approval) {
  const auto seen = decode<k8s::JobSet>(job_set);
  Target target;
  target.run = workload::run_of(seen);
  check_kind(target.run, needs_approval);
  const std::vector<RerunPod> pods = decode<RerunJobSet>(job_set).pods;
  const RerunContainer* main =
      pods.empty() ? nullptr : first_passing(pods.front().containers, [](const RerunContainer& it) {
        return it.takes_reruns();
      });
  if (main == nullptr) {
    throw refusal(seen.name,
                  "it was submitted with --no-restart-in-place, or by an earlier slipway",
                  submit_anew);
  }
  const k8s::PodSpec& first = seen.replicated_jobs.front().pod.spec;
  const k8s::Container* uploads = find_named(first.init_containers, workload::uploads_container);
  target.image = uploads != nullptr ? uploads->image : main->image;
  target.takes_command = !main->command.empty() && main->command.front() == "bash";
  target.grace_seconds = first.grace_seconds;
  target.shipment =
      decode<k8s::Shipment>(try_parse_json(seen.annotation(k8s::annotation::shipment)));
  if (!target.shipment.root.empty()) take_mounts(target, pods.front(), *main, uploads != nullptr);
  return target;
}

std::vector<Seat> seats_of(const Json& job_set, const std::vector<k8s::Pod>& pods) {
  const auto seen = decode<k8s::JobSet>(job_set);
  const workload::Run run = workload::run_of(seen);
  std::set<std::string> supervised;
  for (const RerunPod& pod : decode<RerunJobSet>(job_set).pods) {
    for (const RerunContainer& container : pod.containers) {
      if (container.takes_reruns()) supervised.insert(container.name);
    }
  }
  std::vector<Seat> seats;
  std::int64_t running = 0;
  for (const k8s::Pod& pod : pods) {
    if (pod.label(k8s::label::job_set_uid) != seen.uid || !pod.is_running() || pod.is_leaving() ||
        attempt_of(pod) != seen.restarts) {
      continue;
    }
    ++running;
    for (const k8s::Container& container : pod.spec.containers) {
      if (supervised.contains(container.name)) seats.push_back({pod.name, container.name});
    }
  }
  if (running == run.hosts && !seats.empty() && !seen.is_suspended) return seats;
  throw refusal(seen.name,
                seen.is_suspended
                    ? "it holds no chips now"
                    : fmt::format("only {} of its {} workers are running", running, run.hosts),
                fmt::format("wait until it runs, or see `slipway workload why {}`", seen.name));
}

}  // namespace slipway::rerun
