#include "embedded/supervisor.hpp"

#include <cstddef>

#ifdef __APPLE__
#define SLIPWAY_CONSTANTS "__TEXT,__const"
#else
#define SLIPWAY_CONSTANTS ".rodata"
#endif

// The assembler copies the files in, so the compiler never reads them.
asm(".pushsection " SLIPWAY_CONSTANTS R"(
  .irp architecture, amd64, arm64
    .globl slipway_\architecture\()_program, slipway_\architecture\()_size
    .globl slipway_\architecture\()_sha256
    slipway_\architecture\()_sha256: .incbin "supervisor-\architecture\().sha256"
    slipway_\architecture\()_program:
    1: .incbin "supervisor-\architecture"
    2: .balign 8
    slipway_\architecture\()_size: .quad 2b - 1b
  .endr
  .popsection
)");

// Without the labels, macOS would look for these names with an underscore in front.
extern const char slipway_amd64_program[] asm("slipway_amd64_program");
extern const char slipway_arm64_program[] asm("slipway_arm64_program");
extern const char slipway_amd64_sha256[] asm("slipway_amd64_sha256");
extern const char slipway_arm64_sha256[] asm("slipway_arm64_sha256");
extern const std::size_t slipway_amd64_size asm("slipway_amd64_size");
extern const std::size_t slipway_arm64_size asm("slipway_arm64_size");

namespace slipway::embedded {

Program supervisor(std::string_view architecture) {
  constexpr std::size_t digits = 64;
  if (architecture == "arm64")
    return {{slipway_arm64_program, slipway_arm64_size}, {slipway_arm64_sha256, digits}};
  return {{slipway_amd64_program, slipway_amd64_size}, {slipway_amd64_sha256, digits}};
}

}  // namespace slipway::embedded
