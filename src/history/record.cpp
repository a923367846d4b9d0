#include "history/record.hpp"

#include "objects/conventions.hpp"

namespace slipway::history {

objects::Ref record_ref(const std::string& name_space, const std::string& uuid) {
  return {objects::config_map, name_space, "slipway-run-" + uuid};
}

}  // namespace slipway::history
