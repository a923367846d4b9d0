#include "app/changes/patches.hpp"

#include <nlohmann/json.hpp>

namespace slipway::app {

JoinedPatches::JoinedPatches(const plan::Plan& plan) {
  std::map<std::pair<std::string, plan::Ids>, std::shared_ptr<Joint>> alike;
  for (const plan::Step& step : plan) {
    const auto* it = std::get_if<plan::PatchObject>(&step.action);
    if (it == nullptr || step.is_optional || it->ref.kind.name != k8s::kinds::config_map.name)
      continue;
    const Json& data = field(it->patch, {"data"});
    if (it->patch.size() != 1 || !data.is_object()) continue;
    std::shared_ptr<Joint>& joint = alike[{it->ref.path(), step.after}];
    if (!joint) joint = std::make_shared<Joint>();
    joint->whole.ref = it->ref;
    joint->whole.patch["data"].update(data);
    joints_[&step] = joint;
  }
}

void JoinedPatches::perform(const plan::Step& step,
                            const std::function<void(const plan::Action&)>& act) {
  const auto found = joints_.find(&step);
  if (found == joints_.end()) return act(step.action);
  Joint& joint = *found->second;
  std::call_once(joint.sent, [&] {
    try {
      act(joint.whole);
    } catch (const std::exception&) {
      joint.failure = std::current_exception();
    }
  });
  if (joint.failure) std::rethrow_exception(joint.failure);
}

}  // namespace slipway::app
