#include "decide/workload/additions.hpp"

#include "base/lists.hpp"
#include "decide/workload/parts.hpp"

namespace slipway::workload {
namespace {

// A volume may be mounted at several places, so its mounts go by their paths.
constexpr std::array identifying_keys = {"mountPath", "containerPort", "name"};

// Each entry goes to the end, and takes away the earlier ones that have its identity.
void add_entries(Json::array_t& list, const Json& entries) {
  const std::size_t own = list.size();
  list.insert(list.end(), entries.begin(), entries.end());
  // By key. An entry that has none of the keys is known by all that it is.
  std::map<std::string_view, std::set<Json>> taken;
  Json::array_t kept;
  for (std::size_t i = list.size(); i-- > 0;) {
    Json& entry = list[i];
    const bool is_replaced = std::ranges::any_of(taken, [&](const auto& it) {
      return it.second.contains(it.first.empty() ? entry : field(entry, {it.first}));
    });
    if (i >= own) {
      const auto has = [&](const char* it) { return entry.contains(it); };
      const char* const* key = first_passing(identifying_keys, has);
      taken[key != nullptr ? *key : ""].insert(key != nullptr ? entry[*key] : entry);
    }
    if (!is_replaced) kept.push_back(std::move(entry));
  }
  std::ranges::reverse(kept);
  list = std::move(kept);
}

void add_aliases(Json& container, const Spec& spec) {
  for (const Alias& alias : spec.aliases) {
    for (const k8s::VolumeMount& mounted : mounts_of(container)) {
      if (mounted.path != alias.mount_path) continue;
      mount(container, mounted.name, alias.path);
      container["volumeMounts"].back()[alias.folder.contains("$(") ? "subPathExpr" : "subPath"] =
          alias.folder;
    }
  }
}

// How a variable or a volume names a Secret, a ConfigMap or a claim.
struct ObjectReference : View {
  std::string name = at("name");
  std::string secret_name = at("secretName");
  std::string claim_name = at("claimName");
  std::string key = at("key");
  bool is_optional = at("optional");
};

void collect_references(const Json& value, std::set<RequiredObject>& found) {
  if (!value.is_structured()) return;
  constexpr struct {
    const char *key, *kind;
    std::string ObjectReference::* name = &ObjectReference::name;
  } forms[] = {{"secretKeyRef", "Secret"},
               {"secretRef", "Secret"},
               {"secret", "Secret", &ObjectReference::secret_name},
               {"configMapKeyRef", "ConfigMap"},
               {"configMapRef", "ConfigMap"},
               {"configMap", "ConfigMap"},
               {"persistentVolumeClaim", "PersistentVolumeClaim", &ObjectReference::claim_name}};
  for (const auto& form : forms) {
    const auto reference = decode<ObjectReference>(field(value, {form.key}));
    const std::string& name = reference.*form.name;
    if (!name.empty() && !reference.is_optional) found.insert({form.kind, name, reference.key});
  }
  for (const Json& part : value) collect_references(part, found);
}

}  // namespace

void add_to(Json& target, const Json& addition) {
  if (addition.is_object() && target.is_object()) {
    for (const auto& [key, value] : addition.items()) {
      // A node need match only one term, so joining two lists of terms would loosen both.
      if (key == "nodeSelectorTerms") target.erase(key);
      if (!value.is_null()) add_to(target[key], value);
    }
  } else if (addition.is_array() && target.is_array()) {
    add_entries(target.get_ref<Json::array_t&>(), addition);
  } else if (!addition.is_null()) {
    target = addition;
  }
}

void add_additions(Json& pod, const Spec& spec, const std::vector<Json*>& containers) {
  Json init = spec.additions.init;
  Json sidecars = spec.additions.sidecars;
  std::vector<Json*> lasting = containers;
  std::vector<Json*> early;
  for (Json& container : init) {
    if (decode<k8s::Named>(container).name == uploads_container && !spec.uploads_folder.empty()) {
      container["image"] = spec.uploads_image;
    }
    early.push_back(&container);
  }
  for (Json& container : sidecars) {
    // As an init container that restarts, it cannot outlive the job and hold its chips.
    container["restartPolicy"] = "Always";
    lasting.push_back(&container);
  }
  add_user_volumes(pod, spec, lasting, early);
  for (const auto& group : {lasting, early}) {
    for (Json* container : group) add_aliases(*container, spec);
  }
  for (const Json& container : init) pod["spec"]["initContainers"].push_back(container);
  // Google's guides have users write a fabric's sidecar themselves, and theirs then replaces ours.
  if (!sidecars.empty()) add_to(pod["spec"]["initContainers"], sidecars);
  add_to(pod, spec.additions.pod);
}

std::set<RequiredObject> required_objects(const Spec& spec) {
  std::set<RequiredObject> found;
  const auto collect = [&](const Additions& it) {
    collect_references(Json::array({it.container, it.pod, it.init, it.sidecars}), found);
  };
  collect(spec.additions);
  if (spec.has_master()) collect(*spec.torch->master);
  return found;
}

}  // namespace slipway::workload
