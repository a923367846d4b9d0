#pragma once

#include <string_view>

namespace slipway {

inline constexpr std::string_view masked = "<masked>";

// Whether a variable, header or parameter of this name is likely to hold a secret.
// Whole words count, so HF_TOKEN does and TOKENIZER_PATH does not.
bool names_a_secret(std::string_view name);

}  // namespace slipway
