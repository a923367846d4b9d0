#pragma once

#include <functional>

#include "decide/image/marks.hpp"
#include "decide/rerun/target.hpp"
#include "model/plan/step.hpp"
#include "supervisor/rerun/bundle.hpp"

// What a rerun sends, and where it leaves that for new pods.
namespace slipway::rerun {

using supervisor::Bundle;

// What one ConfigMap holds, less some room for its name and its owner.
inline constexpr std::size_t most_packed_bytes = 1'040'000;

// The entries that the next bundle must hold, and the paths that it must delete. `is_same` says
// whether an entry is as the image has it.
struct Selection {
  image::Entries sent;
  std::vector<std::string> absent;
};
Selection select(const Target& target, const image::Entries& shipped, const image::Marks& in_image,
                 const Bundle& last,
                 const std::function<bool(const image::Entry&, const image::Mark&)>& is_same);

Bundle::Entry::Kind kind_in_bundle(image::Entry::Kind kind);

// What is new since the last rerun.
struct Changes {
  std::vector<std::string> changed;
  std::vector<std::string> deleted;

  bool empty() const { return changed.empty() && deleted.empty(); }
  // An editor's own files change while somebody only reads or types, and a log changes because
  // of a rerun. `is_output` tells of other paths that do.
  bool has_a_save(const std::function<bool(const std::string&)>& is_output = {}) const;
};
Changes changes_between(const Bundle& last, const Bundle& next);

Error too_large(const Target& target, image::Entries sent);

// The bundle in the run's ConfigMap, which may be null. Revision 0 if it has had no rerun.
Bundle last_bundle(const Target& target, const Json& stored);

plan::Plan plan_storing(const Target& target, const Json& stored, const std::string& packed);

}  // namespace slipway::rerun
