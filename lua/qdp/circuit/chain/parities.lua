-- Removes each pair of equal `cx` gates that has only phases between them. Those phases then act on
-- a parity. So `cx`, `rz`, `cx`, which is how Qiskit writes a ZZ rotation, crosses a cut once and
-- not twice. The gates wait here in a queue, and then go on to the wires.

local limits = require "qdp.circuit.limits"

---A call that waits. The qubits of a phase are a set, since they may still change.
---@class qdp.QueuedCall
---@field method? "phase"|"gate"|"cx"|"exchange" nil once it has cancelled
---@field qubits? table<integer, true>
---@field [integer] any the other arguments

---A time in which a qubit's value does not change.
---@class qdp.Stretch
---@field phases table<qdp.QueuedCall, true>
---@field controlled integer the gates that the qubit controls
---@field cx? qdp.QueuedCall the gate that began it, if that is a `cx`
---@field control? qdp.Stretch the stretch of that gate's control
---@field before? qdp.Stretch

---@class qdp.Parities
---@field private queue qdp.QueuedCall[]
---@field private stretches table<integer, qdp.Stretch> the latest of each qubit
---@field private rewritten integer the phases that have been changed so far
local Parities = {}
Parities.__index = Parities

---@return qdp.Parities
function Parities.new()
  return setmetatable({ queue = {}, stretches = {}, rewritten = 0 }, Parities)
end

---@private
---@param qubit integer
---@return qdp.Stretch
function Parities:stretch(qubit)
  self.stretches[qubit] = self.stretches[qubit] or { phases = {}, controlled = 0 }
  return self.stretches[qubit]
end

---@param qubits integer[]
---@param angle qdp.Value
---@param factor number
function Parities:phase(qubits, angle, factor)
  if not qubits[1] then return end -- no result of a chain depends on the global phase
  local call = { angle, factor, method = "phase", qubits = {} }
  for _, qubit in ipairs(qubits) do call.qubits[qubit], self:stretch(qubit).phases[call] = true, true end
  table.insert(self.queue, call)
end

---@param qubit integer
---@param item qdp.FoldItem
function Parities:gate(qubit, item)
  self.stretches[qubit] = nil
  table.insert(self.queue, { qubit, item, method = "gate" })
end

---@param control integer
---@param a integer
---@param b integer
function Parities:exchange(control, a, b)
  self:stretch(control).controlled = math.huge
  self.stretches[a], self.stretches[b] = nil, nil
  table.insert(self.queue, { control, a, b, method = "exchange" })
end

---@param control integer
---@param target integer
function Parities:cx(control, target)
  local of_control, of_target = self:stretch(control), self:stretch(target)
  if of_target.control ~= of_control or of_target.controlled > 0 or self.rewritten > limits.LETTERS then
    local call = { control, target, method = "cx" }
    table.insert(self.queue, call)
    of_control.controlled = of_control.controlled + 1
    self.stretches[target] = { phases = {}, controlled = 0, cx = call, control = of_control, before = of_target }
    return
  end
  for call in pairs(of_target.phases) do
    local reads = not call.qubits[control] or nil
    call.qubits[control], of_control.phases[call], of_target.before.phases[call] = reads, reads, true
    self.rewritten = self.rewritten + 1
  end
  of_target.cx.method, of_control.controlled = nil, of_control.controlled - 1
  self.stretches[target] = of_target.before
end

---@param wires qdp.Wires
function Parities:pass_on(wires)
  for _, call in ipairs(self.queue) do
    if call.qubits then
      local qubits = {}
      for qubit in pairs(call.qubits) do qubits[#qubits + 1] = qubit end
      table.sort(qubits)
      wires:phase(qubits, call[1], call[2])
    elseif call.method then
      wires[call.method](wires, unpack(call))
    end
  end
end

return Parities
