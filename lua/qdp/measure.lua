-- Measurements of states and of data, and alignment. lua/types/measure.lua describes them.

local native = require "qdp.native"
local options = require "qdp.options"
local pullback = require "qdp.pullback"

local measure = {}

-- Each of these takes the arguments after the input. It gives what to measure, as native.measure
-- takes it, and the options.
---@type table<string, fun(...: any): any, table?>
local arguments = {}

function arguments.expectation(words, given)
  return { words = options.value(words, "table|string", "the words") }, given
end

function arguments.bloch(given) return nil, given end

-- The qubits may be the option `qubits`, or a list before the options.
function arguments.probabilities(given, more)
  options.value(given, "table|nil", "the options")
  if more ~= nil or given and given[1] ~= nil then return given, more end
  return given and given.qubits, given
end

function arguments.sample(shots, given) return shots, given end

for kind, read in pairs(arguments) do
  measure[kind] = function(states, ...) return (native.measure(kind, nil, states, read(...))) end
  native.types.Encoder.methods[kind] = function(self, x, ...)
    options.receiver(self, "Encoder", kind)
    local what, given = read(...)
    if not pullback.is_wanted(given) then return (native.measure(kind, self, x, what, given)) end
    return pullback.around({ kind = kind, encoder = self, x = x, what = what, given = given or {} },
      function(rows, _, rest, states) return (native.measure(kind, self, rows, what, rest, states)) end)
  end
end

local ALIGNMENT_RULES =
  { center = "boolean", rescale = "boolean", kind = { "string", choices = { "auto", "classes", "real" } } }

---Whether the target has several rows and several columns. A buffer with one label for each row of `gram` is
---labels, whatever its shape.
---@param gram any
---@param labels table|qdp.Buffer
---@return boolean
local function is_matrix(gram, labels)
  if type(labels) == "table" then return type(labels[1]) == "table" and #labels[1] > 1 end
  local shape, rows = labels.shape, (type(gram) == "table" or options.type(gram) == "Buffer") and #gram
  return #shape == 2 and shape[2] > 1 and shape[1] * shape[2] ~= rows
end

---@param labels table|qdp.Buffer a list, or a single column
---@param real boolean whether they must be numbers
---@return integer[] classes
---@return number[]? values nil unless all are numbers
local function read_labels(labels, real)
  local list = type(labels) == "table" and labels or labels --[[@as qdp.Buffer]]:reshape { -1 }:totable()
  local class_of, classes, values, numeric = {}, {}, {}, true
  for i, item in ipairs(list) do
    local label = type(item) == "table" and #item == 1 and item[1] or item
    if label ~= label or type(label) == "table" or real and type(label) ~= "number" then
      options.fail("label %d must be a number%s, not %s", i, real and "" or " or a text", options.describe(label))
    end
    class_of[label] = class_of[label] or i
    classes[i], values[i], numeric = class_of[label], label, numeric and type(label) == "number"
  end
  return classes, numeric and values or nil
end

---`qdp.alignment`.
---@param gram qdp.Buffer|table
---@param labels qdp.Labels|qdp.Buffer|table
---@param given? qdp.AlignmentOptions
---@return number
function measure.alignment(gram, labels, given)
  local o = options.check(given, ALIGNMENT_RULES, "qdp.alignment")
  options.value(labels, "list|Buffer", "the labels")
  if is_matrix(gram, labels) then return (native.alignment(gram, nil, nil, labels, o.center, o.rescale)) end
  local classes, values = read_labels(labels, o.kind == "real")
  return (native.alignment(gram, o.kind ~= "real" and classes or nil, o.kind ~= "classes" and values or nil, nil,
    o.center, o.rescale))
end

return measure
