-- Which encoding, at which bandwidth, tells the three species of iris apart best?
-- Scores 80 quantum kernels by their alignment with the labels, and draws the scores as a heat map.
local qdp = require "qdp"

local here = arg[0]:match "^(.*/)" or ""

local flowers, species = qdp.load(here .. "iris.csv", { label = "species" })
---@cast species -nil
local x = qdp.scaler(flowers, { method = "standard" }):apply(flowers)

local encodings = { "angle", "qiskit.z", "qiskit.zz", "pennylane.iqp" }
local bandwidths = {}
for i = 1, 20 do bandwidths[i] = tonumber(("%.2g"):format(0.02 * 200 ^ ((i - 1) / 19))) end -- 0.02 to 4

local scores = {}
for row, encoding in ipairs(encodings) do
  scores[row] = {}
  local best = 1
  for column, bandwidth in ipairs(bandwidths) do
    local gram = qdp.encoder { encoding = encoding, bandwidth = bandwidth }:gram(x)
    scores[row][column] = qdp.alignment(gram, species, { center = true })
    if scores[row][column] > scores[row][best] then best = column end
  end
  print(("%-14s %.3f at bandwidth %g"):format(encoding, scores[row][best], bandwidths[best]))
end

local chart = {
  title = "Kernel-target alignment on iris, by bandwidth",
  row_labels = encodings,
  column_labels = bandwidths,
}
print()
qdp.plot(scores, chart)
chart.output = "alignment.svg"
qdp.plot(scores, chart)
