#pragma once

#include <string_view>

#include "image/layering.hpp"

// What people ship by mistake.
namespace slipway::image {

// Judges by a file's name and its first bytes.
bool looks_like_private_key(std::string_view path, std::string_view start);

// These are empty where there is nothing to say.
std::string key_warning(const std::vector<std::string>& paths);
std::string size_warning(const std::vector<const Entries*>& layers);

}  // namespace slipway::image
