# The wheel. qdp/ holds the package, qdp/bin the program and qdp/share the specs. qdp.libs/ holds
# libqdp with the libraries that it needs, and busted.

option(QDP_MANYLINUX "Build for other hosts, and let auditwheel add the libraries that are linked" OFF)

set_target_properties(qdp_python PROPERTIES INSTALL_RPATH "$ORIGIN/../qdp.libs")
set_target_properties(qdp_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../../qdp.libs")
set_target_properties(libqdp PROPERTIES INSTALL_RPATH "$ORIGIN")
# A wheel has no symbolic links, so a versioned library would be in it three times.
set_property(TARGET libqdp PROPERTY VERSION)
set_property(TARGET libqdp PROPERTY SOVERSION)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME python)
install(DIRECTORY runtime/python/qdp DESTINATION . PATTERN __pycache__ EXCLUDE)
install(TARGETS qdp_python LIBRARY DESTINATION qdp)
install(TARGETS qdp_cli RUNTIME DESTINATION qdp/bin)
install(TARGETS libqdp LIBRARY DESTINATION qdp.libs)
# Unless auditwheel adds Arrow, it comes from the pyarrow that is installed beside the package.
if(TARGET qdp_arrow)
  install(TARGETS qdp_arrow LIBRARY DESTINATION qdp.libs)
endif()

install(DIRECTORY tests/spec tests/data tests/soak DESTINATION qdp/share/tests)
install(DIRECTORY docs DESTINATION qdp/share)
install(DIRECTORY scripts/examples DESTINATION qdp/share/scripts
  PATTERN __pycache__ EXCLUDE PATTERN *.dlpack EXCLUDE)

if(QDP_MANYLINUX)
  target_compile_options(qdp_objects PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-include${CMAKE_CURRENT_LIST_DIR}/manylinux.h>")
  # This drops the parts of the static libstdc++ that need the newest glibc.
  target_link_options(libqdp PRIVATE LINKER:--gc-sections)

  # The licences of what the wheel carries.
  foreach(package libluajit-5.1-2 libedit2 libbsd0 libmd0 libtinfo6 libjansson4 libyaml-0-2 libdeflate0
          libopenblas0-pthread libgfortran5 libsvm3 lua-busted lua-cliargs lua-dkjson lua-filesystem
          lua-luassert lua-mediator lua-penlight lua-say lua-system lua-term)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION qdp/share/licenses
      RENAME ${package} OPTIONAL)
  endforeach()
  file(GLOB arrow_licenses "${arrow_folder}-*.dist-info/licenses/*")
  install(FILES ${arrow_licenses} DESTINATION qdp/share/licenses/arrow)
endif()

# busted and the modules that it needs, from the folders of the LuaJIT that qdp is built with.
pkg_get_variable(lua_modules luajit INSTALL_LMOD)
pkg_get_variable(lua_libraries luajit INSTALL_CMOD)
foreach(module busted cliargs dkjson lfs luassert mediator pl say system term)
  file(GLOB parts "${lua_modules}/${module}" "${lua_modules}/${module}.lua"
                  "${lua_libraries}/${module}" "${lua_libraries}/${module}.so")
  list(APPEND busted_parts ${parts})
endforeach()
# These two are loaded on first use, so no binary lists them among its needs.
find_library(OPENBLAS_LIBRARY NAMES libopenblas.so.0)
find_library(LIBSVM_LIBRARY NAMES libsvm.so.3 libsvm.so.4)
find_program(PATCHELF patchelf REQUIRED)

install(CODE "
  set(patchelf [[${PATCHELF}]])
  set(auditwheel ${QDP_MANYLINUX})
  set(libqdp [[$<TARGET_FILE:libqdp>]])
  set(solvers [[${OPENBLAS_LIBRARY};${LIBSVM_LIBRARY}]])
  set(busted_parts [[${busted_parts}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/carry.cmake]])")
