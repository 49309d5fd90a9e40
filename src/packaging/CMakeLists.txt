include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program describes itself, so these files cannot fall out of step with it.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(
  OUTPUT ptxres.1 ptxres.bash _ptxres ptxres.schema.json
  COMMAND ptxres generate man -o ptxres.1
  COMMAND ptxres generate bash -o ptxres.bash
  COMMAND ptxres generate zsh -o _ptxres
  COMMAND ptxres schema -o ptxres.schema.json
  DEPENDS ptxres VERBATIM)
add_custom_target(ptxres_generated ALL DEPENDS ptxres.1 ptxres.bash _ptxres ptxres.schema.json)
write_basic_package_version_file(ptxresConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS ptxres EXPORT ptxresTargets)
install(EXPORT ptxresTargets NAMESPACE ptxres:: DESTINATION ${data}/cmake/ptxres)
install(FILES ptxresConfig.cmake ${generated}/ptxresConfigVersion.cmake DESTINATION ${data}/cmake/ptxres)
install(FILES ${generated}/ptxres.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/ptxres.schema.json DESTINATION ${data}/ptxres)
install(FILES ${generated}/ptxres.bash DESTINATION ${data}/bash-completion/completions RENAME ptxres)
install(FILES ${generated}/_ptxres DESTINATION ${data}/zsh/site-functions)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ptxres maintainers")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
