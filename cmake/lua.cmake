# The Lua bindings, the Lua library inside libqdp, and the qdp program.

pkg_check_modules(LUAJIT REQUIRED IMPORTED_TARGET luajit)
pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB_RECURSE qdp_lua_files CONFIGURE_DEPENDS lua/*.lua)
add_custom_command(OUTPUT lua_files.c
  COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}/lua" "-DFILES=${qdp_lua_files}"
          -DOUTPUT=lua_files.c -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
  DEPENDS ${qdp_lua_files} "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
  COMMENT "Embedding the Lua library"
  VERBATIM)

file(GLOB_RECURSE qdp_bind_sources CONFIGURE_DEPENDS runtime/embed/*.c runtime/bind/*.c runtime/cli/*.c)
list(FILTER qdp_bind_sources EXCLUDE REGEX "/cli/main\\.c$")
target_sources(qdp_objects PRIVATE ${qdp_bind_sources} lua_files.c)
target_link_libraries(qdp_objects PUBLIC PkgConfig::LUAJIT PkgConfig::LIBEDIT PkgConfig::JANSSON)

add_executable(qdp_cli runtime/cli/main.c)
target_link_libraries(qdp_cli PRIVATE libqdp)
set_target_properties(qdp_cli PROPERTIES OUTPUT_NAME qdp)

# `qdp test` finds the specs through this link, wherever the build folder is.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_BINARY_DIR}/tests" RESULT linked SYMBOLIC)
