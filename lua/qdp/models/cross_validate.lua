-- qdp.cross_validate.

local inputs = require "qdp.models.inputs"
local options = require "qdp.options"
local ridge = require "qdp.models.ridge"
local split = require "qdp.models.split"
local svm = require "qdp.models.svm"

local RULES = {
  model = { "string", choices = { "svm", "ridge" }, default = "svm" },
  C = "number",
  alpha = "number",
  folds = { "integer|list", min = 2, of = { "list", of = "integer" }, default = 5 },
  seed = { "integer", default = 1 },
}

---@param folds integer[][]
---@param count integer the number of rows
---@return integer[][]
local function checked_folds(folds, count)
  local fold_of = {}
  if #folds == 0 then options.fail('"folds" must list at least one fold') end
  for fold, rows in ipairs(folds) do
    if #rows == 0 or #rows >= count then
      options.fail("fold %d must hold some of the %d rows, but not all", fold, count)
    end
    for _, row in ipairs(rows) do
      if row < 1 or row > count then options.fail("fold %d: there is no row %d among %d", fold, row, count) end
      if fold_of[row] then options.fail("row %d is held out twice, by folds %d and %d", row, fold_of[row], fold) end
      fold_of[row] = fold
    end
  end
  return folds
end

---@param gram qdp.Buffer|table
---@param labels qdp.Labels|qdp.Buffer|table
---@param given? qdp.CrossValidateOptions
---@return number[]
return function(gram, labels, given)
  local o = options.check(given, RULES, "qdp.cross_validate")
  local is_svm = o.model == "svm"
  if is_svm and o.alpha then options.fail('qdp.cross_validate: "alpha" goes with model = "ridge"') end
  if not is_svm and o.C then options.fail('qdp.cross_validate: "C" goes with model = "svm"; ridge takes "alpha"') end

  local classes = is_svm and inputs.labels(labels) or {}
  for row = 1, is_svm and 0 or #inputs.targets(labels) do classes[row] = row end -- targets have no classes
  local folds = type(o.folds) == "table" and checked_folds(o.folds, #classes) or split.folds(classes, o.folds, o.seed)
  return (is_svm and svm or ridge).validate(gram, labels, folds, { o.C or o.alpha or 1 })[1]
end
