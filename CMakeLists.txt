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
# It comes with libcurl, and has no package file.
find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

# libarchive's parts for tar need only zlib, once the linker has dropped the others. The shared
# library loads five more as slipway starts, and on Arm also LZO, which is under the GPL.
if(LINUX)
  find_library(STATIC_LIBARCHIVE libarchive.a REQUIRED)
  set(LibArchive_LIBRARY ${STATIC_LIBARCHIVE})
endif()
find_package(LibArchive REQUIRED)
if(LINUX)
  target_link_libraries(LibArchive::LibArchive INTERFACE ZLIB::ZLIB)
  target_link_options(LibArchive::LibArchive INTERFACE LINKER:--gc-sections)
endif()

# httplib is one header. It gets a folder of its own, as the toolchain's has other libraries' too.
set(httplib_prefix $ENV{SLIPWAY_TOOLCHAIN})
if(APPLE)
  slipway_conda_prefix(httplib_prefix tools/macos-httplib.yml)
endif()
set(HTTPLIB_INCLUDE_DIR ${PROJECT_BINARY_DIR}/httplib)
file(MAKE_DIRECTORY ${HTTPLIB_INCLUDE_DIR})
file(CREATE_LINK ${httplib_prefix}/include/httplib.h ${HTTPLIB_INCLUDE_DIR}/httplib.h SYMBOLIC)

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
