#include "app/submit/prepare.hpp"

#include <algorithm>
#include <utility>

#include "app/cluster/controllers.hpp"
#include "app/notices/destinations.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage_mounts.hpp"
#include "app/submit/job_extras.hpp"
#include "app/submit/supervisor.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/history/keys.hpp"
#include "decide/queues/documents.hpp"
#include "decide/queues/shares.hpp"
#include "decide/submission/capacity.hpp"
#include "decide/submission/queue_limits.hpp"
#include "decide/workload/job_set.hpp"
#include "decide/workload/site.hpp"
#include "decide/workload/supervision.hpp"
#include "formats/polyaxon/operation.hpp"
#include "io/kube/client.hpp"
#include "io/oci/git.hpp"
#include "model/k8s/controller.hpp"
#include "model/k8s/volume.hpp"

namespace slipway::app {
namespace {

bool has_queue_settings(const std::optional<k8s::ClusterQueue>& cluster_queue) {
  const auto has_settings = [](const queues::Queue& queue) {
    return !queue.is_default() || !queue.preset.empty() || queue.requires_validation;
  };
  return cluster_queue &&
         std::ranges::any_of(queues::queues_in(std::vector{*cluster_queue}), has_settings);
}

// A controller that is only down catches up when it returns. `started` is what it starts.
void require_starter(kube::Client& kube, const std::string& what, const std::string& started) {
  const auto lease = if_allowed([&] { return kube.get<k8s::Lease>(k8s::controller_lease); });
  // In a cluster that has just been made, it is installed and has no lease yet.
  const auto is_installed = [&] {
    const auto found =
        if_allowed([&] { return kube.get<k8s::Object>(k8s::controller_deployment); });
    return found && *found;
  };
  if (lease && !*lease && !is_installed()) {
    throw Error(ErrorCode::failed_precondition, "cannot " + what,
                "slipway's controller starts " + started + ", and has never run in this cluster",
                "have an administrator install it with `slipway cluster update`");
  }
  if (lease && (!*lease || !is_up(**lease, now())))
    console::warn("slipway's controller is down, and starts " + started + " only when it returns");
}

struct Preparer {
  const Change& change;
  SubmitOptions options;
  bool is_probe;
  Prepared& prepared;
  Session& session = change.session();
  std::optional<QueueContext>& context = prepared.context;
  Destination& destination = prepared.destination;
  submission::Request& request = prepared.request;
  workload::Spec& spec = request.spec;

  void run() {
    take_options();
    const bool needs_context =
        !options.spec.queue.empty() || !options.presets.empty() || !options.connections.empty();
    if (!context && needs_context) apply_presets(observe_queue(change, options.spec.queue));
    place_in_queue();
    request.situation.offline = change.is_offline();
    if (change.is_offline()) {
      spec.submitter = plan::unknown;
      settle_offline(spec);
      take_mounts(observe_mounts(session, storage_use(), true));
      plan_profiles(request.situation.preparations, session, spec, true);
      request.experiment = plan_experiment(session, spec, std::nullopt);
      plan_notices({});
      request.after = guess_earlier_runs(options.pipelining.after);
      take_requirements();
    } else {
      observe();
    }
    if (prepared.keyed) return;
    if (const std::string why = why_unsupervised(spec);
        !why.empty() && !is_probe && !spec.supervising.hang_timeout.empty()) {
      console::warn("termination.hangTimeout has no effect: " + why);
    }
    if (!prepared.image) return;
    (spec.uploads_folder.empty() ? spec.image : spec.uploads_image) = prepared.image->name();
    request.situation.image_needs_push = prepared.image->needs_push();
    prepared.image->note_for_reruns(spec, change.is_dry_run());
    if (prepared.with_packages) {
      spec.image = prepared.with_packages->name();
      request.situation.image_needs_push |= prepared.with_packages->needs_push();
    }
    const auto& holder = prepared.with_packages ? *prepared.with_packages : *prepared.image;
    if (const std::string noted = holder.noted_requirements(); !noted.empty())
      spec.object_annotations[image::requirements_annotation] = noted;
  }

