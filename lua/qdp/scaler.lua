-- Scalers: fitting one, and the fields that show what it found.

local files = require "qdp.files"
local json = require "qdp.json"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"

local scaler = {}

local RULES = option_tables.rules("scale")

---`qdp.scaler`.
---@param data qdp.Source|qdp.Buffer|table|string
---@param given? qdp.ScaleOptions|string
---@return qdp.Scaler
function scaler.fit(data, given)
  options.value(data, "Source|Buffer|table|string", "the data to fit")
  local checked = options.check(type(given) == "string" and { method = given } or given --[[@as table]], RULES,
    "qdp.scaler")
  return (native.scaler_fit(type(data) == "string" and files.open(data) or data, checked))
end

local Scaler = native.types.Scaler

for _, name in ipairs { "method", "range", "min", "max", "mean", "std", "columns" } do
  Scaler.fields[name] = function(self) return json.decode(native.scaler_json(self))[name] end
end

function Scaler.metatable.__tostring(self)
  local range = self.range
  return ("Scaler(%s%s, %s)"):format(
    self.method, range and (" to [%g, %g]"):format(range[1], range[2]) or "", options.counted(self.width, "column"))
end

return scaler
