// The cluster's presets: what one may hold, and how it acts on a file and on flags.
#include <fmt/format.h>

#include "base/lists.hpp"
#include "base/unique.hpp"
#include "decide/image/python.hpp"
#include "decide/image/requirements.hpp"
#include "formats/polyaxon/compose.hpp"
#include "formats/polyaxon/lowering.hpp"
#include "formats/polyaxon/patch.hpp"
#include "formats/polyaxon/resolve.hpp"
#include "formats/polyaxon/schema.hpp"
#include "formats/polyaxon/templates/expression.hpp"

namespace slipway::polyaxon {
namespace {

using workload::Spec;

const Place flags_place{"the command line"};

Node document_of(const std::string& name, const Json& document) {
  Node node = node_of(document, {"preset " + name});
  set_data(node, false);
  return node;
}

// Finds a wrong label, amount or type now, and not in each run that uses it.
void try_out(const Node& preset) {
  if (holds_template(preset) || preset.has("ports") || preset["runPatch"].has("kind")) return;
  Node operation;
  operation.at("run").set("kind", node_of("job"));
  apply_preset(operation, preset);
  Node& run = operation.at("run");
  normalise_commands(run);
  // These may rely on the component's volumes and images, which are not known yet.
  run.take("init");
  run.at("container").take("volumeMounts");
  run.take("sidecars");
  run.at("environment").take("restartPolicy");
  Spec spec;
  Applied applied;
  const Platform unknown{.is_known = false};
  Lowering lowering{spec, unknown, applied};
  additions_of(run, {}, lowering);
  take_termination(operation["termination"], spec);
  take_dependencies(operation, spec.dependencies);
  choose_hardware(operation["hardware"], run["container"], 0, true, lowering);
}

Preset checked_preset(const std::string& name, const Node& preset) {
  for (const std::string key :
       {"pathRef", "urlRef", "hubRef", "component", "run", "inputs", "outputs", "params", "presets",
        "queue", "namespace", "strictParams", "template"}) {
    if (!preset.has(key)) continue;
    preset[key].refuse(
        "a stored preset cannot have " + key,
        "a stored preset is applied after that key has been read",
        key == "run" ? "use runPatch" : "keep it in a file, and give that as a second -f");
  }
  strategy_of(preset);
  try_out(preset);
  return {name, to_json(preset)};
}

// Once a preset is stored, a blank key looks like a deliberate null, so it is refused now.
void refuse_blank_keys(const Node& node) {
  for (const Node& child : node.children) {
    if (child.is_blank && node.is_map()) refuse_blank(child);
    refuse_blank_keys(child);
  }
}

// The flags' settings as an operation, so that presets patch them as they would a file.
Node operation_of(const Spec& spec) {
  Json run = {{"kind", "job"}};
  Json& environment = run["environment"];
  if (!spec.node_selectors.empty()) environment["nodeSelector"] = spec.node_selectors;
  if (!spec.labels.empty()) environment["labels"] = spec.labels;
  if (!spec.service_account.empty()) environment["serviceAccountName"] = spec.service_account;
  static const Spec defaults;
  if (spec.priority != defaults.priority) environment["priorityClassName"] = spec.priority;
  if (spec.scheduler != defaults.scheduler) environment["schedulerName"] = spec.scheduler;
  if (!spec.uses_host_network) environment["hostNetwork"] = false;
  for (const auto& [name, value] : spec.variables)
    run["container"]["env"].push_back({{"name", name}});
  Json operation = {{"run", run}};
  if (spec.most_seconds > 0) operation["termination"]["timeout"] = spec.most_seconds;
  if (const std::string& timeout = spec.supervising.hang_timeout; !timeout.empty())
    operation["termination"]["hangTimeout"] = timeout;
  if (spec.max_restarts > 0) operation["termination"]["maxRetries"] = spec.max_restarts;
  if (spec.ttl_seconds != defaults.ttl_seconds) operation["termination"]["ttl"] = spec.ttl_seconds;
  return node_of(operation, flags_place);
}

// Keeps the last variable of each name, unless a flag set it: the spec has that one already.
void drop_flags_variables(Node& container) {
  if (!container.has("env")) return;
  std::vector<Node>& variables = container.at("env").children;
  keep_last_of_each(variables, [](const Node& it) { return it["name"].text(); });
  std::erase_if(variables, [](const Node& it) { return it.place.source == flags_place.source; });
}

void refuse_what_flags_decide(const Node& operation, const Spec& spec) {
  const Node& run = operation["run"];
  std::vector<const Node*> parts = {&operation["matrix"], &run["ports"], &run["replicas"],
                                    &run["master"], &run["worker"]};
  for (const char* key : {"name", "image", "command", "args"})
    parts.push_back(&run["container"][key]);
  if (spec.kind == workload::Kind::pathways)
    parts.insert(parts.end(), {&run["init"], &run["sidecars"]});
  for (const Node* part : parts) {
    if (part->is_null()) continue;
    part->refuse(fmt::format("cannot apply {} to this workload", part->key),
                 "its flags say what runs", "use `slipway run`, or another preset");
  }
}

}  // namespace

void take_dependencies(const Node& operation, workload::Dependencies& chosen) {
  const auto check = [](const Node& value, const auto& test) {
    try {
      if (!value.text().empty()) test(value.text());
    } catch (const Error& error) {
      value.refuse(error.what(), error.cause(), error.next());
    }
  };
  const Node& file = operation["requirements"];
  if (file.text().starts_with('/') || ("/" + file.text()).contains("/../")) {
    file.refuse("cannot use these requirements", "the path must stay inside the shipped folder",
                "write it as requirements.txt, or use --requirements");
  }
  check(file, image::requirements_named);
  check(operation["pythonVersion"], image::check_python_version);
  if (!chosen.requirements && !file.is_null()) chosen.requirements = file.text();
  if (chosen.python.empty() && !chosen.requirements.value_or("").empty())
    chosen.python = operation["pythonVersion"].text();
  if (!chosen.setup && operation.has("setup")) chosen.setup = operation["setup"].text();
}

Preset parse_preset(const std::string& name, const std::string& text, const std::string& source) {
  const Node preset = parse_file(text, source);
  refuse_blank_keys(preset);
  return checked_preset(name, preset);
}

Preset preset_from(const std::string& name, const Json& document) {
  Node preset = document_of(name, document);
  if (preset.is_null()) preset = empty_map();
  conform(preset, "file");
  return checked_preset(name, preset);
}

void apply_presets(Node& operation, const Node& names, const Platform& platform, Applied& applied) {
  // Each one copies what the earlier ones have made.
  constexpr std::size_t most_presets = 100;
  if (names.children.size() > most_presets) {
    names.refuse("cannot apply so many presets", fmt::format("the limit is {}", most_presets),
                 "join some of them");
  }
  std::vector<Node> all = names.children;
  if (!platform.default_preset.empty() && !find_by(all, platform.default_preset, &Node::text)) {
    all.insert(all.begin(), node_of(platform.default_preset, {"the queue"}));
  }
  for (const Node& name : all) {
    if (const Preset* found = find_named(platform.presets, name.text())) {
      apply_preset(operation, document_of(found->name, found->document));
      applied.presets.push_back(found->name);
    } else if (platform.is_known) {
      const auto known = list_of(platform.presets, &Preset::name);
      name.refuse("there is no preset \"" + name.text() + '"',
                  nearest_or(name.text(), known, "the cluster has none"),
                  "see `slipway preset list`");
    } else {
      applied.unknown.push_back("preset \"" + name.text() + '"');
    }
  }
}

Applied apply_platform(Spec& spec, const Platform& platform,
                       const std::vector<std::string>& presets,
                       const std::vector<std::string>& connections) {
  Applied applied;
  if (presets.empty() && connections.empty() && platform.default_preset.empty()) return applied;
  Node operation = operation_of(spec);
  apply_presets(operation, node_of(presets, {"--preset"}), platform, applied);
  std::set<std::string> named;
  for (const Node& name : operation["run"]["connections"].children) named.insert(name.text());
  for (const std::string& name : connections) {
    if (named.insert(name).second)
      operation.at("run").at("connections").push(node_of(name, {"--connection"}));
  }
  refuse_what_flags_decide(operation, spec);
  const Identity identity{.uuid = spec.name, .title = spec.name, .name_space = spec.name_space};
  const bool is_default_store = use_default_store(operation, platform);
  operation = render_operation(std::move(operation), {}, identity, platform, applied).operation;
  Node& run = operation.at("run");
  drop_flags_variables(run.at("container"));

  Lowering lowering{spec, platform, applied, identity.uuid};
  choose_store(operation, {}, is_default_store, lowering);
  spec.additions = additions_of(run, {}, lowering);
  Node termination = operation["termination"];
  std::erase_if(termination.children,
                [](const Node& it) { return it.place.source == flags_place.source; });
  take_termination(termination, spec);
  take_dependencies(operation, spec.dependencies);
  if (!spec.device.name.empty()) {
    choose_hardware({}, run["container"], 0, true, lowering);
  } else if (operation.has("hardware")) {
    choose_hardware(operation["hardware"], {}, 0, true, lowering);
  }
  applied.asks_approval = operation["isApproved"].is_false();
  return applied;
}

}  // namespace slipway::polyaxon
