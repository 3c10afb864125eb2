local qdp = require "qdp"
local pauli = require "qdp.encodings.qiskit.pauli"

---@type qdp.Definition
return {
  summary = "Qiskit's zz_feature_map",
  options = {
    reps = pauli.options.reps,
    entanglement = pauli.options.entanglement,
    -- It is 2 if left out. As a default it would join the states' metadata, which then would
    -- differ from that of the same states in files of qdp 0.1.
    alpha = qdp.option { "number" },
  },
  circuit = function(c, x, options, w)
    local as_pauli = {
      reps = options.reps, entanglement = options.entanglement, paulis = { "Z", "ZZ" }, alpha = options.alpha or 2,
    }
    pauli.circuit(c, x, as_pauli, w)
  end,
}
