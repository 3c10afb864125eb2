-- Orders the sum over a doubled network as steps on one small vector (see kernels/chain.h).
--
-- Each bit of the vector's index is a slot, which holds one variable or is free. A step changes one
-- slot: it sums over the variable that was there, puts a new one there, or both. It also applies
-- factors, whose other variables are the step's controls. A step that does both keeps the vector's
-- size, so the order is chosen to have many of those.

local bit = require "bit"

---@class qdp.SlotChange
---@field from? qdp.Variable
---@field to? qdp.Variable
---@field factors qdp.ChainFactor[]

---@class qdp.ChainStep
---@field slot integer
---@field live integer a mask of the other slots that are in use
---@field controls integer a mask
---@field slot_of table<qdp.Variable, integer> of the controls
---@field side? "ket"|"bra"|"both" whose factors it applies
---@field changes qdp.SlotChange[]

---@class qdp.ChainMark
---@field step integer how many steps come before it
---@field slot integer
---@field live integer

---@class qdp.Sweep
---@field steps qdp.ChainStep[]
---@field marks qdp.ChainMark[]
---@field slots integer how many it uses
---@field private held table<integer, qdp.Variable> by slot
---@field private slot_of table<qdp.Variable, integer>
---@field private live integer
---@field private uses table<qdp.Variable, integer> the factors of later batches
---@field private waiting table<qdp.Variable, qdp.ChainFactor[]> those of this batch, the first one last
---@field private applied table<qdp.ChainFactor, true>
local Sweep = {}
Sweep.__index = Sweep

-- Two changes of one slot become one step, unless its table would then have more controls than this.
local MOST_MERGED_CONTROLS = 3

---@param mask integer
---@return integer
function Sweep.count(mask)
  return mask == 0 and 0 or 1 + Sweep.count(bit.band(mask, mask - 1))
end

---@param batches qdp.ChainFactor[][] all that will be added
---@return qdp.Sweep
function Sweep.new(batches)
  local uses = {}
  for _, batch in ipairs(batches) do
    for _, factor in ipairs(batch) do
      for _, variable in ipairs(factor.variables) do uses[variable] = (uses[variable] or 0) + 1 end
    end
  end
  return setmetatable({
    steps = {}, marks = {}, slots = 1, held = {}, slot_of = {}, live = 0, uses = uses, waiting = {}, applied = {},
  }, Sweep)
end

---Counts, up to three, the variables without a slot that share a factor of this batch with `variable`.
---@private
---@param variable qdp.Variable
---@return integer count
---@return qdp.Variable? first
function Sweep:missing(variable)
  local factors, first, second = self.waiting[variable], nil, nil
  for i = #factors, 1, -1 do
    if self.applied[factors[i]] then
      table.remove(factors, i)
    else
      for _, other in ipairs(factors[i].variables) do
        if not self.slot_of[other] and other ~= first and other ~= second then
          if second then return 3, first end
          if first then second = other else first = other end
        end
      end
    end
  end
  return second and 2 or first and 1 or 0, first
end

---@private
---@param factor qdp.ChainFactor
---@return boolean ready whether all its variables have slots
---@return boolean can_wait whether one of them will be summed over in this batch
function Sweep:judge(factor)
  local ready, can_wait = not self.applied[factor], false
  for _, variable in ipairs(factor.variables) do
    ready, can_wait = ready and self.slot_of[variable] ~= nil, can_wait or self.uses[variable] == 0
  end
  return ready, can_wait
end

