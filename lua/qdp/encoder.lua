-- The Lua half of the Encoder. runtime/bind/encoder.c has `encode` and what else must be quick.

local Recipe = require "qdp.recipe"
local native = require "qdp.native"
local options = require "qdp.options"

local encoder = {}

local Encoder = native.types.Encoder

---@type fun(encoder: qdp.Encoder): qdp.Recipe
encoder.recipe = native.encoder_recipe

---`qdp.encoder`.
---@param spec qdp.Spec|qdp.Encoder|string
---@return qdp.Encoder
function encoder.new(spec)
  if options.type(spec) == "Encoder" then return spec --[[@as qdp.Encoder]] end
  local recipe = Recipe.new(spec --[[@as qdp.Spec]])
  local result = native.new_encoder(recipe, recipe.device)
  if recipe:record_early() then result:prepare() end
  return result
end

---`qdp.encode`. The call's options may stand in the spec or in a table after it.
---@param data qdp.Buffer|table
---@param spec qdp.Spec|qdp.Encoder|string
---@param call? table
---@return qdp.Buffer
---@return qdp.Pullback?
function encoder.encode(data, spec, call)
  if type(spec) == "table" and call == nil then
    local rest = options.joined(spec)
    call = { stream = rest.stream, out = rest.out }
    spec, rest.stream, rest.out = rest, nil, nil
  end
  if options.type(spec) ~= "Encoder" then
    local recipe = Recipe.new(spec --[[@as qdp.Spec]])
    spec = native.new_encoder(recipe, recipe.device)
  end
  return spec --[[@as qdp.Encoder]]:encode(data, call)
end

---@param width any
---@return integer?
local function optional_width(width)
  return width ~= nil and options.value(width, { "integer", min = 1 }, "the width") or nil
end

function Encoder.methods.explain(self, width)
  local recipe = encoder.recipe(self)
  width = recipe:config(optional_width(width)).width
  return require("qdp.circuit.explain").text(recipe, width, native.encoder_facts(self, width))
end

function Encoder.methods.draw(self, width)
  return require("qdp.circuit.draw").text(encoder.recipe(self), optional_width(width))
end

function Encoder.fields.encoding(self) return encoder.recipe(self).encoding.name end
function Encoder.fields.kind(self) return encoder.recipe(self).kind end
function Encoder.fields.qubits(self) return encoder.recipe(self).qubits end
function Encoder.fields.dtype(self) return encoder.recipe(self).dtype end
function Encoder.fields.order(self) return encoder.recipe(self).spec.order end
function Encoder.fields.weights(self) return encoder.recipe(self):weights() end
function Encoder.fields.spec(self) return encoder.recipe(self):copy_spec() end

Encoder.metatable.__call = Encoder.methods.encode

function Encoder.metatable.__tostring(self)
  local qubits = self.qubits and options.counted(self.qubits, "qubit")
  return ("Encoder(%s, %s, %s, %s order, %s)"):format(
    self.encoding, qubits or "qubits from the first data", self.dtype, self.order, self.device.name)
end

return encoder
