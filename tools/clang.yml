# Clang itself, which precompiles headers for clang-tidy and builds the fuzzers.
name: slipway-clang
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22
  - clang-tools=22
  - compiler-rt=22
