cmake_minimum_required(VERSION 3.28)
project(slipway LANGUAGES CXX)

include(cmake/Conda.cmake)
include(cmake/Targets.cmake)

# The sandbox and the tests need x86-64 Linux. Any other system gets the client alone.
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}" "Linux x86_64" has_sandbox)

slipway_conda_prefix(crc32c_prefix tools/crc32c.yml)
find_package(Crc32c REQUIRED PATHS ${crc32c_prefix})
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
if(NOT has_sandbox)
  # Its shared library may load LZO, which is under the GPL. The parts that read tar need only zlib.
  find_library(LibArchive_LIBRARY libarchive.a REQUIRED)
endif()
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

# httplib is one header. It gets a folder of its own, as the toolchain's has other libraries' too.
find_file(HTTPLIB_HEADER httplib.h PATHS $ENV{SLIPWAY_TOOLCHAIN}/include REQUIRED)
set(HTTPLIB_INCLUDE_DIR ${PROJECT_BINARY_DIR}/httplib)
file(MAKE_DIRECTORY ${HTTPLIB_INCLUDE_DIR})
file(CREATE_LINK ${HTTPLIB_HEADER} ${HTTPLIB_INCLUDE_DIR}/httplib.h SYMBOLIC)

slipway_precompiled_headers()
add_subdirectory(src)
if(has_sandbox)
  find_package(CLI11 REQUIRED)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  add_subdirectory(sandbox)
  add_subdirectory(sandbox/tests/replay)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()

if(NOT APPLE)
  include(cmake/Package.cmake)
endif()
