-- Reads what a heat map shows. Of a large matrix, only evenly spaced entries leave the device.

local options = require "qdp.options"
local terminal = require "qdp.display.terminal"

---@class qdp.HeatMap
---@field title? string
---@field note? string what is left out
---@field row_labels string[]
---@field column_labels string[]
---@field columns number[][] the values, a list for each column
---@field low number
---@field high number

local MOST_SVG_CELLS = 160 -- along each axis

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
return function(matrix, o)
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
