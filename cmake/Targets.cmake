# How every library, program and test of the project is built.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave out the fields that keep their defaults, hence the one exception.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
if(APPLE)
  # A Mac's own headers may bring warnings that no test has seen.
  add_compile_options(-Wno-error)
else()
  add_link_options(LINKER:--as-needed)
endif()
# Characters and rounding are as on x86-64, where the tests run.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fsigned-char -ffp-contract=off)
endif()

# Third-party headers that nearly every file needs, compiled once for all targets.
function(slipway_precompiled_headers)
  add_library(slipway_pch OBJECT ${PROJECT_SOURCE_DIR}/cmake/pch.cpp)
  target_link_libraries(slipway_pch PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(slipway_pch PRIVATE
    <algorithm> <chrono> <filesystem> <functional> <future> <map> <mutex> <optional> <ranges>
    <set> <string> <thread> <variant> <vector> <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
endfunction()

function(slipway_configure target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_PCH" "" "SOURCES;LINK")
  target_sources(${target} PRIVATE ${arg_SOURCES})
  target_link_libraries(${target} PUBLIC ${arg_LINK}
    fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  if(NOT arg_NO_PCH AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM slipway_pch)
  endif()
endfunction()

# Each takes: NAME SOURCES files... LINK targets... [NO_PCH]
function(slipway_library name)
  add_library(${name} STATIC)
  slipway_configure(${name} ${ARGN})
endfunction()

function(slipway_program name)
  add_executable(${name})
  slipway_configure(${name} ${ARGN})
endfunction()

# Tests are left unoptimised, which halves their compile time.
function(slipway_tests name)
  add_executable(${name} EXCLUDE_FROM_ALL)
  slipway_configure(${name} NO_PCH ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  target_precompile_headers(${name} PRIVATE <fmt/format.h> <gtest/gtest.h> <nlohmann/json.hpp>)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()
