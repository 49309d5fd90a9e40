include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program describes itself, so these files cannot fall out of step with it.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(PTXRES_HOST_PROGRAM "" CACHE FILEPATH "In a cross build, a ptxres of the same source that runs on this machine")
set(describer $<IF:$<BOOL:${PTXRES_HOST_PROGRAM}>,${PTXRES_HOST_PROGRAM},$<TARGET_FILE:ptxres>>)
add_custom_command(
  OUTPUT ptxres.1 ptxres.bash _ptxres ptxres.schema.json
  COMMAND ${describer} generate man -o ptxres.1
  COMMAND ${describer} generate bash -o ptxres.bash
  COMMAND ${describer} generate zsh -o _ptxres
  COMMAND ${describer} schema -o ptxres.schema.json
  DEPENDS ptxres VERBATIM)
add_custom_target(ptxres_generated ALL DEPENDS ptxres.1 ptxres.bash _ptxres ptxres.schema.json)
write_basic_package_version_file(ptxresConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

set(notices ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt)
set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS ptxres EXPORT ptxresTargets)
install(EXPORT ptxresTargets NAMESPACE ptxres:: DESTINATION ${data}/cmake/ptxres)
install(FILES ptxresConfig.cmake ${generated}/ptxresConfigVersion.cmake DESTINATION ${data}/cmake/ptxres)
install(FILES ${generated}/ptxres.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/ptxres.schema.json DESTINATION ${data}/ptxres)
install(FILES ${generated}/ptxres.bash DESTINATION ${data}/bash-completion/completions RENAME ptxres)
install(FILES ${generated}/_ptxres DESTINATION ${data}/zsh/site-functions)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE ${notices} TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

if(SKBUILD)
  install(TARGETS ptxres DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${notices} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

get_property(missing GLOBAL PROPERTY ptxres_missing_notices)
if(missing AND PTXRES_PINNED)
  message(FATAL_ERROR "No licence was found for: ${missing}")
elseif(missing)
  message(STATUS "No packages can be made, for want of the licences of: ${missing}. -DPTXRES_PINNED=ON has them all.")
  return()
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ptxres maintainers")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
