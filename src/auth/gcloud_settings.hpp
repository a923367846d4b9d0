#pragma once

#include <string>
#include <string_view>

#include "support/files.hpp"
#include "support/json.hpp"

namespace slipway::auth {

// An INI file's values, keyed "section/name".
StringMap parse_ini(std::string_view text);

Path gcloud_dir();

// A setting such as "core/project", as gcloud would see it, without running gcloud. Empty if unset.
std::string gcloud_setting(const std::string& key);

}  // namespace slipway::auth
