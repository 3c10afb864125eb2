-- Times matrices of overlaps and each kind of measurement, with their input already on the device.

local native = require "qdp.native"
local qdp = require "qdp"
local timing = require "qdp.bench.timing"

local MOST_GRAM_ROWS, SHOTS = 32768, 1000

---Calls `time` with a result to fill in, for each shape that the run asks for.
---@param run qdp.BenchRun
---@param usual_qubits integer
---@param many fun(qubits: integer): number the rows that "many" stands for
---@param time fun(result: qdp.BenchResult, encoder: qdp.Encoder, x: qdp.Buffer)
local function each_shape(run, usual_qubits, many, time)
  for _, qubits in ipairs(run.qubits or { usual_qubits }) do
    for _, rows in ipairs(run.rows or { "many" }) do
      for _, dtype in ipairs(run.dtypes or { "complex64" }) do
        local result = { qubits = qubits, rows = tonumber(rows) or math.ceil(many(qubits)), dtype = dtype,
          width = 2 ^ qubits, input = dtype }
        local encoder = qdp.encoder { encoding = qubits > 1 and "qiskit.zz" or "qiskit.z", qubits = qubits,
          dtype = dtype, device = run.device }
        local ok, problem = pcall(function()
          time(result, encoder, qdp.random({ result.rows, qubits }, { seed = 1, device = run.device }))
        end)
        if not ok and not native.failed_for_memory() then error(problem, 0) end
        if not ok then result.skipped, result.ms, result.floor_ms = "it does not fit in memory", nil, nil end
        run.report(result)
        collectgarbage()
      end
    end
  end
end

---The time to read `input` and write `output` once.
---@param run qdp.BenchRun
---@param input qdp.Buffer
---@param output qdp.Buffer
---@return number
local function memory_floor(run, input, output)
  local stream = run.device:stream()
  -- The floor's kernel reads as it writes, so it needs an output that keeps every thread busy.
  local written = qdp.empty({ math.max(output.nbytes, math.ceil(input.nbytes / 256), 16) },
    { dtype = "uint8", device = run.device })
  local ms = timing.on_device(run, stream, function() native.floor(input, written, { stream = stream }) end)
  stream:close()
  return ms
end

---@param run qdp.BenchRun
---@return integer qubits of the shape at which products are at their best
local function reference_qubits(run) return math.max(2, math.floor(math.log(run.amplitudes, 2) / 2)) end

