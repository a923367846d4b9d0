#include "app/submit/submit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <future>

#include "app/changes/progress.hpp"
#include "app/notices/destinations.hpp"
#include "app/queues/queues.hpp"
#include "app/readiness/readiness.hpp"
#include "app/runs/history.hpp"
#include "app/runs/runs.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage_mounts.hpp"
#include "app/submit/prepare.hpp"
#include "app/submit/services.hpp"
#include "app/submit/supervisor.hpp"
#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "base/yaml/yaml.hpp"
#include "decide/history/keys.hpp"
#include "decide/queues/approval.hpp"
#include "decide/queues/limits.hpp"
#include "decide/workload/job_set.hpp"
#include "decide/workload/mount_forms.hpp"
#include "decide/workload/parse.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/supervision.hpp"
#include "decide/workload/team_priority.hpp"
#include "io/http/url.hpp"
#include "io/kube/observations.hpp"
#include "model/k8s/job_set.hpp"
#include "model/k8s/supervision.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

void write_manifest(const std::string& path, const submission::Request& request) {
  std::ofstream file(path);
  for (const workload::ProfileVolume& it : profile_volumes(request.spec))
    file << to_yaml(it.volume) << "---\n" << to_yaml(it.claim) << "---\n";
  file << to_yaml(job_set_of(request)) << std::flush;
  if (!file) throw system_error("cannot write " + path, "check --output-manifest-file");
}

std::vector<std::string> links_to(const workload::Spec& spec, const std::string& location,
                                  const Target& target) {
  if (location.empty() || target.project == "local") return {};
  const std::string query = fmt::format(
      "resource.type=\"k8s_container\"\nresource.labels.location=\"{}\"\n"
      "resource.labels.cluster_name=\"{}\"\nresource.labels.namespace_name=\"{}\"\n"
      "resource.labels.pod_name:\"{}-{}-0-0-\"",
      location, target.cluster, spec.name_space, spec.name,
      spec.kind == workload::Kind::pathways ? workload::pathways_head_job : spec.job_name());
  std::vector<std::string> links = {
      fmt::format("Console: https://console.cloud.google.com/kubernetes/service/{}/{}/{}/{}/"
                  "details?project={}",
                  location, target.cluster, spec.name_space, spec.name, target.project),
      fmt::format("Logs: https://console.cloud.google.com/logs/query;query={};duration=P1D"
                  "?project={}",
                  http::percent_encode(query), target.project)};
  const char* boards =
      "https://console.cloud.google.com/vertex-ai/experiments/tensorboard-instances";
  if (!spec.experiment.empty())
    links.push_back(fmt::format("Tensorboard: {}?project={}", boards, target.project));
  return links;
}

std::optional<Time> time_of(const Change& change) {
  return change.is_dry_run() ? std::nullopt : std::optional(now());
}

// Deletes a new JobSet if something that it needs is being deleted. A Deployment stays, since it
// may have been there before, and its next plan says what it lacks.
void withdraw_if_stranded(kube::Client& kube, const submission::Plan& plan,
                          const Json& created) try {
  check_not_stranded(kube, plan.workload);
} catch (const plan::Stale&) {
  const k8s::Ref ref = k8s::ref_of(plan.workload);
  if (ref.kind.name != k8s::kinds::job_set.name) throw;
  kube.remove(ref, decode<k8s::Object>(created).uid, false);
  withdraw_record(kube, plan.record);
  throw;
}

bool delivers(const submission::Plan& plan) {
  return std::ranges::any_of(plan.steps, [](const plan::Step& step) {
    return std::holds_alternative<plan::DeliverSupervisor>(step.action);
  });
}

// Another submission with the same key may have just taken the name.
bool may_have_lost_to_twin(const submission::Plan& plan, const plan::Failure& failure) {
  const bool is_taken =
      failure.code() == ErrorCode::conflict || failure.code() == ErrorCode::already_exists;
  return is_taken && !decode<k8s::Object>(plan.workload).label(history::key_label).empty();
}

