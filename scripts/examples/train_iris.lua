-- Trains a classifier of two qubits on the iris flowers. Each species is one outcome of measuring both qubits.
-- Nothing leaves the device during the training.
local qdp = require "qdp"

local flowers, species = qdp.load((arg[0]:match "^(.*/)" or "") .. "iris.csv", { label = "species" })
---@cast species -nil
local ONE_HOT, wanted = { setosa = { 1, 0, 0, 0 }, versicolor = { 0, 1, 0, 0 }, virginica = { 0, 0, 1, 0 } }, {}
for row, name in ipairs(species) do wanted[row] = ONE_HOT[name] end
local train, test = qdp.split(species)
local x = qdp.scaler(flowers:take(train), "standard"):apply(flowers:to(qdp.device()))
local y = qdp.buffer(wanted, { device = x.device })

local weights = 0.3 * qdp.normal({ 3, 2, 5 }, { seed = 1, device = x.device }) -- by layer, qubit and term
local encoder = qdp.encoder {
  qubits = 2, bandwidth = 0.3, weights = weights,
  encoding = function(c, f, _, w)
    for _, layer in ipairs(w) do
      for q, v in ipairs(layer) do c:ry(q - 1, v[1] * f[1] + v[2] * f[2] + v[3] * f[3] + v[4] * f[4] + v[5]) end
      c:cz(0, 1)
    end
  end,
}

local x_train, y_train, x_test, y_test = x:take(train), y:take(train), x:take(test), y:take(test)
local function report()
  local p, right = encoder:probabilities(x_test, { weights = weights }), 0
  for i, outcome in ipairs(p:argmax(2):totable()) do right = right + wanted[test[i]][outcome] end
  print(("held-out loss %.3f, held-out accuracy %.3f"):format(((p - y_test) ^ 2):mean():item(), right / #test))
end

report()
local adam, losses = qdp.adam(weights, { rate = 0.05 }), {}
for step = 1, 200 do
  local p, pullback = encoder:probabilities(x_train, { weights = weights, pullback = true })
  losses[step] = ((p - y_train) ^ 2):mean()
  adam:step(pullback(2 * (p - y_train) / (4 * #p), { x = false }).weights) -- the argument is the loss's gradient by p
end
qdp.plot(losses, { kind = "line", title = "Mean squared error on iris", x_label = "step", log_y = true })
report()
