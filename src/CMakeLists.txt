# One target a layer. Each exposes only its own folder, so a wrong-way include does not compile.
function(slipway_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  slipway_library(slipway_${name} SOURCES ${sources} LINK ${ARGN})
  set(include_root ${CMAKE_CURRENT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${include_root}/${name} SYMBOLIC)
  target_include_directories(slipway_${name} PUBLIC ${include_root})
endfunction()

slipway_layer(support OpenSSL::Crypto yaml-cpp::yaml-cpp)

# Data and pure decisions.
slipway_layer(catalog slipway_support)
slipway_layer(objects slipway_support)
slipway_layer(image slipway_support)
slipway_layer(plan slipway_objects)
slipway_layer(workload slipway_catalog slipway_plan)
slipway_layer(runfile slipway_workload slipway_image)
slipway_layer(storage slipway_cluster)
slipway_layer(gcloud slipway_support)
slipway_layer(preflight slipway_catalog slipway_plan)
slipway_layer(addons slipway_catalog slipway_plan)
slipway_layer(terraform slipway_plan)
slipway_layer(why slipway_workload)
slipway_layer(history slipway_workload)
slipway_layer(queues slipway_history slipway_addons)
slipway_layer(cluster slipway_queues slipway_preflight)
slipway_layer(health slipway_cluster)
slipway_layer(readiness slipway_storage)

# The probe's text becomes a string literal, so that validating needs no image of ours.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../probes/probe.py)
file(READ ../probes/probe.py text)
file(CONFIGURE OUTPUT probes/probe.py.inc CONTENT "R\"probe(@text@)probe\"\n" @ONLY)
target_include_directories(slipway_readiness PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/probes)

# Edges: they move bytes.
slipway_layer(http slipway_support CURL::libcurl)
slipway_layer(auth slipway_http)
slipway_layer(gcp slipway_auth)
slipway_layer(kube slipway_http slipway_objects)
slipway_layer(oci slipway_http slipway_image LibArchive::LibArchive ZLIB::ZLIB)

# Where the two meet: reading the world for the deciders, and carrying out their plans.
slipway_layer(live slipway_cluster slipway_storage slipway_terraform slipway_gcp slipway_kube
  slipway_oci slipway_runfile slipway_health slipway_readiness slipway_why)
slipway_layer(dashboard slipway_live)
slipway_layer(cli slipway_live slipway_gcloud)
slipway_program(slipway SOURCES main.cpp LINK slipway_cli)

# The page is part of the program. httplib's own target would also bring in TLS and compression.
include(${PROJECT_SOURCE_DIR}/cmake/Web.cmake)
slipway_embed_web(web/web_files.inc)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
target_include_directories(slipway_dashboard SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
target_include_directories(slipway_dashboard PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/web)
# Of the commands, only its own sees it.
target_link_libraries(slipway_cli PRIVATE $<LINK_ONLY:slipway_dashboard>)
set_source_files_properties(cli/dashboard.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/include/dashboard)

# The names under which old scripts start it.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK slipway ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk SYMBOLIC)
configure_file(xpk.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk.py COPYONLY)
