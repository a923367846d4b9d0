#pragma once

#include <optional>
#include <string_view>

namespace slipway::dashboard {

struct File {
  std::string_view name;
  std::string_view type;
  std::string_view text;
};

// One of the files in web/, which the build puts into the program.
std::optional<File> find_file(std::string_view name);

}  // namespace slipway::dashboard
