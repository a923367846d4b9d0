# Cross-compiles the supervisor into static programs for x86-64 and Arm64.
name: slipway-zig
channels:
  - conda-forge
  - nodefaults
dependencies:
  - zig=0.15.2
