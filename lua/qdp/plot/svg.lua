-- Draws bar charts and heat maps as SVG.

local Axis = require "qdp.plot.axis"
local Canvas = require "qdp.plot.canvas"
local scale = require "qdp.plot.scale"

local svg = {}

local LINE, MARGIN, widest = Canvas.LINE, Canvas.MARGIN, Canvas.widest
local BAR, MISSING = "#3b6fb6", "#bbbbbb"

---@param chart qdp.Bars
---@return string
function svg.bars(chart)
  local canvas, height = Canvas.new(chart), 240
  local reach = chart.largest * (1 - 1e-6) -- so that a 1 that was rounded upwards gets no extra tick
  local step, ticks = Axis.step(reach, 5), {}
  for i = 0, math.ceil(reach / step) do ticks[i + 1] = ("%.3g"):format(i * step) end
  local pitch = math.max(14, math.min(64, math.floor(640 / #chart.values)))
  local left, base = MARGIN + LINE + 6 + widest(ticks) + 6, canvas.top + height
  local width, per_unit = pitch * #chart.values, height / ((#ticks - 1) * step)

  canvas:side_label(canvas.top + height / 2, "probability")
  for i, tick in ipairs(ticks) do
    local level = base - (i - 1) * step * per_unit
    canvas:box(left, math.floor(level), width, 1, i == 1 and Canvas.FAINT or Canvas.GRID)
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
