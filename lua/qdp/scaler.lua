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

for _, name in ipairs {
  "method", "range", "clip", "min", "max", "mean", "std", "components", "variance", "variance_ratio", "columns",
} do
  Scaler.fields[name] = function(self) return json.decode(native.scaler_json(self))[name] end
end

function Scaler.metatable.__tostring(self)
  local found = json.decode(native.scaler_json(self))
  return ("Scaler(%s%s%s, %s%s)"):format(
    found.method, found.range and (" to [%g, %g]"):format(unpack(found.range)) or "", found.clip and ", clipped" or "",
    options.counted(self.width, "column"), found.components and " to " .. #found.components or "")
end

return scaler