---The milliseconds that one product of two amplitudes takes, in a large matrix of a set with itself.
---@param run qdp.BenchRun
---@param dtype string
---@return number
local function best_pace(run, dtype)
  local qubits = reference_qubits(run)
  local x = qdp.random({ 2 ^ (qubits - 1), qubits }, { seed = 1, device = run.device })
  local states = qdp.encode(x, { encoding = "qiskit.zz", dtype = dtype, device = run.device })
  return timing.on_host(run, function() qdp.fidelity(states):free() end) / (#states * #states * 2 ^ qubits)
end

---@param from_data boolean
---@return fun(run: qdp.BenchRun)
local function overlaps(from_data)
  return function(run)
    local paces, products = {}, 2 ^ (3 * reference_qubits(run) - 2)
    local function many(qubits)
      local fitting = math.min(2 * math.sqrt(run.amplitudes), 4 * run.amplitudes / 2 ^ qubits, MOST_GRAM_ROWS)
      return math.min(math.sqrt(products / 2 ^ qubits), fitting)
    end
    each_shape(run, reference_qubits(run), many, function(result, encoder, x)
      paces[result.dtype] = paces[result.dtype] or best_pace(run, result.dtype)
      local states = encoder:encode(x)
      local out = qdp.fidelity(states)
      local entries = result.rows * result.rows
      result.floor_ms = math.max(memory_floor(run, states, out), paces[result.dtype] * entries * 2 ^ result.qubits)
      if from_data then states:free() end
      result.ms = timing.on_host(run, function()
        if from_data then encoder:gram(x, nil, { out = out }) else qdp.fidelity(states, nil, { out = out }) end
      end)
      result.note = ("%.3g ns an entry"):format(1e6 * result.ms / entries)
    end)
  end
end

---With `from_data`, `measure` gets the encoder and the rows, and the floor is the time of `encode`.
---@param name string
---@param summary string
---@param measure fun(input: any, options: table, qubits: integer, x: qdp.Buffer): qdp.Buffer
---@param from_data? boolean
---@return qdp.BenchCase
local function measurement(name, summary, measure, from_data)
  local function time(run)
    local function many(qubits) return run.amplitudes / math.max(2 ^ qubits, name == "sample" and SHOTS or 1) end
    each_shape(run, math.min(16, math.log(run.amplitudes, 2)), many, function(result, encoder, x)
      local states, stream = encoder:encode(x), run.device:stream()
      local input = from_data and encoder or states
      local options = { stream = stream, out = measure(input, {}, result.qubits, x) }
      result.floor_ms = not from_data and memory_floor(run, states, options.out)
        or timing.on_device(run, stream, function() encoder:encode(x, { stream = stream, out = states }) end)
      result.ms = timing.on_device(run, stream, function() measure(input, options, result.qubits, x) end)
      result.note = ("%.4g GB/s of states"):format(states.nbytes / result.ms / 1e6)
      stream:close()
    end)
  end
  return { name = name, summary = summary, slow = true, run = time }
end

---@param count integer
---@param qubits integer
---@param word fun(i: integer, qubits: integer): string
---@return string[]
local function words(count, qubits, word)
  local list = {}
  for i = 1, count do list[i] = word(i - 1, qubits) end
  return list
end

---@param q integer
---@return string
local function z(q) return "Z" .. q end

---Goes through the pairs of letters, on pairs of qubits that are near and far apart.
---@param i integer
---@param qubits integer
---@return string
local function two_letters(i, qubits)
  local first = ({ "X", "Y", "Z" })[i % 3 + 1] .. i % qubits
  if qubits == 1 then return first end
  return ("%s %s%d"):format(first, ({ "X", "Y", "Z" })[math.floor(i / 3) % 3 + 1],
    (i + 1 + math.floor(i / qubits) % (qubits - 1)) % qubits)
end

return {
  { name = "fidelity", summary = "the overlaps of states with each other", slow = true, run = overlaps(false) },
  { name = "data-gram", summary = "the same from data", slow = true, run = overlaps(true) },
  measurement("bloch", "every qubit's Bloch vector", function(states, options) return qdp.bloch(states, options) end),
  measurement("every-z", "Z of every qubit", function(states, options, qubits)
    return qdp.expectation(states, words(qubits, qubits, z), options)
  end),
  measurement("expectation", "four Pauli words", function(states, options, qubits)
    local four = qubits > 3 and { "Z0", "X0 Z2", "Y1 Y3", "X0 X1 X2 X3" } or words(4, qubits, two_letters)
    return qdp.expectation(states, four, options)
  end),
  measurement("many-words", "100 words of two letters", function(states, options, qubits)
    return qdp.expectation(states, words(100, qubits, two_letters), options)
  end),
  measurement("marginals", "the probabilities of two qubits", function(states, options, qubits)
    return qdp.probabilities(states, qubits > 1 and { 0, math.min(3, qubits - 1) } or { 0 }, options)
  end),
  measurement("probabilities", "the probability of every amplitude", function(states, options)
    return qdp.probabilities(states, nil, options)
  end),
  measurement("sample", "1,000 shots a state", function(states, options) return qdp.sample(states, SHOTS, options) end),
  measurement("data-bloch", "Bloch vectors from data, against the encode", function(encoder, options, _, x)
    return encoder:bloch(x, options)
  end, true),
  measurement("data-every-z", "Z of every qubit from data, against the encode", function(encoder, options, qubits, x)
    return encoder:expectation(x, words(qubits, qubits, z), options)
  end, true),
}
