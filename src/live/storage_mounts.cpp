#include "live/storage_mounts.hpp"

namespace slipway::live {

storage::Mounts observe_mounts(Session&, const storage::Use&, bool) { return {}; }

}  // namespace slipway::live
