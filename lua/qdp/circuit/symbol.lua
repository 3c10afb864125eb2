-- What a circuit sees of a row: symbols, which record the arithmetic that is done to them.
--
-- A symbol is a cdata object, because Lua would answer `x[1] == 0` for a table with a silent false.

local ffi = require "ffi"
local expression = require "qdp.circuit.expression"
local limits = require "qdp.circuit.limits"
local native = require "qdp.native"
local options = require "qdp.options"
local weights = require "qdp.circuit.weights"

local symbol = {}

---@type table<qdp.Symbol, qdp.Node>
local nodes = setmetatable({}, { __mode = "k" })

local Symbol, Row, Weights = {}, {}, {}
local new_symbol

-- The nodes that operations on symbols have made in this recording, in order.
---@type qdp.Node[]
local made = {}

-- By operation, what messages call its operands.
local OPERANDS = {}
for op in pairs(expression.OPERATIONS) do
  OPERANDS[op] = expression.SIGNS[op] and "each side of " .. expression.SIGNS[op] or "the argument of " .. op
end

local NO_VALUE = "a feature is a symbol with no value yet, as is a weight, since the circuit is recorded only once"

---@param value qdp.Value
---@return qdp.Symbol|number
local function wrap(value)
  if type(value) == "number" then return value end
  local handle = new_symbol() --[[@as qdp.Symbol]]
  nodes[handle] = value
  return handle
end

---The expression behind a symbol, or a finite number as it is. Raises for anything else.
---@param value any
---@param what string names the value in the message
---@return qdp.Value
function symbol.value(value, what)
  if type(value) == "number" and math.abs(value) < math.huge then return value end
  return nodes[value]
    or options.fail("%s must be a finite number or made from features, not %s", what, options.describe(value))
end

---@param value any
---@return boolean
function symbol.is(value)
  return nodes[value] ~= nil
end

---Applies an operation to numbers and symbols, and item by item to rows and lists.
---@param op string
---@param a any
---@param b? any
---@return any
function symbol.apply(op, a, b)
  local a_is_row, b_is_row = type(a) == "table", type(b) == "table"
  if a_is_row or b_is_row then
    if a_is_row and b_is_row and #a ~= #b then
      options.fail("cannot combine a row of %d values with one of %d", #a, #b)
    end
    local row = {}
    for i = 1, #(a_is_row and a or b) do
      row[i] = symbol.apply(op, a_is_row and a[i] or a, b_is_row and b[i] or b)
    end
    return setmetatable(row, Row)
  end
  local what = OPERANDS[op]
  local first, second = symbol.value(a, what), expression.SIGNS[op] and symbol.value(b, what) or nil
  if op == "div" and second == 0 then options.fail("an angle is divided by zero") end
  local result = expression.apply(op, first, second)
  if type(result) == "table" then
    local count = #made
    if count == limits.OPERATIONS then
      options.fail("a circuit's angles may take at most %d operations in all", limits.OPERATIONS)
    end
    made[count + 1] = result
  end
  return wrap(result)
end

---Gives the nodes that were made since the last call, in order, and starts to count them anew.
---@return qdp.Node[]
function symbol.take_nodes()
  local taken = made
  made = {}
  return taken
end

---The functions that take symbols, and buffers too: `qdp.math`.
---@type table<string, any>
symbol.math = { pi = math.pi }
for _, name in ipairs(expression.FUNCTIONS) do
  symbol.math[name] = function(value, extra)
    if options.type(value) == "Buffer" then return native.math(name, value, extra) end
    if type(extra) ~= "nil" then options.fail("qdp.math.%s takes one argument", name) end
    return symbol.apply(name, value)
  end
end

local function refuse_comparison()
  options.fail("cannot compare a feature: %s. Write the choice as arithmetic, such as "
    .. "(x[1] + qdp.math.abs(x[1])) / 2 for the positive part, or prepare the data beforehand", NO_VALUE)
end

for _, metatable in ipairs { Symbol, Row, Weights } do
  for op in pairs(expression.SIGNS) do
    metatable["__" .. op] = function(a, b) return symbol.apply(op, a, b) end
  end
  metatable.__unm = function(a) return symbol.apply("neg", a) end
  metatable.__mod = function()
    options.fail("features take + - * / and ^, but not %; an angle needs no reducing modulo 2 pi")
  end
  metatable.__lt, metatable.__le = refuse_comparison, refuse_comparison
end

function Symbol.__eq(a, b)
  if not (a and b) then return false end -- a test for nil or false
  return refuse_comparison()
end

function Symbol.__tostring(self)
  return expression.text(nodes[self])
end

function Symbol.__concat(a, b)
  return tostring(a) .. tostring(b)
end

new_symbol = ffi.metatype(ffi.typeof "struct { char unused; }", Symbol)

function Row.__index(row, key)
  if symbol.is(key) then options.fail("cannot index with a feature: %s", NO_VALUE) end
  options.fail("there is no feature %s: the row has features 1 to %d", options.describe(key), #row)
end

---The symbols of a row.
---@param width integer
---@param bandwidth number multiplies each feature
---@return qdp.Row
function symbol.row(width, bandwidth)
  local row = {}
  for i = 1, width do
    local feature = expression.feature(i - 1)
    row[i] = wrap(bandwidth == 1 and feature or expression.apply("mul", bandwidth, feature))
  end
  return setmetatable(row, Row)
end

function Weights.__index(list, key)
  if symbol.is(key) then options.fail("cannot index with a feature: %s", NO_VALUE) end
  if #list == 0 then
    options.fail('there are no weights: give the spec "weights", and a definition a function `weights` for their shape')
  end
  options.fail("there is no weight %s: this axis of the weights has 1 to %d", options.describe(key), #list)
end

---The symbols of the weights, in nested lists.
---@param shape integer[]
---@return qdp.Weights
function symbol.weights(shape)
  return weights.nested(shape, function(k) return wrap(expression.feature(expression.FIRST_WEIGHT + k)) end, Weights)
end

---Turns Lua's own complaint about a symbol, where it wanted a number, into advice. LuaJIT gives
---that error as text alone, so its wording has to be matched.
---@param problem any what a circuit raised
---@return any
function symbol.explain(problem)
  if type(problem) ~= "string" then return problem end
  local where, name, got = problem:match("^(.-)bad argument #%d+ to '(.-)' %(number expected, got (%a+)%)")
  if symbol.math[name] and (got == "cdata" or got == "table") then
    return ("%swrite qdp.math.%s for math.%s: %s"):format(where, name, name, NO_VALUE)
  end
  if got ~= "cdata" then return problem end
  return ("%s%s needs a number, but %s. Features take + - * / ^ and qdp.math's %s"):format(
    where, name, NO_VALUE, table.concat(expression.FUNCTIONS, ", "))
end

return symbol
