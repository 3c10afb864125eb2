-- Measurements of states and of data, and alignment. lua/types/measure.lua describes them.

local native = require "qdp.native"
local options = require "qdp.options"

local measure = {}

-- Each of these measures an encoder's data, or with no encoder measures states.
---@type table<string, fun(encoder: qdp.Encoder?, input: qdp.Buffer|table, ...: any): qdp.Buffer>
local calls = {}

function calls.expectation(encoder, input, words, given)
  options.value(words, "table|string", "the words")
  return (native.measure("expectation", encoder, input, { words = words }, given))
end

function calls.bloch(encoder, input, given)
  return (native.measure("bloch", encoder, input, nil, given))
end

-- The qubits may be the option `qubits`, or a list before the options.
function calls.probabilities(encoder, input, given, more)
  options.value(given, "table|nil", "the options")
  local listed = more ~= nil or given and given[1] ~= nil
  if listed then return (native.measure("probabilities", encoder, input, given, more)) end
  return (native.measure("probabilities", encoder, input, given and given.qubits, given))
end

function calls.sample(encoder, input, shots, given)
  return (native.measure("sample", encoder, input, shots, given))
end

for name, call in pairs(calls) do
  measure[name] = function(states, ...) return (call(nil, states, ...)) end
  native.types.Encoder.methods[name] = function(self, ...)
    return (call(options.value(self, "Encoder", "the encoder"), ...))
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
