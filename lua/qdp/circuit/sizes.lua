-- The size of a state, for people.

local native = require "qdp.native"

local sizes = {}

---Such as "32.00 KiB". Past the largest unit it is a power of two, which a double may not hold.
---@param qubits integer
---@param amplitude_bytes 8|16
---@return string
function sizes.of_state(qubits, amplitude_bytes)
  local power = qubits + (amplitude_bytes == 8 and 3 or 4)
  return power < 70 and native.format_size(2 ^ power) or ("2^%d bytes"):format(power)
end

return sizes
