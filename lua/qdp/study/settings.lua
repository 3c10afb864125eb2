-- The settings of a study. Each is a flag of `qdp compare` and a key of its YAML file.

local definitions = require "qdp.definitions"
local options = require "qdp.options"

local settings = {}

---@class qdp.StudySettings
---@field qubits? integer
---@field dtype? string
---@field components? integer
---@field scale "minmax"|"standard"|"none"
---@field bandwidths number[]
---@field model? "svm"|"ridge"
---@field C? number[]
---@field alpha? number[]
---@field test number
---@field folds integer
---@field seed integer
---@field rows? integer
---@field skips_missing? boolean the source reads a missing value as NaN, and such rows are left out

---@class qdp.StudySetting
---@field [1] string its name
---@field rule qdp.FullRule
---@field value string what help calls its value
---@field short? string
---@field help string

local NUMBERS = "number|list"

settings.USUAL_QUBITS = 12
settings.USUAL_BANDWIDTHS = { 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10 }
settings.USUAL_PENALTIES = { C = { 0.1, 1, 10, 100 }, alpha = { 10, 1, 0.1, 0.01, 0.001 } }

---@type qdp.StudySetting[]
settings.ALL = {
  { "qubits", short = "q", value = "N", rule = definitions.SPEC_RULES.qubits --[[@as qdp.FullRule]],
    help = "of every encoding; if left out, the fewest that fit, up to " .. settings.USUAL_QUBITS },
  { "dtype", value = "T", rule = { "string", choices = definitions.SPEC_RULES.dtype.choices }, help = "of the states" },
  { "components", value = "N", rule = { "integer", min = 1 },
    help = "keep so many principal components; if left out, PCA is used only where the rows are too wide" },
  { "scale", value = "METHOD", rule = { "string", choices = { "minmax", "standard", "none" }, default = "minmax" },
    help = "of the columns, and again of the components" },
  { "bandwidths", value = "A,B,...", rule = { NUMBERS, of = "number", default = settings.USUAL_BANDWIDTHS },
    help = "the factors on the features to try" },
  { "model", value = "NAME", rule = { "string", choices = { "svm", "ridge" } },
    help = "to classify, or to predict real targets; guessed from the labels if left out" },
  { "C", short = "C", value = "A,B,...", rule = { NUMBERS, of = "number" },
    help = ("the svm's penalties to try (default: %s)"):format(table.concat(settings.USUAL_PENALTIES.C, ",")) },
  { "alpha", value = "A,B,...", rule = { NUMBERS, of = "number" },
    help = ("ridge's penalties to try (default: %s)"):format(table.concat(settings.USUAL_PENALTIES.alpha, ",")) },
  { "test", value = "SHARE", rule = { "number", default = 0.25 }, help = "of the rows to hold out" },
  { "folds", value = "N", rule = { "integer", min = 2, max = 1000, default = 5 }, help = "of the cross-validation" },
  { "seed", value = "N", rule = { "integer", min = 0, default = 1 }, help = "of the split and the folds" },
  { "rows", value = "N", rule = { "integer", min = 4 }, help = "use a random sample of so many rows" },
}

local MOST_VALUES = 1000

---What is wrong with a value that keeps its setting's rule, or nil.
---@param name string
---@param value any
---@return string?
function settings.problem(name, value)
  if name == "test" and (value <= 0 or value >= 1) then
    return ("is a share of the rows such as 0.25, and must be between 0 and 1, not %s"):format(value)
  end
  if name ~= "bandwidths" and not settings.USUAL_PENALTIES[name] then return nil end
  local list = type(value) == "table" and value or { value }
  if #list == 0 or #list > MOST_VALUES then return ("must list 1 to %d values, not %d"):format(MOST_VALUES, #list) end
  for _, item in ipairs(list) do
    if item <= 0 then return ("must hold values above 0, not %s"):format(item) end
  end
  return nil
end

---The distinct values in order.
---@param value number|number[]|nil
---@param falling? boolean
---@return number[]?
local function sorted(value, falling)
  if not value then return nil end
  local list, seen = {}, {}
  for _, item in ipairs(type(value) == "table" and value or { value }) do
    list[#list + 1], seen[item] = not seen[item] and item or nil, true
  end
  table.sort(list, falling and function(a, b) return a > b end or nil)
  return list
end

---Fills in the defaults. The lists start with the smoothest model, which therefore wins a tie.
---@param given table<string, any> checked values
---@return qdp.StudySettings
function settings.completed(given)
  local all = options.joined(given)
  for _, setting in ipairs(settings.ALL) do all[setting[1]] = given[setting[1]] or setting.rule.default end
  all.bandwidths, all.C, all.alpha = sorted(all.bandwidths), sorted(all.C), sorted(all.alpha, true)
  return all
end

return settings
