# One target for each folder named below. A target exposes only its own folder and those of the
# targets that it links, so a wrong-way include does not compile.
function(slipway_layer folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  slipway_library(slipway_${name} SOURCES ${sources} LINK ${ARGN})
  slipway_expose(slipway_${name} ${folder})
endfunction()

function(slipway_expose target folder)
  cmake_path(GET folder FILENAME name)
  set(link ${CMAKE_CURRENT_BINARY_DIR}/include/${name}/${folder})
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${link} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include/${name})
endfunction()

include(${PROJECT_SOURCE_DIR}/cmake/Supervisor.cmake)
slipway_supervisor()

slipway_layer(base OpenSSL::Crypto yaml-cpp::yaml-cpp)
target_link_libraries(slipway_base PRIVATE simdjson::simdjson Crc32c::crc32c)

slipway_layer(model/catalog slipway_base)
slipway_layer(model/k8s slipway_catalog)
slipway_layer(model/gke slipway_catalog)
slipway_layer(model/plan slipway_k8s slipway_gke)

slipway_layer(decide/image slipway_base)
slipway_layer(decide/workload slipway_plan)
slipway_layer(decide/prices slipway_plan)
slipway_layer(decide/preflight slipway_prices)
slipway_layer(decide/addons slipway_workload)
slipway_layer(decide/project slipway_addons)
slipway_layer(decide/logs slipway_workload)
slipway_layer(decide/why slipway_workload slipway_prices)
slipway_layer(decide/ledger slipway_why)
slipway_layer(decide/history slipway_workload)
slipway_layer(decide/rerun slipway_workload slipway_image slipway_grouping)
slipway_layer(decide/queues slipway_history slipway_addons)
slipway_layer(decide/cluster slipway_queues slipway_preflight)
slipway_layer(decide/recovery slipway_queues slipway_ledger)
slipway_layer(decide/health slipway_cluster slipway_recovery)
slipway_layer(decide/usage slipway_ledger slipway_history)
slipway_layer(decide/storage slipway_cluster)
slipway_layer(decide/readiness slipway_storage)
slipway_layer(decide/nodes slipway_health slipway_readiness)
slipway_layer(decide/submission slipway_storage)
slipway_layer(decide/platform slipway_storage slipway_recovery)

# The probe's text becomes a string literal, so that validating needs no image of ours.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../probes/probe.py)
file(READ ../probes/probe.py text)
file(CONFIGURE OUTPUT probes/probe.py.inc CONTENT "R\"probe(@text@)probe\"\n" @ONLY)
target_include_directories(slipway_readiness PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/probes)

slipway_layer(formats/polyaxon slipway_workload slipway_image)
slipway_layer(formats/gcloud slipway_base)
slipway_layer(formats/terraform slipway_plan)

slipway_layer(io/http slipway_base CURL::libcurl OpenSSL::SSL ${NGHTTP2_LIBRARY})
slipway_layer(io/auth slipway_http)
slipway_layer(io/gcp slipway_auth slipway_gke)
slipway_layer(io/kube slipway_http slipway_k8s)
slipway_layer(io/oci slipway_http slipway_gke slipway_image LibArchive::LibArchive ZLIB::ZLIB)

slipway_layer(app slipway_nodes slipway_usage slipway_health slipway_logs slipway_readiness slipway_why slipway_polyaxon
  slipway_platform slipway_project slipway_submission slipway_terraform slipway_rerun)
# The command line reaches io only through app.
add_library(slipway_io INTERFACE)
target_link_libraries(slipway_io INTERFACE slipway_gcp slipway_kube slipway_oci)
target_link_libraries(slipway_app PRIVATE slipway_io slipway_embedded)

slipway_layer(dashboard slipway_app slipway_io)
if(LINUX)
  slipway_layer(controller slipway_app slipway_io slipway_ledger)
  target_include_directories(slipway_controller SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
else()
  # It uses calls that only Linux has. Elsewhere, its command says so.
  add_library(slipway_controller INTERFACE)
endif()
slipway_layer(cli slipway_app slipway_gcloud)
slipway_program(slipway SOURCES main.cpp LINK slipway_cli)

# A cluster's controller is upgraded only by a later commit. Outside a checkout, the time is unknown.
execute_process(COMMAND git log -1 --no-show-signature --format=%ct WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE commit_time OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(commit_time AND EXISTS ${PROJECT_SOURCE_DIR}/.git)
  set_source_files_properties(cli/tools/edition.cpp PROPERTIES
    COMPILE_DEFINITIONS SLIPWAY_COMMIT_TIME=${commit_time} SKIP_PRECOMPILE_HEADERS ON)
endif()

# The page is part of the program. httplib's own target would also bring in TLS and compression.
include(${PROJECT_SOURCE_DIR}/cmake/Web.cmake)
slipway_embed_web(web/web_files.inc)
target_include_directories(slipway_dashboard SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
target_include_directories(slipway_dashboard PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/web)

# Of the commands, only its own sees each of the other front ends.
foreach(front_end dashboard controller)
  target_link_libraries(slipway_cli PRIVATE $<LINK_ONLY:slipway_${front_end}>)
  set_source_files_properties(cli/tools/${front_end}.cpp PROPERTIES
    INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/include/${front_end})
endforeach()

# The names under which old scripts start it.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK slipway ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk SYMBOLIC)
configure_file(xpk.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk.py COPYONLY)
