# `cmake --install` lays out a prefix that can be moved: the programs with xpk's two names,
# and the libraries that they use, less those of the C library. packaging/package.py adds the rest.
# The libraries stay out of lib/, which may be the user's own, and which `pip --target` drops.
set(private_libraries libexec/slipway)
set(programs slipway)
if(has_sandbox)
  list(APPEND programs slipway-sandbox)
  install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/slipway-node DESTINATION bin)
endif()
set_target_properties(${programs} PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_libraries}")
install(TARGETS ${programs} RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk DESTINATION bin)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/xpk.py DESTINATION bin)
install(CODE "if(POLICY CMP0207)\ncmake_policy(SET CMP0207 NEW)\nendif()")
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION ${private_libraries}
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt|resolv|util)\\.so"
  DIRECTORIES ${CMAKE_PREFIX_PATH}/lib)
