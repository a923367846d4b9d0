#pragma once

#include <cstdlib>
#include <functional>
#include <map>
#include <string>

namespace slipway::fuzz {

// By the name on an input's first line. seeds.py has an input for each.
using Parsers = std::map<std::string, std::function<void(const std::string&)>, std::less<>>;

Parsers supervisor_parsers();
Parsers stored_parsers();

inline void require(bool holds) {
  if (!holds) std::abort();
}

// The path of a file that holds the text until the next call.
std::string as_file(const std::string& text);

}  // namespace slipway::fuzz
