-- Writes a sweep as the arrays of kernels/chain.h: its steps, and the tables of 2x2 matrices that
-- each row gets for them.

local Sweep = require "qdp.circuit.chain.sweep"
local bit = require "bit"

local tables = {}

---Each array is a flat list of its records' fields.
---@class qdp.ChainArrays
---@field slots integer
---@field matrix_count integer in all the tables of a row
---@field products number the complex multiplications of one sweep
---@field steps integer[]
---@field tables integer[]
---@field factors integer[]
---@field marks integer[]

-- qdp_chain_factor_kind
local KINDS = { matrix = 0, parity = 1, pair = 2, on_first = 3, on_second = 4, on_parity = 5, change = 6 }
local FACTOR_FIELDS, TABLE_FIELDS, NO_TABLE = 6, 4, -1
local RECENT = 16 -- the tables that are searched for an equal one

---Appends a record of up to six fields.
---@param list integer[]
---@param ... integer
local function push(list, ...)
  local n = #list
  list[n + 1], list[n + 2], list[n + 3], list[n + 4], list[n + 5], list[n + 6] = ...
end

---@param list integer[]
---@param factor qdp.ChainFactor
---@param masks integer[] for each variable, its bit in the index of a table's entry
---@param fold_index fun(items: qdp.FoldItem[]): integer
local function push_factor(list, factor, masks, fold_index)
  if factor.parts then
    for _, part in ipairs(factor.parts) do push(list, KINDS[part.kind], fold_index(part.fold), 0, 0, 0, 0) end
    local at = factor.places --[[@as integer[] ]]
    push(list, KINDS.pair, 0, masks[at[1]], masks[at[2]], masks[at[3]], masks[at[4]])
  elseif factor.kind == "parity" then
    push(list, KINDS.parity, fold_index(factor.fold), bit.bor(unpack(masks)), 0, 0, 0)
  else
    push(list, KINDS.matrix, fold_index(factor.fold), masks[1], masks[2] or 0, 0, 0)
  end
end

---An entry's index has the step's controls, then the slot's new value, and lowest its old one.
---@param step qdp.ChainStep
---@param side "ket"|"bra"
---@param fold_index fun(items: qdp.FoldItem[]): integer
---@return integer[]
local function factors_of(step, side, fold_index)
  local list = {}
  for _, change in ipairs(step.changes) do
    for _, factor in ipairs(change.factors) do
      if factor.side == side then
        local masks = {}
        for i, variable in ipairs(factor.variables) do
          masks[i] = variable == change.from and 1 or variable == change.to and 2
            or bit.lshift(4, Sweep.count(step.controls % 2 ^ step.slot_of[variable]))
        end
        push_factor(list, factor, masks, fold_index)
      end
    end
    push(list, KINDS.change, 0, (change.from and 0 or 1) + (change.to and 0 or 2), 0, 0, 0)
  end
  return list
end

---@param sweep qdp.Sweep
---@param fold_index fun(items: qdp.FoldItem[]): integer gives a fold's place in the plan
---@return qdp.ChainArrays
function tables.of(sweep, fold_index)
  local out = { slots = sweep.slots, matrix_count = 0, products = 0, steps = {}, tables = {}, factors = {}, marks = {} }
  -- The ket and the bra mostly have the same tables, a few steps apart.
  local function find_recent(factors, cases)
    for at = #out.tables - TABLE_FIELDS, math.max(0, #out.tables - RECENT * TABLE_FIELDS), -TABLE_FIELDS do
      local start, same = out.tables[at + 1] * FACTOR_FIELDS, 0
      if out.tables[at + 2] * FACTOR_FIELDS == #factors and out.tables[at + 4] == cases then
        while same < #factors and out.factors[start + same + 1] == factors[same + 1] do same = same + 1 end
      end
      if same == #factors then return out.tables[at + 3] end
    end
  end

  local function first_matrix(step, side, cases)
    if step.side ~= "both" and (step.side or "ket") ~= side then return NO_TABLE end
    local factors = factors_of(step, side, fold_index)
    local known = find_recent(factors, cases)
    if known then return known end
    push(out.tables, #out.factors / FACTOR_FIELDS, #factors / FACTOR_FIELDS, out.matrix_count, cases)
    table.move(factors, 1, #factors, #out.factors + 1, out.factors)
    out.matrix_count = out.matrix_count + cases
    return out.matrix_count - cases
  end

  for _, step in ipairs(sweep.steps) do
    local cases = 2 ^ Sweep.count(step.controls)
    local ket = first_matrix(step, "ket", cases)
    push(out.steps, step.slot, step.live, step.controls, ket, first_matrix(step, "bra", cases))
    out.products = out.products + 4 * 2 ^ Sweep.count(step.live) + (step.side == "both" and 4 * cases or 0)
  end
  for _, mark in ipairs(sweep.marks) do push(out.marks, mark.step, mark.slot, mark.live) end
  return out
end

return tables
