-- A flag for each option that the runtime declares, and the values that those flags stand for.

local json = require "qdp.json"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local parse = require "qdp.cli.parse"

local option_flags = {}

---@param row qdp.DeclaredOption
---@return qdp.CommandFlag
local function flag_for(row)
  local offers = row.choices or row.type == "boolean" and { "true", "false" }
  return {
    (row.name:gsub("_", "-")),
    value = row.value_name,
    help = row.default and ("%s (default: %s)"):format(row.help, row.default) or row.help,
    complete = offers and function() return offers end or nil,
  }
end

---The flags of a table's options, in order.
---@param name qdp.OptionTableName
---@return qdp.CommandFlag[]
function option_flags.all(name)
  local flags = {}
  for i, row in ipairs(option_tables.rows(name)) do flags[i] = flag_for(row) end
  return flags
end

---@param name qdp.OptionTableName
---@param option string
---@return qdp.CommandFlag
function option_flags.one(name, option)
  for _, row in ipairs(option_tables.rows(name)) do
    if row.name == option then return flag_for(row) end
  end
  error(option .. " is no option of " .. name)
end

---What a word stands for. One that fits none of the forms stays as it is, for the runtime to refuse.
---@param text string
---@param forms string
---@return any
local function read_word(text, forms)
  if forms == "table" then
    local is_json, value = pcall(json.decode, text)
    return is_json and value or text
  end
  if forms:find("boolean") and options.SWITCHES[text] ~= nil then return options.SWITCHES[text] end
  -- Where a name may stand, only digits make a number, since a column may be called "nan" or "1e3".
  local may_be_number = forms:find("number") or forms:find("integer")
  if forms:find("string") and not text:find("^%-?%d+$") then return text end
  return may_be_number and tonumber(text) or text
end

---The options that were given as flags, unchecked.
---@param name qdp.OptionTableName
---@param args table<string, any>
---@return table<string, any>
function option_flags.values(name, args)
  local given = {}
  for _, row in ipairs(option_tables.rows(name)) do
    local value = args[row.name]
    if type(value) == "string" and row.forms:find("list") then
      local items = {}
      for item in (value .. ","):gmatch("(.-),") do items[#items + 1] = read_word(item, row.forms) end
      value = items
    elseif type(value) == "string" then
      value = read_word(value, row.forms)
    end
    given[row.name] = value
  end
  return given
end

---Returns the options if they are right, and else ends the command as a wrong call.
---@param name qdp.OptionTableName
---@param given table<string, any>
---@return table<string, any>
function option_flags.check(name, given)
  local problem = options.problem(given, option_tables.rules(name)) or native.options_problem(name, given)
  if problem then parse.usage_error(problem) end
  return given
end

return option_flags
