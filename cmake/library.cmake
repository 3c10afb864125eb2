# libqdp. Its objects are a target of their own, so that C tests can reach what it hides.

# libqdp is made of every source in these two folders, apart from the program's main function, the
# Arrow plug-in and the Python extension.
file(GLOB_RECURSE qdp_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  kernels/*.c kernels/*.cu runtime/*.c runtime/*.cpp runtime/*.cu)
list(FILTER qdp_sources EXCLUDE REGEX "^runtime/(cli/main\\.c$|io/arrow/plugin/|python/)")
if(NOT QDP_WITH_CUDA)
  list(FILTER qdp_sources EXCLUDE REGEX "\\.cu$")
endif()

list(REMOVE_ITEM qdp_sources kernels/cuda/inner_warpgroups.cu)

add_library(qdp_objects OBJECT ${qdp_sources})
target_include_directories(qdp_objects PUBLIC . runtime runtime/include)
target_compile_definitions(qdp_objects PUBLIC QDP_WITH_CUDA=${QDP_WITH_CUDA})
set_source_files_properties(runtime/base/version.c PROPERTIES
  COMPILE_DEFINITIONS QDP_VERSION="${PROJECT_VERSION}")
# GCC vectorises a loop that chooses between values only if no comparison can trap.
set_source_files_properties(kernels/cpu/elementwise_float.c kernels/cpu/elementwise_double.c
  kernels/cpu/reduce.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

# One kernel uses instructions that Hopper alone has, so it is compiled for that and no other card.
if(QDP_WITH_CUDA)
  add_library(qdp_hopper OBJECT kernels/cuda/inner_warpgroups.cu)
  target_include_directories(qdp_hopper PRIVATE . runtime runtime/include)
  target_compile_options(qdp_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  set_target_properties(qdp_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
  target_sources(qdp_objects INTERFACE $<TARGET_OBJECTS:qdp_hopper>)
endif()

add_library(libqdp SHARED)
target_link_libraries(libqdp PRIVATE qdp_objects)
target_include_directories(libqdp INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
# Before version 1, a minor release may change the size of a public struct, so the soname holds both.
set_target_properties(libqdp PROPERTIES
  OUTPUT_NAME qdp VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
