-- Turns a Buffer into text, for `tostring` and the REPL. `tostring` gives no colour, since its text may go anywhere.

local native = require "qdp.native"
local options = require "qdp.options"

local display = {}

---A Buffer's heading, followed by its kets or by the values in its corners. Any other value goes to `tostring`.
---@param value any
---@param colour? boolean
---@return string
function display.text(value, colour)
  if options.type(value) ~= "Buffer" then return tostring(value) end
  local first_line = native.buffer_heading(value)
  if first_line:find("freed") or value.nbytes == 0 then return first_line end
  local state = require "qdp.display.state"
  local lines = state.qubits(value) and state.lines(value, colour) or require("qdp.display.array").lines(value)
  return first_line .. "\n" .. table.concat(lines, "\n")
end

function native.types.Buffer.metatable.__tostring(buffer)
  return display.text(buffer)
end

return display
