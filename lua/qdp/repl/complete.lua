-- Tab completion. It completes globals, fields and methods, and inside a string, encodings, dtypes, devices or files.

local devices = require("qdp.cli.catalog").devices
local encodings = require("qdp.definitions").names
local native = require "qdp.native"
local options = require "qdp.options"
local reference = require "qdp.reference"
local terminal = require "qdp.display.terminal"

local complete = {}

local WIDTH, MOST_LISTED = 80, 120

---@type table<string, boolean>
complete.STARTS_STATEMENT = {}
for word in ("break do for goto if local repeat return while"):gmatch("%S+") do
  complete.STARTS_STATEMENT[word] = true
end

---@return string[]
local function dtypes()
  local names = {}
  for name in reference.find("Dtype").type:gmatch('"(.-)"') do names[#names + 1] = name end
  return names
end

---@return string[]
local function topics()
  local names = encodings()
  for _, name in ipairs(reference.names()) do names[#names + 1] = name end
  return names
end

---The completions for a string, by the key or function that comes before it. Any other string is completed as a path.
---@type table<string, fun(): string[]>
local STRINGS = {
  encoding = encodings, encoder = encodings, dtype = dtypes, astype = dtypes, device = devices, to = devices,
  help = topics,
}

---@param before string the line up to the opening quote
---@param begun string
---@return string[]
local function strings(before, begun)
  local offer = STRINGS[before:match("([%w_]+)%s*[=(]?%s*$")] or before:find("qdp%.encode%s*%(.*,%s*$") and encodings
  return offer and offer() or native.glob(begun:gsub("[*?[\\]", "\\%0") .. "*")
end

---The names that can follow `value.`, or `value:` for `methods_only`.
---@param value any
---@param methods_only boolean
---@return string[]
local function members(value, methods_only)
  local names, tables = {}, {}
  local parts = native.types[options.type(value)]
  if parts then tables = { parts.methods, not methods_only and parts.fields or nil } end
  while not parts and value ~= nil and #tables < 8 do -- a chain of `__index` tables may be circular
    tables[#tables + 1] = type(value) == "table" and value or {}
    local meta = getmetatable(value)
    value = type(meta) == "table" and type(meta.__index) == "table" and meta.__index or nil
  end
  for _, map in ipairs(tables) do
    for _, name in ipairs(options.names(map)) do
      local fits = not methods_only or type(map[name]) == "function"
      if fits and name:find("^[%a_][%w_]*$") and not name:find("^__") then names[#names + 1] = name end
    end
  end
  return names
end

---Follows a path of names from the globals. The only user code that this can run is an `__index` function.
---@param path string such as "qdp.math"
---@return any
local function follow(path)
  local value = _G
  for name in path:gmatch("[^.]+") do
    local ok, inner = pcall(function() return value[name] end)
    if not ok then return nil end
    value = inner
  end
  return value
end

---Where the line's unclosed string opens, or nil.
---@param line string
---@return integer?
local function open_quote(line)
  local start, escaped
  for at = 1, #line do
    local character = line:sub(at, at)
    if not start then
      start = character:find("[\"']") and at or nil
    elseif not escaped and character == line:sub(start, start) then
      start = nil
    end
    escaped = not escaped and character == "\\"
  end
  return start
end

---@param line string
---@return string begun
---@return string[] offers
local function offers_after(line)
  local quote = open_quote(line)
  if quote then return line:sub(quote + 1), strings(line:sub(1, quote - 1), line:sub(quote + 1)) end
  local path, separator, begun = line:gsub("%.%.", " "):match("([%w_.]-)([.:]?)([%w_]*)$")
  if separator ~= "" then return begun, path == "" and {} or members(follow(path), separator == ":") end
  local offers = members(_G, false)
  for _, word in ipairs { "function", unpack(options.names(complete.STARTS_STATEMENT)) } do
    offers[#offers + 1] = word
  end
  return begun, offers
end

---The word that `line` ends with, and all that it could become, sorted.
---@param line string
---@return string begun
---@return string[] matches
function complete.matches(line)
  local begun, offers = offers_after(line)
  local found = {}
  for _, offer in ipairs(offers) do found[offer] = offer:sub(1, #begun) == begun or nil end
  return begun, options.names(found)
end

---@param sorted string[]
---@return string
local function common_start(sorted)
  local first, last, length = sorted[1], sorted[#sorted], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do length = length + 1 end
  local common = first:sub(1, length)
  -- The names may first differ in the middle of a character, so drop bytes until what is left is whole text.
  while native.to_utf8(common) ~= common do common = common:sub(1, -2) end
  return common
end

---@param names string[]
---@return string
local function in_columns(names)
  if #names > MOST_LISTED then return #names .. " names begin like that" end
  local width, lines = terminal.longest(names) + 2, {}
  local rows = math.ceil(#names / math.max(1, math.floor(WIDTH / width)))
  for i, name in ipairs(names) do
    local row = (i - 1) % rows + 1
    lines[row] = (lines[row] or "") .. terminal.pad(terminal.printable(name), -width)
  end
  return (table.concat(lines, "\n"):gsub(" +%f[\n%z]", ""))
end

---What Tab does after `line`: the text to insert, or else the names to list.
---@param line string
---@return string? insertion
---@return string? listing
function complete.at_cursor(line)
  if not line:match("[^\n]*$"):find("%S") then return "  " end -- so that indented code can be pasted
  local begun, matches = complete.matches(line)
  if #matches == 0 then return nil end
  local common = common_start(matches)
  if #common > #begun then return common:sub(#begun + 1) end
  return nil, #matches > 1 and in_columns(matches) or nil
end

return complete
