-- Draws a line chart, a scatter plot or a histogram as SVG.

local Canvas = require "qdp.plot.canvas"
local scale = require "qdp.plot.scale"

local LINE, MARGIN = Canvas.LINE, Canvas.MARGIN
local WIDTH, HEIGHT, PADDING = 560, 340, 10 -- of the area for the data, and from that area to the frame
local DOTS = 2 -- to a pixel
local MOST_MARKED = 30 -- a line of so few points has a marker on each
local LEGEND_ROWS = 20

-- Once the colours are used up, the dashes and the markers change. A marker is a path around its centre.
local DASHES = { "none", "7 3", "2 3", "7 3 2 3" }
local MARKERS = { "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-3-3h6v6h-6z", "m0-4l4 7h-8z", "m0-4l4 4l-4 4l-4-4z" }

---@class qdp.Pen
---@field colour string
---@field dashes string
---@field marker string

---@param number integer of the series
---@return qdp.Pen
local function pen_for(number)
  local round = math.floor((number - 1) / #scale.SERIES) + 1
  local colour = ("#%02x%02x%02x"):format(unpack(scale.SERIES[(number - 1) % #scale.SERIES + 1]))
  return { colour = colour, dashes = DASHES[round], marker = MARKERS[round] }
end

---@param canvas qdp.Canvas
---@param pen qdp.Pen
---@param places string[] each as "x y"
---@param fill? number the opacity of the area below the line
local function add_line(canvas, pen, places, fill)
  canvas:add('<polyline points="%s" fill="%s" fill-opacity="%g" stroke="%s" stroke-width="1.6" '
    .. 'stroke-dasharray="%s" stroke-linejoin="round"/>', table.concat(places, " "), fill and pen.colour or "none",
    fill or 1, pen.colour, pen.dashes)
end

---@param canvas qdp.Canvas
---@param pen qdp.Pen
---@param places string[]
local function add_markers(canvas, pen, places)
  canvas:add('<path d="M%s%s" fill="%s" fill-opacity="0.8"/>', table.concat(places, pen.marker .. "M"), pen.marker,
    pen.colour)
end

---@param canvas qdp.Canvas
---@param chart qdp.Chart
---@param left number of the area for the data
---@param base number
local function add_series(canvas, chart, left, base)
  for number, points in ipairs(chart.series) do
    local pen, dots = pen_for(number), chart.kind == "scatter" and #points.y > 1e4 and 1 / DOTS or DOTS
    for _, run in ipairs(chart:runs(points, WIDTH * dots, HEIGHT * dots)) do
      local places = {}
      for i, x in ipairs(run.x) do places[i] = ("%g %g"):format(left + x / dots, base - run.y[i] / dots) end
      if chart.kind == "histogram" then
        add_line(canvas, pen, places, #chart.series == 1 and 0.6 or 0.25)
      elseif chart.kind == "line" and #places > 1 then
        add_line(canvas, pen, places)
      end
      if chart.kind == "scatter" or chart.kind == "line" and (#points.y <= MOST_MARKED or #places == 1) then
        add_markers(canvas, pen, places)
      end
    end
  end
end

---@param canvas qdp.Canvas
---@param chart qdp.Chart
---@param left number
---@return number right
local function add_legend(canvas, chart, left)
  local right = left
  for number, points in ipairs(chart.series) do
    local pen, row = pen_for(number), (number - 1) % LEGEND_ROWS
    if row == 0 then left = right + LINE end
    local y = canvas.top + 8 + row * (LINE + 1)
    if chart.kind == "scatter" then
      add_markers(canvas, pen, { ("%g %g"):format(left + 10, y) })
    else
      add_line(canvas, pen, { ("%g %g %g %g"):format(left, y, left + 20, y) })
    end
    canvas:text(left + 26, y, points.name)
    right = math.max(right, left + 26 + Canvas.widest { points.name })
  end
  return right
end

---@param ticks qdp.Tick[]
---@return number
local function widest_tick(ticks)
  local labels = {}
  for i, tick in ipairs(ticks) do labels[i] = tick.label end
  return Canvas.widest(labels)
end

---@param chart qdp.Chart
---@return string
return function(chart)
  local canvas, x_ticks, y_ticks = Canvas.new(chart), chart.x:ticks(10), chart.y:ticks(8)
  if #x_ticks * (widest_tick(x_ticks) + LINE) > WIDTH then x_ticks = chart.x:ticks(5) end
  local left = math.ceil(MARGIN + (chart.y_label and LINE + 6 or 0) + widest_tick(y_ticks) + 6)
  local top, width = canvas.top, WIDTH + 2 * PADDING
  local height = HEIGHT + (chart.kind == "histogram" and 1 or 2) * PADDING -- bins stand on the frame
  local base, bottom = top + PADDING + HEIGHT, top + height

  for _, tick in ipairs(y_ticks) do
    local y = base - tick.at * HEIGHT
    canvas:box(left, y - 0.5, width, 1, Canvas.GRID)
    canvas:text(left - 6, y, tick.label, 'text-anchor="end"')
  end
  for _, tick in ipairs(x_ticks) do
    local x = left + PADDING + tick.at * WIDTH
    canvas:box(x - 0.5, top, 1, height, Canvas.GRID)
    canvas:text(x, bottom + 12, tick.label, 'text-anchor="middle"')
  end
  canvas:box(left - 1, top, 1, height + 1, Canvas.FAINT)
  canvas:box(left, bottom, width, 1, Canvas.FAINT)
  if chart.y_label then canvas:side_label(top + height / 2, chart.y_label) end
  if chart.x_label then canvas:text(left + width / 2, bottom + 2 * LINE, chart.x_label, 'text-anchor="middle"') end
  add_series(canvas, chart, left + PADDING, base)

  local right = math.max(left + width, left + PADDING + WIDTH + widest_tick(x_ticks) / 2)
  if chart.series[1].name then right = math.max(right, add_legend(canvas, chart, left + width)) end
  return canvas:finish(right, bottom + (chart.x_label and 2.4 or 1.2) * LINE)
end
