-- Removes the gates at the end of a circuit that read no feature. They are the same for both rows of
-- an overlap, so they cancel.

local expression = require "qdp.circuit.expression"

local trim = {}

---@alias qdp.FeatureMemo table<qdp.Operation, boolean> whether a node reads a feature

---@param atom qdp.Atom
---@param memo qdp.FeatureMemo
---@return boolean
local function atom_varies(atom, memo)
  for _, factor in ipairs(atom.factors or {}) do
    if factor.weight ~= 0 and factor.feature < expression.FIRST_WEIGHT then return true end
  end
  if not atom.node then return false end
  expression.walk(atom.node, function(node) return memo[node] ~= nil end, function(node)
    if node.op == "feature" then
      memo[node] = node.a < expression.FIRST_WEIGHT
    else
      memo[node] = memo[node.a] or memo[node.b] or false
    end
  end)
  return memo[atom.node]
end

---@param gate qdp.FoldItem|qdp.Link
---@param memo qdp.FeatureMemo
---@return boolean
local function varies(gate, memo)
  for _, addend in pairs(gate.phase and gate.phase.addends or {}) do
    if atom_varies(addend.atom, memo) then return true end
  end
  return gate.angle ~= nil and atom_varies(gate.angle.atom, memo)
end

---Returns a new list, since folds that are already in the plan are looked up by their list.
---@param items qdp.FoldItem[]
---@param memo qdp.FeatureMemo
---@return qdp.FoldItem[]
local function without_fixed_end(items, memo)
  local count, kept = #items, {}
  while count > 0 and not varies(items[count], memo) do count = count - 1 end
  return table.move(items, 1, count, 1, kept)
end

---Changes the wires, which then serve overlaps alone.
---@param wires qdp.Wires
function trim.fixed_end(wires)
  local memo, todo = {}, {}
  local behind, remaining = {}, {} -- of a link, its variables that gates follow; of a variable, its links
  for _, link in ipairs(wires.links) do behind[link] = #link.variables end

  local function uncover(wire)
    wire.tail = without_fixed_end(wire.tail, memo)
    if not wire.tail[1] then todo[#todo + 1] = wire.variables[#wire.variables] end
  end
  local function drop(link)
    link.dropped = true
    for _, variable in ipairs(link.variables) do
      remaining[variable] = (remaining[variable] or #variable.links) - 1
      if remaining[variable] == 0 then
        variable.wire.tail = table.remove(variable.wire.variables).fold
        uncover(variable.wire)
      end
    end
  end

  for site = 0, wires.sites - 1 do uncover(wires.all[site]) end
  while todo[1] do
    for _, link in ipairs(table.remove(todo).links) do
      behind[link] = behind[link] - 1
      if behind[link] == 0 and not varies(link, memo) then drop(link) end
    end
  end
end

return trim