---A step with factors of both rows has to multiply their tables, so a factor waits for a step of its
---own side where it can.
---@private
---@param from? qdp.Variable
---@param to? qdp.Variable
---@return qdp.ChainFactor[]
---@return ("ket"|"bra"|"both")? side
function Sweep:take_factors(from, to)
  local taken, side = {}, nil
  local function take(factor)
    taken[#taken + 1], self.applied[factor] = factor, true
    side = (side or factor.side) == factor.side and factor.side or "both"
  end
  for _, factor in ipairs(from and self.waiting[from] or {}) do
    if not self.applied[factor] then take(factor) end
  end
  for _, factor in ipairs(to and self.waiting[to] or {}) do
    local ready, can_wait = self:judge(factor)
    if ready and (not can_wait or (side or factor.side) == factor.side) then take(factor) end
  end
  return taken, side
end

---@private
---@param step qdp.ChainStep
function Sweep:append(step)
  local last, mark = self.steps[#self.steps], self.marks[#self.marks]
  local side = last and last.side or step.side
  local merges = last and last.slot == step.slot and side ~= "both" and (step.side or side) == side
    and not (mark and mark.step == #self.steps)
    and Sweep.count(bit.bor(last.controls, step.controls)) <= MOST_MERGED_CONTROLS
  if not merges then
    table.insert(self.steps, step)
    return
  end
  last.side, last.controls = side, bit.bor(last.controls, step.controls)
  for variable, slot in pairs(step.slot_of) do last.slot_of[variable] = slot end
  table.insert(last.changes, step.changes[1])
end

---@private
---@param from? qdp.Variable
---@param to? qdp.Variable
function Sweep:change(from, to)
  local slot = self.slot_of[from] or 0
  while not from and self.held[slot] do slot = slot + 1 end
  if to then self.slot_of[to] = slot end
  local factors, side = self:take_factors(from, to)
  local others = bit.band(self.live, bit.bnot(bit.lshift(1, slot)))
  local step = {
    slot = slot, live = others, controls = 0, slot_of = {}, side = side,
    changes = { { from = from, to = to, factors = factors } },
  }
  for _, factor in ipairs(factors) do
    for _, variable in ipairs(factor.variables) do
      local at = self.slot_of[variable]
      if at ~= slot then step.slot_of[variable], step.controls = at, bit.bor(step.controls, bit.lshift(1, at)) end
    end
  end
  self:append(step)
  if from then self.slot_of[from] = nil end
  self.held[slot], self.live = to, to and bit.bor(others, bit.lshift(1, slot)) or others
  self.slots = math.max(self.slots, slot + 1)
end

---Picks the next change. It frees a slot if it can, or else replaces a variable. When it has to take
---a new slot it keeps to one side, so that the two do not grow at once.
---@private
---@param newest? qdp.Variable
---@param side? "ket"|"bra"
---@return qdp.Variable? from
---@return qdp.Variable? to
function Sweep:choose(newest, side)
  local best, from, to = math.huge, nil, nil
  for slot = 0, self.slots - 1 do
    local variable = self.held[slot]
    if variable and self.waiting[variable] then
      local count, first = self:missing(variable)
      local ends = self.uses[variable] == 0
      if ends and count == 0 then return variable, nil end
      local replaces, turns = ends and count == 1, first and side and (first.side or side) ~= side
      local rank = (replaces and 0 or 128) + (turns and 64 or 0) + (ends and 0 or 32) + 4 * count
        + (variable == newest and 0 or 2) + (variable.side and 1 or 0)
      if first and rank < best then best, from, to = rank, replaces and variable or nil, first end
    end
  end
  return from, to
end

---Applies a batch of factors, and sums over the variables that no later batch has.
---@param batch qdp.ChainFactor[]
function Sweep:add(batch)
  local waiting, next_factor = {}, 1
  for i = #batch, 1, -1 do
    for _, variable in ipairs(batch[i].variables) do
      waiting[variable] = waiting[variable] or {}
      table.insert(waiting[variable], batch[i])
      self.uses[variable] = self.uses[variable] - 1
    end
  end
  self.waiting, self.applied = waiting, {}
  local newest, side
  while true do
    local from, to = self:choose(newest, side)
    while not (from or to) and batch[next_factor] do
      if not self.applied[batch[next_factor]] then to = batch[next_factor].variables[1] end
      if not to then next_factor = next_factor + 1 end
    end
    if not (from or to) then return end
    self:change(from, to)
    newest, side = to, to and to.side or side
  end
end

---Notes the place between the ket's and the bra's factors of an output, where an operator can act.
---@param output qdp.Variable
function Sweep:mark(output)
  local slot = self.slot_of[output]
  table.insert(self.marks, { step = #self.steps, slot = slot, live = self.live - 2 ^ slot })
end

return Sweep
