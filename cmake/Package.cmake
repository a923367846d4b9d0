# `cmake --install` lays out a folder that can be moved: the three programs with xpk's two names,
# and beside them the libraries that they use, less those of the C library.
set_target_properties(slipway slipway-sandbox PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS slipway slipway-sandbox RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/slipway-node DESTINATION bin)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk DESTINATION bin)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk.py DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt|resolv|util)\\.so"
  DIRECTORIES ${CMAKE_PREFIX_PATH}/lib)
