-- A line chart, a scatter plot or a histogram: its series, and the axes that hold them.

local Axis = require "qdp.plot.axis"
local options = require "qdp.options"
local series = require "qdp.plot.series"

---@class qdp.Chart
---@field kind "line"|"scatter"|"histogram"
---@field title? string
---@field note? string what is left out
---@field x_label? string
---@field y_label? string
---@field x qdp.Axis
---@field y qdp.Axis
---@field series qdp.Points[] in a histogram, `y` has the count of each bin, and the bins are of equal width
local Chart = {}
Chart.__index = Chart

local USUAL_BINS = 40

---@param value number
---@param log boolean?
---@return boolean
local function can_show(value, log)
  return value < math.huge and value > (log and 0 or -math.huge)
end

---The values that an axis must hold.
---@class qdp.Extent
---@field low number
---@field high number
---@field whole boolean
---@field count integer

---@return qdp.Extent
local function new_extent()
  return { low = math.huge, high = -math.huge, whole = true, count = 0 }
end

---@param extent qdp.Extent
---@param value number
local function extend(extent, value)
  extent.low, extent.high = math.min(extent.low, value), math.max(extent.high, value)
  extent.whole, extent.count = extent.whole and value % 1 == 0, extent.count + 1
end

---Says how many values are left out, and raises if all are.
---@param all qdp.Points[]
---@param shown integer
---@param log boolean?
---@return string?
local function note_on(all, shown, log)
  local total, why = 0, log and "finite and above 0" or "finite"
  for _, points in ipairs(all) do total = total + #points.y end
  if total == 0 then options.fail("qdp.plot: there are no values to show") end
  if shown == 0 then options.fail("qdp.plot: there is nothing to show, since no value is %s", why) end
  return shown < total and ("%d of %d values left out: not %s"):format(total - shown, total, why) or nil
end

---@param chart qdp.Chart
---@param o table<string, any>
local function fit_points(chart, o)
  local across, up = new_extent(), new_extent()
  for _, points in ipairs(chart.series) do
    for i, y in ipairs(points.y) do
      local x = points.x and points.x[i] or i
      if can_show(x, o.log_x) and can_show(y, o.log_y) then
        extend(across, x)
        extend(up, y)
      end
    end
  end
  chart.note = note_on(chart.series, up.count, o.log_x or o.log_y)
  chart.x = Axis.new(across.low, across.high, o.log_x, across.whole):rounded()
  chart.y = Axis.new(up.low, up.high, o.log_y, up.whole):rounded()
end

---Whole numbers get bins of a whole width, since bins that hold unequal counts of them would show false peaks.
---@param extent qdp.Extent
---@param o table<string, any>
---@return qdp.Axis
---@return integer bins
local function bins_for(extent, o)
  local bins = o.bins or math.min(math.max(math.ceil(math.sqrt(extent.count)), 5), USUAL_BINS)
  if o.bins or o.log_x or not extent.whole or math.max(-extent.low, extent.high) > 1e11 then
    return Axis.new(extent.low, extent.high, o.log_x), bins
  end
  local span = extent.high - extent.low + 1
  local width = math.ceil(span / math.max(bins, 20))
  bins = math.ceil(span / width)
  return Axis.new(extent.low - 0.5, extent.low - 0.5 + bins * width, false, true), bins
end

---Replaces each series' values with their counts.
---@param chart qdp.Chart
---@param o table<string, any>
local function count_values(chart, o)
  local extent, most = new_extent(), 0
  for _, points in ipairs(chart.series) do
    for _, value in ipairs(points.y) do
      if can_show(value, o.log_x) then extend(extent, value) end
    end
  end
  chart.note = note_on(chart.series, extent.count, o.log_x)
  local axis, bins = bins_for(extent, o)
  for _, points in ipairs(chart.series) do
    local counts = {}
    for bin = 1, bins do counts[bin] = 0 end
    for _, value in ipairs(points.y) do
      if can_show(value, o.log_x) then
        local bin = math.min(math.floor(axis:position(value) * bins + 1e-9) + 1, bins)
        counts[bin] = counts[bin] + 1
        most = math.max(most, counts[bin])
      end
    end
    points.y = counts
  end
  chart.x, chart.y = axis, Axis.new(o.log_y and 0.5 or 0, most, o.log_y, true)
  chart.y_label = chart.y_label or "count"
end

---The dots of a series on a grid. They count from 0 at the bottom left, and a line is broken between two runs.
---@alias qdp.Dots { x: integer[], y: integer[] }

---Adds a dot to a line. Of the dots that follow one another in one column, only the ends and the extremes show.
---@param run qdp.Dots
---@param x integer
---@param y integer
local function add_to_line(run, x, y)
  local xs, ys, n = run.x, run.y, #run.x
  if xs[n] == x and ys[n] == y then return end
  if n >= 4 and xs[n] == x and xs[n - 1] == x and xs[n - 2] == x and xs[n - 3] == x then
    local a, b, c = ys[n - 2], ys[n - 1], ys[n]
    ys[n - 2], ys[n - 1], ys[n] = math.min(a, b, c), math.max(a, b, c), y
  else
    xs[n + 1], ys[n + 1] = x, y
  end
end

---The height of a histogram's bin, from 0 to 1.
---@param count integer
---@return number
function Chart:height_of(count)
  return count > 0 and self.y:position(count) or 0
end

---@private
---@param counts integer[]
---@param width integer
---@param height integer
---@return qdp.Dots
function Chart:outline(counts, width, height)
  local run = { x = { 0 }, y = { 0 } }
  for bin, count in ipairs(counts) do
    local level = math.floor(self:height_of(count) * height + 0.5)
    for edge = bin - 1, bin do add_to_line(run, math.floor(edge / #counts * width + 0.5), level) end
  end
  add_to_line(run, width, 0)
  return run
end

---Places a series on a grid, without the dots that would not show. So a picture's size does not grow with the data's.
---@param points qdp.Points
---@param width integer the last dot's x
---@param height integer
---@return qdp.Dots[]
function Chart:runs(points, width, height)
  if self.kind == "histogram" then return { self:outline(points.y, width, height) } end
  local runs, taken, is_line, run = {}, {}, self.kind == "line", nil
  for i, value in ipairs(points.y) do
    local place = points.x and points.x[i] or i
    if can_show(place, self.x.log) and can_show(value, self.y.log) then
      local x, y = math.floor(self.x:position(place) * width + 0.5), math.floor(self.y:position(value) * height + 0.5)
      if not run then
        run = { x = {}, y = {} }
        runs[#runs + 1] = run
      end
      if is_line then
        add_to_line(run, x, y)
      elseif not taken[y * (width + 1) + x] then
        taken[y * (width + 1) + x], run.x[#run.x + 1], run.y[#run.y + 1] = true, x, y
      end
    elseif is_line then
      run = nil
    end
  end
  return runs
end

---@param kind "line"|"scatter"|"histogram"
---@param value qdp.Buffer|table
---@param o table<string, any> the options of `qdp.plot`
---@return qdp.Chart
return function(kind, value, o)
  local chart = { kind = kind, series = series.read(value, kind, o), title = o.title }
  chart.x_label, chart.y_label = o.x_label, o.y_label
  if kind == "histogram" then count_values(chart, o) else fit_points(chart, o) end
  return setmetatable(chart, Chart)
end
