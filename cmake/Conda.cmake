# Sets VARIABLE to the folder of the environment that FILE describes, and installs it if need be.
function(slipway_conda_prefix variable file)
  execute_process(
    COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../tools/with-env --conda ${file} printenv CONDA_PREFIX
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${prefix} PARENT_SCOPE)
endfunction()