// What is wrong with a JobSet is often wrong with its Jobs too, and is told once.
void carry_out_checked(const std::vector<Task>& tasks) try {
  run_together(tasks);
} catch (const plan::Failure& failure) {
  const auto check = failure.by_step().find("check");
  if (check == failure.by_step().end()) throw;
  try {
    std::rethrow_exception(check->second);
  } catch (const std::exception& refusal) {
    // It stays a Failure, since the check too can find that a twin has taken the name.
    throw plan::Failure(as_error(refusal), failure.by_step());
  }
}

// Carries out all but the dependents. A dry run keeps the whole plan instead, and returns false.
// Where a service rolls out, `end_rollout` is set to record the end of its earlier run.
bool write_workload(Change& change, const submission::Plan& plan,
                    const std::optional<workload::Run>& namesake, Materials& materials,
                    Task* end_rollout = nullptr) {
  if (change.is_dry_run()) {
    change.carry_out(preview_of(plan));
    return false;
  }
  kube::Client& kube = change.session().kube();
  // The earlier run is read beside the checks, and its end is written beside the new one's start.
  std::packaged_task<std::vector<history::Entry>()> read_replaced([&] {
    return namesake && !plan.workload.is_null() ? read_entries(kube, {*namesake})
                                                : std::vector<history::Entry>();
  });
  const auto replaced = read_replaced.get_future().share();
  const std::string replacing = has_step(plan.steps, "replace") ? "replace" : plan.workload_step;
  std::vector<Task> tasks = {[&] { change.carry_out(plan.steps, materials); }};
  if (namesake) {
    materials.before[replacing] = [replaced] { replaced.get(); };
    const bool is_rollout = end_rollout != nullptr && replacing != "replace";
    Task& record_end = is_rollout ? *end_rollout : materials.after[replacing];
    record_end = [&kube, replaced] { write_outcomes(kube, replaced.get(), "Replaced"); };
    tasks.emplace_back(std::ref(read_replaced));
  }
  try {
    carry_out_checked(tasks);
  } catch (const Error& error) {
    const auto* failure = dynamic_cast<const plan::Failure*>(&error);
    if (failure != nullptr && failure->by_step().contains(plan.workload_step))
      withdraw_record(kube, plan.record);
    if (failure != nullptr && may_have_lost_to_twin(plan, *failure))
      throw plan::changed_meanwhile(plan.workload_step);
    if (!error.next().empty()) throw;
    throw Error(error.code(), error.what(), error.cause(),
                "check any patch; --dry-run -o json shows all that is sent", error.exit_code());
  }
  require_consent(change.result());
  withdraw_if_stranded(kube, plan, materials.created);
  if (delivers(plan)) prune_supervisors(kube, k8s::ref_of(plan.workload).name_space);
  return true;
}

// A failure here never starts another attempt, since that would replace the job.
void create_dependents(Session& session, const plan::Plan& steps, const std::string& name) try {
  if (steps.empty()) return;
  const auto create = [&](const plan::Step& step) {
    if (const auto* experiment = std::get_if<plan::CreateResource>(&step.action)) {
      return create_experiment(session, *experiment);
    }
    Materials none;
    perform(session, step.action, none);
  };
  plan::Progress progress(steps.size());
  execute(steps, create, progress);
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("workload \"{}\" is submitted, but {}", name, error.what()),
              error.cause(),
              "fix that, and run the command again with --force to replace the workload");
}

// Applies what belongs to the Deployment, and meanwhile reads how the service is.
workload::Run finish_serving(Change& change, const submission::Plan& plan,
                             const submission::Request& request, const Task& end_rollout) {
  kube::Client& kube = change.session().kube();
  const workload::Spec& spec = request.spec;
  const auto written =
      kube.observations()->of({k8s::kinds::deployment, spec.name_space, spec.name});
  std::string uid = written ? k8s::uid_of(written->object) : "";
  // The Service of a replaced JobSet was deleted with it.
  if (uid.empty() || has_step(plan.steps, "replace"))
    uid = k8s::uid_of(observe_served(kube, spec.name_space, spec.name).deployment);
  if (uid.empty()) throw plan::changed_meanwhile(plan.workload_step);
  std::optional<workload::Run> run;
  run_together({[&] { change.carry_out(dependents_of(plan, uid)); },
                [&] { run = find_service(kube, spec.name_space, spec.name, true); }, end_rollout});
  if (!run || run->id != uid) throw plan::changed_meanwhile(plan.workload_step);
  return std::move(*run);
}

