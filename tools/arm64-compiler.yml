# Compiles the client for Arm64 Linux, on x86-64.
name: slipway-arm64-compiler
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-aarch64=14
  - sysroot_linux-aarch64=2.28
