#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/catalog/device.hpp"
#include "model/plan/paths.hpp"

namespace slipway::workload {

inline const std::string usual_account = "xpk-sa";
inline const std::string usual_scheduler = "default-scheduler";
// The replicated job of the slices, which is part of each host's name.
inline const std::string xpk_job = "slice-job";
inline const std::string gcluster_job = "main-job";
// GKE's managed ML diagnostics takes up the JobSets that have it.
inline const std::string diagnostics_label = "managed-mldiagnostics-gke";
// The volume of each Mount is named with this and a number.
inline const std::string mount_prefix = "mount-";

struct Variable {
  std::string name;
  std::string value;
};

struct SecretVariable {
  std::string name;
  std::string secret;
  std::string key;
};

// Something to mount, other than an attached Storage.
struct Mount {
  enum class Source { bucket, claim, host_path, secret, config_map, filestore };
  Source source = Source::claim;
  // A bucket's name may go on with a folder in it.
  std::string name;
  std::string path;
  bool is_read_only = true;
  // Only the init containers see it.
  bool is_for_init = false;
  // A bucket's: "training", "checkpointing", "serving" or nothing; FUSE's options; the driver's
  // attributes.
  std::string profile;
  std::vector<std::string> options;
  StringMap attributes;
  // A Filestore instance's: its IP address once that is known, and the path that it exports.
  std::string server;
  std::string share;

  std::string bucket() const { return name.substr(0, name.find('/')); }
  std::string folder_in_bucket() const {
    return name.contains('/') ? name.substr(name.find('/') + 1) : "";
  }
  bool can_be_written() const { return source != Source::secret && source != Source::config_map; }
};

// What Storages add to a pod, as Kubernetes writes it.
struct Attachments {
  Json volumes;
  Json mounts;
  StringMap annotations;
};

// The capacity type of the nodes that GKE creates for a workload.
struct Purchase {
  enum class Type { unstated, on_demand, spot, flex_start, reservation };
  Type type = Type::unstated;
  // The node labels that name the reservation.
  StringMap reservation;
};

struct Pathways {
  bool is_headless = false;
  // One day's build, as Google's release notes of 9 November 2026 describe the tags. Under a tag
  // that moves, a worker that is replaced could get another build than its head has.
  std::string proxy_image =
      "us-docker.pkg.dev/cloud-tpu-v2-images/cloud-pathways/proxy_server:20261117-jax_0.12.0.1";
  std::string server_image =
      "us-docker.pkg.dev/cloud-tpu-v2-images/cloud-pathways/server:20261117-jax_0.12.0.1";
  // Empty for the server's.
  std::string worker_image;
  std::string colocated_python_image;
  std::string scratch = "gs://cloud-pathways-staging/tmp";
  std::vector<std::string> proxy_arguments;
  std::vector<std::string> server_arguments;
  std::vector<std::string> worker_arguments;
  std::vector<Variable> proxy_variables;
  std::vector<Variable> server_variables;
  std::vector<Variable> worker_variables;
  int elastic_slices = 0;
  int max_slice_restarts = 1;
  // Empty lets the head go anywhere.
  std::string head_pool = plan::pathways_pool_name;
  // It is used where the cluster has this pool and not that one.
  std::string other_head_pool;
  Json head_patch;
};

// The part of a workload that its cluster decides.
struct Site {
  Slicing slicing = Slicing::none;
  // The shape of the slices that a sub-slice is cut from.
  std::string parent_topology;
  // Beyond the hardware's own labels.
  StringMap selectors;
  // Taints of the nodes beyond the hardware's own, by key.
  std::vector<std::string> taints;
  // Kueue chooses the nodes, by topology-aware scheduling.
  bool has_topology = false;
  // The Network objects of the extra NICs, in the order of their interfaces.
  std::vector<std::string> networks;
  // The extra NICs are claimed through DRA instead.
  bool claims_nics = false;
  // How many, if the pools name fewer networks than the machine could have. Otherwise zero.
  int most_nics = 0;
  bool has_compute_domains = false;
  bool is_autopilot = false;
  // The ephemeral storage of a main container that asks for none; empty for no limit.
  std::string scratch_space;
  bool has_gvisor = false;
  // Its queue forbids privileges, the host's network and the host's folders.
  bool is_confined = false;
  // See decide/workload/team_priority.hpp.
  bool has_team_priority = false;
  // Before GKE 1.28, an unprivileged container must raise its own limit on locked memory.
  bool limits_locked_memory = false;
};

// Parts of a pod in Kubernetes' own terms, as a file or a preset wrote them. They are added to what
// slipway builds: lists are joined, and an entry takes the place of one with the same name.
struct Additions {
  // To each main container.
  Json container;
  // To the pod template, with `metadata` and `spec`.
  Json pod;
  // Containers that run before the main one, and beside it. They get its volumes too.
  Json init;
  Json sidecars;

