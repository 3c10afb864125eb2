# Run with -P: writes OUTPUT, a C table of the FILES, which lie under ROOT or ../scripts. See
# bind_files in embed/state.h.

set(arrays "")
set(entries "")
set(number 0)
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path "${ROOT}" "${file}")
  string(REPLACE "../scripts/" "" path "${path}")
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
  string(APPEND arrays "static const unsigned char file${number}[] = \"${text}\";\n")
  string(APPEND entries "    {\"${path}\", file${number}, sizeof file${number} - 1},\n")
  math(EXPR number "${number} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"embed/state.h\"\n${arrays}"
     "const bind_file bind_files[] = {\n${entries}    {NULL, NULL, 0},\n};\n")
