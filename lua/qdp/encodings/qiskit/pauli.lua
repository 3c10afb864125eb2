local qdp = require "qdp"
local entanglement = require "qdp.circuit.entanglement"
local describe = require("qdp.options").describe
local fail = require("qdp.options").fail

---Qiskit's default data map: a feature itself, or the product of pi - x over several.
---@param x qdp.Row
---@param block integer[]
---@return qdp.Angle
local function data_map(x, block)
  if #block == 1 then return x[block[1] + 1] end
  local product = math.pi - x[block[1] + 1]
  for i = 2, #block do product = product * (math.pi - x[block[i] + 1]) end
  return product
end

---@param words string[]
---@param qubits integer
---@param pattern qdp.Pattern
local function check_words(words, qubits, pattern)
  local lengths = {}
  for _, word in ipairs(words) do
    if not word:find("^[IXYZ]+$") then fail("the Pauli word %s must be made of I, X, Y and Z", describe(word)) end
    if #word > qubits then fail("the Pauli word %s needs %d qubits, not %d", describe(word), #word, qubits) end
    lengths[#word] = true
  end
  for i, block in ipairs(entanglement.is_list(pattern) and pattern --[[@as table]] or {}) do
    if not lengths[#block] then fail("block %d has %d qubits, but no Pauli word has as many letters", i, #block) end
  end
end

---@type qdp.Definition
return {
  summary = "Qiskit's pauli_feature_map",
  options = {
    reps = qdp.option { "integer", min = 0, default = 2 },
    paulis = qdp.option { "list", of = "string" }, -- Z and ZZ, or Z alone on one qubit
    entanglement = qdp.option(entanglement.RULE),
    alpha = qdp.option { "number", default = 2 },
  },
  circuit = function(c, x, options)
    local words = options.paulis or { "Z", c.qubits > 1 and "ZZ" or nil }
    check_words(words, c.qubits, options.entanglement)
    for repetition = 0, options.reps - 1 do
      c:h()
      for _, word in ipairs(words) do
        for _, block in ipairs(qdp.entanglement(options.entanglement, c.qubits, #word, repetition)) do
          -- exp(i angle (1 - P) / 2), with the word's last letter on the block's first qubit
          local angle = options.alpha * data_map(x, block)
          c:pauli_rot(word:reverse(), block, angle)
          c:global_phase(angle / 2)
        end
      end
    end
  end,
}
