# libqdp. Its objects are a target of their own, so that C tests can reach what it hides.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

file(GLOB_RECURSE qdp_sources CONFIGURE_DEPENDS kernels/*.c runtime/base/*.c runtime/backend/*.c
  runtime/core/*.c runtime/array/*.c runtime/circuit/*.c runtime/engine/*.c runtime/job/*.c)
if(QDP_WITH_CUDA)
  file(GLOB_RECURSE qdp_cuda_sources CONFIGURE_DEPENDS kernels/*.cu runtime/backend/*.cu)
endif()

add_library(qdp_objects OBJECT ${qdp_sources} ${qdp_cuda_sources})
target_include_directories(qdp_objects PUBLIC . runtime runtime/include)
target_include_directories(qdp_objects SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
target_compile_definitions(qdp_objects PUBLIC QDP_WITH_CUDA=${QDP_WITH_CUDA})
set_source_files_properties(runtime/base/version.c PROPERTIES
  COMPILE_DEFINITIONS QDP_VERSION="${PROJECT_VERSION}")
target_link_libraries(qdp_objects PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
if(QDP_WITH_CUDA)
  target_link_libraries(qdp_objects PUBLIC CUDA::cudart_static)
endif()

add_library(libqdp SHARED)
target_link_libraries(libqdp PRIVATE qdp_objects)
target_include_directories(libqdp INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
# Before version 1, a minor release may change the size of a public struct, so the soname holds both.
set_target_properties(libqdp PROPERTIES
  OUTPUT_NAME qdp VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
