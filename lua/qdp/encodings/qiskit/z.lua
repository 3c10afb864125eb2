local qdp = require "qdp"
local joined = require("qdp.options").joined
local pauli = require "qdp.encodings.qiskit.pauli"
local zz = require "qdp.encodings.qiskit.zz"

-- It has no default, for the same reason as `alpha` in zz.lua.
local entanglement = joined(pauli.options.entanglement)
entanglement.default = nil

---@type qdp.Definition
return {
  summary = "Qiskit's z_feature_map",
  options = { reps = zz.options.reps, alpha = zz.options.alpha, entanglement = qdp.option(entanglement) },
  circuit = function(c, x, options)
    local blocks = qdp.entanglement(options.entanglement or "full", c.qubits, 1)
    for _ = 1, options.reps do
      c:h()
      for _, block in ipairs(blocks) do c:p(block[1], (options.alpha or 2) * x[block[1] + 1]) end
    end
  end,
}
