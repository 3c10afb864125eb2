# The libraries that libqdp is linked with. Arrow has a file of its own.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(QDP_LIBRARIES REQUIRED IMPORTED_TARGET luajit libedit jansson yaml-0.1 zlib)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
# zlib inflates streams. libdeflate is here for its CRC-32, which keeps up with a disk.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)
# LIBSVM and LAPACK are loaded on first use, so only the first one's header is needed here.
find_path(LIBSVM_INCLUDE_DIR svm.h PATH_SUFFIXES libsvm REQUIRED)

target_include_directories(qdp_objects SYSTEM
  PUBLIC ${DLPACK_INCLUDE_DIR} PRIVATE ${FAST_FLOAT_INCLUDE_DIR} ${LIBDEFLATE_INCLUDE_DIR}
  ${LIBSVM_INCLUDE_DIR})
target_link_libraries(qdp_objects
  PUBLIC PkgConfig::QDP_LIBRARIES ${LIBDEFLATE_LIBRARY} Threads::Threads m ${CMAKE_DL_LIBS})
if(QDP_WITH_CUDA)
  target_link_libraries(qdp_objects PUBLIC CUDA::cudart_static)
  # cuBLAS and cuSOLVER are loaded on first use, from here if they are nowhere else.
  set_source_files_properties(kernels/cuda/matmul.cu kernels/cuda/solver.cu PROPERTIES
    COMPILE_DEFINITIONS QDP_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
endif()

# libstdc++ is linked statically, because conda's Arrow needs a newer one than the system's, and
# cannot load once the older one has. A sanitizer, though, must find the shared library at the
# start, or it cannot follow Arrow's exceptions.
if(QDP_SANITIZE)
  target_link_libraries(qdp_objects PUBLIC -Wl,--push-state,--no-as-needed,-lstdc++,--pop-state)
else()
  target_link_options(qdp_objects PUBLIC -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
endif()
