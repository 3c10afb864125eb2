# Embeds the Lua library and the examples in libqdp, and builds the qdp program.

file(GLOB_RECURSE qdp_lua_files CONFIGURE_DEPENDS lua/*.lua)
# By kind, since running an example may leave its output beside it.
foreach(kind c csv lua md py sbatch yaml)
  file(GLOB examples CONFIGURE_DEPENDS scripts/examples/*.${kind})
  list(APPEND qdp_lua_files ${examples})
endforeach()
add_custom_command(OUTPUT lua_files.c
  COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}/lua" "-DFILES=${qdp_lua_files}"
          -DOUTPUT=lua_files.c -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
  DEPENDS ${qdp_lua_files} "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
  COMMENT "Embedding the Lua library"
  VERBATIM)
target_sources(qdp_objects PRIVATE lua_files.c)

add_executable(qdp_cli runtime/cli/main.c)
target_link_libraries(qdp_cli PRIVATE libqdp)
set_target_properties(qdp_cli PROPERTIES OUTPUT_NAME qdp)

# `qdp test` finds the specs through this link, wherever the build folder is.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_BINARY_DIR}/tests" RESULT linked SYMBOLIC)
