# Language standards, warnings, sanitizers and the search for CUDA.

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wvla;-fno-math-errno>"
  # A small call makes hundreds of calls into LuaJIT and libc.
  "$<$<COMPILE_LANGUAGE:C,CXX>:-fno-plt>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  # LuaJIT raises errors by unwinding through C frames.
  "$<$<COMPILE_LANGUAGE:C,CXX>:-funwind-tables>")
# Without this, GCC 14 and 15 crash where __builtin_parity is inlined into a function for AVX2.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 14
   AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-mpopcnt>")
endif()
if(QDP_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
if(QDP_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${QDP_SANITIZE};-fno-sanitize-recover=all;-g;-O1>")
  add_link_options(-fsanitize=${QDP_SANITIZE})
endif()

set(QDP_WITH_CUDA 0)
if(QDP_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(QDP_WITH_CUDA 1)
    set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "")
    # Machine code runs on later cards of its major version; newer ones compile the last one's PTX.
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120 CACHE STRING "")
      else()
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "")
      endif()
    endif()
    enable_language(CUDA)
  else()
    message(STATUS "No CUDA toolkit of version 12 or later: building for the CPU alone")
  endif()
endif()
