-- YAML nodes as Lua values, by the rules of qdp.options. A key's rule decides what its text means,
-- so `qubits: "4"` is a number, while `label: no` and `output: 2024` are text.

local options = require "qdp.options"
local yaml = require "qdp.yaml"

local values = {}

local SPECIAL_NUMBERS = { [".inf"] = math.huge, ["+.inf"] = math.huge, ["-.inf"] = -math.huge, [".nan"] = 0 / 0 }
local BOOLEANS = { ["true"] = true, ["false"] = false }

---@param text string
---@return number?
local function number_in(text)
  return SPECIAL_NUMBERS[text:lower()] or text:find("^%s*[-+]?%.?%d") and tonumber((text:gsub("_", ""))) or nil
end

---@param node qdp.YamlNode
---@param rule qdp.FullRule
---@return any
local function scalar(node, rule)
  local takes = {}
  for name in rule[1]:gmatch("[^|]+") do takes[name] = true end
  if takes.any and rule.default ~= nil then takes[type(rule.default)] = true end
  if node.quoted and takes.string then return node.text end
  local number = (takes.number or takes.integer or takes.any) and number_in(node.text)
  if number then return number end
  local truth = (takes.boolean and options.SWITCHES or takes.any and BOOLEANS or {})[node.text:lower()]
  if truth ~= nil then return truth end
  return node.text
end

---A node's value, unchecked. A null is nil.
---@param node qdp.YamlNode
---@param rule? qdp.Rule
---@return any
function values.convert(node, rule)
  local full = type(rule) == "table" and rule or { rule or "any" }
  if yaml.is_null(node) then return nil end
  if node.kind == "scalar" then return scalar(node, full) end
  local result = {}
  for i, item in ipairs(node.items or {}) do
    if yaml.is_null(item) then yaml.fail(item, "item %d of the list is empty", i) end
    result[i] = values.convert(item, full.of)
  end
  for _, key in ipairs(node.keys or {}) do result[key.text] = values.convert(node.values[key.text]) end
  return result
end

---Raises a problem with a node's value. For a misspelt choice it suggests the nearest.
---@param node qdp.YamlNode
---@param problem string
---@param choices? string[]
---@return any never returns
function values.refuse(node, problem, choices)
  local nearest = choices and node.text and options.nearest(node.text, choices)
  return yaml.fail(node, "%s%s", problem, nearest and ('; did you mean "%s"?'):format(nearest) or "")
end

---A node's value, which must keep the rule.
---@param node qdp.YamlNode
---@param rule qdp.Rule
---@param name string
---@return any
function values.checked(node, rule, name)
  local value = values.convert(node, rule)
  local problem = options.value_problem(value, rule, ('"%s"'):format(name), "a " .. node.kind)
  if not problem then return value end
  return values.refuse(node, problem, type(rule) == "table" and rule.choices or nil)
end

---@param key qdp.YamlNode
---@param rules table<string, any>
---@param name string
local function refuse_key(key, rules, name)
  local hint = ""
  if key.text:find("^[%w_]+:") then hint = " (a colon needs a space after it)" end
  if key.text:find("\194\160", 1, true) then hint = " (it holds a no-break space)" end
  yaml.fail(key, "%s: %s%s", name, options.unknown("key", key.text, options.names(rules)), hint)
end

---A mapping's values. Each key has a rule, or a function that reads its node.
---@param node qdp.YamlNode
---@param rules table<string, qdp.Rule|fun(node: qdp.YamlNode): any>
---@param name string of the mapping, for messages
---@param required? string[] beside those whose rule says so
---@return table<string, any>
function values.mapping(node, rules, name, required)
  if node.kind ~= "mapping" then
    local found = node.kind == "list" and "a list" or options.describe(node.text)
    yaml.fail(node, "%s must be a mapping of `key: value`, not %s", name, found)
  end
  for _, key in ipairs(node.keys) do
    if not rules[key.text] then refuse_key(key, rules, name) end
  end
  local result, needed = {}, { unpack(required or {}) }
  for _, key in ipairs(options.names(rules)) do
    local rule, value = rules[key], node.values[key]
    if type(rule) == "table" and rule.required then needed[#needed + 1] = key end
    if value and not yaml.is_null(value) then
      if type(rule) == "function" then result[key] = rule(value) else result[key] = values.checked(value, rule, key) end
    end
  end
  for _, key in ipairs(needed) do
    if result[key] == nil then yaml.fail(node.values[key] or node, '%s needs a value for "%s"', name, key) end
  end
  return result
end

return values
