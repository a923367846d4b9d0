#include "formats/polyaxon/patch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/unique.hpp"
#include "formats/polyaxon/schema.hpp"

namespace slipway::polyaxon {
namespace {

bool patch_wins(const std::string& strategy) {
  return strategy == "post_merge" || strategy == "replace";
}

// Polyaxon lets a key with nothing after it erase a value, as null does. That is rarely meant.
Node over(const Node& lower, const Node& upper) {
  if (!lower.is_null() && upper.is_blank) refuse_blank(upper);
  return upper;
}

// A list inside the maps is not merged: `upper`'s replaces `lower`'s.
Node merged_maps(Node lower, const Node& upper, bool goes_deep) {
  for (const Node& member : upper.children) {
    Node& current = lower.at(member.key);
    current = goes_deep && current.is_map() && member.is_map() ? merged_maps(current, member, true)
                                                               : over(current, member);
  }
  return lower;
}

Node joined_lists(Node first, const Node& second) {
  const auto size = std::ssize(first.children);
  for (const Node& item : second.children) {
    const auto is_it = [&](const Node& other) { return same_value(item, other); };
    if (std::none_of(first.children.begin(), first.children.begin() + size, is_it))
      first.push(item);
  }
  return first;
}

void patch_value(Node& base, const Node& patch, const std::string& strategy) {
  if (strategy.ends_with("_merge") && base.kind == patch.kind && base.kind != Node::Kind::scalar) {
    const Node& lower = strategy == "post_merge" ? base : patch;
    const Node& upper = strategy == "post_merge" ? patch : base;
    // A param is replaced whole.
    base = base.is_map() ? merged_maps(lower, upper, base.key != "params")
                         : joined_lists(lower, upper);
  } else if (patch_wins(strategy)) {
    base = over(base, patch);
  }
}

// "2", "1..4" or "..4", as Kubernetes' requests and limits.
void add_resource(Node& resources, const Node& amount) {
  const bool is_count = amount.key != "cpu" && amount.key != "memory";
  if (is_count && !amount.key.contains('/')) {
    require_one_of(amount, "a key of resources", amount.key, "cpu memory gpu");
  }
  const auto dots = amount.text().find("..");
  const std::string low(trim(amount.text().substr(0, dots)));
  std::string high = is_count ? low : "";
  if (dots != std::string::npos) high = trim(amount.text().substr(dots + 2));
  if (low.empty() && high.empty()) {
    amount.refuse("resources." + amount.key + " has no amount", "it is empty",
                  "write it as 2 or 1..2");
  }
  const std::string name = amount.key == "gpu" ? "nvidia.com/gpu" : amount.key;
  for (const auto& [side, text] : {std::pair("requests", low), std::pair("limits", high)}) {
    if (text.empty()) continue;
    resources.at(side).set(name,
                           {.scalar = text, .place = amount.place, .is_data = amount.is_data});
  }
}

Node patch_of(const std::string& key, Node value) {
  Node patch = empty_map(value.place);
  patch.set(key, std::move(value));
  return patch;
}

// Unlike a container's `command` and `args`, `cmd` is never merged with another.
void apply_cmd(Node& run, const Node& cmd, const std::string& strategy) {
  Node script{.scalar = "set -e", .place = cmd.place};
  for (const Node& line : cmd.is_list() ? cmd.children : std::vector<Node>{cmd}) {
    script.scalar = script.text() + "\n" + line.text();
  }
  if (trim(script.text()) == "set -e")
    cmd.refuse("cmd is blank", "there is nothing to run", "give a command");
  for (Node* block : pod_blocks(run)) {
    Node& container = block->at("container");
    if (!patch_wins(strategy) && (container.has("command") || container.has("args"))) continue;
    container.set("command", node_of(Json::array({"/bin/sh", "-c"}), cmd.place));
    container.set("args", empty_list(cmd.place)).push(script);
  }
}

void apply_env(Node& run, const Node& env, const std::string& strategy) {
  Node entries = empty_list(env.place);
  for (const Node& value : env.children) {
    Node entry = patch_of("name", node_of(value.key, value.place));
    entry.set("value", value);
    entries.push(std::move(entry));
  }
  for (Node* block : pod_blocks(run)) {
    Node& current = block->at("container").at("env");
    if (!current.is_list() || !strategy.ends_with("_merge")) {
      if (current.is_null() || patch_wins(strategy)) block->at("container").set("env", entries);
      continue;
    }
    // Here, and only here, variables are merged by name.
    std::vector<Node> lower = patch_wins(strategy) ? current.children : entries.children;
    std::vector<Node> upper = patch_wins(strategy) ? entries.children : current.children;
    const auto name_of = [](const Node& it) { return it["name"].text(); };
    keep_last_of_each(upper, name_of);
    const auto names = std::ranges::to<std::set>(list_of(upper, name_of));
    std::erase_if(lower, [&](const Node& it) { return names.contains(name_of(it)); });
    append_all(lower, std::move(upper));
    current.children = std::move(lower);
  }
}

}  // namespace

void refuse_blank(const Node& key) {
  key.refuse(key.key + " has no value", "YAML reads that as null, which in a patch erases a value",
             fmt::format("give it a value or leave it out; to erase, write `{}: null`", key.key));
}

std::string strategy_of(const Node& file) {
  const Node& strategy = file["patchStrategy"];
  if (strategy.is_null()) return "post_merge";
  require_one_of(strategy, "patchStrategy", strategy.text(), "post_merge pre_merge replace isnull");
  return strategy.text();
}

void patch_section(Node& base, const Node& patch, const std::string& strategy, bool is_kubernetes) {
  for (const Node& member : patch.children) {
    const std::string& key = member.key;
    const bool is_kubernetes_section =
        is_among(key, "container affinity securityContext dnsConfig");
    const bool is_polyaxon_section =
        is_among(key, "environment termination plugins cache template hardware master worker");
    const bool is_section = !is_kubernetes && (is_kubernetes_section || is_polyaxon_section);
    if (member.is_null() && (is_kubernetes || is_section)) continue;
    Node& current = base.at(key);
    const bool is_same_kind_of_matrix = key == "matrix" && strategy.ends_with("_merge") &&
                                        current["kind"].text() == member["kind"].text();
    if ((is_section || is_same_kind_of_matrix) && current.is_map() && member.is_map()) {
      patch_section(current, member, strategy, is_kubernetes_section);
    } else if (key != "matrix" && !current.is_null()) {
      patch_value(current, member, strategy);
    } else if (current.is_null() || patch_wins(strategy)) {
      current = over(current, member);
    }
  }
}

std::vector<Node*> pod_blocks(Node& run) {
  if (run["kind"].text() != "pytorchjob") return {&run};
  std::vector<Node*> blocks;
  for (const char* role : {"master", "worker"}) {
    if (run[role].is_map()) blocks.push_back(run.find(role));
  }
  return blocks;
}

void patch_run(Node& run, Node patch, const std::string& strategy, const Node& shape) {
  if (patch.is_null()) return;
  if (!patch.is_map()) {
    patch.refuse("a template cannot stand for a whole run",
                 "runs are merged before they are rendered", "put templates in its fields");
  }
  if (patch.has("kind") && run.has("kind") && patch["kind"].text() != run["kind"].text()) {
    if (patch_wins(strategy)) run = std::move(patch);
    return;
  }
  const auto is_of_a_replica = [](const Node& member) {
    return !is_among(member.key, "kind master worker nProcPerNode");
  };
  if (shape["kind"].text() == "pytorchjob" &&
      std::ranges::all_of(patch.children, is_of_a_replica)) {
    const Node replica = std::exchange(patch, empty_map(patch.place));
    for (const char* role : {"master", "worker"}) {
      if (shape.has(role)) patch.set(role, replica);
    }
  }
  if (run.is_null()) run = empty_map(patch.place);
  patch_section(run, patch, strategy);
}

void apply_run_patches(Node& run, const Node& file, const std::string& strategy) {
  const auto start = [&](const char* key) {
    if (!file.has(key)) return false;
    if (file[key].is_template() && is_among(key, "env resources")) {
      file[key].refuse(fmt::format("{} must be a map", key), "it is a template",
                       "put it in the container");
    }
    if (run.is_null()) {
      run = patch_of("kind", node_of(file.has("ports") ? "service" : "job", file[key].place));
    }
    return true;
  };
  const auto apply = [&](const Node& patch) { patch_run(run, patch, strategy, run); };
  for (const char* key : {"ports", "container"}) {
    if (start(key)) apply(patch_of(key, file[key]));
  }
  if (start("cmd")) apply_cmd(run, file["cmd"], strategy);
  if (start("env")) apply_env(run, file["env"], strategy);
  if (start("resources")) {
    Node resources = empty_map(file["resources"].place);
    for (const Node& amount : file["resources"].children) add_resource(resources, amount);
    apply(patch_of("container", patch_of("resources", resources)));
  }
  for (const char* key : {"environment", "init", "connections", "sidecars", "volumes"}) {
    if (start(key)) apply(patch_of(key, file[key]));
  }
  const Node& patch = file["runPatch"];
  if (!is_truthy(patch)) return;
  if (run.is_null()) {
    patch.refuse("there is no run for runPatch to patch", "the file refers to no component",
                 "add pathRef, or give this file as a second -f");
  }
  if (patch.has("kind") && patch["kind"].text() != run["kind"].text()) {
    patch["kind"].refuse("runPatch cannot change the run's kind", "it is " + run["kind"].text(),
                         "leave kind out");
  }
  apply(patch);
}

}  // namespace slipway::polyaxon
