// A run's container, environment, volumes, connections and sidecars, as parts of a pod.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "decide/image/reference.hpp"
#include "decide/workload/additions.hpp"
#include "decide/workload/parse.hpp"
#include "decide/workload/parts.hpp"
#include "decide/workload/shell.hpp"
#include "formats/polyaxon/lowering.hpp"
#include "formats/polyaxon/schema.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/object.hpp"

namespace slipway::polyaxon {
namespace {

using workload::add_to;
using workload::Additions;
using workload::Spec;

// Linux starts no program with a longer argument or variable.
constexpr std::size_t longest_word = (std::size_t{128} << 10) - 1024;

// Runs a check that was written for flags, and reports its error at the node's place in the file.
// A null node passes.
template <class Check>
void check_at(const Node& node, const std::string& what, Check check) {
  try {
    if (!node.is_null()) check();
  } catch (const Error& error) {
    node.refuse("cannot use this " + what, error.cause(), "correct it");
  }
}

std::string word_of(const Node& node) {
  if (node.text().size() > longest_word) {
    node.refuse("this text is too long", "an argument or a variable may have 127 KiB",
                "ship it as a file, with -u");
  }
  return kubelet_text(node);
}

Json without_nulls(Json value) {
  if (!value.is_structured()) return value;
  if (value.is_object()) {
    std::erase_if(value.get_ref<Json::object_t&>(),
                  [](const auto& it) { return it.second.is_null(); });
  }
  for (Json& part : value) part = without_nulls(std::move(part));
  return value;
}

Json variables_of(const Node& env) {
  Json list = Json::array();
  for (const Node& variable : env.children) {
    Json entry = without_nulls(to_json(variable));
    const std::string& name = variable["name"].text();
    if (name.empty() || name.contains('=') ||
        (variable.has("value") && variable.has("valueFrom"))) {
      variable.refuse("cannot use this variable",
                      "it needs a name without =, and only one of value and valueFrom",
                      "correct it");
    }
    if (variable.has("value")) entry["value"] = word_of(variable["value"]);
    list.push_back(std::move(entry));
  }
  Json distinct = Json::array();
  add_to(distinct, list);
  return distinct;
}

void check_amounts(const Node& resources) {
  for (const char* side : {"requests", "limits"}) {
    for (const Node& amount : resources[side].children) {
      if (amount.is_null()) continue;
      const auto number = k8s::parse_quantity(amount.scalar);
      if (!number || *number < 0) {
        amount.refuse("cannot use this amount of " + amount.key, "it is not a quantity",
                      "write it as 2, 500m or 4Gi");
      }
      if (*number > k8s::parse_quantity(resources["limits"][amount.key].scalar).value_or(*number)) {
        amount.refuse("cannot request this much " + amount.key, "it is more than the limit",
                      "raise the limit");
      }
    }
  }
}

void take_labels(const Node& labels, StringMap& result) {
  for (const Node& label : labels.children) {
    if (label.is_null()) continue;
    check_at(label, "label",
             [&] { workload::parse_labels("label", {label.key + "=" + label.text()}); });
    result[label.key] = label.text();
  }
}

void take_name(const Node& name, std::string& value) {
  check_object_name(name);
  if (!name.is_null()) value = name.text();
}

void take_environment(const Node& environment, Json& pod, Spec& spec) {
  take_labels(environment["labels"], spec.labels);
  take_labels(environment["nodeSelector"], spec.node_selectors);
  take_name(environment["serviceAccountName"], spec.service_account);
  take_name(environment["schedulerName"], spec.scheduler);
  take_name(environment["priorityClassName"], spec.priority);
  if (environment.has("hostNetwork")) spec.uses_host_network = environment["hostNetwork"].is_true();
  for (const Node& secret : environment["imagePullSecrets"].children) {
    if (std::ranges::contains(spec.pull_secrets, secret.text())) continue;
    take_name(secret, spec.pull_secrets.emplace_back());
  }
  const std::string fixed_policy = spec.kind == workload::Kind::service ? "Always" : "Never";
  if (const Node& policy = environment["restartPolicy"];
      !policy.is_null() && policy.text() != fixed_policy) {
    policy.refuse(fmt::format("restartPolicy {} is not supported", policy.text()),
                  "for this kind of run it is " + fixed_policy,
                  "leave it out; termination.maxRetries restarts a job");
  }
  for (const Node& annotation : environment["annotations"].children) {
    if (!annotation.is_null()) pod["metadata"]["annotations"][annotation.key] = annotation.text();
  }
  for (const char* key : {"affinity", "tolerations", "hostAliases", "securityContext", "hostPID",
                          "dnsPolicy", "dnsConfig"}) {
    if (environment.has(key)) pod["spec"][key] = without_nulls(to_json(environment[key]));
  }
}

void check_mounts(const Node& container, const Json& pod) {
  const auto names = list_of(field(pod, {"spec", "volumes"}),
                             [](const Json& volume) { return text_field(volume, {"name"}); });
  for (const Node& mount : container["volumeMounts"].children) {
    const std::string& name = mount["name"].text();
    if (std::ranges::contains(names, name)) continue;
    mount.refuse("there is no volume " + name, nearest_or(name, names, "the run has none"),
                 "add it under `volumes`; a connection mounts itself");
  }
}

void check_extra_container(const Node& container, const Json& pod) {
  check_mounts(container, pod);
  for (const Node& side : container["resources"].children) {
    for (const char* chips : {"nvidia.com/gpu", "google.com/tpu"}) {
      if (!side.has(chips)) continue;
      side[chips].refuse("chips outside the main container are not supported",
                         "only the main container's chips are checked against the queue's quota",
                         "move them there");
    }
  }
}

std::string hang_timeout_in(const Node& limit) {
  std::string timeout = workload::parse_hang_timeout(limit.text());
  if (!timeout.empty()) return timeout;
  limit.refuse("cannot use this termination.hangTimeout",
               "it is neither a duration of at most a year nor auto",
               "write it as 90s, 30m or auto");
}

}  // namespace

void check_object_name(const Node& name) {
  check_at(name, "name", [&] { workload::object_name("name", name.text()); });
}

int bounded(const Node& number, int least, int most, int fallback) {
  if (number.is_null()) return fallback;
  if (!number.scalar.is_number_integer() || number.scalar < least || number.scalar > most) {
    number.refuse(
        fmt::format("{} cannot be {}", number.key.empty() ? "it" : number.key, plain_text(number)),
        fmt::format("it must be from {} to {}", least, most), "correct it");
  }
  return number.scalar.get<int>();
}

void take_termination(const Node& termination, Spec& spec) {
  for (const Node& limit : termination.children) {
    // As in Polyaxon, zero is no limit.
    const bool is_for_hangs = limit.key == "hangTimeout";
    const int value = is_for_hangs ? 0 : bounded(limit, 0, std::numeric_limits<int>::max(), 0);
    if (is_for_hangs ? limit.is_null() || limit.text() == "0" : value == 0) continue;
    if (spec.kind == workload::Kind::service) {
      limit.refuse(fmt::format("termination.{} is not supported for a service", limit.key),
                   "a service is restarted until it is stopped",
                   "leave it out, and use `slipway ops stop`");
    }
    if (is_for_hangs) spec.supervising.hang_timeout = hang_timeout_in(limit);
    if (limit.key == "ttl") spec.ttl_seconds = value;
    if (limit.key == "timeout") spec.most_seconds = value;
    if (limit.key != "maxRetries") continue;
    spec.max_restarts = value;
    spec.restarts_on_any_code = true;
  }
}

Json container_of(const Node& container) {
  Json result = container.is_null() ? Json::object() : without_nulls(to_json(container));
  for (const char* key : {"command", "args"}) {
    result.erase(key);
    for (const Node& word : container[key].children) result[key].push_back(word_of(word));
  }
  if (container.has("env")) result["env"] = variables_of(container["env"]);
  const Node& name = container["name"];
  const Node& image = container["image"];
  check_at(name, "name", [&] { k8s::check_label_name("container", name.text()); });
  check_at(image, "image", [&] { image::parse_reference(image.text()); });
  check_amounts(container["resources"]);
  return result;
}

Additions additions_of(const Node& block, const Node& variables, Lowering& lowering) {
  Spec& spec = lowering.spec;
  Additions additions;
  Json& pod = additions.pod;
  take_environment(block["environment"], pod, spec);
  for (const Node& volume : block["volumes"].children) {
    pod["spec"]["volumes"].push_back(without_nulls(to_json(volume)));
  }
  const bool has_paths =
      spec.has_own_program || is_truthy(block["init"]) || !lowering.store.is_null();
  additions.container = has_paths ? add_paths(pod, lowering) : Json::object();
  add_init(block["init"], additions, lowering);

  // Each sidecar starts as a copy of this, before the main container's own fields are added.
  Json& container = additions.container;
  Json catalog;
  constexpr std::size_t most_connections = 500;
  if (const Node& names = block["connections"]; names.children.size() > most_connections) {
    names.children.back().refuse("cannot use so many connections",
                                 fmt::format("the limit is {}", most_connections),
                                 "leave some out");
  }
  for (const Node& name : block["connections"].children) {
    const Connection connection = use_connection(name, lowering.platform, lowering.applied);
    if (connection.kind.empty()) continue;
    if (connection.schema().contains("mountPath")) mount_connection(connection, false, spec);
    inject_connection(connection, container, pod);
    catalog["connections"].push_back(connection.document);
    const std::string pull_secret = text_field(connection.document, {"secret", "name"});
    if (connection.kind == "registry" && !pull_secret.empty())
      push_unique(spec.pull_secrets, pull_secret);
  }
  if (!catalog.is_null()) {
    container["env"].push_back(workload::literal("POLYAXON_CONNECTIONS_CATALOG",
                                                 workload::literally(compact_json(catalog))));
  }
  for (const Node& sidecar : block["sidecars"].children) {
    if (!sidecar.has("image"))
      sidecar.refuse("the sidecar lacks image", "it is required", "add it");
    check_extra_container(sidecar, pod);
    Json& added = additions.sidecars.emplace_back(container);
    added["name"] = fmt::format("sidecar-{}", additions.sidecars.size());
    add_to(added, container_of(sidecar));
  }
  for (const Node& entry : block["init"].children) check_extra_container(entry["container"], pod);

  check_mounts(block["container"], pod);
  add_to(container, container_of(block["container"]));
  if (!variables.children.empty()) add_to(container["env"], variables_of(variables));
  // The spec's device adds these.
  for (const char* side : {"requests", "limits"}) {
    if (!field(container, {"resources"}).contains(side)) continue;
    for (const char* chips : {"nvidia.com/gpu", "google.com/tpu"})
      container["resources"][side].erase(chips);
  }
  return additions;
}

}  // namespace slipway::polyaxon