Error taken_away(const k8s::JobSet& earlier, const std::string& what) {
  return {ErrorCode::failed_precondition, fmt::format("cannot restart \"{}\"", earlier.name),
          "its queue no longer has " + what, "submit it again without that"};
}

// Without one, its pods would hold their quota and never start.
void require_claims(kube::Client& kube, const std::string& name_space, const k8s::JobSet& earlier) {
  for (const k8s::ReplicatedJob& job : earlier.replicated_jobs) {
    for (const k8s::Volume& volume : job.pod.spec.volumes) {
      if (volume.claim.empty()) continue;
      const k8s::Ref ref{storage::claim_kind, name_space,
                         workload::object_name("claim", volume.claim)};
      const auto claim = if_allowed([&] { return kube.get<k8s::Object>(ref); });
      if (claim && (!*claim || (*claim)->is_being_deleted))
        throw taken_away(earlier, "the storage of claim " + volume.claim);
    }
  }
}

// The earlier run may have had more than its team's queue has now.
void keep_to_limits(Session& session, const QueueContext& context, Json& job_set,
                    const history::Origin& origin) {
  kube::Client& kube = session.kube();
  const auto earlier = decode<k8s::JobSet>(job_set);
  for (const std::string& name : origin.connections) {
    if (find_named(context.platform.connections, name) == nullptr)
      throw taken_away(earlier, "the connection \"" + name + '"');
  }
  plan::Plan no_grants;
  check_buckets(session, context, job_set, no_grants);
  if (earlier.label(workload::priority_label).empty() &&
      kube.get<k8s::Object>({k8s::kinds::priority_class, "", workload::team_priority_class})) {
    workload::use_team_priority(job_set, workload::run_of(earlier).priority);
  }
  check_limits(*context.queue, job_set);
}

// An earlier run needs approval if its namespace's queue requires that now.
void hold_if_approval_is_required(Session& session, Json& job_set) {
  const std::vector<queues::Queue> all = read_visible_queues(session.kube());
  const auto* queue = find_by(all, k8s::ref_of(job_set).name_space, &queues::Queue::name_space);
  if (queue == nullptr || !queue->requires_approval()) return;
  job_set["metadata"]["annotations"][k8s::annotation::queue] = queue->name;
  job_set["metadata"]["labels"][k8s::label::queue] = k8s::approval_queue_name;
  queues::pin_images(job_set, read_digests(session, queues::tagged_images(job_set)));
}

}  // namespace

Submitted submit_prepared(Change& change, const SubmitOptions& options, Prepared prepared) {
  Session& session = change.session();
  if (prepared.keyed) return {.run = prepared.keyed, .is_earlier = true};
  submission::Request& request = prepared.request;
  const workload::Spec& spec = request.spec;
  if (const auto& context = prepared.context; context && context->queue) {
    const Json job_set = build_job_set(spec);
    check_readiness(session.kube(), context->queue, context->cluster, job_set);
    request.needs_approval |= context->queue->requires_approval();
    if (context->queue->requires_approval() && !request.serving)
      request.digests = read_digests(session, queues::tagged_images(job_set));
  }
  if (request.serving && !change.is_offline())
    request.served = observe_served(session.kube(), spec.name_space, spec.name);
  if (request.origin.uuid.empty() && !change.is_dry_run()) request.origin.uuid = random_hex(16);
  const submission::Plan plan = plan_submission(request, time_of(change));
  if (options.manifest_file) write_manifest(*options.manifest_file, request);
  // The ConfigMap is too large for `kubectl apply`, which would copy it into an annotation.
  if (options.manifest_file && change.is_dry_run() && delivers(plan)) {
    console::note(
        "The file lacks the supervisor. Its JobSet does without, unless this version of slipway "
        "has submitted a job to the namespace.");
  }

  Submitted submitted{.is_headless = !spec.runs_command()};
  if (prepared.image) submitted.shipped = prepared.image->list_files();
  Materials materials = prepared.image ? prepared.image->materials() : Materials{};
  if (prepared.with_packages) materials.other_image = prepared.with_packages->materials().image;
  Task end_rollout = [] {};
  if (write_workload(change, plan, request.situation.namesake, materials,
                     request.serving ? &end_rollout : nullptr)) {
    kube::Client& kube = session.kube();
    if (request.serving) {
      submitted.run = finish_serving(change, plan, request, end_rollout);
      submitted.address =
          fmt::format("{}.{}.svc:{}", spec.name, spec.name_space, request.serving->port);
    } else {
      create_dependents(session, dependents_of(plan, decode<k8s::Object>(materials.created).uid),
                        spec.name);
      submitted.run = workload::run_of(decode<k8s::JobSet>(materials.created));
      // Once the JobSet has gone, the id in its record shows a retry that there was one.
      if (!request.key_labels.empty()) write_outcomes(kube, read_entries(kube, {*submitted.run}));
      submitted.links = links_to(spec, prepared.destination.location, session.target());
    }
    if (prepared.destination.has_surplus_records) prune_history(kube, spec.name_space);
  }
  submitted.change = change.result();
  return submitted;
}

