#include "embedded/supervisor.hpp"

#include <cstddef>

// The assembler copies the files in, so the compiler never reads them.
asm(R"(
  .pushsection .rodata
  .irp architecture, amd64, arm64
    .globl slipway_\architecture\()_program, slipway_\architecture\()_size
    .globl slipway_\architecture\()_sha256
    slipway_\architecture\()_sha256: .incbin "supervisor-\architecture\().sha256"
    slipway_\architecture\()_program: .incbin "supervisor-\architecture"
    slipway_\architecture\()_end: .balign 8
    slipway_\architecture\()_size:
      .quad slipway_\architecture\()_end - slipway_\architecture\()_program
  .endr
  .popsection
)");

extern "C" {
extern const char slipway_amd64_program[], slipway_amd64_sha256[];
extern const char slipway_arm64_program[], slipway_arm64_sha256[];
extern const std::size_t slipway_amd64_size, slipway_arm64_size;
}

namespace slipway::embedded {

Program supervisor(std::string_view architecture) {
  constexpr std::size_t digits = 64;
  if (architecture == "arm64")
    return {{slipway_arm64_program, slipway_arm64_size}, {slipway_arm64_sha256, digits}};
  return {{slipway_amd64_program, slipway_amd64_size}, {slipway_amd64_sha256, digits}};
}

}  // namespace slipway::embedded
