-- Removes each pair of equal `cx` gates that has only a few phases between them. Those then act on
-- a parity. So `cx`, `rz`, `cx`, which is how Qiskit writes a ZZ rotation, crosses a cut once and
-- not twice. The gates wait here in a queue, and then go on to the wires.

-- Without the two gates, each phase may cross the cuts that they crossed. So with more than two phases
-- between them, removing the gates could raise the bond.
local MOST_PHASES = 2

---A call that waits. The qubits of a phase are a set, since they may still change.
---@class qdp.QueuedCall
---@field method? "phase"|"gate"|"cx"|"exchange" nil once it has cancelled
---@field qubits? table<integer, true>
---@field [integer] any the other arguments; a phase has an angle and a factor for each addend

---A time in which a qubit's value does not change.
---@class qdp.Stretch
---@field phases table<qdp.QueuedCall, true>
---@field count integer of the phases
---@field own? qdp.QueuedCall the phase on this qubit alone
---@field controlled integer the gates that the qubit controls
---@field cx? qdp.QueuedCall the gate that began it, if that is a `cx`
---@field control? qdp.Stretch the stretch of that gate's control
---@field before? qdp.Stretch

---@class qdp.Parities
---@field private queue qdp.QueuedCall[]
---@field private stretches table<integer, qdp.Stretch> the latest of each qubit
local Parities = {}
Parities.__index = Parities

---@return qdp.Parities
function Parities.new()
  return setmetatable({ queue = {}, stretches = {} }, Parities)
end

---@private
---@param qubit integer
---@return qdp.Stretch
function Parities:stretch(qubit)
  self.stretches[qubit] = self.stretches[qubit] or { phases = {}, count = 0, controlled = 0 }
  return self.stretches[qubit]
end

---Adds a qubit to a phase's parity, or takes it out.
---@param call qdp.QueuedCall
---@param qubit integer
---@param stretch qdp.Stretch the qubit's
local function toggle(call, qubit, stretch)
  local reads = not stretch.phases[call] or nil
  call.qubits[qubit], stretch.phases[call], stretch.count = reads, reads, stretch.count + (reads and 1 or -1)
end

---@param qubits integer[]
---@param angle qdp.Value
---@param factor number
function Parities:phase(qubits, angle, factor)
  if not qubits[1] then return end -- no result of a chain depends on the global phase
  local alone = not qubits[2] and self:stretch(qubits[1]) or nil
  local call = alone and alone.own
  if not call then
    call = { method = "phase", qubits = {} }
    for _, qubit in ipairs(qubits) do toggle(call, qubit, self:stretch(qubit)) end
    table.insert(self.queue, call)
    if alone then alone.own = call end
  end
  local count = #call
  call[count + 1], call[count + 2] = angle, factor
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
  if of_target.control ~= of_control or of_target.controlled > 0 or of_target.count > MOST_PHASES then
    local call = { control, target, method = "cx" }
    table.insert(self.queue, call)
    of_control.controlled = of_control.controlled + 1
    self.stretches[target] =
      { phases = {}, count = 0, controlled = 0, cx = call, control = of_control, before = of_target }
    return
  end
  for call in pairs(of_target.phases) do
    toggle(call, control, of_control)
    toggle(call, target, of_target.before)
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
      for i = 1, #call, 2 do wires:phase(qubits, call[i], call[i + 1]) end
    elseif call.method then
      wires[call.method](wires, unpack(call))
    end
  end
end

return Parities
