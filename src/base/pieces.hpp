#pragma once

#include <unistd.h>

#include <array>
#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway {

// Gives `take` the whole of an open file, from its start, in bounded memory. `path` words the
// error.
void read_pieces(int file, const Path& path, const auto& take) {
  std::array<char, 65536> buffer;
  for (off_t offset = 0;;) {
    const auto count = ::pread(file, buffer.data(), buffer.size(), offset);
    if (count < 0)
      throw system_error("cannot read " + path.string(), "check the path and its permissions");
    if (count == 0) return;
    take(std::string_view(buffer.data(), count));
    offset += count;
  }
}

}  // namespace slipway
