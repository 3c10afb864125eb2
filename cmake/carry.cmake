# Runs as a wheel is installed, and copies other projects' files into qdp.libs. See wheel.cmake.

set(folder "${CMAKE_INSTALL_PREFIX}/qdp.libs")

function(copy_file file destination)
  get_filename_component(name "${file}" NAME)
  file(REAL_PATH "${file}" real)
  file(INSTALL "${real}" DESTINATION "${destination}" RENAME "${name}")
endfunction()

# Debian links most of these files to those of another version of Lua.
foreach(part IN LISTS busted_parts)
  get_filename_component(root "${part}" DIRECTORY)
  set(files "${part}")
  if(IS_DIRECTORY "${part}")
    file(GLOB_RECURSE files FOLLOW_SYMLINKS "${part}/*")
  endif()
  foreach(file IN LISTS files)
    file(RELATIVE_PATH path "${root}" "${file}")
    get_filename_component(subfolder "${path}" DIRECTORY)
    copy_file("${file}" "${folder}/qdp/lua/${subfolder}")
  endforeach()
endforeach()

list(FILTER solvers EXCLUDE REGEX "-NOTFOUND$")
set(needed "")
if(NOT auditwheel)
  # The C and C++ run-time libraries are the system's: the interpreter shares them with the package.
  file(GET_RUNTIME_DEPENDENCIES
    LIBRARIES "${libqdp}" ${solvers}
    RESOLVED_DEPENDENCIES_VAR needed
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
endif()
foreach(library IN LISTS solvers needed)
  copy_file("${library}" "${folder}")
  get_filename_component(name "${library}" NAME)
  execute_process(COMMAND "${patchelf}" --set-rpath "$ORIGIN" "${folder}/${name}"
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
