#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <variant>
#include <vector>

#include "objects/object.hpp"
#include "support/pinned.hpp"

namespace slipway::plan {

// Stands for what an offline plan could not read.
inline const std::string unknown = "<unknown>";

// Cloud resources are named by their path, as gcp::Api takes it.
struct CreateResource {
  std::string path;
  Json body;
};
struct DeleteResource {
  std::string path;
};
struct AwaitResource {
  std::string path;
  bool until_gone = false;
};

// Applies the release's manifest, with these resources for the controller's container.
struct InstallController {
  PinnedController controller;
  Json resources;
};
struct ApplyObject {
  Json object;
};
// Fails if the name is taken.
struct CreateObject {
  Json object;
};
struct PatchObject {
  objects::Ref ref;
  Json patch;
};
struct DeleteObject {
  objects::Ref ref;
  std::string uid;
  // Waits until it and its pods have gone.
  bool until_gone = false;
};
// Asks the API server and its webhooks whether they would accept the object.
struct TryObject {
  Json object;
  // Outlasts webhooks that are still starting.
  bool patiently = false;
};
struct AwaitCondition {
  objects::Ref ref;
  std::string condition;
};
struct PushImage {
  std::string image;
};

using Action =
    std::variant<CreateResource, DeleteResource, AwaitResource, InstallController, ApplyObject,
                 CreateObject, PatchObject, DeleteObject, TryObject, AwaitCondition, PushImage>;

struct Step {
  // The same on every run.
  std::string id;
  // What is done, as a command: "create node pool demo-np-0".
  std::string summary;
  std::string reason;
  Action action;
  // The steps that must succeed first. All come earlier in the plan.
  std::vector<std::string> after;
  // Ends work or gives up capacity, so the user must see it and agree.
  bool needs_consent = false;
};

using Plan = std::vector<Step>;

// Appends the step, keeping only those of its dependencies that the plan has. Returns its id.
std::string add(Plan& plan, Step step);

// One handler for each kind of action, for std::visit.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

}  // namespace slipway::plan