Submitted submit(Session& session, const ChangeOptions& change_options,
                 const SubmitOptions& options) {
  Change change(session, change_options);
  Submitted submitted;
  change.until_current([&] {
    const SharedReads sharing;
    submitted = submit_prepared(change, options, prepare(change, options, {}));
  });
  return submitted;
}

void expect_resubmission(Session& session, const history::Submission& earlier,
                         const std::string& name) {
  // A member wrote the record.
  if (!is_lower_word(earlier.queue, "-.", 253) || !is_lower_word(name, "-", 63)) return;
  kube::Client& kube = session.kube();
  const std::string& space = earlier.name_space;
  kube.read_ahead({k8s::kinds::local_queue, space, earlier.queue});
  kube.read_ahead({k8s::kinds::priority_class, "", workload::team_priority_class});
  const gke::Cluster unread;
  read_ahead(
      [&session, queue = earlier.queue, unread] { read_queue_context(session, queue, unread); });
  read_ahead([&kube, space] { lacks_supervisor(kube, space, carried_supervisor("amd64")); });
  expect_run(kube, space, name);
  if (name == earlier.name && is_lower_word(earlier.uuid, "", 63))
    kube.read_ahead(history::record_ref(space, earlier.uuid));
}

Submitted resubmit(Change& change, const gke::Cluster& cluster, const std::string& queue,
                   Json job_set, const history::Origin& origin, workload::Supervising supervising) {
  Session& session = change.session();
  kube::Client& kube = session.kube();
  const k8s::Ref ref = k8s::ref_of(job_set);
  k8s::check_label_name("workload", ref.name);
  if (!kube.get<k8s::Object>(
          {k8s::kinds::local_queue, ref.name_space, workload::object_name("queue", queue)})) {
    throw Error(ErrorCode::not_found, fmt::format("cannot restart \"{}\"", ref.name),
                fmt::format("its queue \"{}\" has gone", queue),
                "submit it again, to another queue");
  }
  const QueueContext context = read_queue_context(session, queue, cluster);
  require_claims(kube, context.name_space, decode<k8s::JobSet>(job_set));
  if (context.team() != nullptr) keep_to_limits(session, context, job_set, origin);
  check_readiness(kube, context.queue, cluster, job_set);
  hold_if_approval_is_required(session, job_set);
  const auto earlier = decode<k8s::Object>(job_set);
  warn_of_silent_destinations(session, split(earlier.annotation(recovery::notify_annotation), ','),
                              queue);
  supervising.config_map = carried_supervisor(
      workload::architecture_in(earlier.annotation(k8s::annotation::supervisor)));
  supervise_again(job_set, supervising);
  const workload::Situation situation{
      .namesake = find_run(kube, ref.name_space, ref.name),
      .lacks_supervisor = k8s::is_supervised(earlier) && !supervising.is_off &&
                          lacks_supervisor(kube, ref.name_space, supervising.config_map)};
  const auto plan = submission::plan_resubmission(job_set, situation, origin, time_of(change));
  Materials materials;
  if (!write_workload(change, plan, situation.namesake, materials)) return {change.result()};
  return {change.result(), workload::run_of(decode<k8s::JobSet>(materials.created))};
}

}  // namespace slipway::app
