#include "decide/workload/supervision.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "decide/workload/additions.hpp"
#include "decide/workload/parts.hpp"
#include "decide/workload/pod.hpp"
#include "decide/workload/runs/status.hpp"
#include "decide/workload/sweeps/objects.hpp"
#include "model/k8s/rerun.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::workload {
namespace {

const std::string program_volume = "slipway-supervisor";
const std::string program_folder = "/.slipway-supervisor";
const std::string state_volume = "slipway-state-";
using k8s::state_folder;
// The flags that `supervise_again` may change, which are therefore not in the script.
const std::string flags_variable = "SLIPWAY_SUPERVISOR_FLAGS";
const std::string execution_variable = "SLIPWAY_EXECUTION";

// Whatever is wrong with the supervisor, the command runs, and only once. Where the image can
// hash, bytes that somebody else stored under the ConfigMap's name never do. The supervisor's
// two exit codes mean something to JobSet, so a command's own become another that restarts.
// A pod that is stopped once all workers have finished has succeeded.
// After a rerun, only the supervisor has the run's code, which is put in place before any setup.
constexpr std::string_view supervising = R"sh(_own= _done= _rerun={reruns}/$SLIPWAY_RUN_ID
without() {{ echo "slipway: the command runs without the supervisor, $1" >&2; false; }}
can_supervise() {{
  [ -w {state} ] || return
  [ -e {program} ] || without 'as ConfigMap {map} is missing' || return
  case $({{ {tools}sha256sum <{program}; }} 2>/dev/null) in ''|{digest}*) ;; *) false ;; esac ||
    without 'as ConfigMap {map} holds something else' || return
  {program} --check >/dev/null 2>&1 || without 'which cannot execute here'
}}
supervise() {{
  if can_supervise; then
    run {program} --state {state} --reruns "$_rerun" {arguments} ${flags} -- "$@"
    if [ -n "$_stopped" ]; then
      {{ read -r _x _x <{state}/result; }} 2>/dev/null && [ "$_x" = 1 ] && _code=0
      return 0
    elif [ -s {state}/result ]; then
      read -r _own _done <{state}/result
      [ "$_code" != 0 ] || _own=
      [ "$_done" = 1 ] || _done=
      return 0
    elif [ -s {state}/group ]; then
      read -r _group <{state}/group
      kill -KILL "-$_group" 2>/dev/null
      echo 'slipway: the supervisor was killed, so this worker ends, which uses no restart' >&2
      _code={infrastructure}
      return 0
    fi
    without 'which did not start it'
  fi
  if [ -f "$_rerun" ]; then
    echo 'slipway: this pod lacks the code of the last rerun, and will not run the old' >&2
    _code=1
    return 0
  fi
  run "$@"
  case $_code in {exhausted}|{infrastructure}) _own=$_code _code=255 ;; esac
}}
[ ! -f "$_rerun" ] || {{ can_supervise && {program} --rerun unpack "$_rerun"; }} 2>/dev/null
)sh";

// libtpu logs its diagnosis of a hang as an error, and passes only what is fatal to stderr. A value
// in the pod would replace the image's.
constexpr std::string_view showing_tpu_errors =
    "export TPU_STDERR_LOG_LEVEL=\"${TPU_STDERR_LOG_LEVEL-2}\"\n";

std::string digest_in(const std::string& map_name) {
  return map_name.substr(map_name.rfind('-') + 1);
}

// A sweep's trials are on their own, and Pathways' workers must restart with their head.
bool works_alone(const Spec& spec) { return spec.sweep || spec.kind == Kind::pathways; }

std::string place_in_group(const Spec& spec) {
  const bool has_master = spec.has_master();
  const int jobs = works_alone(spec) ? 1 : has_master ? spec.device.hosts : spec.slices;
  const int pods = works_alone(spec) || has_master ? 1 : spec.device.hosts;
  const std::string leader =
      fmt::format("{0}-{1}-0-0.{0}", name_in_shell(spec), has_master ? "master" : spec.job_name());
  return fmt::format("--leader {} --jobs {} --pods {} --containers {} --job {} --index {}",
                     jobs * pods == 1 ? "127.0.0.1" : leader, jobs, pods, spec.containers,
                     jobs == 1 ? "0" : "\"$SLIPWAY_JOB\"",
                     pods == 1 ? "0" : "\"$JOB_COMPLETION_INDEX\"");
}

std::string restart_rules(const Spec& spec) {
  std::string words =
      fmt::format("--grace {} --max-restarts {}", spec.grace_seconds, spec.max_restarts);
  const std::set<int>& codes = spec.restart_exit_codes;
  const bool has_all = std::distance(codes.lower_bound(1), codes.lower_bound(127)) == 126;
  if (spec.sweep || spec.restarts_on_any_code || has_all) return words + " --restart-on any";
  return codes.empty() ? words : fmt::format("{} --restart-on {}", words, fmt::join(codes, ","));
}

