-- Checks of arguments and tables of options, with errors that point at the user's line.
--
--   local o = options.check(given, {
--     label = "string|table",
--     batch = { "integer", min = 1 },
--     order = { "string", choices = { "little", "big" }, default = "little" },
--     range = { "list", of = "number", length = 2, required = true },
--   })

local native = require "qdp.native"

local options = {}

---A rule in full. Its first item names the types allowed, joined by `|`: Lua's own, `any`, `integer`,
---`list`, or one of qdp's such as `Buffer`. A `number` is finite.
---@class qdp.FullRule
---@field [1] string
---@field default? any
---@field required? boolean
---@field choices? string[] what a string may be
---@field min? number
---@field max? number
---@field of? qdp.Rule the rule for each item of a list
---@field length? integer of a list

---@alias qdp.Rule string|qdp.FullRule

---The words that stand for a boolean in YAML and after a flag.
options.SWITCHES = { ["true"] = true, ["false"] = false, yes = true, no = false, on = true, off = false }

---Raises an error at the line of the user's script that called the library.
---@param format string used as it is when nothing follows it
---@param ... any
---@return any never returns
function options.fail(format, ...)
  error(native.where() .. (select("#", ...) > 0 and format:format(...) or format), 0)
end

---Like `type`, but gives "Buffer", "Stream" and so on for qdp's userdata.
---@type fun(value: any): string
options.type = native.type_name

---A value as messages show it: `1.5`, `"abc"`, `nil`, `a table`, `a Buffer`.
---@type fun(value: any): string
options.describe = native.describe

---A count with its noun, such as "1 qubit" or "2 qubits".
---@param count number
---@param noun string
---@param plural? string
---@return string
function options.counted(count, noun, plural)
  return (count <= 2 ^ 53 and "%.0f %s" or "%.3g %s"):format(count, count == 1 and noun or plural or noun .. "s")
end

