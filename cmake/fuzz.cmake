# A libFuzzer program for each parser written here, fuzz_FORMAT. scripts/fuzz builds and runs them.

option(QDP_FUZZ "Build the fuzzers; needs clang" OFF)
set(qdp_fuzzed_formats npy npz dlpack safetensors torch tensorproto idx csv arff jsonl zip)

if(QDP_FUZZ)
  # Only the readers guide the search, so only they pay for coverage.
  file(GLOB_RECURSE qdp_fuzzed_sources runtime/io/*.c)
  set_property(SOURCE ${qdp_fuzzed_sources} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  foreach(format IN LISTS qdp_fuzzed_formats)
    add_executable(fuzz_${format} tests/fuzz/format.c)
    target_compile_definitions(fuzz_${format} PRIVATE QDP_FUZZED_FORMAT="${format}")
    target_link_libraries(fuzz_${format} PRIVATE qdp_objects)
    target_link_options(fuzz_${format} PRIVATE -fsanitize=fuzzer)
  endforeach()
  # The plug-in cuts JSON Lines into rows, so here it is checked too. Arrow's own parser is not.
  if(TARGET qdp_arrow)
    target_compile_options(qdp_arrow PRIVATE -fsanitize=address,fuzzer-no-link)
    add_dependencies(fuzz_jsonl qdp_arrow)
    add_dependencies(fuzz_zip qdp_arrow)
  endif()
else()
  # Every build compiles the target, so that it keeps up with the readers.
  add_library(fuzz_target OBJECT tests/fuzz/format.c)
  target_compile_definitions(fuzz_target PRIVATE QDP_FUZZED_FORMAT="npy")
  target_link_libraries(fuzz_target PRIVATE qdp_objects)
endif()
