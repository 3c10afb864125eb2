-- Formats values for the REPL. A value with a `__tostring` uses that, and any other table shows its items.

local display = require "qdp.display"
local options = require "qdp.options"
local reference = require "qdp.reference"
local terminal = require "qdp.display.terminal"

local show = {}

local WIDTH, DEEPEST, MOST_ITEMS, MOST_NESTED = 80, 3, 40, 8

local describe

---@param key any
---@return string
local function key_text(key)
  if type(key) == "string" and key:find("^[%a_][%w_]*$") then return key end
  return "[" .. describe(key, "", DEEPEST) .. "]"
end

---A table's keys other than 1 to `count`. The strings come first, sorted.
---@param map table
---@param count integer
---@return any[]
local function other_keys(map, count)
  local keys = options.names(map) --[[@as any[] ]]
  for key in pairs(map) do
    local is_item = type(key) == "number" and key >= 1 and key <= count and key % 1 == 0
    if type(key) ~= "string" and not is_item then keys[#keys + 1] = key end
  end
  return keys
end

---Puts a table's parts on one line if they fit. If not, `flowing` fills each line with parts, and otherwise each part
---gets a line of its own.
---@param parts string[]
---@param indent string
---@param flowing boolean
---@return string
local function lay_out(parts, indent, flowing)
  local whole = "{ " .. table.concat(parts, ", ") .. " }"
  if #indent + #whole <= WIDTH and not whole:find("\n") then return whole end
  local lines = {}
  for _, part in ipairs(parts) do
    local last = lines[#lines]
    if flowing and last and #last + #part + 2 <= WIDTH then
      lines[#lines] = last .. " " .. part .. ","
    else
      lines[#lines + 1] = indent .. "  " .. part .. ","
    end
  end
  return "{\n" .. table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@param map table
---@param indent string
---@param depth integer
---@return string
local function describe_table(map, indent, depth)
  if next(map) == nil then return "{}" end
  if depth >= DEEPEST then return "{...}" end
  local count = 0
  while rawget(map, count + 1) ~= nil do count = count + 1 end
  local parts, keys, inner = {}, other_keys(map, count), indent .. "  "
  local is_flat = depth == 0 and type(map[1]) ~= "table"
  for i = 1, math.min(count, is_flat and MOST_ITEMS or MOST_NESTED) do parts[i] = describe(map[i], inner, depth + 1) end
  for i = 1, math.min(#keys, depth == 0 and MOST_ITEMS or MOST_NESTED) do
    parts[#parts + 1] = key_text(keys[i]) .. " = " .. describe(map[keys[i]], inner, depth + 1)
  end
  if #parts < count + #keys then parts[#parts + 1] = ("... %d more"):format(count + #keys - #parts) end
  return lay_out(parts, indent, #keys == 0 and type(map[1]) ~= "table")
end

---@param value any
---@param indent string
---@param depth integer
---@return string
function describe(value, indent, depth)
  local meta = getmetatable(value)
  if type(value) == "table" and not (type(meta) == "table" and meta.__tostring) then
    return describe_table(value, indent, depth)
  end
  if type(value) == "string" and depth > 0 then return (("%q"):format(value):gsub("\\\n", "\\n")) end
  local entry = type(value) == "function" and reference.of_value(value)
  if entry and entry.kind == "function" then return "function " .. reference.signature(entry) end
  if depth > 0 then return tostring(value):match("[^\n]*") end
  return display.text(value, terminal.colour())
end

---Joins several values with tabs, or with line breaks if any of them takes more than one line.
---@param ... any
---@return string
function show.values(...)
  local texts = {}
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    texts[i] = describe(value, "", 0)
    if options.type(value) ~= "Buffer" then texts[i] = terminal.message(texts[i]) end -- a Buffer's has colours
  end
  return table.concat(texts, table.concat(texts):find("\n") and "\n" or "\t")
end

return show
