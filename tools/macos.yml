# What environment.yml is for Linux. A Mac builds only the client, and runs no tests.
name: slipway-macos
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=20
  - cmake>=3.28
  - ninja
  - ccache
  - nlohmann_json=3.12
  - simdjson=4
  - yaml-cpp=0.8
  - fmt
  - zlib
  - libcurl>=8.11
  - openssl=3
  - libarchive=3.8
  - python=3.12
  - pip
