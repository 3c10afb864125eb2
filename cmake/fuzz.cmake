# A libFuzzer program for each parser written here, fuzz_NAME. scripts/fuzz builds and runs them.

option(QDP_FUZZ "Build the fuzzers; needs clang" OFF)
# The file formats share tests/fuzz/format.c, and each other parser has a file of its own there.
set(qdp_fuzzed_formats npy npz dlpack safetensors torch tensorproto idx csv arff jsonl zip)
set(qdp_fuzzed_parsers checkpoint names yaml)

function(qdp_add_fuzzer name source)
  add_executable(fuzz_${name} tests/fuzz/${source}.c)
  target_compile_definitions(fuzz_${name} PRIVATE QDP_FUZZED_FORMAT="${name}")
  target_link_libraries(fuzz_${name} PRIVATE qdp_objects)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

if(QDP_FUZZ)
  # Only the parsers guide the search, so only they pay for coverage.
  file(GLOB_RECURSE qdp_fuzzed_sources runtime/io/*.c runtime/job/*.c runtime/embed/yaml.c)
  set_property(SOURCE ${qdp_fuzzed_sources} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  foreach(format IN LISTS qdp_fuzzed_formats)
    qdp_add_fuzzer(${format} format)
  endforeach()
  foreach(parser IN LISTS qdp_fuzzed_parsers)
    qdp_add_fuzzer(${parser} ${parser})
  endforeach()
  # The plug-in cuts JSON Lines into rows, so here it is checked too. Arrow's own parser is not.
  if(TARGET qdp_arrow)
    target_compile_options(qdp_arrow PRIVATE -fsanitize=address,fuzzer-no-link)
    add_dependencies(fuzz_jsonl qdp_arrow)
    add_dependencies(fuzz_zip qdp_arrow)
  endif()
else()
  # Every build compiles the targets, so that they keep up with the parsers.
  file(GLOB qdp_fuzz_targets CONFIGURE_DEPENDS tests/fuzz/*.c)
  add_library(fuzz_targets OBJECT ${qdp_fuzz_targets})
  target_compile_definitions(fuzz_targets PRIVATE QDP_FUZZED_FORMAT="npy")
  target_link_libraries(fuzz_targets PRIVATE qdp_objects)
endif()
