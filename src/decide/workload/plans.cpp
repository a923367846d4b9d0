#include "decide/workload/plans.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "decide/workload/gpu.hpp"
#include "decide/workload/job_set.hpp"
#include "decide/workload/pod.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/pod.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::workload {
namespace {

// An admitted run has work to lose, so consent to delete a waiting run does not cover it.
std::vector<std::string> stakes_of(const Run& run) {
  if (run.admitted.empty()) return {run.id};
  return {run.id, run.id + " has started"};
}

// A JobSet's jobs are immutable, so its replacement is tried under another name of equal length.
std::string another_name(const Run& namesake) {
  const std::string& id = namesake.id;
  std::string name = ("q" + replace_all(id + id, "-", "")).substr(0, namesake.name.size());
  if (name == namesake.name) name[0] = 'z';
  return name;
}

// JobSet's webhook does not validate the pods, so each of its Jobs gets a dry run too.
plan::Ids plan_checks(plan::Plan& steps, const Json& job_set) {
  const std::string reason = "nothing should change for a workload that would be refused";
  plan::Ids checks = {add(steps, {"check", "check that the cluster accepts the workload", reason,
                                  plan::TryObject{job_set}})};
  const k8s::Ref ref = k8s::ref_of(job_set);
  for (const Json& replicated : field(job_set, {"spec", "replicatedJobs"})) {
    const std::string name = decode<k8s::Named>(replicated).name;
    Json job = k8s::make({k8s::kinds::job, ref.name_space, ref.name + "-" + name}, nullptr);
    job["spec"] = field(replicated, {"template", "spec"});
    job["spec"].emplace("completionMode", "Indexed");
    checks.push_back(
        add(steps, {"check/" + name, "check that the cluster accepts the pods of " + name, reason,
                    plan::TryObject{.object = job, .if_allowed = true}}));
  }
  return checks;
}

plan::Step replacement_of(const Run& namesake, const plan::Ids& after) {
  return {"replace",
          "delete the earlier workload \"" + namesake.name + '"',
          fmt::format("it has the same name, and is {}", to_string(namesake.state.status)),
          plan::DeleteObject{namesake.ref(), namesake.id, true},
          after,
          true,
          stakes_of(namesake)};
}

// A pod that started before the ConfigMap was there would do without it. A run that awaits approval
// gets it when it is approved.
std::string plan_delivery(plan::Plan& steps, const Json& job_set, const Situation& situation,
                          const plan::Ids& checks) {
  const auto run = decode<k8s::Object>(job_set);
  if (!k8s::is_supervised(run) || awaits_approval(run) ||
      !(situation.lacks_supervisor || situation.offline))
    return "";
  plan::Step step = delivery_of(
      {k8s::kinds::config_map, run.name_space, run.annotation(k8s::annotation::supervisor)},
      situation.offline);
  step.after = checks;
  return add(steps, std::move(step));
}

plan::Step creation_of(const Json& job_set, const std::string& reason, const plan::Ids& after) {
  const std::string name = k8s::ref_of(job_set).name;
  return {"jobset/" + name, "submit workload \"" + name + '"', reason, plan::CreateObject{job_set},
          after};
}

std::string hardware_in_words(const Spec& spec) {
  const std::int64_t hosts = std::int64_t{spec.slices} * spec.device.hosts;
  if (spec.device.name == no_chips().name) return count_of(hosts, "pod") + " with no chips";
  return (spec.is_gpu() ? count_of(hosts, "node") : count_of(spec.slices, "slice")) + " of " +
         spec.device.name;
}

}  // namespace

plan::Step delivery_of(const k8s::Ref& map, bool is_offline) {
  return {"supervisor", "store the supervisor",
          is_offline ? "whether the namespace has this version is unknown"
                     : fmt::format("namespace {} lacks this version", map.name_space),
          plan::DeliverSupervisor{map}};
}

plan::Ids plan_preparations(plan::Plan& steps, const Spec& spec, const Situation& situation,
                            const plan::Ids& checks, bool is_service) {
  plan::Ids ready = checks;
  if (situation.image_needs_push) {
    ready.push_back(add(steps, {"image", "push the image",
                                situation.offline ? "whether the registry has it is unknown"
                                                  : "the registry does not have these files yet",
                                plan::PushImage{spec.image}, checks}));
  }
  for (plan::Step step : situation.preparations) {
    step.after = step.after + checks;
    ready.push_back(add(steps, std::move(step)));
  }
  // A service takes the place of another by a rollout.
  const auto& namesake = situation.namesake;
  if (namesake && !(is_service && namesake->is_service()))
    ready.push_back(add(steps, replacement_of(*namesake, ready)));
  return ready;
}

plan::Plan plan_submit(const Spec& spec, const Situation& situation) {
  const auto& namesake = situation.namesake;
  const bool is_patched = !spec.patch.is_null() || !spec.pathways.head_patch.is_null();
  plan::Plan steps;
  plan::Ids checks;
  if (!situation.offline &&
      (namesake || is_patched || situation.image_needs_push || !situation.preparations.empty())) {
    Spec trial = spec;
    if (namesake) trial.name = another_name(*namesake);
    checks = plan_checks(steps, build_job_set(trial));
  }
  const Json job_set = build_job_set(spec);
  plan::Ids ready = plan_preparations(steps, spec, situation, checks, false);
  ready.push_back(plan_delivery(steps, job_set, situation, checks));
  const std::string reason = fmt::format("{} at {} priority{}", hardware_in_words(spec),
                                         spec.priority.empty() ? "the default" : spec.priority,
                                         situation.offline ? "; whether it fits is unknown" : "");
  add(steps, creation_of(job_set, reason, ready));
  return steps;
}

plan::Plan plan_repeat(const Json& job_set, const Situation& situation) {
  const auto& namesake = situation.namesake;
  plan::Plan steps;
  plan::Ids checks;
  if (namesake) {
    Json trial = job_set;
    trial["metadata"]["name"] = another_name(*namesake);
    checks = plan_checks(steps, trial);
  }
  const std::string delivered = plan_delivery(steps, job_set, situation, checks);
  const std::string replaced = namesake ? add(steps, replacement_of(*namesake, checks)) : "";
  add(steps, creation_of(job_set, "it repeats an earlier run", {delivered, replaced}));
  return steps;
}

plan::Plan plan_companions(const Spec& spec, const k8s::Kind& owner_kind, const std::string& uid) {
  Json owner = k8s::make({owner_kind, spec.name_space, spec.name}, nullptr);
  owner["metadata"]["uid"] = uid;
  plan::Plan steps;
  for (const Json& object : companions(spec, owner)) {
    const std::string label = k8s::ref_of(object).label();
    add(steps,
        {label, "create " + label, "the workload's pods claim it", plan::ApplyObject{object}});
  }
  return steps;
}

plan::Plan plan_delete(const std::vector<Run>& runs, bool named) {
  plan::Plan steps;
  for (const Run& run : runs) {
    const std::string status = run.id.empty() ? "unknown" : to_string(run.state.status);
    // A job and a service that were submitted at the same moment can have one name.
    std::string id = "jobset/" + run.name;
    if (has_step(steps, id)) id += "/" + run.id;
    add(steps, {.id = id,
                .summary = "delete workload \"" + run.name + '"',
                .reason = fmt::format("{}; its status is {}", named ? "you named it" : "it matches",
                                      status),
                .action = plan::DeleteObject{run.ref(), run.id},
                .needs_consent = !named,
                .stakes = stakes_of(run)});
  }
  return steps;
}

}  // namespace slipway::workload
