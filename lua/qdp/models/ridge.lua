-- Kernel ridge regression. It stays on the Gram matrix's device, and works in float64.

local inputs = require "qdp.models.inputs"
local native = require "qdp.native"
local options = require "qdp.options"
local split = require "qdp.models.split"

local ridge = {}

-- lua/types/models.lua describes this class.
local Ridge = {}
Ridge.__index = Ridge

---Solves (gram + alpha I) x = targets.
---@param gram qdp.Buffer
---@param targets qdp.Buffer
---@param alpha number
---@return qdp.Buffer
local function coefficients_of(gram, targets, alpha)
  -- When the same memory is read with rows that are one longer, its first column is the diagonal.
  local n = #gram
  local memory = native.empty(n * (n + 1), { device = gram.device })
  local matrix, diagonal = memory:rows(1, n * n):reshape { n, n }, memory:reshape { n, n + 1 }:columns(1, 1)
  matrix:copy_from(gram)
  diagonal:copy_from(diagonal + alpha)
  local solved, result = pcall(native.solve, matrix, targets)
  for _, view in ipairs { memory, matrix, diagonal } do view:free() end
  if solved then return result end
  if not native.data_fault(result) then error(result, 0) end -- the values are known to be finite
  return native.fail_data(("the Gram matrix is singular with alpha = %g; use a larger alpha"):format(alpha))
end

---The coefficient of determination, averaged over the columns. As in scikit-learn, a constant column scores 1 if it
---is predicted exactly, and otherwise 0.
---@param predicted qdp.Buffer
---@param targets qdp.Buffer
---@return number
local function r_squared(predicted, targets)
  if #targets < 2 then options.fail("R squared needs two rows or more to score, not %d", #targets) end
  local shape = { #targets, -1 }
  local wanted, got = targets:reshape(shape), predicted:reshape(shape)
  if wanted.shape[2] ~= got.shape[2] then
    options.fail("the model predicts %s for each row, not %d", options.counted(got.shape[2], "target"), wanted.shape[2])
  end
  local missed, spread = ((wanted - got) ^ 2):sum(1):totable(), ((wanted - wanted:mean(1)) ^ 2):sum(1):totable()
  local total = 0
  for i = 1, #missed do total = total + (spread[i] > 0 and 1 - missed[i] / spread[i] or missed[i] == 0 and 1 or 0) end
  return total / #missed
end

---@param alpha number
---@return number
local function checked_alpha(alpha)
  return alpha >= 0 and alpha or options.fail('"alpha" must be at least 0, not %s', alpha)
end

---`qdp.ridge`.
---@param gram qdp.Buffer|table
---@param targets qdp.Buffer|table
---@param given? qdp.RidgeOptions
---@return qdp.Ridge
function ridge.fit(gram, targets, given)
  local alpha = checked_alpha(options.check(given, { alpha = { "number", default = 1 } }, "qdp.ridge").alpha)
  local values = inputs.targets(targets)
  local coefficients = coefficients_of(inputs.training_gram(gram, #values), values, alpha)
  return setmetatable({ coefficients = coefficients, alpha = alpha }, Ridge)
end

---@param model any
---@param gram any
---@param targets? integer how many targets came with the matrix
---@return qdp.Buffer
local function predict(model, gram, targets)
  if getmetatable(model) ~= Ridge then options.fail("call a model's methods with a colon: model:predict(gram)") end
  return (native.matmul(inputs.test_gram(gram, #model.coefficients, targets), model.coefficients))
end

function Ridge:predict(gram) return predict(self, gram) end

function Ridge:score(gram, targets)
  local values = getmetatable(self) == Ridge and inputs.targets(targets) or {}
  return r_squared(predict(self, gram, #values), values)
end

function Ridge:__tostring()
  return ("Ridge(%s, alpha %g)"):format(options.counted(#self.coefficients, "row"), self.alpha)
end

---Cross-validates several values of alpha at once, which share each fold's part of the matrix.
---@param gram qdp.Buffer|table
---@param targets qdp.Buffer|table
---@param folds integer[][]
---@param values number[] of alpha
---@return number[][] scores for each value, a list by fold
function ridge.validate(gram, targets, folds, values)
  local y, scores = inputs.targets(targets), {}
  local matrix = inputs.training_gram(gram, #y)
  for i, alpha in ipairs(values) do scores[i] = checked_alpha(alpha) and {} end
  for fold, test in ipairs(folds) do
    if #test < 2 then options.fail("R squared needs two rows or more in each fold; use fewer folds") end
    local train = split.others(#y, test)
    local columns = matrix:transpose():take(train):transpose()
    local train_gram, test_gram, train_y, test_y = columns:take(train), columns:take(test), y:take(train), y:take(test)
    for i, alpha in ipairs(values) do
      scores[i][fold] = r_squared(native.matmul(test_gram, coefficients_of(train_gram, train_y, alpha)), test_y)
    end
  end
  return scores
end

return ridge
