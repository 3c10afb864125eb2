-- Temporary folders for the benchmark, and the plain write that a job's output is compared with.

local ffi = require "ffi"

ffi.cdef [[
  char *mkdtemp(char *template);
  int fileno(void *file);
  int fsync(int descriptor);
  char *strerror(int number);
]]

local disk = {}

---@param path string
local function fail(path)
  error(("%s: %s"):format(path, ffi.string(ffi.C.strerror(ffi.errno()))), 0)
end

---Calls `body` with a function that turns a name into a path in a new folder. The folder and those
---files are removed afterwards, also when `body` raises.
---@param run qdp.BenchRun
---@param body fun(path_of: fun(name: string): string)
function disk.with_folder(run, body)
  local parent = run.folder or os.getenv("TMPDIR") or "/tmp"
  local pattern = parent .. "/qdp-bench-XXXXXX"
  local made = ffi.new("char[?]", #pattern + 1, pattern)
  if ffi.C.mkdtemp(made) == nil then fail(parent) end
  local folder, paths = ffi.string(made), {}
  local ok, message = pcall(body, function(name)
    paths[#paths + 1] = folder .. "/" .. name
    return paths[#paths]
  end)
  for _, path in ipairs(paths) do os.remove(path) end
  os.remove(folder)
  if not ok then error(message, 0) end
end

---Writes `block` over and over until the file has `bytes` bytes, and waits for the disk.
---@param path string
---@param block string
---@param bytes integer
function disk.write_and_sync(path, block, bytes)
  local file = assert(io.open(path, "wb"))
  local ok = true
  for done = 0, bytes - 1, #block do
    ok = ok and file:write(bytes - done < #block and block:sub(1, bytes - done) or block) ~= nil
  end
  if not (ok and file:flush() and ffi.C.fsync(ffi.C.fileno(file)) == 0) then fail(path) end
  file:close()
end

return disk
