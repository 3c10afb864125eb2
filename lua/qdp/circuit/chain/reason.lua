-- Says in words what a circuit's bond is, and why the chain engine refuses it.

local limits = require "qdp.circuit.limits"

local reason = {}

local NEIGHBOURS_ONLY = { linear = true, reverse_linear = true, pairwise = true }
local DEPTH_OPTIONS = { "reps", "layers", "steps", "n_repeats" }

---Such as "bond 4, between qubits 5 and 6".
---@param bond qdp.Bond
---@return string
function reason.bond(bond)
  if bond.bits == 0 then return "bond 1" end
  return ("bond %s%s, between qubits %d and %d"):format(bond.bits <= 20 and 2 ^ bond.bits or "2^" .. bond.bits,
    bond.at_least and " or more" or "", bond.cut, bond.cut + 1)
end

---@param bond qdp.Bond
---@param settings table<string, any> the circuit's options
---@return string
function reason.refusal(bond, settings)
  local pattern = rawget(settings, "entanglement")
  local example = type(pattern) == "string" and not NEIGHBOURS_ONLY[pattern] and ', as with the entanglement "linear"'
  local fewer = "fewer layers, or "
  for _, name in ipairs(DEPTH_OPTIONS) do
    local depth = rawget(settings, name)
    if type(depth) == "number" then
      fewer = depth > 1 and ("fewer layers (`%s` is %d), or "):format(name, depth) or ""
    end
  end
  return ("the circuit has %s, and the limit is %d. It would shrink with %sgates between nearer qubits%s")
    :format(reason.bond(bond), 2 ^ limits.BOND_BITS, fewer, example or "")
end

return reason
