#include "decide/workload/spec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/sweeps/objects.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/object.hpp"

namespace slipway::workload {
namespace {

std::size_t longest_name(const Spec& spec) {
  // Each pod has the label NAME-pathways-head-0-0.NAME, which must fit in 63 characters.
  if (spec.kind == Kind::pathways) return 22;
  // So must a pod's name, NAME-JOB-SLICE-WORKER-xxxxx.
  const auto suffix =
      fmt::format("-{}-{}-{}-xxxxx", spec.job_name(), spec.slices - 1, spec.device.hosts - 1);
  return std::min<std::size_t>(40, 63 - suffix.size());
}

void check_command(const Spec& spec) {
  if (trim(spec.command).empty()) {
    throw usage_error("there is nothing to run", "--command is empty",
                      "give one, such as --command 'python train.py'");
  }
  if (!is_utf8(spec.command)) {
    throw usage_error("--command is not UTF-8 text", "Kubernetes cannot carry other bytes",
                      "encode them, with base64 for example");
  }
}

void check_requests(const Spec& spec) {
  for (const auto& [resource, amount] : spec.requests) {
    const double number = k8s::parse_quantity(amount).value_or(0);
    const bool is_cpu = resource == "cpu";
    const std::string what = fmt::format("cannot use --{} \"{}\"", resource, amount);
    // Memory without a unit is bytes, and with "m" thousandths of one.
    if (number < (is_cpu ? 0.001 : 4 << 20)) {
      throw usage_error(what, is_cpu ? "it must be a number of CPUs" : "it must be 4Mi or more",
                        is_cpu ? "write it as 10 or 500m" : "write it with a unit, as 400Gi");
    }
    if (is_cpu && spec.device.kind == DeviceKind::cpu && !spec.shares_hosts &&
        number >= spec.device.chips_per_host) {
      throw usage_error(what,
                        fmt::format("a {} has {}, and its own services need some",
                                    spec.device.machine_type, spec.device.chips_per_host),
                        "ask for fewer");
    }
  }
}

void check_variables(const Spec& spec) {
  const auto secret =
      std::ranges::to<std::set>(list_of(spec.secret_variables, &SecretVariable::name));
  for (const Variable& variable : spec.variables) {
    if (!secret.contains(variable.name)) continue;
    throw usage_error(variable.name + " is set twice", "it is both a variable and a secret",
                      "leave one of them out");
  }
  if (spec.dump_folder.empty() || spec.dump_folder.starts_with("gs://")) return;
  throw bad_flag("debug-dump-gcs", spec.dump_folder, "it is not in Cloud Storage",
                 "write it as gs://BUCKET/FOLDER");
}

void check_mount_count(const Spec& spec) {
  constexpr std::size_t most_mounts = 500;
  const std::size_t count = spec.mounts.size() + spec.storages.size();
  if (count <= most_mounts) return;
  throw usage_error(fmt::format("cannot mount {} volumes", count),
                    fmt::format("the limit is {}", most_mounts),
                    "mount a folder that holds several of them");
}

void check_labels(const Spec& spec) {
  for (const auto& [key, value] : spec.labels) {
    const bool is_reserved = key == k8s::label::workload || key == k8s::label::queue ||
                             key.starts_with("jobset.sigs.k8s.io/");
    if (!is_reserved) continue;
    throw usage_error("cannot set the label " + key, "slipway, Kueue or JobSet sets it",
                      "use another key; --queue chooses the queue");
  }
  if (spec.shares_hosts) return;
  for (const auto& [key, value] : node_labels(spec.device)) {
    if (!spec.node_selectors.contains(key) || spec.node_selectors.at(key) == value) continue;
    if (key == node_label::tpu_topology && !spec.chosen_parent().empty()) continue;
    throw usage_error(fmt::format("cannot select {}={}", key, spec.node_selectors.at(key)),
                      fmt::format("{} nodes have the value {}", spec.device.name, value),
                      "leave that selector out, or choose another type");
  }
}

void check_pathways(const Spec& spec) {
  if (pathways_instance_type(spec.device).empty()) {
    const auto runs_it = [](const MachineSeries& series) { return !series.pathways_type.empty(); };
    throw usage_error(
        "cannot run Pathways on " + spec.device.name,
        fmt::format("it needs TPU {} or later", std::ranges::find_if(all_series(), runs_it)->title),
        "choose another --tpu-type, or use `slipway workload create`");
  }
  if (spec.pathways.elastic_slices > spec.slices) {
    throw usage_error(fmt::format("cannot use --elastic-slices {}", spec.pathways.elastic_slices),
                      "the workload has only " + count_of(spec.slices, "slice"),
                      "give the number of slices that may be lost");
  }
}

}  // namespace

std::string Spec::chosen_parent() const {
  const std::string& shape = value_of(node_selectors, node_label::tpu_topology);
  return follows_gcluster && chips_in_topology(shape) > device.chips() ? shape : "";
}

void validate(const Spec& spec) {
  k8s::check_name("workload", spec.name, longest_name(spec) - trial_suffix_size(spec));
  k8s::check_label_name("container", spec.container);
  if (spec.runs_command() && !spec.has_own_program) check_command(spec);
  check_requests(spec);
  check_variables(spec);
  check_mount_count(spec);
  check_labels(spec);
  check_sweep(spec);
  if (spec.kind == Kind::pathways) check_pathways(spec);
}

}  // namespace slipway::workload
