-- Times arithmetic and reductions on matrices of several widths. The floor reads and writes as many bytes.

local native = require "qdp.native"
local qdp = require "qdp"
local timing = require "qdp.bench.timing"

local DTYPES = { "float32", "float64", "complex64", "complex128" }
local WIDTHS = { 3, 12, 100, 784, 10000 }

---@class qdp.BenchOperands
---@field x qdp.Buffer
---@field y qdp.Buffer of the same shape
---@field turned qdp.Buffer of the same shape, as the transpose of a compact matrix
---@field row qdp.Buffer
---@field column qdp.Buffer

---@class qdp.BenchOperation
---@field [1] string its name
---@field [2] fun(v: qdp.BenchOperands, call: table): qdp.Buffer
---@field reads? string[] the operands that it reads besides `x`
---@field any_shape? boolean its speed does not depend on the width
---@field real? boolean it takes no complex numbers

---@type qdp.BenchOperation[]
local ELEMENTWISE = {
  { "x / 255", function(v, call) return qdp.div(v.x, 255, call) end, any_shape = true },
  { "x * y", function(v, call) return qdp.mul(v.x, v.y, call) end, reads = { "y" }, any_shape = true },
  { "x / y", function(v, call) return qdp.div(v.x, v.y, call) end, reads = { "y" }, any_shape = true },
  { "x - row", function(v, call) return qdp.sub(v.x, v.row, call) end, reads = { "row" } },
  { "x * column", function(v, call) return qdp.mul(v.x, v.column, call) end, reads = { "column" } },
  { "x + transposed", function(v, call) return qdp.add(v.x, v.turned, call) end, reads = { "turned" } },
}

---@type qdp.BenchOperation[]
local FUNCTIONS = { { "x ^ 1.5", function(v, call) return qdp.pow(v.x, 1.5, call) end, any_shape = true } }
for _, name in ipairs(require("qdp.circuit.expression").FUNCTIONS) do
  FUNCTIONS[#FUNCTIONS + 1] = { name, function(v, call) return qdp.math[name](v.x, call) end, any_shape = true }
end

---@type qdp.BenchOperation[]
local REDUCTIONS = {}
for _, name in ipairs { "sum", "max", "argmax" } do
  for axis = 0, 2 do
    REDUCTIONS[#REDUCTIONS + 1] = {
      ("%s(%s)"):format(name, axis > 0 and axis or ""),
      function(v, call) return v.x[name](v.x, axis > 0 and axis or nil, call) end,
      any_shape = axis == 0,
      real = name ~= "sum",
    }
  end
end

---@param run qdp.BenchRun
---@param dtype string
---@param width integer
---@return qdp.BenchOperands
local function operands_of(run, dtype, width)
  local rows = math.ceil(run.amplitudes / width)
  local function random(seed, ...)
    local high = dtype:find "int" and 100 or 0.9
    return qdp.random({ ... }, { seed = seed, low = high / 9, high = high, dtype = dtype, device = run.device })
  end
  local y = random(2, rows, width)
  return {
    x = random(1, rows, width), y = y, turned = y:reshape { width, rows }:transpose(),
    row = random(3, width), column = random(4, rows, 1),
  }
end

---@param run qdp.BenchRun
---@param stream qdp.Stream
---@param operation qdp.BenchOperation
---@param v qdp.BenchOperands
local function time_operation(run, stream, operation, v)
  local call = { stream = stream, out = operation[2](v, {}) }
  local ms = timing.on_device(run, stream, function() operation[2](v, call) end)
  local read, written = v.x.nbytes, call.out.nbytes
  call.out:free()
  for _, name in ipairs(operation.reads or {}) do read = read + v[name].nbytes end
  local function memory(bytes)
    return qdp.empty({ math.ceil(bytes / 16) }, { dtype = "complex128", device = run.device }):fill(1)
  end
  local input, output = memory(read), memory(written)
  local floor_ms = timing.on_device(run, stream, function() native.floor(input, output, { stream = stream }) end)
  input:free()
  output:free()
  run.report {
    case = operation[1], rows = #v.x, width = v.x.shape[2], input = v.x.dtype, ms = ms, floor_ms = floor_ms,
  }
end

---@param operations qdp.BenchOperation[]
---@return fun(run: qdp.BenchRun)
local function sweep(operations)
  return function(run)
    local stream = run.device:stream()
    for _, dtype in ipairs(run.inputs or DTYPES) do
      for place, width in ipairs(run.width and { run.width } or WIDTHS) do
        local v
        for _, operation in ipairs(operations) do
          if (place == 1 or not operation.any_shape) and not (operation.real and dtype:find "^complex") then
            v = v or operands_of(run, dtype, width)
            time_operation(run, stream, operation, v)
          end
        end
        for _, buffer in pairs(v or {}) do buffer:free() end
      end
    end
    stream:close()
  end
end

---@type qdp.BenchCase[]
return {
  { name = "elementwise", summary = "+ - * and /, with broadcasting and views", run = sweep(ELEMENTWISE), slow = true },
  { name = "functions", summary = "^ and the functions of qdp.math", run = sweep(FUNCTIONS), slow = true },
  { name = "reductions", summary = "sum, max and argmax, along each axis", run = sweep(REDUCTIONS), slow = true },
}
