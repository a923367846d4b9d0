# The toolchain file that builds for Arm64 Linux on x86-64.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

include(${CMAKE_CURRENT_LIST_DIR}/Conda.cmake)
slipway_conda_prefix(arm64_compiler tools/arm64-compiler.yml)
slipway_conda_prefix(SLIPWAY_LIBRARIES tools/arm64-libraries.yml)

set(CMAKE_CXX_COMPILER ${arm64_compiler}/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
# mold links for any processor. This folder has it under the name ld.
set(CMAKE_EXE_LINKER_FLAGS_INIT -B$ENV{SLIPWAY_TOOLCHAIN}/libexec/mold)
set(CMAKE_PREFIX_PATH ${SLIPWAY_LIBRARIES})
set(CMAKE_BUILD_RPATH ${SLIPWAY_LIBRARIES}/lib)
# The PATH leads to x86-64 libraries of the same names.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
find_program(CMAKE_MAKE_PROGRAM ninja PATHS ENV PATH)
