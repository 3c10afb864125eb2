-- Times each encoding against the floor, with its input already on the device.

local native = require "qdp.native"
local qdp = require "qdp"
local timing = require "qdp.bench.timing"

---@class qdp.BenchEncoding
---@field [1] string
---@field width? fun(qubits: integer, run: qdp.BenchRun): integer one value for each qubit, if left out
---@field circuit? function in place of the built-in encoding of that name
---@field summary? string
---@field least_qubits? integer
---@field input? string the dtype of its data, unless one is chosen

---A circuit of three layers. Each has these rotations on every qubit, and then a ring of cx.
---@param ... string
---@return fun(c: table, x: table)
local function ring_of(...)
  local rotations = { ... }
  return function(c, x)
    for _ = 1, 3 do
      for _, rotation in ipairs(rotations) do c[rotation](c, x) end
      for q = 0, c.qubits > 1 and c.qubits - 1 or -1 do c:cx(q, (q + 1) % c.qubits) end
    end
  end
end

---@type qdp.BenchEncoding[]
local ENCODINGS = {
  { "amplitude", width = function(n, run) return math.min(run.width or math.huge, 2 ^ n) end },
  { "basis", width = function() return 1 end, input = "int64" },
  { "angle" },
  { "phase" },
  { "dense-angle", width = function(n) return 2 * n end },
  { "iqp-z" },
  { "iqp", width = function(n) return n * (n + 1) / 2 end },
  { "qiskit.zz", least_qubits = 2, summary = "two repetitions, all pairs" },
  { "pennylane.iqp", summary = "two repetitions, all pairs" },
  { "ry-ring", circuit = ring_of "ry", summary = "a user's circuit: three layers of ry and a cx ring" },
  { "rot-ring", circuit = ring_of("rx", "ry", "rz"), summary = "the same with general rotations: rx, ry and rz" },
}

---Random data with no bad row. Values that a narrow dtype must hold stay below 127, which fits in every dtype.
---@param name string
---@param result qdp.BenchResult
---@param device qdp.Device
---@return qdp.Buffer
local function random_data(name, result, device)
  local shape, dtype = { result.rows, result.width }, result.input or "float32"
  if name ~= "basis" then
    local high = dtype:find("int") and 127 or math.pi
    return qdp.random(shape, { seed = 1, low = 1, high = high, dtype = dtype, device = device })
  end
  local wide = dtype == "int64" or dtype == "uint64" or dtype == "float64"
  local high = math.min(2 ^ result.qubits, wide and math.huge or 127)
  local indices = qdp.random(shape, { seed = 1, low = 0, high = high, dtype = "int64", device = device })
  return dtype == "int64" and indices or indices:astype(dtype)
end

---Times the batch that `result` describes, and stores the times in it, or the reason for skipping it.
---@param run qdp.BenchRun
---@param encoding qdp.BenchEncoding
---@param result qdp.BenchResult
local function time_size(run, encoding, result)
  local name = encoding[1]
  if name ~= "amplitude" and result.input:find("complex") then
    result.skipped = "only amplitude takes complex data"
    return
  end
  if result.qubits < (encoding.least_qubits or 1) then
    result.skipped = ("needs %d qubits"):format(encoding.least_qubits)
    return
  end
  local encoder = qdp.encoder {
    encoding = encoding.circuit or name,
    n_repeats = name == "pennylane.iqp" and 2 or nil,
    qubits = result.qubits,
    dtype = result.dtype,
    device = run.device,
  }
  local estimate = encoder:estimate(result.rows, result.width)
  local needed = estimate.input_bytes + estimate.output_bytes + estimate.scratch_bytes
  if needed > run.device:stats().free_bytes then run.device:trim() end
  if needed > run.device:stats().free_bytes then
    result.skipped = "needs " .. native.format_size(needed)
    return
  end

  local stream, data = run.device:stream(), random_data(name, result, run.device)
  local states = qdp.empty({ result.rows, 2 ^ result.qubits }, { dtype = result.dtype, device = run.device })
  local on_stream, into_states = { stream = stream }, { stream = stream, out = states }
  result.floor_ms = timing.on_device(run, stream, function() native.floor(data, states, on_stream) end)
  result.ms = timing.on_device(run, stream, function() encoder:encode(data, into_states) end)
  data:free()
  states:free()
  stream:close()
end

---@param run qdp.BenchRun
---@param encoding qdp.BenchEncoding
---@param qubits integer
---@param width integer
local function time_batches(run, encoding, qubits, width)
  for _, rows in ipairs(run.rows or { "many" }) do
    for _, input in ipairs(run.inputs or { encoding.input or "float32" }) do
      for _, dtype in ipairs(run.dtypes or { "complex64" }) do
        local count = tonumber(rows) or math.ceil(run.amplitudes / 2 ^ qubits)
        local result = { qubits = qubits, rows = count, width = width, input = input, dtype = dtype }
        time_size(run, encoding, result)
        run.report(result)
      end
    end
  end
end

---@type qdp.BenchCase[]
local cases = {}
for i, encoding in ipairs(ENCODINGS) do
  cases[i] = {
    name = encoding[1],
    summary = encoding.summary or "data on the device to states",
    run = function(run)
      for _, qubits in ipairs(run.qubits or run.gpu and { 4, 8, 12, 16, 20, 24 } or { 12, 16 }) do
        time_batches(run, encoding, qubits, encoding.width and encoding.width(qubits, run) or qubits)
      end
      local images = encoding[1] == "amplitude" and not run.qubits and not run.width
      if images then time_batches(run, encoding, 10, 28 * 28) end
    end,
  }
end
return cases
