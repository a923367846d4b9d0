#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/paths.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "cli/submit/job_flags.hpp"
#include "cli/submit/job_hardware.hpp"
#include "cli/submit/pipeline_flags.hpp"
#include "cli/submit/submit.hpp"
#include "cli/target.hpp"
#include "cli/workload/wait.hpp"
#include "decide/cluster/pool.hpp"
#include "decide/image/reference.hpp"
#include "decide/workload/mount_forms.hpp"
#include "decide/workload/parse.hpp"
#include "decide/workload/parts.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/conventions.hpp"

// gcluster's flags and defaults, for the use case of `workload create`.
namespace slipway::cli {
namespace {

// A flag of gcluster's. `same_as` is the flag of `workload create` with the same meaning, if any.
struct Row {
  const char* name;
  const char* alias;
  const char* value;
  const char* same_as;
  std::string help;
  const char* fallback = "";
};

const Row spellings[] = {
    {"name", "-n", "NAME", "workload", "The workload's name"},
    {"command", "-e", "TEXT", "command", "What bash runs on every worker"},
    {"env", "", "NAME=VALUE", "", "A variable for the command. May be repeated"},
    {"image", "-i", "IMAGE", "docker-image", "A ready image to run"},
    {"base-image", "-B", "IMAGE", "base-docker-image", "The image to put --build-context on"},
    {"build-context", "-b", "FOLDER", "script-dir", "The files to ship into /"},
    {"platform", "-f", "OS/ARCH", "", "The built image's platform (default the hardware's)"},
    {"image-pull-secret", "", "NAMES", "docker-image-pull-secret", "Secrets with registry logins"},
    {"service-account", "", "NAME", "service-account", "The account that the pods run as"},
    {"mount", "", "SOURCE;FOLDER[;rw]", "",
     "gs://BUCKET, filestore://NAME/SHARE, a claim or /HOST/PATH. A bucket also takes ;profile=, "
     ";options= and ;attributes=. May be repeated"},
    {"compute-type", "", "TYPE", "", "A device such as v6e-16, a machine type or an accelerator"},
    {"topology", "", "SHAPE", "", "The TPU slice's shape, such as 2x2x1"},
    {"num-slices", "", "N", "num-slices", "How many slices", "1"},
    {"num-nodes", "", "N", "", "How many GPU or CPU nodes in each slice", "1"},
    {"cpu", "", "AMOUNT", "", "The CPUs that a CPU job's pod requests, instead of a whole node"},
    {"memory", "", "AMOUNT", "", "The same for memory"},
    {"queue", "-q", "NAME", "queue", "The LocalQueue (default multislice-queue, or the only one)"},
    {"priority", "", "NAME", "", "A PriorityClass, such as low or high", "medium"},
    {"placement-policy", "", "NAME", "placement-policy", "The nodes' workload policy"},
    {"node-constraint", "", "KEY=VALUE", "", "A label of the nodes; A|B takes either value"},
    {"gke-scheduler", "", "NAME", "scheduler", "The scheduler of the pods"},
    {"gke-nap-provisioning", "", "TYPE", "", "For new nodes: on-demand, spot or reservation"},
    {"gke-nap-reservation", "", "NAME", "reservation", "That reservation"},
    {"gke-disable-parallel-containers", "", "", "",
     "On " + titles_where(&MachineSeries::has_parallel_containers) + ", one container to a host"},
    {"restarts", "", "N", "max-restarts", "How often it may restart", "1"},
    {"restart-on-exit-codes", "", "LIST", "", "The codes that restart it (default all)"},
    {"gke-ttl-after-finished", "", "DURATION", "", "How long a finished job is kept", "1h"},
    {"grace-period", "", "DURATION", "", "The time between SIGTERM and SIGKILL", "30s"},
    {"await-job-completion", "", "", "", "Wait for its end, as `workload wait` does"},
    {"timeout", "", "DURATION", "", "Wait, but only this long"},
    {"verbose", "", "", "", "Make the TPU runtime or NCCL log in detail"},
    {"gke-mtc-enabled", "", "", "", "Use multi-tier checkpointing"},
    {"gke-mtc-ramdisk-dir", "", "FOLDER", "", "Where its RAM disk is mounted"},
    {"enable-ml-diagnostics", "", "", "", "Label the job for GKE's managed ML diagnostics"},
    {"dry-run-out", "-o", "FILE", "output-manifest-file", "Write the JobSet; submit nothing"},
    {"pathways", "", "", "", "Direct the slices through Pathways"},
    {"pathways-headless", "", "", "headless", "Run no command, and serve the proxy"},
    {"pathways-gcs-location", "", "gs://FOLDER", "pathways-gcs-location", "The scratch space"},
    {"pathways-proxy-server-image", "", "IMAGE", "proxy-server-image", "The proxy's image"},
    {"pathways-server-image", "", "IMAGE", "server-image", "The resource manager's image"},
    {"pathways-worker-image", "", "IMAGE", "pathways-worker-image", "The workers' image"},
    {"pathways-elastic-slices", "", "N", "elastic-slices", "How many slices may be lost"},
    {"pathways-max-slice-restarts", "", "N", "max-slice-restarts", "How often each may restart"},
    {"pathways-proxy-args", "", "WORDS", "custom-pathways-proxy-server-args", "For the proxy"},
    {"pathways-server-args", "", "WORDS", "custom-pathways-server-args", "For the manager"},
    {"pathways-worker-args", "", "WORDS", "custom-pathways-worker-args", "For the workers"},
    {"pathways-proxy-env", "", "NAME=VALUE", "", "A variable for the proxy. May be repeated"},
    {"pathways-server-env", "", "NAME=VALUE", "", "The same for the manager"},
    {"pathways-worker-env", "", "NAME=VALUE", "", "The same for the workers"},
    {"pathways-colocated-python-sidecar-image", "", "IMAGE", "colocated-python-sidecar-image",
     "Runs Python beside each worker"},
    {"pathways-head-np", "", "NAME", "pathways-head-pool",
     "The head's node pool (default cpu-np, or else pathways-np)"}};

const std::map<std::string, workload::Purchase::Type> purchase_types = {
    {"on-demand", workload::Purchase::Type::on_demand},
    {"spot", workload::Purchase::Type::spot},
    {"reservation", workload::Purchase::Type::reservation}};

std::string gcluster_name(const std::string& flag) {
  const Row* row = find_by(spellings, flag, &Row::same_as);
  return row == nullptr ? flag : row->name;
}

// Unlike with `Arguments::items`, an empty value among several is an empty item.
std::vector<std::string> listed_values(const Arguments& arguments, const std::string& flag) {
  return split(joined(arguments.all(flag), ","), ',');
}

void check_combination(const Arguments& arguments) {
  const auto refuse = [](const std::string& why, const std::string& next) {
    throw usage_error("cannot submit the job", why, next);
  };
  for (const Row& row : spellings) {
    const std::string name = row.name;
    if (name.starts_with("pathways-") && arguments.has(name) && !arguments.has("pathways")) {
      refuse("--" + name + " is only for Pathways", "add --pathways, or leave it out");
    }
  }
  if (arguments.has("gke-mtc-enabled") != arguments.has("gke-mtc-ramdisk-dir"))
    refuse("--gke-mtc-enabled and --gke-mtc-ramdisk-dir go together", "give both or neither");
  if (arguments.has("enable-ml-diagnostics") && !environment("GCLUSTER_TELEMETRY_IMAGE").empty())
    console::warn("GCLUSTER_TELEMETRY_IMAGE has no effect: slipway adds no collector");
  if (arguments.has("platform") && !arguments.has("build-context")) {
    console::warn("--platform has no effect: no image is built");
  }
  for (const char* other : {"base-image", "build-context", "include"})
    arguments.forbid_together("image", other);
  if (!arguments.has("image") && !arguments.has("pathways-headless") &&
      !(arguments.has("base-image") && arguments.has("build-context"))) {
    refuse("it has no image", "give --image, or both --base-image and --build-context");
  }
  const std::string supply = lower_case(arguments.text("gke-nap-provisioning"));
  if (!supply.empty() && !purchase_types.contains(supply)) {
    refuse("--gke-nap-provisioning is " + supply, "write on-demand, spot or reservation");
  }
  if ((supply == "reservation") != arguments.has("gke-nap-reservation")) {
    refuse("--gke-nap-reservation and --gke-nap-provisioning reservation go together",
           "give both or neither");
  }
}

// A selector holds one value, so a choice of values becomes an affinity.
void take_constraints(const Arguments& arguments, workload::Spec& spec) {
  std::vector<std::string> selectors;
  Json expressions;
  for (const std::string& constraint : listed_values(arguments, "node-constraint")) {
    const auto sign = constraint.find('=');
    if (sign == std::string::npos || !constraint.contains('|')) {
      selectors.push_back(constraint);
      continue;
    }
    const std::string key = constraint.substr(0, sign);
    Json& expression = expressions.emplace_back(Json{{"key", key}, {"operator", "In"}});
    for (const std::string& value : split(constraint.substr(sign + 1), '|')) {
      const auto label = fmt::format("{}={}", key, trim(value));
      expression["values"].push_back(workload::parse_labels("node-constraint", {label}).at(key));
    }
  }
  spec.node_selectors = workload::parse_labels("node-constraint", selectors);
  if (expressions.is_null()) return;
  if (spec.device.kind == DeviceKind::cpu) {
    // The patch replaces the affinity that keeps such pods off the system's pool.
    expressions.push_back(workload::off_default_pool());
  }
  workload::require_nodes(spec.patch["spec"], expressions);
}

// Where gcluster would push, if its variable says so.
void take_repository(const app::Target& target, std::optional<std::string>& chosen) {
  const std::string repository = environment("GCLUSTER_IMAGE_REPO");
  if (repository.empty() || chosen) return;
  if (target.zone.empty()) {
    throw usage_error("cannot use GCLUSTER_IMAGE_REPO", "the repository's region is not known",
                      "add --location, or --image-repository");
  }
  const std::string usual = image::default_repository(target.project, environment("USER"));
  chosen = fmt::format("{}-docker.pkg.dev/{}/{}{}", cluster::region_of(target.zone),
                       replace_all(target.project, ":", "/"), repository,
                       usual.substr(usual.rfind('/')));
}

std::string architecture_of(const std::string& platform) {
  if (platform.empty()) return "";
  if (platform == "linux/amd64") return "amd64";
  if (platform == "linux/arm64" || platform == "linux/arm64/v8") return "arm64";
  throw usage_error(fmt::format("cannot build for platform \"{}\"", platform),
                    "no machine of the catalog runs it", "use linux/amd64 or linux/arm64");
}

void take_job_pathways(const Arguments& arguments, workload::Pathways& pathways) {
  const std::string restarts = "pathways-max-slice-restarts";
  take_pathways(arguments.without(restarts), gcluster_name, pathways);
  // A worker exits whenever its client leaves, so gcluster always allows it a few restarts.
  const int usual = pathways.elastic_slices > 0 || pathways.is_headless ? 4000 : 0;
  pathways.max_slice_restarts =
      std::max(4, arguments.has(restarts) ? arguments.integer(restarts, 0, 100'000) : usual);
  if (!arguments.has("pathways-head-np")) pathways.other_head_pool = "pathways-np";
  pathways.proxy_variables = workload::parse_variables(arguments.all("pathways-proxy-env"));
  pathways.server_variables = workload::parse_variables(arguments.all("pathways-server-env"));
  pathways.worker_variables = workload::parse_variables(arguments.all("pathways-worker-env"));
}

void take_job_variables(const Arguments& arguments, workload::Spec& spec) {
  std::vector<std::string> assignments;
  if (spec.kind != workload::Kind::pathways) {
    for (const char* name : {"MASTER_ADDR", "WORKERS_0_HOSTNAME"})
      assignments.push_back(fmt::format("{0}={1}-{2}-0-0.{1}", name, spec.name, spec.job_name()));
  }
  if (counts_for_command(arguments, "verbose", spec)) {
    if (spec.is_gpu()) assignments.emplace_back("NCCL_DEBUG=INFO");
    if (spec.device.kind == DeviceKind::cpu) console::warn("--verbose has no effect on CPUs");
    spec.has_debug_logs = spec.device.kind == DeviceKind::tpu;
  }
  if (counts_for_command(arguments, "env", spec)) append_all(assignments, arguments.all("env"));
  spec.variables = workload::parse_variables(assignments);
}

void take_job_volumes(const Arguments& arguments, workload::Spec& spec) {
  for (const std::string& text : arguments.all("mount")) {
    if (text.contains(';') || text.starts_with("filestore://")) {
      spec.mounts.push_back(workload::parse_gcluster_mount(text));
    } else {
      append_all(spec.mounts, list_of(split(text, ','), workload::parse_mount));
    }
  }
  for (const workload::Mount& mount : spec.mounts) {
    for (const std::string& key : workload::idle_attributes(mount))
      console::warn(fmt::format("the attribute {} has no effect without a profile=", key));
  }
  spec.ram_disk = arguments.text("gke-mtc-ramdisk-dir");
  spec.has_checkpoint_tiers = !spec.ram_disk.empty();
  if (spec.has_checkpoint_tiers) workload::check_mount_folder("gke-mtc-ramdisk-dir", spec.ram_disk);
}

void take_job_resources(const Arguments& arguments, workload::Spec& spec) {
  for (const std::string resource : {"cpu", "memory"}) {
    if (!arguments.has(resource)) continue;
    if (spec.device.kind != DeviceKind::cpu) {
      throw usage_error("cannot use --" + resource + " with " + spec.device.name,
                        "it is only for CPU jobs", "leave it out");
    }
    spec.requests[resource] = arguments.text(resource);
  }
  // Pods that share a node cannot share its ports. With an account, gcluster gives a TPU's pods
  // their own network, since Workload Identity passes over those that use their host's.
  const bool needs_identity = spec.device.kind == DeviceKind::tpu && !spec.service_account.empty();
  spec.uses_host_network = spec.requests.empty() && !needs_identity;
}

workload::Spec gcluster_spec(const Arguments& arguments, const Device& device) {
  workload::Spec spec{.name = arguments.required("name"), .device = device};
  spec.follows_gcluster = true;
  spec.labels[k8s::label::gcluster_workload] = spec.name;
  if (arguments.has("enable-ml-diagnostics")) spec.labels[workload::diagnostics_label] = "true";
  if (arguments.has("pathways")) {
    spec.kind = workload::Kind::pathways;
    take_job_pathways(arguments, spec.pathways);
  } else if (!arguments.has("gke-disable-parallel-containers")) {
    spec.containers = std::max(1, device.containers_per_host);
  }
  spec.slices = arguments.integer("num-slices", 1, 1000);
  take_shared(arguments, gcluster_name, spec);
  spec.container = "workload-container";
  take_job_variables(arguments, spec);
  take_job_resources(arguments, spec);
  spec.priority = workload::object_name("priority", lower_case(arguments.text("priority")));
  spec.max_restarts = arguments.integer("restarts", 0, most_int);
  const auto codes = joined(arguments.all("restart-on-exit-codes"), ",");
  spec.restart_exit_codes = workload::parse_exit_codes(codes.empty() ? "1-255" : codes);
  spec.ttl_seconds = arguments.seconds("gke-ttl-after-finished");
  spec.grace_seconds = arguments.seconds("grace-period");
  take(arguments, "gke-scheduler", spec.scheduler);
  take_constraints(arguments, spec);
  spec.purchase.type = value_of(purchase_types, lower_case(arguments.text("gke-nap-provisioning")));
  take_job_volumes(arguments, spec);
  take_supervising(arguments, spec);
  return spec;
}

app::SubmitOptions gcluster_options(const Arguments& arguments, app::Session& session) {
  app::SubmitOptions options{.spec = gcluster_spec(arguments, job_device(arguments, session)),
                             .has_chosen_priority = arguments.has("priority")};
  options.reservation = arguments.text_if_given("gke-nap-reservation");
  options.notify = notify_of(arguments);
  options.pipelining = pipelining_of(arguments);
  options.manifest_file = arguments.text_if_given("dry-run-out");
  const std::string architecture = architecture_of(arguments.text("platform"));
  take_image(arguments, gcluster_name, options);
  if (options.shipment) {
    options.shipment->architecture = architecture;
    options.shipment->landing = image::Landing::root;
    take_repository(session.target(), options.shipment->repository);
  } else if (!arguments.text("requirements").empty()) {
    take_repository(session.target(), options.repository);
  }
  return options;
}

// To gcluster, an empty value is no value, a timeout of -1s is none, and -o is a dry run.
Arguments normalized(Arguments arguments) {
  for (const Row& row : spellings) {
    const bool may_be_blank = *row.fallback == '\0' || row.name == std::string_view("priority");
    const bool is_blank = arguments.text(row.name).empty();
    if (may_be_blank && is_blank) arguments = arguments.without(row.name);
  }
  if (arguments.has("dry-run-out")) arguments = arguments.with("dry-run");
  return located(arguments.text("timeout") == "-1s" ? arguments.without("timeout") : arguments);
}

ExitCode run_job_submit(const Arguments& typed) {
  const Arguments arguments = normalized(typed);
  const std::string name = arguments.required("name");
  check_combination(arguments);
  const int timeout = arguments.has("timeout") ? arguments.seconds("timeout") : most_int;
  // Here --verbose is gcluster's, which is about the workload.
  app::Session session(cluster_target(arguments), false);
  const app::Submitted submitted = [&] {
    const SharedReads sharing;
    const app::SubmitOptions options = gcluster_options(arguments, session);
    return app::submit(session, change_options(arguments), options);
  }();
  if (!submitted.run || (!arguments.has("timeout") && !arguments.has("await-job-completion"))) {
    return report_submission(arguments, submitted);
  }
  if (!arguments.wants_json()) report_submission(arguments, submitted);
  const app::Verdict verdict =
      app::wait_for_workload(session, submitted.run->name_space,
                             submitted.run->is_gone ? submitted.run->id : name, 1s * timeout);
  const ExitCode exit_code = report_verdict(verdict);
  // The wait has told each status, the last one too.
  print_result(arguments, verdict_json(verdict), "");
  return exit_code;
}

}  // namespace

Command job_submit() {
  Flags flags;
  for (const Row& row : spellings)
    flags.push_back({row.name, row.value, row.help, row.fallback, {}, row.alias});
  flags.push_back({"image-repository", "NAME", "Where to push (default GCLUSTER_IMAGE_REPO's)"});
  flags.push_back(include_flag());
  flags.push_back(notify_flag());
  flags.push_back(
      {.name = "cpu-affinity", .value = "RULE", .help = "gcluster ignores it too", .idle = true});
  return {"job submit", "`workload create`, with gcluster's flags and defaults",
          as_gcluster(flags + dependency_flags() + pipeline_flags() + supervisor_flags() +
                      workload_flags() + change_flags()),
          run_job_submit};
}

}  // namespace slipway::cli
