-- The options that the runtime declares, in runtime/io/options.c and runtime/job/options.c.
-- native.options_problem checks their values. Lua only refuses unknown names, and reads values out of text.

local json = require "qdp.json"
local native = require "qdp.native"

local option_tables = {}

---@alias qdp.OptionTableName "source"|"scale"|"batches"|"run"|"gram"

---One row of a table, as qdp_options_describe gives it.
---@class qdp.DeclaredOption
---@field name string
---@field type string
---@field forms string the types that a word may stand for, as in a rule; with `list`, a list of such words
---@field help string
---@field path boolean
---@field identity boolean
---@field value_name? string
---@field default? any
---@field choices? string[]
---@field min? number
---@field max? number

---@param name qdp.OptionTableName
---@return qdp.DeclaredOption[]
function option_tables.rows(name)
  return (json.decode(native.options_describe(name)))
end

---Rules for `options.check` that let a table's options through, beside the rules in `more`.
---@param name qdp.OptionTableName
---@param more? table<string, qdp.Rule>
---@return table<string, qdp.Rule>
function option_tables.rules(name, more)
  local rules = {}
  for _, row in ipairs(option_tables.rows(name)) do rules[row.name] = "any" end
  for key, rule in pairs(more or {}) do rules[key] = rule end
  return rules
end

return option_tables
