#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/json.hpp"

namespace slipway {

// Each non-empty document of the text. Unquoted numbers and booleans get their types.
// `source` names the text's origin in the error.
std::vector<Json> parse_yaml(const std::string& text, std::string_view source);

// The same for a file that people write: each value is text just as typed, so that version 1.30
// keeps its zero, and a key that is given twice is an error.
std::vector<Json> parse_settings_yaml(const std::string& text, std::string_view source);

std::string to_yaml(const Json& value);

}  // namespace slipway
