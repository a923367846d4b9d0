#include "app/runs/runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/runs/supervision_reader.hpp"
#include "app/session/permission.hpp"
#include "app/submit/services.hpp"
#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/pinned.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

// Without its Kueue Workload, a queued workload's status would be a guess.
std::vector<workload::Run> runs_from(const std::optional<std::vector<k8s::JobSet>>& job_sets,
                                     const KueueWorkloads& queued) {
  static const std::vector<k8s::KueueWorkload> none;
  const auto is_queued = [](const k8s::JobSet& it) { return !it.label(k8s::label::queue).empty(); };
  if (!job_sets || (!queued && std::ranges::any_of(*job_sets, is_queued))) {
    const auto& lacking = job_sets ? pinned_kueue : pinned_jobset;
    throw Error(
        ErrorCode::failed_precondition, "cannot read the cluster's workloads",
        fmt::format("it does not serve the API of {} {} or later", lacking.title,
                    lacking.oldest_supported),
        "check that it is the right cluster; `slipway cluster create` installs what is missing");
  }
  return workload::runs_of(*job_sets, queued ? *queued : none);
}

// What Kueue calls a JobSet's Workload, unless it has been set up otherwise.
std::string usual_workload_name(const k8s::JobSet& job_set) {
  const std::string hash =
      sha1_hex(fmt::format("JobSet\njobset.x-k8s.io\n{}\n{}", job_set.name, job_set.uid));
  return fmt::format("jobset-{}-{}", job_set.name, hash.substr(0, 5));
}

struct SelfSubjectReview : View {
  std::string username = at("status", "userInfo", "username");
  std::vector<std::string> groups = at("status", "userInfo", "groups");
};

}  // namespace

std::vector<workload::Run> list_runs(kube::Client& kube, const std::string& name_space) {
  std::optional<std::vector<k8s::JobSet>> job_sets;
  KueueWorkloads queued;
  std::vector<workload::Run> services;
  run_together(
      {[&] { job_sets = kube.list_if_served<k8s::JobSet>({k8s::kinds::job_set, name_space}); },
       [&] {
         queued = kube.list_if_served<k8s::KueueWorkload>({k8s::kinds::kueue_workload, name_space});
       },
       [&] { services = list_services(kube, name_space); }});
  auto runs = runs_from(job_sets, queued);
  append_all(runs, services);
  std::ranges::stable_sort(runs, {}, &workload::Run::created);
  return runs;
}

std::vector<workload::Run> list_current_runs(kube::Client& kube, const std::string& name_space) {
  SupervisionReader reader(kube);
  std::vector<workload::Run> runs;
  run_together(
      {[&] { runs = list_runs(kube, name_space); }, [&] { reader.look_for_controller(); }});
  return reader.completed(std::move(runs));
}

void expect_run(kube::Client& kube, const std::string& name_space, const std::string& name) {
  kube.read_ahead({k8s::kinds::job_set, name_space, name});
  expect_service(kube, name_space, name);
}

void expect_all_runs(kube::Client& kube) {
  kube.read_ahead({k8s::kinds::job_set});
  kube.read_ahead({k8s::kinds::kueue_workload});
  expect_service(kube, "", "");
  expect_controller(kube);
}

void expect_controller(kube::Client& kube) {
  read_ahead([&kube] { is_controller_up(kube); });
}

void after_job_set(kube::Client& kube, const std::string& name_space, const std::string& name,
                   const std::function<void(const k8s::JobSet&)>& expect) {
  read_ahead([&kube, name_space, name, expect] {
    if (const auto found = kube.get<k8s::JobSet>({k8s::kinds::job_set, name_space, name}))
      expect(*found);
  });
}

bool may_be_an_id(const std::string& word) {
  constexpr std::size_t shortest = 8;
  return word.size() >= shortest &&
         word.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

std::optional<workload::Run> find_job(kube::Client& kube, const std::string& name_space,
                                      const std::string& name) {
  const auto job_set = kube.get<k8s::JobSet>({k8s::kinds::job_set, name_space, name});
  if (!job_set) return std::nullopt;
  return run_with(*job_set, kueue_workloads_of_job_set(kube, *job_set));
}

std::optional<workload::Run> find_run(kube::Client& kube, const std::string& name_space,
                                      const std::string& name) {
  auto job = find_job(kube, name_space, name);
  return job ? job : find_service(kube, name_space, name);
}

std::optional<workload::Run> find_run_without_kueue(kube::Client& kube,
                                                    const std::string& name_space,
                                                    const std::string& name) {
  const auto job_set = kube.get<k8s::JobSet>({k8s::kinds::job_set, name_space, name});
  return job_set ? workload::run_of(*job_set) : find_service(kube, name_space, name);
}

workload::Run read_again(kube::Client& kube, const workload::Run& run) {
  const SharedReads sharing;
  if (!run.kueue_workload.empty())
    kube.read_ahead({k8s::kinds::kueue_workload, run.name_space, run.kueue_workload});
  return require_run(kube, run.name_space, run.name);
}

workload::Run require_run(kube::Client& kube, const std::string& name_space,
                          const std::string& name) {
  if (auto run = find_run(kube, name_space, name)) return *run;
  throw workload_not_found(kube, name_space, name);
}

Error workload_not_found(kube::Client& kube, const std::string& name_space,
                         const std::string& name) {
  const auto names = list_of(list_runs(kube, name_space), &workload::Run::name);
  return {ErrorCode::not_found, fmt::format("workload \"{}\" was not found", name),
          names.empty() ? fmt::format("namespace \"{}\" has no workloads", name_space)
                        : "the nearest names are " + quoted_names(nearest(name, names, 3)),
          "see them with `slipway workload list`; a finished one goes after its TTL"};
}

KueueWorkloads kueue_workloads_of(kube::Client& kube, const k8s::Object& owner) {
  return kube.list_if_served<k8s::KueueWorkload>(
      {k8s::kinds::kueue_workload, owner.name_space},
      {{"labelSelector", k8s::label::owner_uid + "=" + owner.uid}});
}

KueueWorkloads kueue_workloads_of_job_set(kube::Client& kube, const k8s::JobSet& job_set) {
  const k8s::Ref usual{k8s::kinds::kueue_workload, job_set.name_space,
                       usual_workload_name(job_set)};
  std::optional<k8s::KueueWorkload> found;
  is_permitted([&] { found = kube.get<k8s::KueueWorkload>(usual); });
  if (found && found->label(k8s::label::owner_uid) == job_set.uid) return std::vector{*found};
  return kueue_workloads_of(kube, job_set);
}

workload::Run run_with(const k8s::JobSet& job_set, const KueueWorkloads& kueue_workloads) {
  return runs_from(std::vector{job_set}, kueue_workloads).front();
}

Identity current_identity(kube::Client& kube) {
  auto review =
      decode<SelfSubjectReview>(kube.create(k8s::make({k8s::kinds::self_review}, nullptr)));
  return {std::move(review.username), std::move(review.groups)};
}

std::string current_user(kube::Client& kube) { return current_identity(kube).user; }

}  // namespace slipway::app
