#include "decide/rerun/bundles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "decide/image/hazards.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::rerun {
namespace {

struct StoredBundles : k8s::Object {
  StringMap by_run = at("binaryData");
};

k8s::Ref map_of(const workload::Run& run) {
  return {k8s::kinds::config_map, run.name_space, k8s::rerun_map_name(run.name)};
}

}  // namespace

Selection select(const Target& target, const image::Entries& shipped, const image::Marks& in_image,
                 const Bundle& last,
                 const std::function<bool(const image::Entry&, const image::Mark&)>& is_same) {
  const auto is_hidden = [&](const std::string& path) {
    return std::ranges::any_of(
        target.hidden, [&](const std::string& it) { return (path + "/").starts_with(it + "/"); });
  };
  std::set<std::string> absent;
  for (const auto& [path, mark] : in_image) absent.insert(path);
  for (const auto& [path, entry] : last.entries) absent.insert(path);
  Selection selection;
  for (const image::Entry& entry : shipped) {
    absent.erase(entry.path);
    if (is_hidden(entry.path)) continue;
    // A file that is back as the image has it is not so in the pods.
    const auto mark = in_image.find(entry.path);
    if (last.entries.contains(entry.path) || mark == in_image.end() ||
        !is_same(entry, mark->second))
      selection.sent.push_back(entry);
  }
  std::erase_if(absent, is_hidden);
  selection.absent.assign(absent.begin(), absent.end());
  return selection;
}

Bundle::Entry::Kind kind_in_bundle(image::Entry::Kind kind) {
  using Kind = Bundle::Entry::Kind;
  if (kind == image::Entry::Kind::empty_folder) return Kind::folder;
  if (kind == image::Entry::Kind::link) return Kind::link;
  return kind == image::Entry::Kind::executable ? Kind::executable : Kind::file;
}

bool Changes::has_a_save(const std::function<bool(const std::string&)>& is_output) const {
  const auto is_saved = [&](const std::string& path) {
    const std::string name = last_part(path);
    return !image::is_editors_file(name) && !name.ends_with(".log") && name != "nohup.out" &&
           !(is_output && is_output(path));
  };
  return std::ranges::any_of(changed, is_saved) || std::ranges::any_of(deleted, is_saved);
}

Changes changes_between(const Bundle& last, const Bundle& next) {
  Changes changes;
  for (const auto& [path, entry] : next.entries) {
    const auto before = last.entries.find(path);
    if (before != last.entries.end() && before->second == entry) continue;
    if (entry.kind != Bundle::Entry::Kind::absent) {
      changes.changed.push_back(path);
    } else if (!image::has_anything_in(next.entries, path)) {
      changes.deleted.push_back(path);
    }
  }
  return changes;
}

Error too_large(const Target& target, image::Entries sent) {
  std::ranges::stable_sort(sent, std::greater(), &image::Entry::size);
  sent.resize(std::min<std::size_t>(sent.size(), 3));
  const auto largest = list_of(sent, [](const image::Entry& it) {
    return fmt::format("{} ({} KB)", it.path, (it.size + 999) / 1000);
  });
  return refusal(target.run.name,
                 "the cluster keeps at most 1 MB of compressed changes for a run, and it has more; "
                 "the largest are " +
                     joined(largest, ", "),
                 "submit it again with --force, which builds an image of any size; or list what "
                 "it does not need in .gitignore, and move data with `slipway storage cp`");
}

Bundle last_bundle(const Target& target, const Json& stored) {
  const workload::Run& run = target.run;
  const std::string text = value_of(decode<StoredBundles>(stored).by_run, run.id);
  if (text.empty()) return {};
  if (auto bundle = supervisor::bundle_in(from_base64(text, map_of(run).label())))
    return std::move(*bundle);
  throw refusal(run.name, map_of(run).label() + " is damaged, or a later slipway wrote it",
                "submit it again, with --force to replace it");
}

plan::Plan plan_storing(const Target& target, const Json& stored, const std::string& packed) {
  const workload::Run& run = target.run;
  plan::Plan steps;
  if (!run.annotations.contains(k8s::annotation::rerun)) {
    Json patch = {{"metadata", {{"uid", run.id}}}};
    patch["metadata"]["annotations"][k8s::annotation::rerun] = "true";
    add(steps, {"mark", fmt::format("note that \"{}\" has reruns", run.name),
                "its logs will hold several attempts", plan::PatchObject{run.ref(), patch}});
  }
  const auto present = decode<StoredBundles>(stored);
  const bool is_left_over = !stored.is_null() && !present.by_run.contains(run.id);
  if (is_left_over) {
    add(steps, {"clear", "delete " + map_of(run).label(), "it is of an earlier run of this name",
                plan::DeleteObject{map_of(run), present.uid}});
  }
  Json map = k8s::make(map_of(run), nullptr);
  map["binaryData"][run.id] = base64(packed);
  map["metadata"]["ownerReferences"].push_back({{"apiVersion", k8s::kinds::job_set.api_version},
                                                {"kind", k8s::kinds::job_set.name},
                                                {"name", run.name},
                                                {"uid", run.id}});
  plan::Step storing{"store", "store the changes in " + map_of(run).label(),
                     "new pods are to run the new code too", plan::ApplyObject{map},
                     all_ids(steps)};
  if (is_left_over) storing.action = plan::CreateObject{map};
  add(steps, std::move(storing));
  return steps;
}

}  // namespace slipway::rerun
