-- What the specs share:  local support = require "support"

local assert = require "luassert"
local busted = require "busted"
local ffi = require "ffi"
local lfs = require "lfs"
local qdp = require "qdp"

ffi.cdef "int memcmp(const void *, const void *, size_t);"
ffi.cdef "void qdp_set_interrupt_hook(bool (*should_stop)(void));"

local support = {}

-- The folder that holds tests/: the checkout, or a bundle.
support.root = debug.getinfo(1, "S").source:match("^@(.*)/tests/spec/support/init%.lua$")

-- The program that runs these specs.
support.program = os.getenv("QDP_PROGRAM")

-- The GPU to test, or nil. `--device cpu` leaves it out.
support.gpu = qdp.device().name ~= "cpu" and qdp.device() or nil

-- The path of a file under tests/data.
function support.data(name)
  return support.root .. "/tests/data/" .. name
end

-- Makes the block being described count its specs as skipped, and run none of its set-up.
local function skip_block(body)
  local block = getfenv(body) -- busted keeps what is assigned here to the current block
  block.it = function(name) busted.pending(name) end
  for _, hook in ipairs { "setup", "teardown", "lazy_setup", "lazy_teardown", "before_each", "after_each" } do
    block[hook] = function() end
  end
end

-- A `describe` block tagged #cuda, whose body gets the GPU. With none its specs are skipped.
function support.on_gpu(title, body)
  busted.describe(title .. " on #cuda", function()
    if not support.gpu then skip_block(body) end
    body(support.gpu or qdp.device("cpu"))
  end)
end

-- One `describe` block for the CPU, tagged #cpu, and one for the GPU. The body gets the device.
function support.each_device(title, body)
  busted.describe(title .. " on #cpu", function() body(qdp.device("cpu")) end)
  support.on_gpu(title, body)
end

