-- Lowers a recorded circuit to a plan: the arrays of qdp/plan.h as lists, with names for its
-- enumerations. Indices inside a plan count from 0.

local Angles = require "qdp.circuit.angles"
local Stages = require "qdp.circuit.stages"
local columns = require "qdp.circuit.columns"
local fold = require "qdp.circuit.fold"
local gates = require "qdp.circuit.gates"
local matrix = require "qdp.circuit.matrix"
local phase = require "qdp.circuit.phase"

local lower = {}

---@class qdp.Plan
---@field qubits integer
---@field width integer
---@field bits boolean
---@field weight_count integer
---@field amplitudes integer
---@field others_before integer
---@field others_after integer
---@field layers { kind: "matrix"|"diagonal"|"permutation", first: integer, count: integer }[]
---@field folds { bit: integer, form: "hadamard"|"real"|"general", first_gate: integer, gate_count: integer }[]
---@field gates { kind: string, operand: integer }[]
---@field matrices qdp.Matrix[]
---@field terms { mask: number, first_addend: integer, addend_count: integer }[]
---@field addends { angle: integer, scale: number }[]
---@field parities number[]
---@field angles qdp.PlanAngle[]
---@field ops qdp.PlanOp[]
---@field derived qdp.PlanAngle[]

---Where all qubits start in |0>, a swap costs nothing. It only exchanges the bits that two qubits
---stand on, and they start on whichever bits lead to the right ones at the end. Loaded amplitudes
---fix the starting bits, so there a swap is three `cx`.
---@param recording qdp.Recording
---@param order qdp.QubitOrder
---@return qdp.Stages
local function stage_gates(recording, order)
  local bit_of = {}
  for qubit = 0, recording.qubits - 1 do bit_of[qubit] = order == "big" and recording.qubits - 1 - qubit or qubit end
  local function exchange(a, b) bit_of[a], bit_of[b] = bit_of[b], bit_of[a] end
  for i = #recording.gates, 1, -1 do
    local gate = recording.gates[i]
    if recording.start == "zero" and gate.name == "swap" then exchange(unpack(gate.qubits)) end
  end

  local packed = Stages.new()
  for _, gate in ipairs(recording.gates) do
    if recording.start == "zero" and gate.name == "swap" then
      exchange(unpack(gate.qubits))
    else
      local bits = {}
      for i, qubit in ipairs(gate.qubits) do bits[i] = bit_of[qubit] end
      gates[gate.name](packed, bits, gate.angle or gate.angles, gate.word)
    end
  end
  packed:finish(recording.qubits)
  return packed
end

---Moves the phases at the ends of folds into the diagonals next to them, where they cost nothing.
---The folds that are left are cheaper: a plain H, or a real matrix.
---@param packed qdp.Stages
---@param qubits integer
---@return qdp.Stage? first the first stage with a diagonal
local function absorb_phases(packed, qubits)
  local first
  for index, stage in ipairs(packed.stages) do
    local following = packed.stages[index + 1]
    if next(stage.terms) then
      first = first or stage
      for bit = 0, qubits - 1 do
        local sum = phase.new()
        phase.take(sum, stage.folds[bit])
        if following and not stage.parities[bit] then phase.take(sum, following.folds[bit], 1) end
        stage.terms[2 ^ bit] = phase.settle(sum, packed.global)
      end
    end
  end
  return first
end

---With no diagonal to hold it, the global phase becomes gates on |0>, spread over the bits.
---@param folds table<integer, qdp.FoldGate[]> of the first stage
---@param global qdp.Phase
---@param qubits integer
local function prepend_global_phase(folds, global, qubits)
  if global.constant ~= 0 then
    local list = { { kind = "fixed", matrix = matrix.phases(global.constant, global.constant) } }
    for _, gate in ipairs(folds[0]) do fold.push(list, gate) end
    folds[0] = list
  end
  local addends, lists = phase.sorted(global), {}
  for i = #addends, 1, -1 do
    local bit = (i - 1) % qubits
    lists[bit] = lists[bit] or {}
    table.insert(lists[bit], { kind = "rz", atom = addends[i].atom, scale = -2 * addends[i].scale })
  end
  for bit, list in pairs(lists) do
    for _, gate in ipairs(folds[bit]) do table.insert(list, gate) end
    folds[bit] = list
  end
