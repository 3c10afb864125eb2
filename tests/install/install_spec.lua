-- Each way of installing qdp, tried outside the checkout. It packs the build that runs it.

local lfs = require "lfs"
local qdp = require "qdp"
local support = require "support"

local quote = support.quote
local build = support.program:match("^(.*)/")

local function run(command, how)
  local result = support.shell(command, how)
  assert.equal(0, result.status, command .. "\n" .. result.stdout .. result.stderr)
  return result.stdout, result.stderr
end

-- The first digit begins 0, 0, 5, 13, and its squares add up to 3070.
local function assert_digits(path)
  local states = qdp.load(path)
  assert.same({ { 1797, 64 }, "complex64", "amplitude" }, { states.shape, states.dtype, states.meta.encoding })
  support.assert_close({ 0, 0, 5 / 3070 ^ 0.5, 13 / 3070 ^ 0.5 }, states:rows(1, 1):columns(1, 4), 1e-7)
  local rows = qdp.load(support.root .. "/scripts/examples/digits.csv", { label = "label" })
  support.assert_close(qdp.encode(rows, { encoding = "amplitude" }), states, 1e-7)
end

local function assert_runs_main_job(prefix, examples)
  local folder, program = support.folder(), quote(prefix .. "/bin/qdp")
  assert.matches(prefix .. "/bin/../lib", run("ldd " .. program .. " | grep libqdp"), 1, true)
  run(("%s run %s"):format(program, quote((examples or prefix .. "/share/doc/qdp/examples") .. "/digits.lua")),
    { cwd = folder })
  assert_digits(folder .. "/digits.dlpack")
end

local function assert_reads_parquet(prefix)
  if not support.exists(build .. "/libqdp_arrow.so") then return end
  local file = support.data("files/columns.parquet")
  assert.matches("parquet", run(("%s inspect %s"):format(quote(prefix .. "/bin/qdp"), quote(file))))
end

describe("cmake --install", function()
  local prefix, examples
  setup(function()
    local folder = support.folder()
    prefix, examples = folder .. "/moved", folder .. "/moved/share/doc/qdp/examples"
    run(("cmake --install %s --prefix first && mv first moved"):format(quote(build)), { cwd = folder })
  end)

  local function assert_c_example_works(folder)
    assert.matches("[1797, 64] states", run(("./encode %s/digits.csv label out.dlpack"):format(quote(examples)),
      { cwd = folder }), 1, true)
    assert_digits(folder .. "/out.dlpack")
  end

  it("gives a program that runs the main job, also after a move", function()
    assert_runs_main_job(prefix)
    assert_reads_parquet(prefix)
  end)

  it("gives a library that a C program finds with pkg-config", function()
    local folder = support.folder()
    run(("cc -std=c11 -Wall -Wextra -Werror %s/encode.c $(pkg-config --cflags --libs qdp) -o encode"
      .. " -Wl,-rpath,$(pkg-config --variable=libdir qdp)"):format(quote(examples)),
      { cwd = folder, env = { PKG_CONFIG_PATH = prefix .. "/lib/pkgconfig" } })
    assert_c_example_works(folder)
  end)

  for _, version in ipairs { qdp.version, "0.1" } do
    it(("gives a library that a C program finds with CMake when it asks for %s"):format(version), function()
      local folder = support.folder()
      support.write(folder .. "/CMakeLists.txt", ([=[
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(qdp %s REQUIRED)
        add_executable(encode [[%s/encode.c]])
        target_link_libraries(encode PRIVATE qdp::qdp)
      ]=]):format(version, examples))
      run("cmake . -DCMAKE_PREFIX_PATH=" .. quote(prefix) .. " && cmake --build .", { cwd = folder })
      assert_c_example_works(folder)
    end)
  end

  it("gives a library whose soname has the major and the minor version", function()
    local soname = run("objdump -p lib/libqdp.so", { cwd = prefix }):match("SONAME%s+(%S+)")
    assert.equal("libqdp.so." .. qdp.version:match("^%d+%.%d+"), soname)
  end)

  it("gives headers that each compile alone, as C and as C++", function()
    for _, compiler in ipairs { "cc -std=c11 -x c", "c++ -std=c++17 -x c++" } do
      run(compiler .. " -Wall -Wextra -Werror -fsyntax-only -I. qdp.h qdp/*.h", { cwd = prefix .. "/include" })
    end
  end)

  it("exports no name but qdp's own", function()
    assert.equal("", run("nm -D --defined-only lib/libqdp.so | awk '$3 !~ /^qdp_/'", { cwd = prefix }))
  end)

  it("gives a man page with every command", function()
    local page, warnings = run("groff -man -ww -Tascii -P-cbou share/man/man1/qdp.1", { cwd = prefix })
    assert.equal("", warnings)
    for _, name in ipairs(require("qdp.cli.catalog").names()) do assert.matches("\n +qdp " .. name, page) end
    assert.matches("--device NAME", page, 1, true)
  end)

  it("gives completion for bash", function()
    local function offers(...)
      local words = {}
      for i, word in ipairs { ... } do words[i] = quote(word) end
      return (run("bash -c " .. quote [[
        source share/bash-completion/completions/qdp
        COMP_WORDS=(bin/qdp "$@") COMP_CWORD=$#
        _qdp bin/qdp "${@: -1}"
        echo -n "${COMPREPLY[*]}"
      ]] .. " bash " .. table.concat(words, " "), { cwd = prefix }))
    end
    assert.equal("encode encodings", offers("enc"))
    assert.equal("run", offers("--device", "cpu", "ru"))
    assert.equal("--qubits --quiet", offers("encode", "in.csv", "--qu"))
    assert.equal("cpu cuda", offers("run", "--device", ""))
    assert.equal("cuda", offers("run", "--device", "=", "cu"))
    assert.equal("iqp iqp-z", offers("encode", "-e", "iq"))
    assert.equal("devices", offers("help", "de"))
    assert.equal("", offers("run", ""))
  end)
end)

