#pragma once

#include <string>
#include <string_view>

// YAML as people save it, before and after the parser has seen it.
namespace slipway {

// With the line ends that the parser knows, and so that it notices a quote that is never closed.
std::string ready_for_parser(std::string_view yaml);

// What to do about text that the parser refused. Some causes cannot be seen in an editor.
const char* advice_on_yaml(std::string_view yaml);

}  // namespace slipway
