-- The assertion that `qdp test` adds to busted: assert.allclose(expected, actual, { atol = ..., rtol = ... }).

local native = require "qdp.native"
local options = require "qdp.options"

local assertions = {}

local TOLERANCES = { atol = { "number", min = 0, default = 1e-8 }, rtol = { "number", min = 0, default = 1e-5 } }

---@param buffer qdp.Buffer
---@return string
local function shape_of(buffer)
  return "[" .. table.concat(buffer.shape, ", ") .. "]"
end

---The indices of the value that is so far into a buffer, in row-major order.
---@param position integer from 1
---@param shape integer[]
---@return integer[]
local function indices_of(position, shape)
  local indices, rest = {}, position - 1
  for axis = #shape, 1, -1 do indices[axis], rest = rest % shape[axis] + 1, math.floor(rest / shape[axis]) end
  return indices
end

---@param value qdp.Buffer|number
---@param indices integer[]
---@return string text
---@return number real
---@return number imag
local function entry_of(value, indices)
  if type(value) == "number" then return ("%.15g"):format(value), value, 0 end
  local real, imag = value:get(unpack(indices))
  local digits = (value.dtype == "float64" or value.dtype == "complex128" or value.dtype:find "int") and ".15g" or ".8g"
  real = type(real) == "boolean" and (real and 1 or 0) or real
  return ("%" .. digits .. (imag and "%+" .. digits .. "i" or "")):format(real, imag), real, imag or 0
end

---What keeps two values from being close, or nil. A number is expected of every entry. Otherwise the shapes must be
---the same, since broadcasting would hide a wrong one.
---@param expected any
---@param actual any
---@param given? qdp.Tolerances|number a number is `atol`, as in `assert.near`
---@return string?
local function difference(expected, actual, given)
  local tolerances = options.check(type(given) == "number" and { atol = given } or given --[[@as table]], TOLERANCES,
    "assert.allclose")
  options.value(expected, "Buffer|table|number", "assert.allclose: the expected value")
  options.value(actual, "Buffer|table|number", "assert.allclose: the actual value")
  if type(actual) ~= "userdata" then actual = native.buffer(type(actual) == "table" and actual or { actual }) end
  if type(expected) == "table" then expected = native.buffer(expected) end
  if type(expected) ~= "number" and shape_of(expected) ~= shape_of(actual) then
    return ("expected the shape %s, got %s"):format(shape_of(expected), shape_of(actual))
  end
  if actual.nbytes == 0 then return type(expected) == "number" and "expected values, got none" or nil end
  local excess = native.excess(actual, expected, tolerances)
  if excess:max():item() <= 0 then return nil end
  local indices = indices_of(excess:argmax():item(), actual.shape)
  local wanted, wanted_real, wanted_imag = entry_of(expected, indices)
  local got, real, imag = entry_of(actual, indices)
  return ("the worst entry is [%s] of %s: expected %s, got %s, which is off by %.3g where %.3g is allowed"):format(
    table.concat(indices, ", "), shape_of(actual), wanted, got,
    math.sqrt((real - wanted_real) ^ 2 + (imag - wanted_imag) ^ 2),
    tolerances.atol + tolerances.rtol * math.sqrt(wanted_real ^ 2 + wanted_imag ^ 2))
end

---Adds the assertion to luassert, which must be on the search path.
function assertions.register()
  local function allclose(state, arguments)
    local problem = difference(arguments[1], arguments[2], arguments[3])
    state.failure_message = problem or "expected the values to differ, but they are close"
    return not problem
  end
  require("luassert"):register("assertion", "allclose", allclose)
end

return assertions
