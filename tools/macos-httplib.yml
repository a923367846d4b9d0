# conda-forge has no cpp-httplib for Apple's chips. Its one header is the same on every system.
# platform: linux-64
name: slipway-macos-httplib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cpp-httplib=0.43
