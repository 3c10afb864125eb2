-- Reads what a bar chart of probabilities shows. Only the likeliest outcomes leave the device.

local native = require "qdp.native"
local options = require "qdp.options"
local state = require "qdp.display.state"

---@class qdp.Bars
---@field title? string
---@field note string how to read the labels, and what is left out
---@field labels string[]
---@field values number[]
---@field largest number

local MOST_MARGINAL_QUBITS = 16

---The likeliest outcomes of measuring some qubits of one state.
---@param one_state qdp.Buffer
---@param o table<string, any>
---@param count integer
---@return { index: integer, probability: number }[]
---@return number total
local function likeliest_marginals(one_state, o, count)
  if #o.qubits < 1 or #o.qubits > MOST_MARGINAL_QUBITS then
    options.fail('qdp.plot: option "qubits" must list 1 to %d qubits', MOST_MARGINAL_QUBITS)
  end
  local values = require("qdp.measure").probabilities(one_state, { qubits = o.qubits, order = o.order }):totable()[1]
  local outcomes, total = {}, 0
  for i, value in ipairs(values) do outcomes[i], total = { index = i - 1, probability = value }, total + value end
  if total ~= total then return {}, total end
  table.sort(outcomes, function(a, b)
    return a.probability > b.probability or (a.probability == b.probability and a.index < b.index)
  end)
  return { unpack(outcomes, 1, count) }, total
end

---Says which qubit each digit of a bar's label stands for.
---@param states qdp.Buffer
---@param o table<string, any>
---@param bits integer
---@return string
local function reading(states, o, bits)
  if o.qubits then
    local names = {}
    for i, qubit in ipairs(o.qubits) do names[bits + 1 - i] = "q" .. qubit end
    return "|" .. table.concat(names, " ") .. "⟩"
  end
  local made_in = state.qubits(states) and states.meta.order
  if made_in and o.order and o.order ~= made_in then
    options.fail('qdp.plot: the option says order "%s", but the states were made in "%s"', o.order, made_in)
  end
  local order = made_in or o.order
  return order and ("%s order: %s"):format(order, state.reading(bits, order)) or "by index, in binary"
end

---@param states qdp.Buffer
---@param o table<string, any>
---@return qdp.Bars
return function(states, o)
  local shape, row = states.shape, o.row or 1
  local rows = #shape == 1 and 1 or shape[1]
  local _, exponent = math.frexp(shape[#shape])
  if #shape > 2 or exponent < 2 or shape[#shape] ~= 2 ^ (exponent - 1) then
    options.fail("qdp.plot: states have the shape [rows, 2^qubits], not [%s]", table.concat(shape, ", "))
  end
  if row > rows then options.fail("qdp.plot: there is no row %d among %d", row, rows) end
  local one_state, bits = #shape == 1 and states or states:rows(row, row), o.qubits and #o.qubits or exponent - 1

  local count = math.min(o.top or (o.output and 64 or 32), 2 ^ bits)
  local found, total
  if o.qubits then
    found, total = likeliest_marginals(one_state, o, count)
  else
    found, total = native.largest_amplitudes(one_state, 1, count)
  end
  if total == 0 or total ~= total or total == math.huge then
    options.fail("qdp.plot: row %d is not a state: it is all zeros, or holds NaN or an infinity", row)
  end

  local chart = { title = o.title, labels = {}, values = {}, largest = found[1].probability }
  table.sort(found, function(a, b) return a.index < b.index end)
  local shown = 0
  for i, outcome in ipairs(found) do
    chart.labels[i], chart.values[i] = state.digits(outcome.index, bits), outcome.probability
    shown = shown + outcome.probability
  end
  chart.note = (rows > 1 and ("row %.0f, "):format(row) or "") .. reading(states, o, bits)
  if count < 2 ^ bits then
    chart.note = ("%s; the likeliest %d of %.0f hold %.3g%%"):format(chart.note, count, 2 ^ bits, 100 * shown)
  end
  return chart
end
