-- Reads and writes JSON through Jansson. The text depends on the value alone: keys are sorted,
-- numbers are the shortest that read back exactly, and the locale plays no part.

local native = require "qdp.native"

local json = {}

---Stands for JSON's null, which a Lua table cannot hold as nil.
json.null = setmetatable({}, { __tostring = function() return "null" end })

local ARRAY = {}

---Marks a table as a list, so that it is written as `[]` when it is empty.
---@generic T: table
---@param list T
---@return T
function json.array(list)
  return setmetatable(list, ARRAY)
end

---@param numeral string with 17 digits, which give any double back
---@return string? shorter one that gives the same double, if there is one
local function shorten(numeral)
  local value = tonumber(numeral)
  if value == 0 then return nil end -- without its ".0", other programs would read -0.0 as an integer
  for digits = 15, 16 do
    local shorter = ("%." .. digits .. "g"):format(value)
    if tonumber(shorter) == value then return shorter end
  end
end

---Before version 2.14.1, Jansson writes 0.1 as 0.10000000000000001.
---@param text string JSON
---@return string
local function shorten_numbers(text)
  local in_string = false
  return (text:gsub('([^"\\]*)(\\?.?)', function(run, quote_or_escape)
    if not in_string then run = run:gsub("%d+[.e][%de+-]+", shorten) end
    if quote_or_escape == '"' then in_string = not in_string end
    return run .. quote_or_escape
  end))
end

---@param code string one byte
---@return string
local function escape(code)
  return ("\\u%04X"):format(code:byte())
end

---An empty table is an object, unless `json.array` has marked it.
---@param value any
---@param style? { indent?: boolean } `indent` spreads the text over lines
---@return string
function json.encode(value, style)
  local text = shorten_numbers(native.json_encode(value, json.null, ARRAY, style and style.indent))
  -- Jansson escapes only the controls below U+0020, and a terminal also obeys U+007F to U+009F.
  return (text:gsub("\127", escape):gsub("\194([\128-\159])", escape))
end

---@param text string
---@return any value with `json.null` for each null
function json.decode(text)
  return native.json_decode(text, json.null, ARRAY)
end

return json
