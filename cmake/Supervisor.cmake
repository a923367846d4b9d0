# The supervisor runs in the user's image, so it is linked statically, against musl: glibc cannot
# resolve names without its shared libraries. zig cross-compiles it for both architectures.
#
# Makes the library slipway_supervisor for the tests, slipway_embedded for slipway itself, and
# bin/slipway-supervisor with its twin slipway-supervisor-arm64. Those two are the same for every
# client, so SLIPWAY_SUPERVISORS may name the bin/ of another build to take them from.
function(slipway_supervisor)
  set(source ${CMAKE_CURRENT_SOURCE_DIR})
  set(out ${CMAKE_CURRENT_BINARY_DIR}/supervisor)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${source} supervisor/*)
  set(sources ${files})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")

  # It may include nothing but itself, nlohmann/json, and slipway's rule for what is a secret. The
  # linker drops the parts of base/text that use fmt.
  set(masking base/masking.cpp base/secrets.cpp base/text.cpp)
  find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
  find_path(FMT_INCLUDE_DIR fmt/format.h REQUIRED)
  file(MAKE_DIRECTORY ${out}/include ${out}/system ${out}/borrowed/base)
  foreach(file ${masking} base/masking.hpp base/secrets.hpp base/text.hpp)
    file(CREATE_LINK ${source}/${file} ${out}/borrowed/${file} SYMBOLIC)
    list(APPEND files ${file})
  endforeach()
  file(CREATE_LINK ${FMT_INCLUDE_DIR}/fmt ${out}/system/fmt SYMBOLIC)
  file(CREATE_LINK ${source}/supervisor ${out}/include/supervisor SYMBOLIC)
  file(CREATE_LINK ${JSON_INCLUDE_DIR}/nlohmann ${out}/system/nlohmann SYMBOLIC)
  set(lines ${masking} ${sources})
  list(TRANSFORM lines REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN lines "" lines)
  file(CONFIGURE OUTPUT ${out}/whole.cpp CONTENT "@lines@" @ONLY)

  # Its Python becomes string literals.
  file(GLOB_RECURSE hooks CONFIGURE_DEPENDS supervisor/*.py)
  foreach(hook ${hooks})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hook})
    cmake_path(GET hook FILENAME name)
    file(READ ${hook} text)
    file(CONFIGURE OUTPUT ${out}/include/${name}.inc CONTENT "R\"hook(@text@)hook\"\n" @ONLY)
  endforeach()

  list(TRANSFORM files PREPEND ${source}/)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CompileSupervisor.cmake)
  set(installed_amd64 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/slipway-supervisor)
  set(installed_arm64 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/slipway-supervisor-arm64)
  foreach(architecture amd64 arm64)
    set(program ${out}/supervisor-${architecture})
    set(ready_made "")
    if(SLIPWAY_SUPERVISORS)
      cmake_path(GET installed_${architecture} FILENAME name)
      set(ready_made ${SLIPWAY_SUPERVISORS}/${name})
    endif()
    add_custom_command(
      OUTPUT ${program} ${program}.sha256 ${installed_${architecture}}
      COMMAND ${PROJECT_SOURCE_DIR}/tools/with-env --conda tools/zig.yml
        ${CMAKE_COMMAND} -DARCHITECTURE=${architecture} -DREADY_MADE=${ready_made} -P ${script}
      COMMAND ${CMAKE_COMMAND} -E copy ${program} ${installed_${architecture}}
      DEPENDS ${files} ${out}/whole.cpp ${script} ${PROJECT_SOURCE_DIR}/tools/zig.yml
        ${JSON_INCLUDE_DIR}/nlohmann/json.hpp ${ready_made}
      WORKING_DIRECTORY ${out}
      COMMENT "Building the supervisor for ${architecture}"
      VERBATIM)
    list(APPEND programs ${program} ${program}.sha256)
  endforeach()

  # Only this one small file waits for the programs, and it is never taken from ccache.
  add_library(slipway_embedded STATIC embedded/supervisor.cpp)
  set_target_properties(slipway_embedded PROPERTIES UNITY_BUILD OFF CXX_COMPILER_LAUNCHER "")
  set_source_files_properties(embedded/supervisor.cpp PROPERTIES OBJECT_DEPENDS "${programs}")
  target_compile_options(slipway_embedded PRIVATE -Wa,-I${out})
  slipway_expose(slipway_embedded embedded)

  # slipway groups stacks and makes bundles with the supervisor's own code, and needs no more of it.
  set(shared supervisor/progress/grouping.cpp supervisor/rerun/bundle.cpp supervisor/rerun/inflate.cpp)
  slipway_library(slipway_grouping SOURCES ${shared})
  target_include_directories(slipway_grouping PUBLIC ${out}/include)
  list(REMOVE_ITEM sources supervisor/main.cpp ${shared})
  add_library(slipway_supervisor STATIC EXCLUDE_FROM_ALL)
  slipway_configure(slipway_supervisor SOURCES ${sources} LINK slipway_grouping slipway_base)
  # Nothing builds this, but clang-tidy learns from it how to compile the file.
  add_library(slipway_supervisor_main OBJECT EXCLUDE_FROM_ALL)
  slipway_configure(slipway_supervisor_main SOURCES supervisor/main.cpp LINK slipway_supervisor)
endfunction()