describe("CPack", function()
  local function pack(generator, pattern)
    local folder = support.folder()
    run(("cpack -G %s -B %s"):format(generator, quote(folder)), { cwd = build })
    for name in lfs.dir(folder) do
      if name:find(pattern) then return folder, name end
    end
    error("no package in " .. folder)
  end

  it("gives a tarball that runs the main job", function()
    local folder, name = pack("TGZ", "%.tar%.gz$")
    run(("mkdir unpacked && tar -xf %s -C unpacked --strip-components 1"):format(name), { cwd = folder })
    assert_runs_main_job(folder .. "/unpacked")
  end)

  it("gives a .deb that names what it needs, installs and runs the main job", function()
    local folder, name = pack("DEB", "^qdp_.*%.deb$")
    local needs = run("dpkg-deb --field " .. name .. " Depends", { cwd = folder })
    assert.matches("libluajit", needs)
    assert.matches("libjansson", needs)
    -- Into a root of its own, which holds none of those: the program uses this machine's.
    run("mkdir -p root/var/lib/dpkg && PATH=$PATH:/usr/sbin:/sbin dpkg --root=$PWD/root --log=dpkg.log"
      .. " --force-depends,not-root,script-chrootless --install " .. name, { cwd = folder })
    assert_runs_main_job(folder .. "/root/usr")
    assert_reads_parquet(folder .. "/root/usr")
  end)
end)

describe("scripts/bundle", function()
  local pack_into = ("%s %s "):format(quote(support.root .. "/scripts/bundle"), quote(build))
  local bundle
  setup(function()
    local folder = support.folder()
    bundle = folder .. "/moved"
    run(pack_into .. "first && mv first moved", { cwd = folder })
  end)

  it("runs the main job after a move", function()
    assert_runs_main_job(bundle, bundle .. "/scripts/examples")
  end)

  it("takes no more from the host than the C and C++ runtimes", function()
    for name, path in run("ldd " .. quote(bundle .. "/bin/qdp")):gmatch("(%S+) => (%S+)") do
      local is_runtime = ("libc libm libmvec libgcc_s libstdc++ "):find(name:match("^[^.]+") .. " ", 1, true)
      assert(is_runtime or path:sub(1, #bundle) == bundle, path)
    end
  end)

  it("runs its own specs with its own busted", function()
    local printed = run(quote(bundle .. "/bin/qdp") .. " test -p view_spec",
      { cwd = support.folder(), env = { LUA_PATH = "none", LUA_CPATH = "none" } })
    assert.matches("\n[1-9]%d* passed, 0 failed", printed)
  end)

  it("holds a Python package that imports", function()
    local script = "import qdp, numpy; states = qdp.Encoder('amplitude')(numpy.array([[3, 4]]));"
      .. "print(states.real.round(3), qdp.__file__)"
    local printed = run(('"${QDP_PYTHON:-python3}" -c %s'):format(quote(script)),
      { cwd = support.folder(), env = { PYTHONPATH = bundle .. "/python" } })
    assert.matches("[[0.6 0.8]] " .. bundle, printed, 1, true)
  end)

  it("will not replace a folder that is no bundle", function()
    local folder = support.folder()
    support.write(folder .. "/mine", "kept")
    local result = support.shell(pack_into .. ".", { cwd = folder })
    assert.same({ 1, "kept" }, { result.status, support.read(folder .. "/mine") })
  end)
end)