---The string keys of a table, sorted.
---@param map table
---@return string[]
function options.names(map)
  local names = {}
  for key in pairs(map) do
    if type(key) == "string" then names[#names + 1] = key end
  end
  table.sort(names)
  return names
end

---A new table with the entries of all those given. Where a key repeats, the last one wins.
---@param ... table
---@return table
function options.joined(...)
  local result = {}
  for _, part in ipairs { ... } do
    for key, value in pairs(part) do result[key] = value end
  end
  return result
end

---Whether a value is a table whose keys are 1 to n.
---@param value any
---@return boolean
function options.is_list(value)
  if type(value) ~= "table" then return false end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if value[count] == nil then return false end
  end
  return true
end

---The name that `name` was most likely meant to be, or nil if none is close.
---@type fun(name: string, names: string[]): string?
options.nearest = native.nearest

---The message for a name that is not among `names`, with the nearest one or else all of them.
---@param kind string such as "option" or "encoding"
---@param name any
---@param names string[]
---@return string
function options.unknown(kind, name, names)
  local message = ("unknown %s %s"):format(kind, options.describe(name))
  local nearest = type(name) == "string" and options.nearest(name, names)
  if nearest then return ('%s; did you mean "%s"?'):format(message, nearest) end
  if #names == 0 then return message .. "; there are none" end
  return ("%s; expected one of: %s"):format(message, table.concat(names, ", "))
end

---@param words string[]
---@return string
local function either(words)
  if #words == 1 then return words[1] end
  return table.concat(words, ", ", 1, #words - 1) .. " or " .. words[#words]
end

---@param value any
---@return boolean
local function is_finite(value)
  return type(value) == "number" and math.abs(value) < math.huge
end

---@type table<string, fun(value: any): boolean>
local TESTS = {
  any = function() return true end,
  list = options.is_list,
  number = is_finite,
  integer = function(value) return is_finite(value) and value % 1 == 0 and math.abs(value) <= 2 ^ 53 end,
}
local PHRASES = { number = "a finite number", integer = "a whole number", boolean = "true or false" }

---@param value any
---@param types string
---@return string? expected
local function wrong_type(value, types)
  local actual = options.type(value)
  for name in types:gmatch("[^|]+") do
    if TESTS[name] then
      if TESTS[name](value) then return nil end
    elseif name == actual then
      return nil
    end
  end
  local phrases = {}
  for name in types:gmatch("[^|]+") do
    phrases[#phrases + 1] = PHRASES[name] or (name:find("^[AEIO]") and "an " or "a ") .. name
  end
  return either(phrases)
end

---@param value number
---@param rule qdp.FullRule
---@return string? expected
local function out_of_range(value, rule)
  if (not rule.min or value >= rule.min) and (not rule.max or value <= rule.max) then return nil end
  if rule.min and rule.max then return ("from %s to %s"):format(rule.min, rule.max) end
  return rule.min and "at least " .. rule.min or "at most " .. rule.max
end

---@param value string
---@param choices string[]
---@return string? expected
local function not_a_choice(value, choices)
  local quoted = {}
  for i, choice in ipairs(choices) do
    if choice == value then return nil end
    quoted[i] = options.describe(choice)
  end
  return either(quoted)
end

---@param rule qdp.Rule
---@return qdp.FullRule
local function in_full(rule)
  if type(rule) == "string" then return { rule } end
  return rule
end

---What is wrong with a value, or nil.
---@param value any
---@param rule qdp.Rule
---@param what string names the value in the message
---@param a_table? string what the message calls the value if it is a table
---@return string?
function options.value_problem(value, rule, what, a_table)
  rule = in_full(rule)
  local kind = type(value)
  local expected = wrong_type(value, rule[1])
    or kind == "number" and out_of_range(value, rule)
    or kind == "string" and rule.choices and not_a_choice(value, rule.choices)
  if expected then
    return ("%s must be %s, not %s"):format(what, expected, kind == "table" and a_table or options.describe(value))
  end
  if kind == "string" and value:find("\0", 1, true) then return what .. " must not hold a zero byte" end
  if kind ~= "table" then return nil end
  if rule.length and #value ~= rule.length then
    return ("%s must have %d items, not %d"):format(what, rule.length, #value)
  end
  for i = 1, rule.of and #value or 0 do
    -- A table that need not be a list may have gaps.
    local problem = value[i] ~= nil and options.value_problem(value[i], rule.of, ("item %d of %s"):format(i, what))
    if problem then return problem end
  end
  return nil
end

---Returns `value` if it keeps the rule, and raises if not.
---@generic T
---@param value T
---@param rule qdp.Rule
---@param what string names the value in the message
---@return T
function options.value(value, rule, what)
  local problem = options.value_problem(value, rule, what)
  if problem then options.fail(problem) end
  return value
end

---Raises unless a method was called on a value of its type.
---@param self any
---@param type_name string such as "Encoder"
---@param method string
function options.receiver(self, type_name, method)
  local problem = options.value_problem(self, type_name, "the " .. type_name:lower())
  if problem then options.fail("%s; write :%s(...), with a colon", problem, method) end
end

---What is wrong with a table of options, and under which key. Nil if nothing is.
---@param given table
---@param rules table<string, qdp.Rule>
---@return string? problem
---@return any key
function options.problem(given, rules)
  if given[1] ~= nil and not rules[1] and options.is_list(given) then
    return "the options are a list; if it is the labels from qdp.load, put that call in parentheses", 1
  end
  for key in pairs(given) do
    if not rules[key] then return options.unknown("option", key, options.names(rules)), key end
  end
  for _, name in ipairs(options.names(rules)) do
    local rule, problem = rules[name], nil
    if given[name] ~= nil then
      problem = options.value_problem(given[name], rule, 'option "' .. name .. '"')
    elseif in_full(rule).required then
      problem = ('option "%s" is required'):format(name)
    end
    if problem then return problem, name end
  end
  return nil
end

---Checks a table of options, which may be nil, and returns a copy with the defaults filled in.
---@param given table?
---@param rules table<string, qdp.Rule>
---@param context? string goes before the message, such as "qdp.open"
---@return table<string, any>
function options.check(given, rules, context)
  if given == nil then given = {} end
  local problem = options.value_problem(given, "table", "the options") or options.problem(given, rules)
  if problem then options.fail(context and context .. ": " .. problem or problem) end
  local checked = {}
  for name, rule in pairs(rules) do
    checked[name] = given[name]
    if checked[name] == nil and type(rule) == "table" then checked[name] = rule.default end
  end
  return checked
end

return options
