-- Times whole jobs: from host memory or a file to states, from a file to a file, and one small call.

local disk = require "qdp.bench.disk"
local ffi = require "ffi"
local qdp = require "qdp"
local timing = require "qdp.bench.timing"

local QUBITS = 16
local WIDTH = 2 ^ QUBITS

---Random rows in pageable memory, the encoder for them, and a result that describes both.
---@param run qdp.BenchRun
---@param amplitudes number
---@return qdp.Buffer, qdp.Encoder, qdp.BenchResult
local function host_rows(run, amplitudes)
  local rows = math.ceil(amplitudes / WIDTH)
  return qdp.random({ rows, WIDTH }, { seed = 1, dtype = "float32" }),
    qdp.encoder { encoding = "amplitude", qubits = QUBITS, device = run.device },
    { qubits = QUBITS, rows = rows, width = WIDTH, input = "float32", dtype = "complex64" }
end

---Sets the result's floor to the time that it takes to copy `bytes` from pinned memory to the GPU.
---@param run qdp.BenchRun
---@param result qdp.BenchResult
---@param bytes integer
local function against_link(run, result, bytes)
  local shape = { math.min(bytes, 2 ^ 27) / 4 } -- pinning is slow, and this much reaches the full rate
  local from = qdp.random(shape, { seed = 1, dtype = "float32", pinned = true })
  local to, stream = qdp.empty(shape, { dtype = "float32", device = run.device }), run.device:stream()
  local ms = timing.on_device(run, stream, function() to:copy_from(from, { stream = stream }) end)
  result.floor_ms = ms * bytes / from.nbytes
  result.note = ("%.0f%% of the pinned link's %.1f GB/s"):format(100 * result.floor_ms / result.ms,
    from.nbytes / ms / 1e6)
  stream:close()
end

---@param run qdp.BenchRun
local function host_array(run)
  if not run.gpu then
    run.report { skipped = "needs a GPU" }
    return
  end
  local data, encoder, result = host_rows(run, run.amplitudes)
  local states = qdp.empty(data.shape, { dtype = "complex64", device = run.device })
  result.ms = timing.on_host(run, function() encoder:encode(data, { out = states }) end)
  against_link(run, result, data.nbytes)
  run.report(result)
end

---@param run qdp.BenchRun
local function file_to_states(run)
  local data, encoder, result = host_rows(run, run.amplitudes)
  disk.with_folder(run, function(path_of)
    local source = path_of("rows.npy")
    qdp.save(source, data)
    result.ms = timing.on_host(run, function()
      for states in qdp.batches { source = source, encoder = encoder } do states:free() end
      run.device:synchronize()
    end)
  end)
  if run.gpu then against_link(run, result, data.nbytes) end
  run.report(result)
end

---@param run qdp.BenchRun
local function file_to_dlpack(run)
  local data, encoder, result = host_rows(run, run.amplitudes / 8)
  local bytes, block = 2 * data.nbytes, ffi.string(data:pointer(), math.min(data.nbytes, 2 ^ 23))
  disk.with_folder(run, function(path_of)
    local source, turn = path_of("rows.npy"), 0
    local function new_path() -- replacing a file would add the time to drop the old one
      turn = turn + 1
      return path_of(turn .. ".dlpack")
    end
    qdp.save(source, data)
    result.ms, result.floor_ms = timing.on_host(run,
      function() qdp.run { source = source, encoder = encoder, output = new_path() } end,
      function() disk.write_and_sync(new_path(), block, bytes) end)
  end)
  result.note = ("%.0f%% of a plain write and fsync's %.2f GB/s"):format(100 * result.floor_ms / result.ms,
    bytes / result.floor_ms / 1e6)
  run.report(result)
end

---@param run qdp.BenchRun
local function small_call(run)
  local qubits, calls = 4, 200 -- few enough calls that no queue fills up
  local encoder = qdp.encoder { encoding = "amplitude", qubits = qubits, device = run.device }
  local data = qdp.random({ 1, 2 ^ qubits }, { seed = 1, dtype = "float32", device = run.device })
  local stream, times = run.device:stream(), {}
  local on_stream = { stream = stream }
  for turn = 0, run.repeats do
    local start = qdp.now()
    for _ = 1, calls do encoder:encode(data, on_stream):free() end
    if turn > 0 then times[turn] = (qdp.now() - start) * 1000 / calls end
    stream:synchronize()
  end
  stream:close()
  local ms = timing.median(times)
  run.report {
    qubits = qubits, rows = 1, width = 2 ^ qubits, input = "float32", dtype = "complex64", ms = ms,
    note = ("%.1f us to allocate, enqueue and free"):format(ms * 1000),
  }
end

---@type qdp.BenchCase[]
return {
  { name = "host-array", summary = "pageable memory to states, against the pinned link", run = host_array },
  { name = "file-to-states", summary = "a cached .npy file to states, against the pinned link", run = file_to_states,
    slow = true },
  { name = "file-to-dlpack", summary = "a .npy file to a .dlpack file, against a plain write", run = file_to_dlpack },
  { name = "small-call", summary = "the host's time to enqueue one small row", run = small_call },
}