// Adds a flag to the container's, in the place of an earlier one of that name.
void set_flag(Json& container, const std::string& flag, const std::string& value = "") {
  const auto before = decode<k8s::EnvVar>(entry_named(container["env"], flags_variable));
  std::vector<std::string> words = split(before.value.value_or(""), ' ');
  std::erase(words, "");
  if (const auto found = std::ranges::find(words, flag); found != words.end())
    words.erase(found, std::min(found + (value.empty() ? 1 : 2), words.end()));
  words.push_back(value.empty() ? flag : flag + " " + value);
  add_to(container["env"], one(literal(flags_variable, joined(words, " "))));
}

void set_choices(Json& container, const Supervising& chosen) {
  if (!chosen.restarts_in_place) set_flag(container, "--no-restart-in-place");
  if (!chosen.hang_timeout.empty()) set_flag(container, "--hang-timeout", chosen.hang_timeout);
  if (chosen.keep_seconds)
    set_flag(container, "--keep-alive", std::to_string(*chosen.keep_seconds));
}

Error cannot_keep_alive(const std::string& cause) {
  return usage_error("cannot use --keep-alive", cause, "leave it out");
}

const std::string trials_take_turns = "a sweep's next trials need the chips";

// The kubelet divides 12 KiB among the termination messages of all of a pod's containers.
std::size_t share_of_messages(const Json& pod, const Json& patch) {
  std::set<std::string> names;
  for (const Json* part : {&pod, &patch}) {
    const k8s::PodSpec read = decode<k8s::PodTemplate>(*part).spec;
    for (const auto* list : {&read.containers, &read.init_containers}) {
      for (const k8s::Container& container : *list) names.insert(container.name);
    }
  }
  // GKE adds up to two for Cloud Storage FUSE.
  const bool has_fuse = !decode<k8s::Object>(pod).annotation("gke-gcsfuse/volumes").empty();
  return (std::size_t{12} << 10) / (names.size() + (has_fuse ? 2 : 0));
}

// Those that what was `chosen` leaves no use for.
void drop_own_volumes(Json& list, const Supervising& chosen) {
  if (!list.is_array()) return;
  std::erase_if(list.get_ref<Json::array_t&>(), [&](const Json& entry) {
    const std::string name = decode<k8s::Named>(entry).name;
    if (name == k8s::rerun_volume) return chosen.is_off || !chosen.restarts_in_place;
    return chosen.is_off && (name == program_volume || name.starts_with(state_volume));
  });
}

}  // namespace

std::string supervisor_map_name(std::string_view architecture, std::string_view sha256) {
  return fmt::format("slipway-supervisor-{}-{}", architecture, sha256.substr(0, 32));
}

std::string architecture_in(const std::string& map_name) {
  return map_name.contains("-arm64-") ? "arm64" : "amd64";
}

std::string supervisor_architecture(const Spec& spec) {
  if (spec.kind == Kind::pathways) return "amd64";
  const bool selects_arm = value_of(spec.node_selectors, "kubernetes.io/arch") == "arm64";
  return selects_arm ? "arm64" : spec.device.architecture;
}

std::string why_unsupervised(const Spec& spec) {
  if (spec.supervising.is_off) return "--no-supervisor leaves the supervisor out";
  if (spec.kind == Kind::service) return "a service has no supervisor";
  if (!spec.runs_command()) return "a headless workload runs no command";
  const Json& patch = spec.kind == Kind::pathways ? spec.pathways.head_patch : spec.patch;
  for (const std::string& name : container_names(spec)) {
    if (entry_named(field(patch, {"spec", "containers"}), name).contains("command"))
      return "the patch replaces the script that starts the supervisor";
  }
  return "";
}

bool is_supervised(const Spec& spec) {
  // Offline, an image's entry point is unknown, and so has no wrapper round it.
  const bool is_wrapped =
      !spec.has_own_program || spec.sweep ||
      (spec.additions.container.contains("command") &&
       (!spec.has_master() || spec.torch->master->container.contains("command")));
  return !spec.supervising.config_map.empty() && is_wrapped && why_unsupervised(spec).empty();
}

bool takes_reruns(const Spec& spec) {
  return is_supervised(spec) && spec.supervising.restarts_in_place && !works_alone(spec) &&
         !spec.sweep_of_runs;
}

void check_keep_alive(const Spec& spec) {
  if (!spec.supervising.keep_seconds) return;
  if (spec.sweep || spec.sweep_of_runs) throw cannot_keep_alive(trials_take_turns);
  if (const std::string why = why_unsupervised(spec); !why.empty()) throw cannot_keep_alive(why);
}

// A sweep of runs cannot do without the controller anyway.
bool counts_restarts_itself(const Spec& spec) {
  return spec.max_restarts > 0 && takes_reruns(spec);
}

// JobSet needs some too, for the failures that take the supervisor with them.
int own_restarts(const Spec& spec) {
  return spec.supervising.counting == RestartCounting::by_share ? spec.max_restarts / 2 : 0;
}

