-- Times one of compare.py's training steps from Lua. The loss is half the sum of every squared <Z>,
-- so the expectations are their own cotangent.

local qdp = require "qdp"

local device, circuit, dtype = qdp.device(arg[1]), arg[2], arg[3]
local qubits, layers, rows, repeats = tonumber(arg[4]), tonumber(arg[5]), tonumber(arg[6]), tonumber(arg[7]) or 1

local real = { dtype = dtype == "complex64" and "float32" or "float64", device = device }
local x, weights = qdp.random({ rows, qubits }, real), qdp.random({ layers, qubits, 3 }, real)
local stream, words = device:stream(), {}
for q = 1, qubits do words[q] = "Z" .. q - 1 end
dofile(circuit)

local spec = { encoding = "step", qubits = qubits, layers = layers, dtype = dtype, device = device }
---@type qdp.Encoder
local encoder

local function step()
  encoder = encoder or qdp.encoder(spec)
  local z, pullback = encoder:expectation(x, words, { weights = weights, pullback = true, stream = stream })
  pullback(z, { stream = stream })
end

---@param enqueue function
---@param count number
---@return number milliseconds the median
local function timed(enqueue, count)
  local times = {}
  for i = 1, count do
    local start = qdp.now()
    enqueue()
    stream:synchronize()
    times[i] = 1e3 * (qdp.now() - start)
  end
  table.sort(times)
  return times[math.ceil(count / 2)]
end

local first, fastest = timed(step, 1), timed(step, repeats)
if device.name ~= "cpu" then
  local graph = stream:capture(step)
  fastest = math.min(fastest, timed(function() graph:launch() end, repeats))
end
return { lua_ms = fastest, first_ms = first }
