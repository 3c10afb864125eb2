-- Features for a projected quantum kernel: every qubit's Bloch vector, made where the states are.
-- The states of 16 qubits would take 900 MiB, and the features take 340 KiB.
local qdp = require "qdp"

local here = arg[0]:match "^(.*/)" or ""

-- The middle 4 x 4 pixels of each digit, a qubit each.
local columns = {}
for row = 2, 5 do
  for column = 2, 5 do columns[#columns + 1] = ("pixel_%d_%d"):format(row, column) end
end

print(qdp.run {
  source = qdp.open(here .. "digits.csv", { columns = columns, label = "label" }),
  scale = { method = "minmax", range = { 0, math.pi } },
  encoder = { encoding = "qiskit.zz", entanglement = "linear" },
  map = function(states, batch)
    return qdp.bloch(states, { stream = batch.stream }):reshape { #states, -1 }
  end,
  output = "features.npy",
  labels = "labels.npy",
})
