-- The angles of a plan (qdp_angle and qdp_op in qdp/plan.h), each stored once.

jit.off(true, true) -- like all of the lowering; lower.lua says why

local expression = require "qdp.circuit.expression"
local options = require "qdp.options"

---@class qdp.PlanOp
---@field code string
---@field to integer
---@field a integer
---@field b integer
---@field constant number

---@class qdp.PlanAngle
---@field factors qdp.Factor[] two
---@field first_op integer
---@field op_count integer

---@class qdp.Angles
---@field list qdp.PlanAngle[]
---@field ops qdp.PlanOp[]
---@field private known table<string, integer>
local Angles = {}
Angles.__index = Angles

local REGISTERS = 16 -- QDP_PLAN_REGISTERS
local MOST_OPS = 1000000

local ONE = { feature = 0, weight = 0, shift = 1 }

-- The atom whose multiples are the constants.
---@type qdp.Atom
Angles.UNIT = { key = "0", factors = { ONE } }

---@return qdp.Angles
function Angles.new()
  return setmetatable({ list = {}, ops = {}, known = {} }, Angles)
end

---A value stays in its register until the register is wanted, so one that is used again soon is
---computed once.
---@class qdp.Registers
---@field ops qdp.PlanOp[]
---@field holding table<qdp.Value, integer> the register of each value that is in one
---@field values table<integer, qdp.Value>
---@field pins table<integer, integer> above 0 while a value waits for its other operand
---@field used table<integer, integer> when each was last used
---@field clock integer

---@param r qdp.Registers
---@param register integer
---@return integer register
local function touch(r, register)
  r.clock = r.clock + 1
  r.used[register] = r.clock
  return register
end

---Emits the operation that gives `value`, into the register that has been idle longest.
---@param r qdp.Registers
---@param value qdp.Value
---@param op { code: string, a?: integer, b?: integer, constant?: number }
---@return integer register
local function emit(r, value, op)
  local to
  for register = 0, REGISTERS - 1 do
    if r.pins[register] == 0 and (not to or r.used[register] < r.used[to]) then to = register end
  end
  if not to or #r.ops >= MOST_OPS then
    options.fail("an angle's formula is too complex; compute a part of it into the data beforehand")
  end
  if r.values[to] then r.holding[r.values[to]] = nil end
  r.values[to], r.holding[value] = value, to
  r.ops[#r.ops + 1] = { code = op.code, to = to, a = op.a or 0, b = op.b or 0, constant = op.constant or 0 }
  return touch(r, to)
end

---The operand that takes more registers goes first (Sethi and Ullman's order).
---@param node qdp.Node
---@return boolean
local function b_goes_first(node)
  return expression.registers(node.b) > expression.registers(node.a)
end

---Follows the first operands in a loop, since a sum over a wide row is too deep for recursion.
---@param r qdp.Registers
---@param value qdp.Value
---@return integer register
local function evaluate(r, value)
  local path = {}
  while type(value) == "table" and value.op ~= "feature" and not r.holding[value] do
    path[#path + 1] = value
    value = b_goes_first(value) and value.b or value.a
  end
  local leaf = type(value) == "table" and { code = "feature", a = value.a } or { code = "constant", constant = value }
  local result = r.holding[value] and touch(r, r.holding[value]) or emit(r, value, leaf)
  for i = #path, 1, -1 do
    local node, a, b = path[i], result, 0
    if node.b then
      r.pins[result] = r.pins[result] + 1
      if b_goes_first(node) then a, b = evaluate(r, node.a), result else b = evaluate(r, node.b) end
      r.pins[result] = r.pins[result] - 1
    end
    result = emit(r, node, { code = node.op, a = a, b = b })
  end
  return result
end

---@param factor qdp.Factor
---@param scale number
---@return qdp.Factor
local function scaled(factor, scale)
  -- Adding zero turns -0 into 0, which keeps equal plans equal byte for byte.
  return { feature = factor.feature, weight = factor.weight * scale + 0, shift = factor.shift * scale + 0 }
end

---Multiplies `scale` into one of two factors. Gives nil where that would round a shift, which would
---spoil a difference such as `x - pi`.
---@param factors qdp.Factor[]
---@param scale number
---@return qdp.Factor[]?
local function two_factors(factors, scale)
  local first, second = factors[1], factors[2] or ONE
  local exact = math.abs((math.frexp(scale))) == 0.5
  if exact or first.shift == 0 then return { scaled(first, scale), second } end
  if second.shift == 0 or second == ONE then return { first, scaled(second, scale) } end
  return nil
end

---@param factor qdp.Factor
---@return qdp.Value
local function factor_node(factor)
  return expression.apply("add", expression.apply("mul", factor.weight, expression.feature(factor.feature)),
    factor.shift)
end

---@private
---@param atom qdp.Atom
---@param scale number
---@return qdp.PlanAngle
function Angles:compile(atom, scale)
  local factors = atom.factors and two_factors(atom.factors, scale)
  if factors then return { factors = factors, first_op = 0, op_count = 0 } end

  local value = atom.node or expression.apply("mul", factor_node(atom.factors[1]), factor_node(atom.factors[2]))
  if scale ~= 1 then value = expression.apply("mul", value, scale) end
  local r = { ops = self.ops, holding = {}, values = {}, pins = {}, used = {}, clock = 0 }
  for register = 0, REGISTERS - 1 do r.pins[register], r.used[register] = 0, 0 end
  local first = #self.ops
  evaluate(r, value)
  return { factors = { ONE, ONE }, first_op = first, op_count = #self.ops - first }
end

---The index, from 0, of the angle `scale * atom`.
---@param atom qdp.Atom
---@param scale number
---@return integer
function Angles:index(atom, scale)
  local key = scale == 1 and atom.key or ("%s*%a"):format(atom.key, scale)
  if not self.known[key] then
    self.known[key] = #self.list
    self.list[#self.list + 1] = self:compile(atom, scale)
  end
  return self.known[key]
end

return Angles
