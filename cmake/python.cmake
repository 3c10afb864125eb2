# The Python package. A build leaves it importable in python/; pip makes a wheel of it.

option(QDP_PYTHON "Build the Python package, if Python's headers are found" ON)
if(NOT QDP_PYTHON)
  return()
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND SKBUILD)
  message(FATAL_ERROR "Python's headers are missing: install python3-dev")
elseif(NOT Python_FOUND)
  message(STATUS "No headers of Python 3.10 or later: building without the Python package")
  return()
endif()

set(qdp_package_dir "${PROJECT_BINARY_DIR}/python/qdp")

file(GLOB_RECURSE qdp_python_files CONFIGURE_DEPENDS
  runtime/python/qdp/*.py runtime/python/qdp/*.pyi runtime/python/qdp/py.typed)
set(qdp_python_copies "")
foreach(file IN LISTS qdp_python_files)
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}/runtime/python/qdp" "${file}")
  add_custom_command(OUTPUT "${qdp_package_dir}/${name}"
    COMMAND ${CMAKE_COMMAND} -E copy "${file}" "${qdp_package_dir}/${name}"
    DEPENDS "${file}"
    VERBATIM)
  list(APPEND qdp_python_copies "${qdp_package_dir}/${name}")
endforeach()
add_custom_target(qdp_python_files ALL DEPENDS ${qdp_python_copies})

# With the stable ABI, one build serves every Python from 3.10 on.
file(GLOB qdp_extension_sources CONFIGURE_DEPENDS runtime/python/extension/*.c)
add_library(qdp_python MODULE ${qdp_extension_sources})
add_dependencies(qdp_python qdp_python_files)
target_compile_definitions(qdp_python PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(qdp_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS} ${DLPACK_INCLUDE_DIR})
target_link_libraries(qdp_python PRIVATE libqdp)
set_target_properties(qdp_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY "${qdp_package_dir}"
  BUILD_WITH_INSTALL_RPATH ON)

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  # libqdp lies in the build folder, or in a bundle's lib/.
  set_target_properties(qdp_python PROPERTIES INSTALL_RPATH "$ORIGIN/../..;$ORIGIN/../../lib")
  # PennyLane finds a device by its entry point, which pip takes from pyproject.toml.
  set(qdp_metadata_dir "${PROJECT_BINARY_DIR}/python/qdp.dist-info")
  file(WRITE "${qdp_metadata_dir}/METADATA"
    "Metadata-Version: 2.1\nName: qdp\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE "${qdp_metadata_dir}/entry_points.txt"
    "[pennylane.plugins]\nqdp.qubit = qdp.pennylane:QubitDevice\n")
endif()
