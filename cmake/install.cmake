# `cmake --install` and CPack. Everything is found relative to everything else, so the installed
# tree can be moved. A wheel has its own rules.

if(SKBUILD)
  return()
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(qdp_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS qdp_cli)

set_target_properties(libqdp PROPERTIES EXPORT_NAME qdp)
install(TARGETS libqdp EXPORT qdp INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET qdp_arrow)
  install(TARGETS qdp_arrow LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY runtime/include/ TYPE INCLUDE)
install(DIRECTORY lua/types DESTINATION ${CMAKE_INSTALL_DATADIR}/qdp)
install(DIRECTORY docs/ scripts/examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/qdp)
install(EXPORT qdp NAMESPACE qdp:: FILE qdp-config.cmake DESTINATION ${package_dir})
# A program that asks for an earlier release still compiles. The soname guards the binary interface.
write_basic_package_version_file(qdp-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/qdp-config-version.cmake" DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/qdp.pc.in qdp.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/qdp.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs what qdp prints when it is given the remaining arguments.
function(qdp_install_printed name destination)
  set(file "${PROJECT_BINARY_DIR}/printed/${name}")
  install(CODE "
    file(MAKE_DIRECTORY [[${PROJECT_BINARY_DIR}/printed]])
    execute_process(COMMAND [[$<TARGET_FILE:qdp_cli>]] ${ARGN}
                    OUTPUT_FILE [[${file}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${file}" DESTINATION ${destination})
endfunction()
qdp_install_printed(qdp.1 ${CMAKE_INSTALL_MANDIR}/man1 help --man)
qdp_install_printed(qdp ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
qdp_install_printed(_qdp ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The qdp project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_VENDOR qdp)
set(CPACK_PACKAGE_DESCRIPTION "The qdp command, the C library libqdp, and its headers.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0-pthread | liblapack3, libsvm3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "lua-busted, libdlpack-dev")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also runs ldconfig on installing
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${arrow_folder})
include(CPack)
