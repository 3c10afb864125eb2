-- A chain leaves out global phases, and for overlaps the last gates. But a formula that is not finite
-- must still make its row bad, as it does for the states. So such formulas become one global phase.

local phase = require "qdp.circuit.phase"

local checks = {}

---@param items qdp.FoldItem[]
---@param unread table<string, qdp.Atom> by key; it loses those that the items read
local function cross_out(items, unread)
  for _, item in ipairs(items) do
    if item.angle then unread[item.angle.atom.key] = nil end
    for key in pairs(item.phase and item.phase.addends or {}) do unread[key] = nil end
  end
end

---A factor for the formulas of a recording that no other factor reads, if there are any.
---@param recording qdp.Recording
---@param factors qdp.ChainFactor[]
---@return qdp.ChainFactor?
function checks.factor(recording, factors)
  local unread = {}
  for _, gate in ipairs(recording.gates) do
    for _, angle in ipairs(gate.angles or { gate.angle }) do
      local atom = type(angle) == "table" and angle.atom
      if atom and atom.node then unread[atom.key] = atom end
    end
  end
  for _, factor in ipairs(next(unread) and factors or {}) do
    for _, part in ipairs(factor.parts or { factor }) do cross_out(part.fold, unread) end
  end
  local sum = phase.new()
  for _, atom in pairs(unread) do phase.add_atom(sum, atom, 1) end
  return sum.count > 0 and { kind = "matrix", variables = { { site = 0 } }, fold = { { phase = sum } } } or nil
end

return checks
