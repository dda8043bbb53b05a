# Slicer leaves out a file that is not listed, without a word, so the lists are not kept by hand.
file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.py)
file(GLOB_RECURSE resources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.csv *.html *.json *.safetensors)

ctkMacroCompilePythonScript(
  TARGET_NAME leftatrium
  SCRIPTS "${scripts}"
  RESOURCES "${resources}"
  DESTINATION_DIR ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}/leftatrium
  INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}
  )
