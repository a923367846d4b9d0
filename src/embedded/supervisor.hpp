#pragma once

#include <string_view>

// The static programs that the build makes of src/supervisor, which slipway carries to the pods.
namespace slipway::embedded {

struct Program {
  std::string_view bytes;
  // In hexadecimal.
  std::string_view sha256;
};

// `architecture` is "amd64" or "arm64".
Program supervisor(std::string_view architecture);

}  // namespace slipway::embedded
