# Only the preset `fuzz` can link it.
add_executable(fuzz EXCLUDE_FROM_ALL)
slipway_configure(fuzz SOURCES fuzz.cpp stored.cpp supervisor.cpp
  LINK slipway_cli slipway_dashboard slipway_supervisor)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
