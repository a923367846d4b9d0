# Of the commands' layer it needs one file. Only the preset `fuzz` can link it.
add_executable(fuzz EXCLUDE_FROM_ALL)
slipway_configure(fuzz SOURCES fuzz.cpp ${PROJECT_SOURCE_DIR}/src/cli/env_file.cpp
  LINK slipway_runfile slipway_gcloud)
target_include_directories(fuzz PRIVATE ${PROJECT_BINARY_DIR}/src/include/cli)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
