#pragma once

#include <functional>
#include <map>

#include "app/session/session.hpp"
#include "base/error.hpp"
#include "model/plan/step.hpp"

namespace slipway::oci {
class Build;
}

namespace slipway::app {

using IsTemporary = std::function<bool(const Error&)>;

// What a plan's steps take and give beyond their own data.
struct Materials {
  // The image that a PushImage step pushes.
  oci::Build* image = nullptr;
  // The object that a CreateObject step made, as the server stored it.
  Json created;
  // If set, each step is tried as by `once_google_knows`.
  IsTemporary is_early;
  // If set, a PushImage step gets `image` from it, so that packing overlaps with other steps.
  std::function<oci::Build*()> build_image;
  // What the optional steps that failed threw.
  std::vector<Error> forgone;
  // If set, a PushImage step pushes this too.
  oci::Build* other_image = nullptr;
  // By a step's id: what it waits for, and what follows its success beside the later steps.
  std::map<std::string, std::function<void()>> before;
  std::map<std::string, std::function<void()>> after;
  // If set, it reads the outcome of a plan whose steps have succeeded, beside the last checks.
  std::function<void()> read_outcome;
};

// Repeats `attempt` for some minutes, while it fails only because the rest of Google has yet to
// hear of an earlier change.
void once_google_knows(const IsTemporary& is_early, const std::function<void()>& attempt);

// Carries out one step, and returns when it has taken effect.
void perform(Session& session, const plan::Action& action, Materials& materials);

}  // namespace slipway::app
