-- A run of one-qubit gates, as the gates of a plan (qdp_fold in qdp/plan.h).

local matrix = require "qdp.circuit.matrix"
local phase = require "qdp.circuit.phase"

local fold = {}

---A gate of a fold: a fixed matrix, or a rotation by `scale * atom`.
---@class qdp.FoldGate
---@field kind "fixed"|"rx"|"ry"|"rz"|"p"
---@field matrix? qdp.Matrix
---@field atom? qdp.Atom
---@field scale? number

---@param list qdp.FoldGate[]
---@param gate qdp.FoldGate
function fold.push(list, gate)
  local last = list[#list]
  if gate.matrix and last and last.matrix then
    list[#list] = { kind = "fixed", matrix = matrix.product(gate.matrix, last.matrix) }
  else
    table.insert(list, gate)
  end
end

---exp(i c a Z) is RZ(-2 c a), and also exp(i c a) P(-2 c a). P is chosen where that cancels global phase.
---@param list qdp.FoldGate[]
---@param sum qdp.Phase
---@param global qdp.Phase
local function push_phase(list, sum, global)
  if sum.constant ~= 0 then
    fold.push(list, { kind = "fixed", matrix = matrix.phases(0, -2 * sum.constant) })
    phase.add(global, sum.constant, 1)
  end
  for _, addend in ipairs(phase.sorted(sum)) do
    local owed = global.addends[addend.atom.key]
    local as_p = owed and math.abs(owed.scale + addend.scale) < math.abs(owed.scale)
    if as_p then phase.add_atom(global, addend.atom, addend.scale) end
    table.insert(list, { kind = as_p and "p" or "rz", atom = addend.atom, scale = -2 * addend.scale })
  end
end

---@param items qdp.FoldItem[]
---@param global qdp.Phase gets the global phase that the gates leave out
---@return qdp.FoldGate[]
function fold.gates(items, global)
  local list = {}
  for _, item in ipairs(items) do
    if item.phase then
      push_phase(list, item.phase, global)
    elseif item.matrix then
      fold.push(list, { kind = "fixed", matrix = item.matrix })
    else
      table.insert(list, { kind = item.axis, atom = item.angle.atom, scale = item.angle.scale })
    end
  end
  return list
end

---@param list qdp.FoldGate[]
---@return string
local function form_of(list)
  if #list == 1 and list[1].matrix and matrix.is_hadamard(list[1].matrix) then return "hadamard" end
  for _, gate in ipairs(list) do
    if gate.kind ~= "ry" and not (gate.matrix and matrix.is_real(gate.matrix)) then return "general" end
  end
  return "real"
end

---@param plan qdp.Plan
---@param angles qdp.Angles
---@param bit integer
---@param list qdp.FoldGate[]
function fold.append(plan, angles, bit, list)
  local form = form_of(list)
  table.insert(plan.folds, { bit = bit, form = form, first_gate = #plan.gates, gate_count = #list })
  for _, gate in ipairs(list) do
    local operand = gate.matrix and #plan.matrices or angles:index(gate.atom, gate.scale)
    if gate.matrix then table.insert(plan.matrices, form == "hadamard" and matrix.H or gate.matrix) end
    table.insert(plan.gates, { kind = gate.kind, operand = operand })
  end
end

return fold
