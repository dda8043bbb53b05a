set(BUILD_TESTING ON)

function(ctkMacroCompilePythonScript)
  cmake_parse_arguments(MY "NO_INSTALL_SUBDIR" "TARGET_NAME;DESTINATION_DIR;INSTALL_DIR" "SCRIPTS;RESOURCES" ${ARGN})
  if(MY_UNPARSED_ARGUMENTS OR NOT MY_TARGET_NAME OR NOT MY_DESTINATION_DIR OR NOT MY_INSTALL_DIR)
    message(FATAL_ERROR "Wrong arguments: ${ARGN}")
  endif()
  foreach(script ${MY_SCRIPTS})
    if(NOT script MATCHES "\\.py$")
      message(FATAL_ERROR "Slicer would append .py to ${script}")
    endif()
  endforeach()
  foreach(file ${MY_SCRIPTS} ${MY_RESOURCES})
    if(file MATCHES "\\.\\." OR IS_ABSOLUTE ${file})
      message(FATAL_ERROR "${file} lies outside its folder")
    endif()
    configure_file(${file} ${MY_DESTINATION_DIR}/${file} COPYONLY)
  endforeach()
endfunction()

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  ctkMacroCompilePythonScript(
    ${MY_UNPARSED_ARGUMENTS}
    TARGET_NAME ${MY_NAME}
    SCRIPTS ${MY_SCRIPTS}
    RESOURCES ${MY_RESOURCES}
    DESTINATION_DIR ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}
    INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}
    )
endfunction()

function(slicer_add_python_unittest keyword script)
  if(NOT keyword STREQUAL "SCRIPT" OR NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    message(FATAL_ERROR "No test script ${script}")
  endif()
endfunction()