end

---@param plan qdp.Plan
---@param angles qdp.Angles
---@param folds table<integer, qdp.FoldGate[]>
local function add_matrix_layer(plan, angles, folds)
  local first = #plan.folds
  for bit = 0, plan.qubits - 1 do
    if folds[bit][1] then fold.append(plan, angles, bit, folds[bit]) end
  end
  if #plan.folds > first or #plan.layers == 0 then
    table.insert(plan.layers, { kind = "matrix", first = first, count = #plan.folds - first })
  end
end

---@param plan qdp.Plan
---@param angles qdp.Angles
---@param terms table<number, qdp.Phase>
local function add_diagonal_layer(plan, angles, terms)
  local masks = {}
  for set in pairs(terms) do table.insert(masks, set) end
  table.sort(masks)
  table.insert(plan.layers, { kind = "diagonal", first = #plan.terms, count = #masks })
  for _, set in ipairs(masks) do
    local sum, first = terms[set], #plan.addends
    if sum.constant ~= 0 then
      table.insert(plan.addends, { angle = angles:index(Angles.UNIT, 1), scale = sum.constant })
    end
    for _, addend in ipairs(phase.sorted(sum)) do
      table.insert(plan.addends, { angle = angles:index(addend.atom, 1), scale = addend.scale })
    end
    table.insert(plan.terms, { mask = set, first_addend = first, addend_count = #plan.addends - first })
  end
end

---@param plan qdp.Plan
---@param parities table<integer, number>
local function add_permutation_layer(plan, parities)
  table.insert(plan.layers, { kind = "permutation", first = #plan.parities, count = plan.qubits })
  for bit = 0, plan.qubits - 1 do table.insert(plan.parities, parities[bit] or (2 ^ bit)) end
end

---@param recording qdp.Recording
---@param bits boolean whether each feature must be 0 or 1
---@return qdp.Plan
function lower.empty_plan(recording, bits)
  return {
    qubits = recording.qubits, width = recording.width, bits = bits, angles = {}, ops = {}, derived = {},
    weight_count = recording.weight_count, amplitudes = recording.start == "loaded" and recording.width or 0,
    others_before = recording.others_before or 0, others_after = recording.others_after or 0,
    layers = {}, folds = {}, gates = {}, matrices = {}, terms = {}, addends = {}, parities = {},
  }
end

---@param recording qdp.Recording
---@param order qdp.QubitOrder
---@param bits boolean whether each feature must be 0 or 1
---@return qdp.Plan
function lower.plan(recording, order, bits)
  local qubits = recording.qubits
  local packed = stage_gates(recording, order)
  local global, first_diagonal = packed.global, absorb_phases(packed, qubits)
  if recording.start ~= "zero" then
    first_diagonal = first_diagonal or packed.stages[1]
  elseif first_diagonal then -- On |0>, a phase gate is only a global phase.
    for bit = 0, qubits - 1 do phase.take(global, packed.stages[1].folds[bit], 1) end
  end

  local folds = {}
  for index, stage in ipairs(packed.stages) do
    folds[index] = {}
    for bit = 0, qubits - 1 do folds[index][bit] = fold.gates(stage.folds[bit] or {}, global) end
  end
  if not first_diagonal then
    prepend_global_phase(folds[1], global, qubits)
  elseif global.constant ~= 0 or not phase.is_constant(global) then
    first_diagonal.terms[0] = global
  end

  local plan = lower.empty_plan(recording, bits)
  local angles = Angles.new(plan)
  for index, stage in ipairs(packed.stages) do
    add_matrix_layer(plan, angles, folds[index])
    if next(stage.terms) then add_diagonal_layer(plan, angles, stage.terms) end
    if next(stage.parities) then add_permutation_layer(plan, stage.parities) end
  end
  angles:finish()
  columns.number(plan)
  return plan
end

return lower
