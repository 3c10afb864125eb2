-- An axis of a chart: its range, its ticks, and where a value lies along it.

---@class qdp.Axis
---@field log boolean
---@field whole boolean whether only whole numbers get ticks
---@field low number the ends, which on a logarithmic axis are logarithms
---@field high number
local Axis = {}
Axis.__index = Axis

---@class qdp.Tick
---@field at number from 0 to 1
---@field label string

local LARGEST = 1.7976931348623157e308

---The distance between ticks. It is 1, 2 or 5 times a power of ten, and `most` steps reach `span`.
---@param span number
---@param most integer
---@return number
function Axis.step(span, most)
  local power = 10 ^ math.floor(math.log10(span / most))
  for _, multiple in ipairs { 1, 2, 5 } do
    if most * multiple * power >= span then return multiple * power end
  end
  return 10 * power
end

---An axis that reaches both values. Where they are the same to twelve digits, it is centred on them.
---@param low number
---@param high number
---@param log? boolean
---@param whole? boolean
---@return qdp.Axis
function Axis.new(low, high, log, whole)
  if log then low, high = math.log10(low), math.log10(high) end
  if high - low <= 1e-12 * math.abs(low) + (log and 1e-12 or 1e-300) then
    local reach = (log or math.abs(low) < 1e-290) and 1 or math.max(math.abs(low) / 10, whole and 1 or 0)
    low, high = math.max(low - reach, -LARGEST), math.min(high + reach, LARGEST)
  end
  return setmetatable({ low = low, high = high, log = log or false, whole = whole or false }, Axis)
end

---Moves each end of a linear axis out to a round value that it nearly reaches, which then gets a tick.
---@return qdp.Axis
function Axis:rounded()
  local step = Axis.step(self.high / 5 - self.low / 5, 1)
  local low, high = math.floor(self.low / step) * step, math.ceil(self.high / step) * step
  if not self.log and self.low - low < step / 8 then self.low = low end
  if not self.log and high - self.high < step / 8 then self.high = high end
  return self
end

---Where a value lies, from 0 at the low end to 1 at the high end.
---@param value number
---@return number
function Axis:position(value)
  if self.log then value = math.log10(value) end
  return (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2) -- halves cannot overflow
end

---@param value number
---@param digits integer
---@return string
local function label_of(value, digits)
  return (("%." .. digits .. "g"):format(value):gsub("e%+?(%-?)0*", "e%1"))
end

---@private
---@param low number
---@param high number
---@param most integer
---@return qdp.Tick[]
function Axis:even_ticks(low, high, most)
  local step, ticks = math.max(Axis.step(high / most - low / most, 1), self.whole and 1 or 0), {}
  local digits = math.max(6, math.ceil(math.log10(math.max(-low, high) / step)) + 1)
  for i = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) do
    ticks[#ticks + 1] = { at = self:position(i * step), label = i == 0 and "0" or label_of(i * step, digits) }
  end
  return ticks
end

---@private
---@param multiples integer[] of each power of ten
---@param decades integer from one such power to the next
---@return qdp.Tick[]
function Axis:power_ticks(multiples, decades)
  local ticks = {}
  for power = math.floor(self.low / decades) * decades, self.high + 1e-9, decades do
    for _, multiple in ipairs(multiples) do
      local value = multiple * 10 ^ power
      local at = self:position(value)
      if at > -1e-9 and at < 1 + 1e-9 then ticks[#ticks + 1] = { at = at, label = label_of(value, 6) } end
    end
  end
  return ticks
end

---Ticks at round values, rising.
---@param most integer about how many there is room for, at least 5
---@return qdp.Tick[]
function Axis:ticks(most)
  if not self.log then return self:even_ticks(self.low, self.high, most) end
  local decades = self.high - self.low
  if decades < 1 then return self:even_ticks(10 ^ self.low, math.min(10 ^ self.high, LARGEST), most) end
  if decades < 2 or 3 * decades <= most then return self:power_ticks({ 1, 2, 5 }, 1) end
  return self:power_ticks({ 1 }, math.max(1, Axis.step(decades, most)))
end

return Axis