local function flatten(value, into)
  if type(value) ~= "table" then
    into[#into + 1] = value
  else
    for _, item in ipairs(value) do flatten(item, into) end
  end
  return into
end

-- A Buffer, a number or nested tables as two flat lists: real parts, and imaginary parts or nil.
function support.values(value)
  local real, imag = value, nil
  if type(value) == "userdata" then real, imag = value:totable() end
  return flatten(real, {}), imag and flatten(imag, {})
end

local function compare(nan_matches, expected, actual, tolerance, imag)
  if type(expected) == "userdata" and type(actual) == "userdata" then
    assert.same(expected.shape, actual.shape)
  end
  local wanted, got = { support.values(expected) }, { support.values(actual) }
  if imag then wanted[2] = support.values(imag) end
  assert.equal(#wanted[1], #got[1], "the number of values")
  for part, name in ipairs { "real", "imaginary" } do
    for i = 1, #wanted[1] do
      local a, b = wanted[part] and wanted[part][i] or 0, got[part] and got[part][i] or 0
      if not (a == b or math.abs(a - b) <= (tolerance or 0) or (nan_matches and a ~= a and b ~= b)) then
        error(("value %d, %s part: expected %.17g, got %.17g"):format(i, name, a, b), 3)
      end
    end
  end
end

-- Asserts that two Buffers, numbers or nested tables agree value by value, within `tolerance` (0).
-- A NaN agrees with nothing. `imag` gives the imaginary parts that go with an expected table.
function support.assert_close(expected, actual, tolerance, imag)
  compare(false, expected, actual, tolerance, imag)
end

-- The same for values among which NaN is expected: a NaN agrees with a NaN, and only with that.
function support.assert_close_with_nan(expected, actual, tolerance, imag)
  compare(true, expected, actual, tolerance, imag)
end

-- Asserts that two Buffers have one shape, dtype and content. Quick at any size.
function support.assert_same_bytes(expected, actual)
  assert.same({ expected.shape, expected.dtype }, { actual.shape, actual.dtype })
  local a, b = expected:to("cpu"), actual:to("cpu")
  assert.equal(0, ffi.C.memcmp(a:pointer(), b:pointer(), a.nbytes), "the buffers differ")
  a:free()
  b:free()
end

-- Asserts that `body` raises a message that holds each of the plain texts given. Returns it.
function support.assert_fails(body, ...)
  local ok, message = pcall(body)
  if ok then error("expected an error, and got none", 2) end
  for _, text in ipairs { ... } do
    if not tostring(message):find(text, 1, true) then
      error(("expected an error with %q, got: %s"):format(text, tostring(message)), 2)
    end
  end
  return message
end

-- The device's stats, once all garbage is gone and all work has run.
function support.settled_stats(device)
  device:trim()
  return device:stats()
end

function support.read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

function support.write(path, text)
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  file:close()
  return path
end

function support.exists(path)
  return lfs.symlinkattributes(path) ~= nil
end

local function remove_tree(path)
  if lfs.symlinkattributes(path, "mode") == "directory" then
    for name in lfs.dir(path) do
      if name ~= "." and name ~= ".." then remove_tree(path .. "/" .. name) end
    end
  end
  os.remove(path)
end

local scratch, folders = nil, 0

-- A new empty folder, which is removed when the run ends.
function support.folder()
  if not scratch then
    scratch = os.tmpname()
    os.remove(scratch)
    assert(lfs.mkdir(scratch))
    busted.subscribe({ "exit" }, function()
      remove_tree(scratch)
      return nil, true
    end)
  end
  folders = folders + 1
  local path = scratch .. "/" .. folders
  assert(lfs.mkdir(path))
  return path
end

-- One word for the shell.
function support.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

-- A shell command that lets go of compute-sanitizer, inside which a child that opens a GPU would hang.
support.unwatch = os.getenv("NV_SANITIZER_INJECTION_PORT_BASE")
    and [[unset LD_PRELOAD $(env | grep -oE '^(NV_SANITIZER|(NVIDIA_PROCESS|NVTX|CUDA)_INJECTION)[A-Z0-9_]*')]]
  or "true"

-- Runs a shell command and gives { status, stdout, stderr }. `how` may hold `cwd`, `env` and `stdin`.
function support.shell(command, how)
  how = how or {}
  local folder = support.folder()
  local steps = { support.unwatch, "cd " .. support.quote(how.cwd or ".") }
  for name, value in pairs(how.env or {}) do
    steps[#steps + 1] = ("export %s=%s"):format(name, support.quote(value))
  end
  support.write(folder .. "/in", how.stdin or "")
  local at = support.quote(folder)
  local pipe = assert(io.popen(("(%s && { %s\n}) <%s/in >%s/out 2>%s/err; echo $?")
    :format(table.concat(steps, " && "), command, at, at, at)))
  local status = tonumber(pipe:read("*a"))
  pipe:close()
  return { status = status, stdout = support.read(folder .. "/out"), stderr = support.read(folder .. "/err") }
end

-- Runs the qdp program with a list of arguments, like support.shell.
function support.qdp(arguments, how)
  local words = { support.quote(support.program) }
  for i, argument in ipairs(arguments) do words[i + 1] = support.quote(argument) end
  return support.shell(table.concat(words, " "), how)
end

-- Stops `job` as Ctrl-C would, once it has written `bytes` of the file `path`.
function support.stop_after(path, bytes, job)
  local function written() return (lfs.attributes(path .. ".partial", "size") or 0) >= bytes end
  local hook = ffi.cast("bool (*)(void)", written)
  ffi.C.qdp_set_interrupt_hook(hook)
  local finished = pcall(job)
  ffi.C.qdp_set_interrupt_hook(nil)
  hook:free()
  assert.is_false(finished)
end

-- An `it` for a spec that sets a memory limit of a few MiB. Each of the CPU's threads needs scratch, so on
-- the CPU the spec runs in a process with two of them.
function support.it_in_little_memory(device, title, body)
  local it = getfenv(body).it -- the block's own, which may skip its specs
  if device.name ~= "cpu" or os.getenv("QDP_THREADS") == "2" then return it(title, body) end
  local file = debug.getinfo(body, "S").source:sub(2)
  it(title, function()
    local filter = "#cpu.*" .. title:gsub("%W", ".") .. "$"
    local result = support.qdp({ "test", "--device", "cpu", file, "--filter", filter }, { env = { QDP_THREADS = "2" } })
    assert.matches("\n1 passed, 0 failed", result.stdout .. result.stderr)
  end)
end

-- Runs the specs tagged #paths under tests/spec/`path` again: with fewer vector instructions, as on a card
-- with no clusters and little shared memory, and as on one with small clusters and no memory pools. At least
-- `least` of them must pass each time.
function support.other_paths(title, path, least)
  local function run(tag, excluded, env)
    local where = support.root .. "/tests/spec/" .. path
    local arguments = { "test", where, "--filter", tag .. ".*#paths", "--exclude-tags", excluded }
    local result = support.qdp(arguments, { env = env })
    assert.equal(0, result.status, result.stdout .. result.stderr)
    assert.is_true(tonumber(result.stdout:match("(%d+) passed")) >= least, result.stdout)
  end

  busted.describe(title .. " #large", function()
    for _, level in ipairs { "baseline", "avx2" } do
      local env = { QDP_SIMD = level }
      busted.it("are right with " .. level .. " instructions", function() run("#cpu", "large", env) end)
    end
    local with_gpu = support.gpu and busted.it or busted.pending
    with_gpu("are right for older cards on #cuda", function() run("#cuda", "cpu", { QDP_PORTABLE = "1" }) end)
    with_gpu("are right for virtual cards on #cuda", function() run("#cuda", "cpu", { QDP_PORTABLE = "virtual" }) end)
  end)
end

return support
