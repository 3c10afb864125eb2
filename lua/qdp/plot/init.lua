-- qdp.plot: reads what a chart needs from the device, and hands it to plot/text.lua or plot/svg.lua.

local native = require "qdp.native"
local options = require "qdp.options"
local state = require "qdp.display.state"
local terminal = require "qdp.display.terminal"

local plot = {}

---@class qdp.Bars
---@field title? string
---@field note string how to read the labels, and what is left out
---@field labels string[]
---@field values number[]
---@field largest number

---@class qdp.HeatMap
---@field title? string
---@field note? string what is left out
---@field row_labels string[]
---@field column_labels string[]
---@field columns number[][] the values, a list for each column
---@field low number
---@field high number

local RULES = {
  kind = { "string", choices = { "probabilities", "heatmap" } },
  output = "string",
  title = "string",
  row = { "integer", min = 1 },
  qubits = { "list", of = "integer" },
  order = { "string", choices = { "little", "big" } },
  top = { "integer", min = 1, max = 256 },
  range = { "list", of = "number", length = 2 },
  row_labels = "list",
  column_labels = "list",
}

local KIND_OF_OPTION = {
  row = "probabilities", qubits = "probabilities", order = "probabilities", top = "probabilities",
  range = "heatmap", row_labels = "heatmap", column_labels = "heatmap",
}

local MOST_MARGINAL_QUBITS = 16
local MOST_SVG_CELLS = 160 -- along each axis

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
local function bars(states, o)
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

---At most `most` evenly spaced indices of an axis, and their labels.
---@param size integer
---@param most integer
---@param o table<string, any>
---@param option "row_labels"|"column_labels"
---@return integer[] indices
---@return string[] labels
local function sample_axis(size, most, o, option)
  local given, count, indices, labels = o[option], math.min(size, most), {}, {}
  if given and #given ~= size then
    options.fail('qdp.plot: option "%s" must have %d items, not %d', option, size, #given)
  end
  for i = 1, count do
    indices[i] = count == size and i or math.floor((i - 0.5) * size / count) + 1
    labels[i] = given and terminal.printable(given[indices[i]]) or ("%.0f"):format(indices[i])
  end
  return indices, labels
end

---@param columns number[][]
---@return number low
---@return number high
local function finite_range(columns)
  local low, high = math.huge, -math.huge
  for _, column in ipairs(columns) do
    for _, value in ipairs(column) do
      if math.abs(value) < math.huge then low, high = math.min(low, value), math.max(high, value) end
    end
  end
  if low > high then return 0, 1 end
  return low, high
end

---@param matrix qdp.Buffer
---@param o table<string, any>
---@return qdp.HeatMap
local function heat_map(matrix, o)
  if #matrix.shape == 1 then matrix = matrix:reshape { 1, #matrix } end
  local shape = matrix.shape
  if #shape > 2 or matrix.nbytes == 0 or matrix.dtype:find("^complex") then
    options.fail("qdp.plot: a heat map takes a real matrix with values, not [%s] %s", table.concat(shape, ", "),
      matrix.dtype)
  end
  if o.range and o.range[1] >= o.range[2] then options.fail('qdp.plot: option "range" must rise') end
  -- On a terminal a cell is two characters wide, beside the rows' labels.
  local most = o.output and MOST_SVG_CELLS or math.max(8, math.min(40, math.floor((terminal.columns() - 20) / 2)))
  local rows, row_labels = sample_axis(shape[1], most, o, "row_labels")
  local columns, column_labels = sample_axis(shape[2], most, o, "column_labels")

  local chart = { title = o.title, row_labels = row_labels, column_labels = column_labels, columns = {} }
  for j, column in ipairs(columns) do
    chart.columns[j] = matrix:columns(column, column):take(rows):reshape(-1):totable()
  end
  chart.low, chart.high = finite_range(chart.columns)
  if o.range then chart.low, chart.high = o.range[1], o.range[2] end
  if #rows < shape[1] or #columns < shape[2] then
    chart.note = ("%d x %d evenly spaced entries of %.0f x %.0f"):format(#rows, #columns, shape[1], shape[2])
  end
  return chart
end

---The chart as text for a terminal, or with `output` as SVG.
---@param value qdp.Buffer|table
---@param given? qdp.PlotOptions
---@param colour? boolean
---@return string
function plot.render(value, given, colour)
  local o = options.check(given, RULES, "qdp.plot")
  options.value(value, "Buffer|table", "what qdp.plot shows")
  local buffer = type(value) == "table" and native.buffer(value) or value --[[@as qdp.Buffer]]
  local kind = o.kind or (buffer.dtype:find("^complex") and "probabilities" or "heatmap")
  for _, name in ipairs(options.names(KIND_OF_OPTION)) do
    if o[name] ~= nil and KIND_OF_OPTION[name] ~= kind then
      options.fail('qdp.plot: option "%s" is for the kind "%s", not "%s"', name, KIND_OF_OPTION[name], kind)
    end
  end
  if o.output and not o.output:lower():find("%.svg$") then
    options.fail("qdp.plot: the output must be an .svg file, not %s", o.output)
  end
  o.title = o.title and terminal.printable(o.title)
  if kind == "heatmap" then
    local chart = heat_map(buffer, o)
    return o.output and require("qdp.plot.svg").heat_map(chart) or require("qdp.plot.text").heat_map(chart, colour)
  end
  local chart = bars(buffer, o)
  return o.output and require("qdp.plot.svg").bars(chart) or require("qdp.plot.text").bars(chart, colour)
end

---This is `qdp.plot`. It prints the chart, or writes it to a file.
---@param value qdp.Buffer|table
---@param given? qdp.PlotOptions|string
function plot.show(value, given)
  if type(given) == "string" then given = { output = given } end
  local text = plot.render(value, given, terminal.colour())
  if given and given.output then native.write_file(given.output, text) else print(text) end
end

return plot
