-- Times a matrix of overlaps and each kind of measurement, on states that are already on the device.

local qdp = require "qdp"
local timing = require "qdp.bench.timing"

---@param run qdp.BenchRun
---@param qubits integer
---@param rows integer
---@return qdp.Buffer, qdp.BenchResult
local function random_states(run, qubits, rows)
  local x = qdp.random({ rows, qubits }, { seed = 1, device = run.device })
  return qdp.encode(x, { encoding = "qiskit.zz", device = run.device }),
    { qubits = qubits, rows = rows, width = 2 ^ qubits, input = "complex64" }
end

---@param run qdp.BenchRun
local function fidelity(run)
  local qubits = math.floor(math.log(run.amplitudes, 2) / 2)
  local states, result = random_states(run, qubits, 2 ^ (qubits - 1))
  local out = qdp.fidelity(states)
  result.ms = timing.on_host(run, function() qdp.fidelity(states, nil, { out = out }) end)
  result.note = ("%.3g ns an entry"):format(1e6 * result.ms / (#states) ^ 2)
  run.report(result)
end

---@param measure fun(states: qdp.Buffer, options: table): qdp.Buffer
---@return fun(run: qdp.BenchRun)
local function measurement(measure)
  return function(run)
    local qubits = math.min(16, math.log(run.amplitudes, 2))
    local states, result = random_states(run, qubits, run.amplitudes / 2 ^ qubits)
    local stream = run.device:stream()
    local options = { stream = stream, out = measure(states, {}) }
    result.ms = timing.on_device(run, stream, function() measure(states, options) end)
    result.note = ("%.0f GB/s of states"):format(states.nbytes / result.ms / 1e6)
    stream:close()
    run.report(result)
  end
end

return {
  { name = "fidelity", summary = "overlaps of 8,192 states of 14 qubits, on a GPU", slow = true, run = fidelity },
  { name = "bloch", summary = "every qubit's Bloch vector", slow = true, run = measurement(qdp.bloch) },
  { name = "expectation", summary = "four Pauli words", slow = true, run = measurement(function(states, options)
    return qdp.expectation(states, { "Z0", "X0 Z2", "Y1 Y3", "X0 X1 X2 X3" }, options)
  end) },
  { name = "marginals", summary = "the probabilities of two qubits", slow = true,
    run = measurement(function(states, options) return qdp.probabilities(states, { 0, 3 }, options) end) },
  { name = "sample", summary = "1,000 shots a state", slow = true,
    run = measurement(function(states, options) return qdp.sample(states, 1000, options) end) },
}
