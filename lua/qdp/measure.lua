-- The measurements whose arguments come in several forms. lua/types/measure.lua describes them.

local native = require "qdp.native"
local options = require "qdp.options"

local measure = {}

---`qdp.probabilities`. The qubits may be the option `qubits`, or a list before the options.
---@param states qdp.Buffer|table
---@param given? qdp.ProbabilityOptions|integer[]
---@param more? qdp.MeasureOptions
---@return qdp.Buffer
function measure.probabilities(states, given, more)
  options.value(given, "table|nil", "the options")
  if more ~= nil or given and given[1] ~= nil then return (native.probabilities(states, given, more)) end
  return (native.probabilities(states, given and given.qubits, given))
end

---`qdp.alignment`.
---@param gram qdp.Buffer|table
---@param labels qdp.Labels|qdp.Buffer
---@param given? { center?: boolean }
---@return number
function measure.alignment(gram, labels, given)
  local center = options.check(given, { center = "boolean" }, "qdp.alignment").center
  options.value(labels, "list|Buffer", "the labels")
  local list = type(labels) == "table" and labels or labels --[[@as qdp.Buffer]]:reshape { -1 }:totable()
  local class_of, classes = {}, {}
  for i, label in ipairs(list) do
    if label ~= label or type(label) == "table" then
      options.fail("label %d must be a number or a text, not %s", i, options.describe(label))
    end
    class_of[label] = class_of[label] or i
    classes[i] = class_of[label]
  end
  return (native.alignment(gram, classes, center))
end

return measure