  void take_requirements() {
    if (!prepared.image) return;
    const auto wanted = requirements_of(spec, options);
    if (!wanted) return;
    const Target& target = session.target();
    const Path project = options.shipment ? options.shipment->folder : ".";
    if (spec.uploads_folder.empty())
      return prepared.image->require(*wanted, project, options.repository, target);
    prepared.image->leave_out_logins(*wanted);
    prepared.with_packages.emplace(spec.image, std::nullopt, target)
        .require(*wanted, project, options.repository, target);
  }

  const queues::Queue* team() const { return context ? context->team() : nullptr; }

  void take_options() {
    workload::Spec& asked = options.spec;
    const Target& target = session.target();
    request.serving = options.serving;
    request.needs_approval = options.asks_approval;
    request.origin = options.origin;
    if (request.serving && options.collection) {
      submission::choose_collection(
          *request.serving, *options.collection, asked.device,
          change.is_offline() ? gke::Cluster() : session.existing_cluster());
    }
    if (request.serving) asked = sized_for(std::move(asked), *request.serving);
    validate(asked);
    if (const Pipelining& it = options.pipelining; !it.key.empty() || !it.after.empty()) {
      if (request.serving) {
        throw usage_error("cannot use --idempotency-key or --after", "they are not for a service",
                          "leave them out; serving the same again changes nothing");
      }
      if (!it.key.empty()) {
        request.key_labels = {{history::key_label, history::key_digest(it.key)},
                              {history::asked_label, history::asked_digest(asked, options.origin)}};
      }
    }
    if (!options.notify.empty()) {
      if (request.serving) {
        throw usage_error("cannot use --notify", "a service neither ends nor stalls",
                          "leave it out");
      }
      asked.object_annotations[recovery::notify_annotation] =
          joined(recovery::destination_names(options.notify), ",");
    }
    if (const auto& list = options.reservation) {
      if (const std::string first = list->substr(0, list->find(',')); first != *list)
        console::warn("a pod can select only one reservation, so " + first + " counts");
      asked.purchase.reservation = submission::reservation_labels(*list, target.project);
    }
    if (options.uses_tensorboard && asked.experiment.empty()) {
      asked.experiment = target.cluster.empty() ? asked.name : target.cluster + "-" + asked.name;
    }
    if (asked.runs_command()) prepared.image.emplace(asked.image, options.shipment, target);
  }

  void apply_presets(QueueContext read) {
    context = std::move(read);
    // This comes first, so that a preset which asks for the host's network is refused.
    if (team() != nullptr && !team()->is_privileged) options.spec.uses_host_network = false;
    const polyaxon::Applied applied =
        apply_platform(options.spec, context->platform, options.presets, options.connections);
    for (const std::string& what : applied.unknown)
      console::warn(what + " is left out, since it cannot be read offline");
    request.needs_approval |= applied.asks_approval;
    request.origin.presets = applied.presets;
    request.origin.connections = applied.connections;
    for (const polyaxon::Preset& preset : context->platform.presets) {
      if (!std::ranges::contains(applied.presets, preset.name)) continue;
      append_all(request.origin.tags, decode<polyaxon::Operation>(preset.document).tags);
    }
    validate(options.spec);
  }

  void place_in_queue() {
    spec = options.spec;
    // A probe tests the hardware, in an image that has all it needs.
    if (is_probe) spec.dependencies = {};
    spec.name_space = context ? context->name_space : change.name_space();
    if (team() != nullptr) submission::confine(spec, *team(), options.has_chosen_priority);
    check_keep_alive(spec);
    if (!is_probe && why_unsupervised(spec).empty())
      spec.supervising.config_map = carried_supervisor(supervisor_architecture(spec));
  }

  storage::Use storage_use() const {
    const int heads = spec.kind == workload::Kind::pathways && spec.runs_command() ? 1 : 0;
    storage::Use use{.names = spec.storages,
                     .name_space = spec.name_space,
                     .service_account = spec.service_account,
                     .nodes = spec.slices * spec.device.hosts + heads};
    if (context && context->queue) use.withheld = queues::withheld_storages(*context->queue);
    if (context && options.mounts_only_named)
      append_all(use.withheld, list_of(context->storages, &storage::Record::name));
    for (const workload::Mount& mount : spec.mounts) {
      if (mount.source != workload::Mount::Source::bucket) continue;
      use.buckets.push_back({mount.bucket(), mount.is_read_only});
    }
    return use;
  }

