-- A circuit that is lowered for loaded amplitudes must be right on states other than |0...0>.

local lower = require "qdp.circuit.lower"
local matrix = require "qdp.circuit.matrix"
local qdp = require "qdp"
local recipe_of = require("qdp.encoder").recipe
local reference = require "support.reference"

local QUBITS, ROW = 3, { 0.4, 1.1, 2.3 }

-- Puts a rotation of each qubit in front of the plan, in the place of loaded amplitudes.
local function rotate_first(plan)
  table.insert(plan.layers, 1, { kind = "matrix", first = #plan.folds, count = QUBITS })
  for bit = 0, QUBITS - 1 do
    table.insert(plan.folds, { bit = bit, form = "general", first_gate = #plan.gates, gate_count = 1 })
    table.insert(plan.gates, { kind = "fixed", operand = #plan.matrices })
    table.insert(plan.matrices, matrix.rotation("rx", 0.7 + bit))
  end
  return plan
end

local CIRCUITS = {
  ["a swap"] = function(c, x)
    c:ry(0, x[1])
    c:swap(0, 2)
    c:rx(0, x[2])
  end,
  ["a phase gate before the first diagonal"] = function(c, x)
    c:rz(0, x[1])
    c:h(0)
    c:rzz(0, 1, x[2])
  end,
  ["a global phase and no diagonal"] = function(c, x)
    c:ry(1, x[1])
    c:global_phase(x[3])
  end,
}

describe("the lowering for loaded amplitudes", function()
  for name, circuit in pairs(CIRCUITS) do
    it("is right for " .. name, function()
      local encoder = qdp.encoder { encoding = circuit, qubits = QUBITS, dtype = "complex128", device = "cpu" }
      local config = recipe_of(encoder):config(#ROW)
      config.recording.start = "loaded"
      config.plan = rotate_first(lower.plan(config.recording, "little", false))

      local expected = reference.new(QUBITS, "little")
      for qubit = 0, QUBITS - 1 do expected:rx(qubit, 0.7 + qubit) end
      circuit(expected, ROW)
      expected:assert_matches(encoder:encode { ROW }, 1, name)
    end)
  end
end)
