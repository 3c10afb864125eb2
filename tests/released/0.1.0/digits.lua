-- Encodes 1,797 handwritten digits as states of 6 qubits, into digits.dlpack.
local qdp = require "qdp"

local here = arg[0]:match "^(.*/)" or ""

local report = qdp.run {
  source = qdp.open(here .. "digits.csv", { label = "label" }),
  encoder = { encoding = "amplitude", qubits = 6 },
  output = "digits.dlpack",
}
print(report)
