-- Draws bar charts and heat maps as text for a terminal.

local scale = require "qdp.plot.scale"
local state = require "qdp.display.state"
local terminal = require "qdp.display.terminal"

local text = {}

local longest = terminal.longest

local BAR_COLOUR = { 95, 135, 215 }
local SHADES = { "·", "░", "▒", "▓", "█" }
local LEGEND_WIDTH = 20

---@param chart qdp.Bars
---@param colour? boolean
---@return string
function text.bars(chart, colour)
  local lines = { chart.title }
  lines[#lines + 1] = chart.note
  local width = math.max(10, math.min(50, terminal.columns() - #chart.labels[1] - 15))
  for i, value in ipairs(chart.values) do
    local bar = terminal.bar(value / chart.largest, width)
    if bar ~= "" then bar = " " .. (colour and terminal.paint(bar, BAR_COLOUR) or bar) end
    lines[#lines + 1] = ("  |%s⟩ %s%s"):format(chart.labels[i], state.probability_text(value, chart.largest), bar)
  end
  return table.concat(lines, "\n")
end

---@param position number?
---@param width integer
---@param colour? boolean
---@return string
local function cell(position, width, colour)
  if not position then return ("?"):rep(width) end
  if colour then return terminal.paint(("█"):rep(width), scale.colour(position)) end
  return SHADES[math.min(math.floor(position * #SHADES) + 1, #SHADES)]:rep(width)
end

---The line of column labels. If the longest label is wider than a cell, only every few columns get theirs.
---@param labels string[]
---@param width integer the width of a cell
---@return string
local function label_line(labels, width)
  local step, parts = math.ceil((longest(labels) + 1) / width), {}
  for j = 1, #labels, step do parts[#parts + 1] = terminal.pad(labels[j], -step * width) end
  return (table.concat(parts):gsub(" +$", ""))
end

---@param chart qdp.HeatMap
---@param colour? boolean
---@return string
function text.heat_map(chart, colour)
  local margin = longest(chart.row_labels) + 2
  local room = math.floor((terminal.columns() - margin - longest(chart.column_labels) - 1) / #chart.columns)
  local width = math.max(2, math.min(room, longest(chart.column_labels) + 1, 8))
  local lines, indent = { chart.title }, (" "):rep(margin + 1)
  lines[#lines + 1] = chart.note
  for i, label in ipairs(chart.row_labels) do
    local cells = {}
    for j, column in ipairs(chart.columns) do cells[j] = cell(scale.position(chart, column[i]), width, colour) end
    lines[#lines + 1] = terminal.pad(label, margin) .. " " .. table.concat(cells)
  end
  lines[#lines + 1] = indent .. label_line(chart.column_labels, width)
  local legend = {}
  for i = 1, LEGEND_WIDTH do legend[i] = cell((i - 0.5) / LEGEND_WIDTH, 1, colour) end
  lines[#lines + 1] = ("\n%s%.3g %s %.3g"):format(indent, chart.low, table.concat(legend), chart.high)
  return table.concat(lines, "\n")
end

return text
