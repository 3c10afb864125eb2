-- Draws a line chart, a scatter plot or a histogram as text for a terminal.

local bit = require "bit"
local scale = require "qdp.plot.scale"
local terminal = require "qdp.display.terminal"

local ROWS, MOST_COLUMNS = 16, 80
local MARKERS = "o+x*#@%&=~ABCDEFGHIJKLMNOPQRSTUVWXYZabcd"
local BLOCKS = { [0] = " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

-- A braille character is two dots wide and four high. These are its bits by column, from the bottom up.
local BRAILLE = { [0] = { [0] = 0x40, 0x04, 0x02, 0x01 }, { [0] = 0x80, 0x20, 0x10, 0x08 } }

---The characters inside the axes. A cell's number is `row * columns + column`, from 0 at the bottom left.
---@class qdp.TextGrid
---@field columns integer
---@field text table<integer, string>
---@field owner table<integer, integer> the series that drew last

---Calls a function for each dot of a run, and with `joined` for the dots between them.
---@param run qdp.Dots
---@param joined boolean
---@param visit fun(x: integer, y: integer)
local function each_dot(run, joined, visit)
  for i, x in ipairs(run.x) do
    local y = run.y[i]
    local dx, dy = (run.x[i - 1] or x) - x, (run.y[i - 1] or y) - y
    local steps = joined and math.max(math.abs(dx), math.abs(dy)) or 0
    for step = 1, steps - 1 do
      visit(x + math.floor(dx * step / steps + 0.5), y + math.floor(dy * step / steps + 0.5))
    end
    visit(x, y)
  end
end

---@param grid qdp.TextGrid
---@param chart qdp.Chart
---@param marked boolean whether each series has a marker of its own, in place of braille dots
local function draw_dots(grid, chart, marked)
  local dots = {}
  for number, points in ipairs(chart.series) do
    local function visit(x, y)
      local cell = math.floor(y / 4) * grid.columns + math.floor(x / 2)
      dots[cell], grid.owner[cell] = bit.bor(dots[cell] or 0, BRAILLE[x % 2][y % 4]), number
    end
    for _, run in ipairs(chart:runs(points, 2 * grid.columns - 1, 4 * ROWS - 1)) do
      each_dot(run, chart.kind ~= "scatter", visit)
    end
  end
  for cell, bits in pairs(dots) do
    grid.text[cell] = marked and MARKERS:sub(grid.owner[cell], grid.owner[cell])
      or string.char(0xE2, 0xA0 + math.floor(bits / 64), 0x80 + bits % 64) -- U+2800 plus the bits, in UTF-8
  end
end

---A column that stands for several bins shows the highest. A bin that is not empty always shows.
---@param grid qdp.TextGrid
---@param chart qdp.Chart
local function draw_blocks(grid, chart)
  local counts = chart.series[1].y
  for column = 0, grid.columns - 1 do
    local first = math.floor(column * #counts / grid.columns) + 1
    local last = math.max(first, math.floor((column + 1) * #counts / grid.columns))
    local count = math.max(unpack(counts, first, last))
    local eighths = math.max(math.min(count, 1), math.floor(chart:height_of(count) * 8 * ROWS + 0.5))
    for row = 0, math.ceil(eighths / 8) - 1 do
      local cell = row * grid.columns + column
      grid.text[cell], grid.owner[cell] = BLOCKS[math.min(8, eighths - 8 * row)], 1
    end
  end
end

---The cell in which a position lies, where each cell holds so many dots.
---@param position number
---@param cells integer
---@param dots integer
---@return integer
local function cell_at(position, cells, dots)
  return math.floor((position * (cells * dots - 1) + 0.5) / dots)
end

---The horizontal axis, and the line of its labels. A label that would touch the one before it is left out.
---@param axis qdp.Axis
---@param columns integer
---@param margin integer the width before the axis's corner
---@return string
---@return string
local function bottom_lines(axis, columns, margin)
  local rule, labels = {}, ""
  for column = 1, columns do rule[column] = "─" end
  for _, tick in ipairs(axis:ticks(math.max(5, math.floor(columns / 9)))) do
    local column = cell_at(tick.at, columns, 2)
    local start = margin + 1 + column - math.floor(#tick.label / 2)
    if start > #labels then rule[column + 1], labels = "┬", terminal.pad(labels, -start) .. tick.label end
  end
  return (" "):rep(margin) .. "└" .. table.concat(rule), labels
end

---@param entries string[] each with its key
---@param widths integer[]
---@param indent string
---@return string
local function legend(entries, widths, indent)
  local text, used = indent, #indent
  for i, entry in ipairs(entries) do
    if i > 1 and used + 3 + widths[i] > terminal.columns() then
      text, used = text .. "\n" .. indent, #indent
    elseif i > 1 then
      text, used = text .. "   ", used + 3
    end
    text, used = text .. entry, used + widths[i]
  end
  return text
end

---@param chart qdp.Chart
---@param colour? boolean
---@return string
return function(chart, colour)
  local label_at, labels = {}, {}
  for i, tick in ipairs(chart.y:ticks(6)) do label_at[cell_at(tick.at, ROWS, 4)], labels[i] = tick.label, tick.label end
  local margin = terminal.longest(labels) + 3
  local columns = math.max(20, math.min(MOST_COLUMNS, terminal.columns() - margin - 6))
  local bins = chart.kind == "histogram" and #chart.series[1].y
  if bins and bins <= columns then columns = columns - columns % bins end

  -- Dots are finer than markers, but only colour tells their series apart.
  local marked, grid = #chart.series > (colour and #scale.SERIES or 1), { columns = columns, text = {}, owner = {} }
  if bins and #chart.series == 1 then draw_blocks(grid, chart) else draw_dots(grid, chart, marked) end
  local function painted(text, number)
    return colour and terminal.paint(text, scale.SERIES[(number - 1) % #scale.SERIES + 1]) or text
  end

  local lines, indent = { chart.title }, (" "):rep(margin + 1)
  lines[#lines + 1] = chart.note
  lines[#lines + 1] = chart.y_label and "  " .. chart.y_label
  for row = ROWS - 1, 0, -1 do
    local parts = { terminal.pad(label_at[row] or "", margin - 1), label_at[row] and " ┤" or " │" }
    for cell = row * columns, (row + 1) * columns - 1 do
      parts[#parts + 1] = grid.text[cell] and painted(grid.text[cell], grid.owner[cell]) or " "
    end
    lines[#lines + 1] = table.concat(parts):gsub(" +$", "")
  end
  lines[#lines + 1], lines[#lines + 2] = bottom_lines(chart.x, columns, margin)
  if chart.x_label then
    lines[#lines + 1] = indent .. (" "):rep((columns - terminal.length(chart.x_label)) / 2) .. chart.x_label
  end
  local entries, widths = {}, {}
  for number, points in ipairs(chart.series[1].name and chart.series or {}) do
    entries[number] = painted(marked and MARKERS:sub(number, number) or "●", number) .. " " .. points.name
    widths[number] = 2 + terminal.length(points.name)
  end
  lines[#lines + 1] = entries[1] and legend(entries, widths, indent)
  return table.concat(lines, "\n")
end