  void take_mounts(storage::Mounts mounts) {
    if (mounts.needs_host_network && options.may_join_host_network && !spec.site.is_confined)
      spec.uses_host_network = true;
    submission::attach(spec, mounts);
    request.situation.preparations = std::move(mounts.steps);
  }

  void take_destination() {
    spec.submitter = destination.submitter;
    spec.queue = destination.queue;
    if (destination.lacks_priority) submission::do_without_priority_class(spec);
    auto& cluster_queue = destination.capacity.cluster_queue;
    if (cluster_queue)
      cluster_queue = queues::within_reach(*cluster_queue, destination.cluster_queues);
    for (const auto& warning : settle(spec, destination.capacity)) console::warn(warning);
    request.situation.namesake = destination.namesake;
    request.situation.lacks_supervisor = destination.lacks_supervisor;
  }

  void plan_notices(const ObservedDestinations& seen) {
    const std::string& queue = spec.queue.empty() ? k8s::local_queue_name : spec.queue;
    append_all(request.situation.preparations, plan_notify(session, seen, options.notify, queue));
  }

  // A Polyaxonfile's pods may be moved to their host's network, unless the file forbids that.
  // So may those of gcluster's TPU jobs, which no flag took off it.
  bool may_join_host_network() const {
    const bool is_by_default =
        spec.has_own_program &&
        decode<polyaxon::Operation>(options.origin.operation).allows_host_network();
    return !spec.site.is_confined && (is_probe || is_by_default || options.may_join_host_network ||
                                      (spec.follows_gcluster && !spec.takes_part_of_hosts()));
  }

  void take_checkout() {
    const oci::Checkout checkout =
        oci::read_checkout(options.shipment ? options.shipment->folder : ".");
    request.origin.git_commit = checkout.commit;
    request.origin.is_git_clean = checkout.is_clean;
  }

  void take_earlier_runs() {
    request.after = observe_earlier_runs(session, spec.name_space, options.pipelining.after);
    if (!request.after.empty()) require_starter(session.kube(), "use --after", "such a run");
  }

  // Makes the reads, beside that of any key. A retry finds its run whatever would refuse a new one.
  bool is_submitted_already(std::vector<Task> reads) {
    if (!request.key_labels.empty()) {
      reads.insert(reads.begin(), [&] {
        prepared.keyed = find_keyed_run(session.kube(), spec.name_space, request.key_labels);
      });
    }
    try {
      run_together(reads);
    } catch (const Error&) {
      if (!prepared.keyed) throw;
    }
    return prepared.keyed.has_value();
  }

