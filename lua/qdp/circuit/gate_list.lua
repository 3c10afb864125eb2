-- A circuit given as data, for callers that do not write Lua. qdp/recipe.h shows the format.

local expression = require "qdp.circuit.expression"
local options = require "qdp.options"
local recorder = require "qdp.circuit.recorder"
local symbol = require "qdp.circuit.symbol"
local weights = require "qdp.circuit.weights"

local GATE = {
  gate = { "string", required = true },
  qubits = { "list", of = "integer", default = {} },
  word = "string",
  feature = { "integer", min = 0 },
  features = { "list", of = { "integer", min = 0 }, length = 2 }, -- the first and the last of `amplitudes`
  angle = "number|list",
  angles = { "list", of = "number|list", length = 3 },
}

---@param gate table
---@return any[] formulas one for each of its angles
local function formulas_of(gate)
  if gate.feature and gate.angle then options.fail('a gate takes "feature" or "angle", not both') end
  local single = gate.feature and { "x", gate.feature } or gate.angle
  if single and gate.angles then options.fail('a gate with "angles" takes no "feature" or "angle"') end
  return gate.angles and options.value(gate.angles, GATE.angles, 'a gate\'s "angles"') or { single }
end

---Checks a formula, and gives the width of the narrowest row that it can read.
---@param formula any
---@return integer
local function width_needed(formula)
  if type(options.value(formula, "number|list", "an angle")) == "number" then return 1 end
  local op = formula[1]
  if op ~= "x" and op ~= "w" and not expression.OPERATIONS[op] then
    options.fail(options.unknown("operation", op, options.names(expression.OPERATIONS)))
  end
  local operands = expression.SIGNS[op] and 2 or 1
  if #formula - 1 ~= operands then options.fail('"%s" takes %d operands, not %d', op, operands, #formula - 1) end
  if op == "w" then return options.value(formula[2], GATE.feature, "a weight") and 1 end
  if op == "x" then return options.value(formula[2], GATE.feature, "a feature") + 1 end
  return math.max(width_needed(formula[2]), operands == 2 and width_needed(formula[3]) or 1)
end

---@param formula any one that has been checked
---@param x qdp.Row
---@param w qdp.Symbol[] in row-major order
---@return qdp.Angle
local function evaluate(formula, x, w)
  if type(formula) == "number" then return formula end
  if formula[1] == "x" then return x[formula[2] + 1] end
  if formula[1] == "w" then
    return w[formula[2] + 1] or options.fail('there is no weight %d: the spec\'s "weights" has %s, counted from 0',
      formula[2], options.counted(#w, "value"))
  end
  return symbol.apply(formula[1], evaluate(formula[2], x, w), formula[3] and evaluate(formula[3], x, w))
end

---Raises unless a gate has as many angles as it takes.
---@param number integer the gate's place in the list
---@param name string
---@param given integer
local function check_angle_count(number, name, given)
  local needed = recorder.angle_count[name]
  if given == needed then return end
  local problem = needed == 3 and 'needs "angles", a list of three'
    or needed == 1 and 'needs an "angle" or "feature"'
    or given == 3 and 'takes no "angles"'
    or 'takes no "angle" or "feature"'
  options.fail("gate %d: %s %s", number, name, problem)
end

---@type qdp.Encoding
return {
  name = "gates",
  kind = "circuit",
  order = "little",
  bits = false,
  needs_qubits = true,
  rules = {
    gates = { "list", of = "table", required = true }, width = { "integer", min = 1 }, weights = weights.RULE,
    row_holds = { "string" }, -- what an error about the width says of the features
  },
  weights = weights.as_given,

  width = function(_, settings)
    if settings.width then return settings.width end
    local least = 1
    for _, gate in ipairs(settings.gates) do
      if gate.features then
        least = math.max(least, options.value(gate.features, GATE.features, 'a gate\'s "features"')[2] + 1)
      end
      for _, formula in ipairs(formulas_of(gate)) do least = math.max(least, width_needed(formula)) end
    end
    return least, math.huge
  end,

  circuit = function(c, x, settings, nested)
    local w = weights.flattened(nested)
    for i, given in ipairs(settings.gates) do
      local gate = options.check(given, GATE, "gate " .. i)
      local formulas = formulas_of(gate)
      for _, formula in ipairs(formulas) do
        if width_needed(formula) > #x then
          options.fail("gate %d needs rows of %d values, but they have %d", i, width_needed(formula), #x)
        end
      end
      local record = c[gate.gate]
      if type(record) ~= "function" then
        options.fail("gate %d: there is no gate %s", i, options.describe(gate.gate))
      end
      check_angle_count(i, gate.gate, #formulas)
      if not gate.word and #gate.qubits > 3 then
        options.fail('gate %d has %d qubits; only pauli_rot, with a "word", takes more than three', i, #gate.qubits)
      end
      local arguments = gate.word and { gate.word, gate.qubits } or { unpack(gate.qubits) }
      for _, formula in ipairs(formulas) do arguments[#arguments + 1] = evaluate(formula, x, w) end
      if gate.gate == "amplitudes" then
        arguments[#arguments + 1] = x
        for _, feature in ipairs(gate.features or {}) do arguments[#arguments + 1] = feature + 1 end
      elseif gate.features then
        options.fail('gate %d: %s takes no "features"', i, gate.gate)
      end
      record(c, unpack(arguments))
    end
  end,
}
