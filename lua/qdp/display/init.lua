-- Turns a Buffer into text, for `tostring` and the REPL. `tostring` gives no colour, since its text may go anywhere.

local native = require "qdp.native"
local options = require "qdp.options"

local display = {}

local Buffer = native.types.Buffer

-- The binding's own `__tostring` is replaced below. It is saved on the type and not in a local, because a test runner
-- may load this module more than once.
Buffer.heading = Buffer.heading or Buffer.metatable.__tostring

---One line such as "Buffer [2, 8] complex64 on cpu". It never waits for the buffer's values.
---@type fun(buffer: qdp.Buffer): string
local heading = Buffer.heading

---A Buffer's heading, followed by its kets or by the values in its corners. Any other value goes to `tostring`.
---@param value any
---@param colour? boolean
---@return string
function display.text(value, colour)
  if options.type(value) ~= "Buffer" then return tostring(value) end
  local first_line = heading(value)
  if first_line:find("freed") or value.nbytes == 0 then return first_line end
  local state = require "qdp.display.state"
  local lines = state.qubits(value) and state.lines(value, colour) or require("qdp.display.array").lines(value)
  return first_line .. "\n" .. table.concat(lines, "\n")
end

function Buffer.metatable.__tostring(buffer)
  return display.text(buffer)
end

return display
