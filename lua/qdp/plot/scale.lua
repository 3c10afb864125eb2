-- The colours of a heat map's values, and of a chart's series.

local scale = {}

-- Nine even steps along viridis (van der Walt and Smith, CC0), whose lightness rises steadily.
local VIRIDIS = {
  { 68, 1, 84 }, { 71, 45, 123 }, { 59, 82, 139 }, { 44, 114, 142 }, { 33, 145, 140 },
  { 40, 174, 128 }, { 94, 201, 98 }, { 173, 220, 48 }, { 253, 231, 37 },
}

scale.STEPS = #VIRIDIS

---Ten colours that differ in hue and lightness, and can be read on white and on black.
---@type qdp.Colour[]
scale.SERIES = {
  { 59, 120, 200 }, { 235, 130, 20 }, { 30, 160, 100 }, { 215, 55, 60 }, { 150, 100, 205 },
  { 150, 100, 60 }, { 230, 120, 190 }, { 128, 128, 128 }, { 175, 175, 30 }, { 30, 185, 205 },
}

---Where a value lies in the chart's range, from 0 to 1. Nil for NaN.
---@param chart qdp.HeatMap
---@param value number
---@return number?
function scale.position(chart, value)
  if value ~= value then return nil end
  if value == chart.low and value == chart.high then return 0.5 end
  if value <= chart.low or value >= chart.high then return value <= chart.low and 0 or 1 end
  return (value / 2 - chart.low / 2) / (chart.high / 2 - chart.low / 2) -- halves cannot overflow
end

---@param position number from 0 to 1
---@return qdp.Colour
function scale.colour(position)
  local along = position * (#VIRIDIS - 1)
  local step = math.min(math.floor(along), #VIRIDIS - 2)
  local from, to, colour = VIRIDIS[step + 1], VIRIDIS[step + 2], {}
  for i = 1, 3 do colour[i] = math.floor(from[i] + (to[i] - from[i]) * (along - step) + 0.5) end
  return colour
end

return scale
