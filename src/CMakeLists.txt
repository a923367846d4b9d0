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