  bool operator==(const Additions&) const = default;
};

// A second mount of a volume that is mounted already, with a subPath.
struct Alias {
  // Where that volume is mounted, and the folder in it, which is made if need be.
  std::string mount_path;
  std::string folder;
  std::string path;
};

// What sets one trial of a sweep apart.
struct Trial {
  // The program and its arguments, as the kubelet would take them.
  std::vector<std::string> words;
  std::vector<Variable> variables;
  // The swept values, by name.
  Json params;
};

struct Sweep {
  std::vector<Trial> trials;
  int concurrency = 1;
  // How many may fail before the rest are given up; negative for any number.
  int most_failures = -1;
  // The trials have no words of their own, and get their params as variables.
  bool sets_variables = false;
};

// What torch.distributed needs to know. Each pod is one node.
struct Torch {
  // torchrun's processes on each node: a number, "auto", "cpu" or "gpu". Empty for one per GPU.
  std::string processes;
  // The first pod's additions, if they differ from those of the others.
  std::optional<Additions> master;
};

// How restarts in place are taken from JobSet's allowance.
enum class RestartCounting {
  by_controller,
  // A share is set aside for the first pods, which JobSet tells from later ones.
  by_share,
  // It cannot be done, so every restart is JobSet's.
  not_at_all,
};

struct Supervising {
  bool is_off = false;
  bool restarts_in_place = true;
  // Seconds, or "auto". Empty only reports a stall.
  std::string hang_timeout;
  // How long the pods stay unused once the command has ended for good.
  std::optional<std::int64_t> keep_seconds;
  RestartCounting counting = RestartCounting::by_controller;
  // The one that holds the program. Without one, as for a probe, there is no supervisor.
  std::string config_map;
};

// What the command needs installed. Empty text asks for none, whatever a file or a preset says.
struct Dependencies {
  // FILE or FILE[EXTRAS]. A relative path starts in the shipped folder.
  std::optional<std::string> requirements;
  // Empty for the one that the image declares.
  std::string python;
  bool is_refreshed = false;
  // Shell text that each container runs first.
  std::optional<std::string> setup;

  bool has_setup() const { return !setup.value_or("").empty(); }
};

enum class Kind { job, pathways, service };

// What to run, however it was asked for. One builder turns it into Kubernetes objects.
struct Spec {
  Kind kind = Kind::job;
  std::string name;
  std::string name_space = "default";
  // For GPUs, `device.hosts` is the number of nodes. Only gcluster's jobs have several such slices.
  Device device;
  int slices = 1;
  // Its pods take only what they ask for, on any node that the queue gives them. Then `device` is
  // no row of the catalog: it has a name, a kind, `hosts` pods and `chips_per_host` GPUs in each.
  bool shares_hosts = false;
  std::string image;
  std::vector<std::string> pull_secrets;
  // Bash text.
  std::string command;
  // Instead of that, `additions.container` or the image says what runs, with no shell round it.
  bool has_own_program = false;
  // In order, since a value may refer to an earlier one.
  std::vector<Variable> variables;
  std::vector<SecretVariable> secret_variables;
  std::string container = "jax-tpu";
  // On each host.
  int containers = 1;
  // The cpu and memory of each container.
  StringMap requests;

  // Empty where the cluster has no priority classes.
  std::string priority = "medium";
  // Empty for the namespace's usual one.
  std::string queue;
  int max_restarts = 0;
  // Beyond those that always restart.
  std::set<int> restart_exit_codes;
  // Any failure is worth one of those restarts, whatever its exit code.
  bool restarts_on_any_code = false;
  // Negative to keep it until it is deleted.
  int ttl_seconds = 43200;
  int grace_seconds = 30;
  // Zero for no limit.
  int most_seconds = 0;
  Supervising supervising;

  std::string scheduler = usual_scheduler;
  StringMap node_selectors;
  // A taint's key, and its value or nothing for any.
  StringMap tolerations;
  // Empty for the one that the slices' pools name.
  std::string workload_policy;
  Purchase purchase;

  std::string service_account;
  bool is_privileged = true;
  bool uses_host_network = true;
  StringMap labels;
  // For the JobSet or the Deployment, and not for its pods.
  StringMap object_annotations;
  std::vector<Mount> mounts;
  // Attached Storages to mount, beside the auto-mounted ones.
  std::vector<std::string> storages;
  std::vector<Alias> aliases;
  Attachments attachments;
  // Where checkpoints go in memory; empty for nowhere.
  std::string ram_disk;
  bool has_checkpoint_tiers = false;
  bool has_debug_logs = false;
  bool shows_stack_traces = false;
  // The gs:// folder for XLA's dumps.
  std::string dump_folder;
  // Applied last, to the template of the pods that hold the chips.
  Json patch;
  // The Vertex experiment that its metrics go to; empty for none.
  std::string experiment;

  Additions additions;
  // Where the shipped folder is to appear, if it is not shipped in `image` itself, and the image
  // that holds it instead.
  std::string uploads_folder;
  std::string uploads_image;
  // Its trials are single pods, which run as one Indexed Job.
  std::optional<Sweep> sweep;
  // Its trials are runs of their own, and the rest of the spec describes each of them.
  std::optional<Sweep> sweep_of_runs;
  std::optional<Torch> torch;

  Pathways pathways;
  // Where gcluster and xpk build a job differently, it is built as gcluster's scripts expect.
  bool follows_gcluster = false;
  std::string submitter;
  Site site;
  Dependencies dependencies;

  bool runs_command() const { return kind != Kind::pathways || !pathways.is_headless; }
  bool is_gpu() const { return device.kind == DeviceKind::gpu; }
  // Its GPUs use GPUDirect, through NICs of their own.
  bool has_fabric() const { return is_gpu() && device.has_network_profile; }
  bool has_plain_gpus() const { return is_gpu() && !has_fabric(); }
  bool has_master() const { return torch && torch->master; }
  const std::string& job_name() const { return follows_gcluster ? gcluster_job : xpk_job; }
  // Its `requests` are all that its pods ask for, and are no limits.
  bool takes_part_of_hosts() const { return follows_gcluster && !requests.empty(); }
  // The larger shape that its selectors name for a sub-slice to be cut from; usually empty.
  std::string chosen_parent() const;
};

// Throws a usage error.
void validate(const Spec& spec);

}  // namespace slipway::workload
