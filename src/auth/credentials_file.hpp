#pragma once

#include "auth/token.hpp"
#include "http/client.hpp"
#include "support/files.hpp"

namespace slipway::auth {

// Reads any of Google's JSON credential files.
Login login_from_file(http::Client& client, const Path& path);

}  // namespace slipway::auth
