-- The Lua half of the Buffer. runtime/bind has the rest.

local native = require "qdp.native"
local options = require "qdp.options"

local Buffer = native.types.Buffer

function Buffer.methods.imag(self, given)
  options.receiver(self, "Buffer", "imag")
  if self.dtype:find "^complex" then return (native.imaginary_parts(self, given)) end
  local call = options.check(given, { stream = "Stream", out = "Buffer" })
  return (native.zeros(self.shape, options.joined(call, { dtype = self.dtype, device = self.device })))
end

---Raises advice for `x[i]`, and for `x[i] = value`.
---@param self qdp.Buffer
---@param index number
---@param value any
function Buffer.metatable.__indexed(self, index, value)
  local i = index % 1 == 0 and index >= 1 and index <= #self and ("%d"):format(index) or "i"
  local row = (":rows(%s, %s)"):format(i, i)
  if type(value) ~= "nil" then
    options.fail("a Buffer cannot be assigned to by index; write x%s:copy_from(values)", row)
  end
  local element = (":get(%s%s)"):format(i, (", 1"):rep(#self.shape - 1))
  options.fail("a Buffer cannot be indexed; write x%s for one value, x%s for a view, or x:totable()[%s] for Lua values",
    element, row, i)
end

local function refuse_comparison()
  options.fail("buffers cannot be compared with < or >; read a single value with :item(), as in x:max():item() < 1")
end
Buffer.metatable.__lt, Buffer.metatable.__le = refuse_comparison, refuse_comparison
