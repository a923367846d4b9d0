# Of the CLI's layers the sandbox links only to support, so that it can catch the CLI's mistakes.
# Its own layers, from the bottom: cloud (pure), system (the machine), daemon, command.
function(sandbox_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  slipway_library(sandbox_${name} SOURCES ${sources} LINK ${ARGN})
  target_include_directories(sandbox_${name} PUBLIC src PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Each of these becomes a string literal that a source file includes.
foreach(name gke-objects.yaml installer.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS data/${name})
  file(READ data/${name} text)
  file(CONFIGURE OUTPUT data/${name}.inc CONTENT "R\"data(@text@)data\"\n" @ONLY)
endforeach()

# The fields that Google's APIs take are read from its own client, which the project does not hold.
set(api_fields ${CMAKE_CURRENT_BINARY_DIR}/data/api-fields.json.inc)
foreach(name make_api_fields.py requirements.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS data/${name})
  if(${CMAKE_CURRENT_SOURCE_DIR}/data/${name} IS_NEWER_THAN ${api_fields})
    execute_process(
      COMMAND ${PROJECT_SOURCE_DIR}/tools/with-env --python sandbox/data/requirements.txt
        python ${CMAKE_CURRENT_SOURCE_DIR}/data/make_api_fields.py
      OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    file(WRITE ${api_fields} "R\"data(${text})data\"\n")
  endif()
endforeach()

sandbox_layer(cloud slipway_base)
sandbox_layer(system slipway_base OpenSSL::SSL)
sandbox_layer(daemon sandbox_cloud sandbox_system)
sandbox_layer(command sandbox_daemon)

# The library's own CMake target would also bring in compression, which loopback has no use for.
target_include_directories(sandbox_system SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
set_source_files_properties(src/system/http.cpp PROPERTIES COMPILE_DEFINITIONS
  "CPPHTTPLIB_OPENSSL_SUPPORT;CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND=500000")

slipway_program(slipway-sandbox SOURCES src/main.cpp LINK sandbox_command CLI11::CLI11)

file(GLOB tests CONFIGURE_DEPENDS tests/*.cpp)
slipway_tests(sandbox_tests SOURCES ${tests} LINK sandbox_daemon)
