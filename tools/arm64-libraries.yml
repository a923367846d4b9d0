# The client's libraries for Arm64 Linux. Nothing in this environment is run.
# platform: linux-aarch64
name: slipway-arm64-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nlohmann_json=3.12
  - simdjson=4.2
  - yaml-cpp=0.8
  - fmt
  - zlib
  - libcurl>=8.11
  - openssl=3
  - libarchive=3.8
  - libcrc32c=1.1.2
