-- Draws charts as SVG. The font is monospaced, so the width of a label is known without measuring it.

local scale = require "qdp.plot.scale"
local terminal = require "qdp.display.terminal"

local svg = {}

local LETTER, LINE, MARGIN = 7.3, 16, 16 -- in pixels, at a font size of 12
local INK, FAINT, GRID, BAR, MISSING = "#1f2328", "#59636e", "#dde1e6", "#3b6fb6", "#bbbbbb"
local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }

---@class qdp.Canvas
---@field private parts string[]
---@field private width number the width of the title or the note, whichever is wider
---@field top number where the chart may start
local Canvas = {}
Canvas.__index = Canvas

---@param format string
---@param ... any
function Canvas:add(format, ...)
  self.parts[#self.parts + 1] = format:format(...)
end

---@param x number
---@param y number the height of the text's middle
---@param words string
---@param attributes? string
function Canvas:text(x, y, words, attributes)
  self:add('<text x="%.1f" y="%.1f" dy="0.35em"%s>%s</text>', x, y, attributes and " " .. attributes or "",
    (words:gsub("[&<>]", ENTITIES)))
end

---@param x number
---@param y number
---@param width number
---@param height number
---@param fill string
function Canvas:box(x, y, width, height, fill)
  self:add('<rect x="%.6g" y="%.6g" width="%.6g" height="%.6g" fill="%s"/>', x, y, width, height, fill)
end

---A new canvas, with the chart's title and note drawn on it.
---@param chart qdp.Bars|qdp.HeatMap
---@return qdp.Canvas
function Canvas.new(chart)
  local self = setmetatable({ parts = {}, top = MARGIN, width = 0 }, Canvas)
  if chart.title then
    self:text(MARGIN, self.top + 6, chart.title, 'font-size="15" font-weight="bold"')
    self.top, self.width = self.top + 22, terminal.length(chart.title) * LETTER * 15 / 12
  end
  if chart.note then
    self:text(MARGIN, self.top + 6, chart.note, ('fill="%s"'):format(FAINT))
    self.top, self.width = self.top + 18, math.max(self.width, terminal.length(chart.note) * LETTER)
  end
  self.top = self.top + 10
  return self
end

---@param labels string[]
---@return number
local function widest(labels)
  return terminal.longest(labels) * LETTER
end

---Draws labels under the columns. If they do not fit upright they are turned, and any that would overlap are left out.
---@param labels string[]
---@param left number
---@param y number
---@param pitch number the distance from one column to the next
---@return number bottom
function Canvas:column_labels(labels, left, y, pitch)
  local upright = widest(labels) + 6 <= pitch
  for j = 1, #labels, upright and 1 or math.ceil((LINE - 3) / pitch) do
    local x = left + (j - 0.5) * pitch
    if upright then
      self:text(x, y + 12, labels[j], 'text-anchor="middle"')
    else
      self:text(x, y + 6, labels[j], ('text-anchor="end" transform="rotate(-90 %.1f %.1f)"'):format(x, y + 6))
    end
  end
  return y + (upright and LINE or widest(labels)) + 6
end

---@param right number
---@param bottom number
---@return string
function Canvas:finish(right, bottom)
  local width, height = math.ceil(math.max(right, MARGIN + self.width) + MARGIN), math.ceil(bottom + MARGIN)
  return ('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d" '
    .. 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12" fill="%s">\n'
    .. '<rect width="100%%" height="100%%" fill="white"/>\n%s\n</svg>\n')
    :format(width, height, width, height, INK, table.concat(self.parts, "\n"))
end

---The step between an axis's ticks. It is 1, 2 or 5 times a power of ten, and five steps reach `largest`.
---@param largest number
---@return number
local function tick_step(largest)
  local power = 10 ^ math.floor(math.log10(largest / 5))
  for _, multiple in ipairs { 1, 2, 5 } do
    if 5 * multiple * power >= largest then return multiple * power end
  end
  return 10 * power
end

---@param chart qdp.Bars
---@return string
function svg.bars(chart)
  local canvas, height = Canvas.new(chart), 240
  local reach = chart.largest * (1 - 1e-6) -- so that a 1 that was rounded upwards gets no extra tick
  local step, ticks = tick_step(reach), {}
  for i = 0, math.ceil(reach / step) do ticks[i + 1] = ("%.3g"):format(i * step) end
  local pitch = math.max(14, math.min(64, math.floor(640 / #chart.values)))
  local left, base = MARGIN + LINE + 6 + widest(ticks) + 6, canvas.top + height
  local width, per_unit = pitch * #chart.values, height / ((#ticks - 1) * step)

  local x, y = MARGIN + 6, canvas.top + height / 2
  canvas:text(x, y, "probability", ('text-anchor="middle" transform="rotate(-90 %.1f %.1f)"'):format(x, y))
  for i, tick in ipairs(ticks) do
    local level = base - (i - 1) * step * per_unit
    canvas:box(left, math.floor(level), width, 1, i == 1 and FAINT or GRID)
    canvas:text(left - 6, level, tick, 'text-anchor="end"')
  end
  for j, value in ipairs(chart.values) do
    canvas:box(left + (j - 0.88) * pitch, base - value * per_unit, 0.76 * pitch, value * per_unit, BAR)
  end
  return canvas:finish(left + width, canvas:column_labels(chart.labels, left, base, pitch))
end

---@param position number?
---@return string
local function fill_at(position)
  return position and ("#%02x%02x%02x"):format(unpack(scale.colour(position))) or MISSING
end

---@param canvas qdp.Canvas
---@param chart qdp.HeatMap
---@param x number
---@param height number
---@return number right
local function add_legend(canvas, chart, x, height)
  canvas:add('<linearGradient id="scale" x1="0" y1="1" x2="0" y2="0">')
  for i = 0, scale.STEPS - 1 do
    canvas:add('<stop offset="%.4g" stop-color="%s"/>', i / (scale.STEPS - 1), fill_at(i / (scale.STEPS - 1)))
  end
  canvas:add("</linearGradient>")
  canvas:box(x, canvas.top, 14, height, "url(#scale)")
  local labels = {}
  for i, value in ipairs { chart.high, chart.high / 2 + chart.low / 2, chart.low } do
    labels[i] = ("%.3g"):format(value)
    canvas:text(x + 20, canvas.top + 5 + (i - 1) * (height - 10) / 2, labels[i])
  end
  return x + 20 + widest(labels)
end

---@param chart qdp.HeatMap
---@return string
function svg.heat_map(chart)
  local canvas, rows = Canvas.new(chart), #chart.row_labels
  local function cell_size(count) return math.max(3, math.min(40, math.floor(720 / count))) end
  local cell_width, cell_height = cell_size(#chart.columns), cell_size(rows)
  local left, top = math.ceil(MARGIN + widest(chart.row_labels) + 6), canvas.top

  canvas:add('<g shape-rendering="crispEdges">')
  for j, column in ipairs(chart.columns) do
    for i, value in ipairs(column) do
      local fill = fill_at(scale.position(chart, value))
      canvas:box(left + (j - 1) * cell_width, top + (i - 1) * cell_height, cell_width, cell_height, fill)
    end
  end
  canvas:add("</g>")
  for i = 1, rows, math.ceil((LINE - 3) / cell_height) do
    canvas:text(left - 6, top + (i - 0.5) * cell_height, chart.row_labels[i], 'text-anchor="end"')
  end
  local legend_height = math.max(rows * cell_height, 3 * LINE)
  local bottom = canvas:column_labels(chart.column_labels, left, top + rows * cell_height, cell_width)
  local right = add_legend(canvas, chart, left + #chart.columns * cell_width + 16, legend_height)
  return canvas:finish(right, math.max(bottom, top + legend_height))
end

return svg