std::string supervising_script(const Spec& spec, const std::string& container, const Shell& shell) {
  if (!is_supervised(spec)) return "";
  const std::vector<std::string> names = container_names(spec);
  const std::string arguments =
      fmt::format("{} --container {} {}", place_in_group(spec),
                  std::ranges::find(names, container) - names.begin(), restart_rules(spec));
  const std::string& map = spec.supervising.config_map;
  const bool has_libtpu = spec.device.kind == DeviceKind::tpu && spec.kind != Kind::pathways;
  return std::string(has_libtpu ? showing_tpu_errors : "") +
         fmt::format(supervising, fmt::arg("program", program_folder + "/" + supervisor_key),
                     fmt::arg("state", state_folder), fmt::arg("map", map),
                     fmt::arg("reruns", k8s::rerun_folder), fmt::arg("digest", digest_in(map)),
                     fmt::arg("tools", shell.tools), fmt::arg("arguments", arguments),
                     fmt::arg("flags", flags_variable),
                     fmt::arg("exhausted", k8s::exit_restarts_exhausted),
                     fmt::arg("infrastructure", k8s::exit_infrastructure_failed));
}

void add_supervisor(Json& pod, const Spec& spec, const Json& patch) {
  if (!is_supervised(spec)) return;
  Supervising chosen = spec.supervising;
  chosen.restarts_in_place &= !works_alone(spec);
  const std::size_t share = share_of_messages(pod, patch);
  const Json source = {{"name", chosen.config_map}, {"optional", true}, {"defaultMode", 0555}};
  Json volumes = one({{"name", program_volume}, {"configMap", source}});
  for (Json& container : pod["spec"]["containers"]) {
    // It is in memory, since the root may be read-only and the node's disk may fill up.
    const std::string own = state_volume + std::to_string(volumes.size());
    volumes.push_back({{"name", own}, {"emptyDir", {{"medium", "Memory"}}}});
    mount(container, program_volume, program_folder, true);
    mount(container, own, state_folder);
    add_to(container["env"], Json::array({from_label("SLIPWAY_RUN_ID", "jobset-uid"),
                                          from_field("SLIPWAY_POD", "metadata.name"),
                                          from_field("SLIPWAY_NODE", "spec.nodeName")}));
    if (takes_reruns(spec)) mount(container, k8s::rerun_volume, k8s::rerun_folder, true);
    if (chosen.counting != RestartCounting::by_controller)
      set_flag(container, "--own-restarts", std::to_string(own_restarts(spec)));
    if (own_restarts(spec) > 0)
      add_to(container["env"], one(from_annotation(execution_variable, "execution-attempt")));
    set_choices(container, chosen);
    if (share < 4096) set_flag(container, "--report-bytes", std::to_string(share));
  }
  if (takes_reruns(spec)) {
    const Json reruns = {{"name", k8s::rerun_map_name(spec.name)}, {"optional", true}};
    volumes.push_back({{"name", k8s::rerun_volume}, {"configMap", reruns}});
  }
  add_to(pod["spec"]["volumes"], volumes);
}

void supervise_again(Json& job_set, const Supervising& chosen) {
  const auto earlier = decode<k8s::Object>(job_set);
  if (chosen.keep_seconds && earlier.annotation(kind_annotation) == "sweep")
    throw cannot_keep_alive(trials_take_turns);
  if (!k8s::is_supervised(earlier)) {
    if (chosen.keep_seconds) throw cannot_keep_alive('"' + earlier.name + "\" has no supervisor");
    if (chosen.hang_timeout.empty()) return;
    throw usage_error("cannot use --hang-timeout", '"' + earlier.name + "\" has no supervisor",
                      "submit it again as it was first submitted, with that flag");
  }
  const std::string digest = digest_in(earlier.annotation(k8s::annotation::supervisor));
  const std::string ours = digest_in(chosen.config_map);
  if (digest.size() == ours.size())
    job_set = parse_json(replace_all(compact_json(job_set), digest, ours), "a record");
  if (chosen.is_off) job_set["metadata"]["annotations"].erase(k8s::annotation::supervisor);
  const auto all_restarts = parse_integer(earlier.annotation(k8s::annotation::max_restarts));
  if (all_restarts && (chosen.is_off || !chosen.restarts_in_place))
    job_set["spec"]["failurePolicy"]["maxRestarts"] = *all_restarts;
  for (Json& job : job_set["spec"]["replicatedJobs"]) {
    Json& pod = job["template"]["spec"]["template"]["spec"];
    for (Json& container : pod["containers"]) {
      if (!std::ranges::contains(mounts_of(container), state_folder, &k8s::VolumeMount::path))
        continue;
      set_choices(container, chosen);
      drop_own_volumes(container["volumeMounts"], chosen);
    }
    if (pod.contains("volumes")) drop_own_volumes(pod["volumes"], chosen);
  }
}

}  // namespace slipway::workload
