-- Gives the values that a plan's angles read their final numbers. The features come first, then the
-- weights, and then the derived features (see qdp/plan.h).

local expression = require "qdp.circuit.expression"

local columns = {}

local FIRST_WEIGHT, FIRST_DERIVED = expression.FIRST_WEIGHT, expression.FIRST_DERIVED

---Replaces each column that the plan reads by `change(column)`.
---@param plan qdp.Plan
---@param change fun(column: integer): integer
local function each_column(plan, change)
  for _, list in ipairs { plan.angles, plan.derived } do
    for _, angle in ipairs(list) do
      local factors = {} -- the old ones are shared
      for i, factor in ipairs(angle.factors) do
        factors[i] = { feature = change(factor.feature), weight = factor.weight, shift = factor.shift }
      end
      angle.factors = factors
    end
  end
  for _, op in ipairs(plan.ops) do
    if op.code == "feature" then op.a = change(op.a) end
  end
end

---A row of amplitudes may be long. So such a plan's width ends at the last feature that an angle reads or
---that is not loaded as an amplitude.
---@param plan qdp.Plan
function columns.number(plan)
  if plan.amplitudes > 0 then
    plan.width = plan.others_after > 0 and plan.width or math.max(1, plan.others_before)
    each_column(plan, function(column)
      if column < FIRST_WEIGHT then plan.width = math.max(plan.width, column + 1) end
      return column
    end)
  end
  if plan.weight_count == 0 and not plan.derived[1] then return end
  each_column(plan, function(column)
    if column >= FIRST_DERIVED then return column - FIRST_DERIVED + plan.width + plan.weight_count end
    return column >= FIRST_WEIGHT and column - FIRST_WEIGHT + plan.width or column
  end)
end

return columns
