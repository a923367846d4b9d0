# What checks the page's scripts. Nothing here is needed to build or to run it.
name: slipway-web
channels:
  - conda-forge
  - nodefaults
dependencies:
  - biome=2.4.10
  - typescript=5.9.3
