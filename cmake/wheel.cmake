# The wheel: qdp/ holds the package, qdp/bin the program, and qdp.libs/ libqdp with what it needs.

set_target_properties(qdp_python PROPERTIES INSTALL_RPATH "$ORIGIN/../qdp.libs")
set_target_properties(qdp_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../../qdp.libs")
set_target_properties(libqdp PROPERTIES INSTALL_RPATH "$ORIGIN")
# A wheel has no symbolic links, so a versioned library would be in it three times.
set_property(TARGET libqdp PROPERTY VERSION)
set_property(TARGET libqdp PROPERTY SOVERSION)

install(DIRECTORY runtime/python/qdp DESTINATION . COMPONENT python PATTERN __pycache__ EXCLUDE)
install(TARGETS qdp_python LIBRARY DESTINATION qdp COMPONENT python)
install(TARGETS qdp_cli RUNTIME DESTINATION qdp/bin COMPONENT python)
install(TARGETS libqdp LIBRARY DESTINATION qdp.libs COMPONENT python)
# Arrow itself comes from the pyarrow that is installed beside the package.
if(TARGET qdp_arrow)
  install(TARGETS qdp_arrow LIBRARY DESTINATION qdp.libs COMPONENT python)
endif()

find_program(PATCHELF patchelf REQUIRED)

# The C and C++ run-time libraries are the system's: the interpreter shares them with the package.
install(CODE "set(patchelf [[${PATCHELF}]])" COMPONENT python)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES
    LIBRARIES "$<TARGET_FILE:libqdp>"
    RESOLVED_DEPENDENCIES_VAR needed
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  set(folder "${CMAKE_INSTALL_PREFIX}/qdp.libs")
  foreach(library IN LISTS needed)
    get_filename_component(name "${library}" NAME)
    file(REAL_PATH "${library}" real)
    file(INSTALL "${real}" DESTINATION "${folder}" RENAME "${name}")
    execute_process(COMMAND "${patchelf}" --set-rpath "$ORIGIN" "${folder}/${name}"
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
]] COMPONENT python)
