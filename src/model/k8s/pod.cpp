#include "model/k8s/pod.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::k8s {
namespace {

bool is_met(const SelectorRequirement& requirement, const StringMap& labels) {
  const bool is_present = labels.contains(requirement.key);
  const std::string& value = value_of(labels, requirement.key);
  const bool is_listed = is_present && std::ranges::contains(requirement.values, value);
  const std::string& operation = requirement.operation;
  if (operation == "In") return is_listed;
  if (operation == "NotIn") return !is_listed;
  if (operation == "Gt" || operation == "Lt") {
    const auto number = parse_integer(value);
    const auto bound = parse_integer(requirement.values.empty() ? "" : requirement.values.front());
    return number && bound && (operation == "Gt" ? *number > *bound : *number < *bound);
  }
  return (operation == "DoesNotExist") != is_present;
}

}  // namespace

bool Selector::matches(const StringMap& labels) const {
  return std::ranges::includes(labels, match_labels) &&
         std::ranges::all_of(match_expressions, [&](const auto& it) { return is_met(it, labels); });
}

double Container::requested(const std::string& resource) const {
  return requests.contains(resource) ? requests[resource] : limits[resource];
}

double PodSpec::requested(const std::string& resource) const {
  // An init container runs alone, beside the sidecars that started before it.
  double running = 0;
  double starting = 0;
  for (const Container& container : init_containers) {
    starting = std::max(starting, running + container.requested(resource));
    if (container.restart_policy == "Always") running += container.requested(resource);
  }
  for (const Container& container : containers) running += container.requested(resource);
  return std::max(starting, running) + overhead[resource];
}

std::int64_t PodSpec::chips() const {
  return static_cast<std::int64_t>(requested(tpu_resource) + requested(gpu_resource));
}

const Container& PodSpec::main_container() const {
  static const Container none;
  // xpk runs its stack trace sidecar as the first ordinary container.
  const auto is_main = [](const Container& it) { return it.name != "stacktrace-explorer"; };
  const Container* found = first_passing(containers, is_main);
  return found == nullptr ? none : *found;
}

bool PodSpec::tolerates(const Taint& taint) const {
  return taint.effect == "PreferNoSchedule" ||
         std::ranges::any_of(tolerations, [&](const Toleration& it) {
           return (it.key.empty() || it.key == taint.key) &&
                  (it.effect.empty() || it.effect == taint.effect) &&
                  (it.operation == "Exists" || it.value == taint.value);
         });
}

bool PodSpec::has_affinity_for(const StringMap& node_labels) const {
  return node_affinity.empty() || std::ranges::any_of(node_affinity, [&](const Selector& term) {
           return term.matches(node_labels);
         });
}

std::int64_t attempt_of(const Pod& pod) {
  return parse_integer(pod.label(label::restart_attempt)).value_or(0);
}

}  // namespace slipway::k8s
