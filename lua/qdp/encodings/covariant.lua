local qdp = require "qdp"
local entanglement = require "qdp.circuit.entanglement"
local joined = require("qdp.options").joined

---@type qdp.Definition
return {
  summary = "a covariant kernel: a trainable graph state, then RZ and RX by two values a qubit",
  options = {
    entanglement = qdp.option(joined(entanglement.RULE, {
      "string|list", default = "linear", of = { "list", length = 2, of = { "integer", min = 0 } },
    })),
    shared_weight = qdp.option { "boolean", default = false },
  },
  width = function(qubits) return 2 * qubits end,
  weights = function(qubits, options) return { options.shared_weight and 1 or qubits } end,
  circuit = function(c, x, options, w)
    c:ry(options.shared_weight and w[1] or w)
    for _, pair in ipairs(qdp.entanglement(options.entanglement, c.qubits)) do c:cz(pair[1], pair[2]) end
    for q = 0, c.qubits - 1 do c:rz(q, -2 * x[2 * q + 2]):rx(q, -2 * x[2 * q + 1]) end
  end,
}
