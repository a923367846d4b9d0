#include "cli/submit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "cli/changes.hpp"
#include "cli/target.hpp"
#include "http/url.hpp"
#include "live/storage_mounts.hpp"
#include "plan/progress.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"
#include "workload/job_set.hpp"
#include "workload/site.hpp"

namespace slipway::cli {
namespace {

using workload::Spec;

std::vector<storage::Bucket> buckets_of(const Spec& spec) {
  std::vector<storage::Bucket> buckets;
  for (const workload::Mount& mount : spec.mounts) {
    if (mount.source != workload::Mount::Source::bucket) continue;
    buckets.push_back({mount.name.substr(0, mount.name.find('/')), mount.is_read_only});
  }
  return buckets;
}

void take_mounts(Prepared& prepared, storage::Mounts mounts) {
  Spec& spec = prepared.spec;
  if (mounts.needs_host_network && (!spec.uses_host_network || spec.has_fabric())) {
    throw Error("cannot mount a volume for each NIC", "the pods are not on their host's network",
                "attach the bucket as one volume, or run the pods on the host's network");
  }
  spec.attachments = {mounts.volumes, mounts.volume_mounts, mounts.pod_annotations};
  if (!mounts.service_account.empty()) spec.service_account = mounts.service_account;
  if (spec.service_account.empty() && spec.has_fabric()) {
    spec.service_account = workload::usual_account;
  }
  prepared.situation.preparations = std::move(mounts.steps);
}

void take_destination(Spec& spec, const live::Destination& destination) {
  spec.submitter = destination.submitter;
  spec.queue = destination.queue;
  if (destination.lacks_priority && spec.priority != Spec{}.priority) {
    throw Error("cannot run at priority " + spec.priority, "the cluster has no such PriorityClass",
                "leave --priority out, or run `slipway cluster adapt`");
  }
  if (destination.lacks_priority) spec.priority.clear();
  for (const auto& warning : settle(spec, destination.capacity)) console::warn(warning);
}

void take_experiment(Prepared& prepared, live::Session& session, const Json& metadata) {
  Spec& spec = prepared.spec;
  if (spec.experiment.empty()) return;
  prepared.experiment = live::observe_experiment(session, spec.experiment, metadata);
  for (const workload::Variable& variable : prepared.experiment.variables) {
    if (std::ranges::contains(spec.variables, variable.name, &workload::Variable::name)) continue;
    spec.variables.push_back(variable);
  }
}

// Packing a folder can take long, so it waits until the workload is known to fit.
void observe(Prepared& prepared, live::Session& session, const storage::Use& use) {
  Spec& spec = prepared.spec;
  const Json gke = session.target().context.empty() ? session.require_cluster() : Json();
  if (!gke.is_null()) session.connect_to(gke);
  live::Destination destination;
  storage::Mounts mounts;
  run_together({[&] { destination = live::observe_destination(session, spec, gke); },
                [&] { mounts = live::observe_mounts(session, use, false); },
                [&] {
                  if (prepared.image) prepared.image->check(session);
                }});
  take_destination(spec, destination);
  take_mounts(prepared, std::move(mounts));
  take_experiment(prepared, session,
                  destination.metadata.is_null() ? Json::object() : destination.metadata);
  prepared.location = destination.location;
  prepared.situation.namesake = destination.namesake;
  const plan::Plan groundwork = live::plan_groundwork(session, spec, destination);
  plan::Plan& steps = prepared.situation.preparations;
  steps.insert(steps.begin(), groundwork.begin(), groundwork.end());
  if (prepared.image) prepared.image->build(session, spec.device.architecture);
}

void write_manifest(const std::string& path, const Json& job_set) {
  // yaml-cpp leaves these as they are in its quoted text, where readers refuse or fold them.
  std::string text = replace_all(to_yaml(job_set), "\x7f", "\\x7f");
  text = replace_all(replace_all(text, "\u2028", "\\L"), "\u2029", "\\P");
  std::ofstream file(path);
  file << text << std::flush;
  if (!file) throw system_error("cannot write " + path, "check --output-manifest-file");
}

// What can only follow the JobSet, or is not worth making unless that is accepted.
plan::Plan plan_sequel(const Prepared& prepared, const Json& job_set) {
  plan::Plan steps = plan_companions(prepared.spec, job_set);
  steps.insert(steps.end(), prepared.experiment.steps.begin(), prepared.experiment.steps.end());
  return steps;
}

void carry_out_sequel(live::Session& session, const plan::Plan& steps, const std::string& name) {
  if (steps.empty()) return;
  const auto perform = [&](const plan::Step& step) {
    if (const auto* experiment = std::get_if<plan::CreateResource>(&step.action)) {
      return live::create_experiment(session, *experiment);
    }
    live::Materials none;
    live::perform(session, step.action, none);
  };
  try {
    plan::Progress progress(steps.size());
    execute(steps, perform, progress);
  } catch (const Error& error) {
    throw Error(fmt::format("workload {} is submitted, but {}", name, error.what()), error.cause(),
                "cure that, and run the command again with --force to replace the workload");
  }
}

std::vector<std::string> links_to(const Prepared& prepared, const live::Target& target) {
  if (prepared.location.empty() || target.project == "local") return {};
  const Spec& spec = prepared.spec;
  const bool is_pathways = spec.kind == workload::Kind::pathways;
  const std::string query = fmt::format(
      "resource.type=\"k8s_container\"\nresource.labels.location=\"{}\"\n"
      "resource.labels.cluster_name=\"{}\"\nresource.labels.namespace_name=\"{}\"\n"
      "resource.labels.pod_name:\"{}-{}-0-0-\"",
      prepared.location, target.cluster, spec.name_space, spec.name,
      is_pathways ? "pathways-head" : "slice-job");
  std::vector<std::string> links = {
      fmt::format("Console: https://console.cloud.google.com/kubernetes/service/{}/{}/{}/{}/"
                  "details?project={}",
                  prepared.location, target.cluster, spec.name_space, spec.name, target.project),
      fmt::format("Logs: https://console.cloud.google.com/logs/query;query={};duration=P1D"
                  "?project={}",
                  http::percent_encode(query), target.project)};
  if (!spec.experiment.empty()) links.push_back("Tensorboard: " + prepared.experiment.link);
  return links;
}

}  // namespace

Prepared prepare(const Arguments& arguments, live::Session& session, Spec asked,
                 const std::string& platform) {
  validate(asked);
  Prepared prepared{.spec = std::move(asked)};
  Spec& spec = prepared.spec;
  if (spec.runs_command()) prepared.image.emplace(arguments, session.target(), platform);
  spec.name_space = chosen_namespace(arguments, session);
  if (arguments.has("reservation")) {
    const std::string all = arguments.text("reservation");
    const std::string first = all.substr(0, all.find(','));
    if (first != all)
      console::warn("a pod can select only one reservation, so " + first + " counts");
    spec.purchase.reservation = live::reservation_labels(first, session.target().project);
  }
  if (arguments.has("use-vertex-tensorboard") && spec.experiment.empty()) {
    const std::string& cluster = session.target().cluster;
    spec.experiment = cluster.empty() ? spec.name : cluster + "-" + spec.name;
  }
  const int heads = spec.kind == workload::Kind::pathways && spec.runs_command() ? 1 : 0;
  const storage::Use use{.names = arguments.all("storage"),
                         .name_space = spec.name_space,
                         .service_account = spec.service_account,
                         .nodes = spec.slices * spec.device.hosts + heads,
                         .buckets = buckets_of(spec)};
  prepared.situation.offline = is_offline(arguments);
  if (prepared.situation.offline) {
    spec.submitter = plan::unknown;
    settle_unseen(spec);
    take_mounts(prepared, live::observe_mounts(session, use, true));
    take_experiment(prepared, session, nullptr);
  } else {
    observe(prepared, session, use);
  }
  if (prepared.image) spec.image = prepared.image->name();
  prepared.situation.image_needs_push = prepared.image && prepared.image->needs_push();
  return prepared;
}

Submitted submit_workload(const Arguments& arguments, live::Session& session, Spec asked,
                          const std::string& platform) {
  Prepared prepared = prepare(arguments, session, std::move(asked), platform);
  const Spec& spec = prepared.spec;
  plan::Plan steps = plan_submit(spec, prepared.situation);
  Json job_set = build_job_set(spec);
  if (arguments.has("output-manifest-file")) {
    write_manifest(arguments.text("output-manifest-file"), job_set);
  }
  if (arguments.has("dry-run")) {
    job_set["metadata"]["uid"] = plan::unknown;
    for (plan::Step step : plan_sequel(prepared, job_set)) {
      step.after = {"jobset/" + spec.name};
      add(steps, std::move(step));
    }
  }
  live::Materials materials = prepared.image ? prepared.image->materials() : live::Materials{};
  const Outcome outcome = [&] {
    try {
      return carry_out(arguments, session, steps, materials);
    } catch (const Error& error) {
      if (!error.next().empty()) throw;
      throw Error(error.what(), error.cause(),
                  "check any patch; --dry-run -o json shows all that is sent", error.exit_code());
    }
  }();
  if (outcome == Outcome::previewed) return {};
  if (outcome == Outcome::declined) throw declined_error();
  carry_out_sequel(session, plan_sequel(prepared, materials.created), spec.name);

  Submitted submitted{workload::run_of(materials.created, nullptr),
                      links_to(prepared, session.target())};
  if (!spec.runs_command()) {
    submitted.links.push_back(fmt::format(
        "Proxy: kubectl port-forward --namespace {} job/{}-pathways-head-0 29000, then set "
        "JAX_PLATFORMS=proxy and JAX_BACKEND_TARGET=grpc://127.0.0.1:29000. It holds its chips "
        "until you delete it.",
        spec.name_space, spec.name));
  }
  return submitted;
}

ExitCode report_submission(const Arguments& arguments, const Submitted& submitted) {
  if (!submitted.run) return ExitCode::success;
  if (arguments.wants_json()) {
    console::print_json(to_json(*submitted.run));
    return ExitCode::success;
  }
  console::print(fmt::format("Workload {} is submitted.\n", submitted.run->name));
  for (const auto& link : submitted.links) console::note(link);
  console::note(fmt::format("Next: slipway workload logs {} --follow{}", submitted.run->name,
                            as_flags(arguments)));
  return ExitCode::success;
}

}  // namespace slipway::cli
