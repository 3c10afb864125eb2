-- The Adam optimiser. Its step is one kernel, so training need not leave the device.

local native = require "qdp.native"
local options = require "qdp.options"

local RULES = {
  rate = { "number", min = 0, default = 0.01 },
  beta1 = { "number", min = 0, max = 1, default = 0.9 },
  beta2 = { "number", min = 0, max = 1, default = 0.999 },
  epsilon = { "number", min = 0, default = 1e-8 },
}

-- lua/types/models.lua describes this class.
local Adam = {}
Adam.__index = Adam

function Adam:step(gradient, call)
  if getmetatable(self) ~= Adam then options.fail("write adam:step(gradient), with a colon") end
  if type(gradient) == "table" and gradient.weights then
    options.fail("adam:step takes the gradient of the weights alone; write adam:step(gradients.weights)")
  end
  native.adam_step(self.weights, gradient, self.state, self, call)
  return self.weights
end

function Adam:__tostring()
  return ("Adam(%s, rate %g)"):format(options.counted(self.state.shape[2], "weight"), self.rate)
end

---`qdp.adam`.
---@param weights qdp.Buffer
---@param given? qdp.AdamOptions
---@return qdp.Adam
return function(weights, given)
  if type(weights) == "table" then
    options.fail("qdp.adam changes the weights in place, so they must be a Buffer: write qdp.buffer(weights)")
  end
  options.value(weights, "Buffer", "the weights")
  local adam, count = options.check(given, RULES, "qdp.adam"), 1
  for _, size in ipairs(weights.shape) do count = count * size end
  adam.weights, adam.state = weights, native.zeros({ 3, count }, { device = weights.device })
  return setmetatable(adam, Adam)
end