  void observe() {
    const gke::Cluster cluster = context ? context->cluster : connect_to_cluster(session);
    storage::Mounts mounts;
    std::vector<Task> reads = {
        [&] { destination = observe_destination(session, spec, cluster); },
        [&] { mounts = observe_mounts(session, storage_use(), false, team() != nullptr); }};
    if (prepared.image) reads.emplace_back([&] { prepared.image->check(session); });
    std::vector<k8s::ConfigMap> logins;
    if (spec.follows_gcluster && prepared.image && spec.pull_secrets.empty())
      reads.emplace_back([&] { logins = read_registry_logins(session, spec.name_space); });
    if (spec.kind == workload::Kind::pathways && spec.device.hosts > 1)
      reads.emplace_back([&] { warn_of_pathways_deadlock(session); });
    if (spec.sweep_of_runs)
      reads.emplace_back([&] { require_starter(session.kube(), "run this sweep", "its trials"); });
    std::optional<workload::RestartCounting> counting;
    if (counts_restarts_itself(spec))
      reads.emplace_back([&] { counting = restart_counting(session.kube()); });
    ObservedDestinations webhooks;
    if (!options.notify.empty())
      reads.emplace_back([&] { webhooks = observe_destinations(session, options.notify); });
    if (!is_probe) reads.emplace_back([&] { take_checkout(); });
    if (!options.pipelining.after.empty()) reads.emplace_back([&] { take_earlier_runs(); });
    if (is_submitted_already(reads)) return;
    // Most workloads name no queue and go to one without settings, so they need no second round.
    if (!context && has_queue_settings(destination.capacity.cluster_queue)) {
      apply_presets(read_queue_context(session, destination.queue, cluster));
      place_in_queue();
      run_together({reads[0], reads[1]});
    }
    take_entry_points(session, spec);
    if (counts_restarts_itself(spec))
      spec.supervising.counting = counting ? *counting : restart_counting(session.kube());
    take_requirements();
    for (auto* image : {&prepared.image, &prepared.with_packages}) {
      if (*image) (*image)->aim_at(cluster, session.target().project);
    }
    submission::check_may_replace(destination.namesake, request.key_labels,
                                  options.pipelining.has_generated_name);
    take_destination();
    take_mounts(std::move(mounts));
    plan_notices(webhooks);
    const std::string note = reach_buckets(spec, destination.capacity, may_join_host_network());
    if (!note.empty()) console::note(note);
    plan::Plan& steps = request.situation.preparations;
    if (team() != nullptr) {
      submission::check_allowed(spec, *team(), context->storages);
      check_buckets(session, *context, build_job_set(spec), steps);
    } else if (!logins.empty() && spec.pull_secrets.empty()) {
      take_pull_secrets(session, logins, prepared.image->name(), spec);
    }
    find_shares(session, cluster, spec);
    plan_profiles(steps, session, spec, false);
    if (spec.labels.contains(workload::diagnostics_label) && cluster.exists &&
        !cluster.has_ml_diagnostics) {
      console::warn(
          "unless you have installed its webhook, ML diagnostics needs `slipway cluster "
          "create` with --managed-mldiagnostics");
    }
    request.experiment = plan_experiment(session, spec, destination.metadata);
    const plan::Plan prerequisites = plan_prerequisites(session, spec, destination);
    steps.insert(steps.begin(), prerequisites.begin(), prerequisites.end());
    // Packing a folder can take long, so it waits until the workload is known to fit.
    for (auto* image : {&prepared.with_packages, &prepared.image}) {
      if (*image) (*image)->build(session, spec.device.architecture, !change.is_dry_run());
    }
  }
};

}  // namespace

QueueContext observe_queue(const Change& change, const std::string& queue) {
  if (change.is_offline())
    return {.name_space = change.name_space(), .platform = {.is_known = false}};
  return read_queue_context(change.session(), queue, connect_to_cluster(change.session()));
}

Prepared prepare(const Change& change, SubmitOptions options, std::optional<QueueContext> context,
                 bool is_probe) {
  Prepared prepared;
  prepared.context = std::move(context);
  Preparer{change, std::move(options), is_probe, prepared}.run();
  return prepared;
}

PreparedProbe prepare_probe(Session& session, workload::Spec spec, const QueueContext& context) {
  const Change reading(session, {.is_dry_run = true});
  const Prepared prepared = prepare(reading, {.spec = std::move(spec)}, context, true);
  return {prepared.request.spec, prepared.request.situation.preparations};
}

void check_buckets(Session& session, const QueueContext& context, const Json& job_set,
                   plan::Plan& steps) {
  const auto mounting = decode<k8s::JobSet>(job_set);
  queues::Names given = context.queue->buckets;
  for (const polyaxon::Connection& connection : context.platform.connections)
    given.push_back(queues::bucket_of_connection(connection.document));
  // A queue also has the buckets of its Storages, which only their volumes name.
  for (const storage::Record& record : context.storages) {
    if (record.type != storage::gcsfuse.name || submission::buckets_beyond(mounting, given).empty())
      continue;
    const k8s::Ref ref{storage::volume_kind, "", record.volume};
    const auto read = [&] { return session.kube().get_if_present(ref); };
    const auto volume = decode<k8s::PersistentVolume>(if_allowed(read).value_or(Json()));
    given.push_back(storage::bucket_of(volume.handle) + (record.readonly ? "" : ":rw"));
  }
  submission::refuse_buckets(*context.queue, submission::buckets_beyond(mounting, given), steps);
}

}  // namespace slipway::app
