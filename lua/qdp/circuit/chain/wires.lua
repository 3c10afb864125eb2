-- A circuit as a sum over paths. Every entangling gate becomes a diagonal between changes of basis,
-- so it only reads its qubits. The value that a qubit has while diagonals read it is a variable. A
-- wire is a qubit's variables with the one-qubit gates between them, and a link is a diagonal.

local gates = require "qdp.circuit.gates"
local matrix = require "qdp.circuit.matrix"
local phase = require "qdp.circuit.phase"

---A bit that the sum runs over. One that has no wire is an auxiliary variable of a single gate.
---@class qdp.Variable
---@field site integer its place along the chain, from 0
---@field wire? qdp.Wire
---@field fold? qdp.FoldItem[] the gates since the wire's previous variable, or since |0>
---@field links? qdp.Link[]
---@field index? integer in its wire
---@field side? "ket"|"bra" in a doubled network, unless the two share it

---@class qdp.Wire
---@field site integer
---@field variables qdp.Variable[]
---@field tail qdp.FoldItem[] the gates after its last variable; the first of them is not diagonal

---Either exp(i phase Z...Z), or the entry of a matrix whose row and column are two variables.
---@class qdp.Link
---@field variables qdp.Variable[] those of a phase are in the order of their sites
---@field phase? qdp.Phase
---@field matrix? qdp.Matrix
---@field dropped? boolean

---@class qdp.Wires
---@field all table<integer, qdp.Wire> by site
---@field sites integer
---@field links qdp.Link[] in the order of time
---@field private by_key table<string, qdp.Link>
local Wires = {}
Wires.__index = Wires

-- As a link to an auxiliary variable, it applies Z where that variable is 1.
Wires.SIGN = { re = { 1, 1, 1, -1 }, im = { 0, 0, 0, 0 } }

local H = { matrix = matrix.H }
local IF_CONTROL = { re = { 1, 0, math.sqrt(0.5), math.sqrt(0.5) }, im = { 0, 0, 0, 0 } }

---@param sites integer
---@return qdp.Wires
function Wires.new(sites)
  local all = {}
  for site = 0, sites - 1 do all[site] = { site = site, variables = {}, tail = {} } end
  return setmetatable({ all = all, sites = sites, links = {}, by_key = {} }, Wires)
end

---A phase joins the last variable where no other gate lies between them. On |0> it has no effect.
---@param wire qdp.Wire
---@param angle qdp.Value
---@param factor number
local function add_phase(wire, angle, factor)
  local last = wire.variables[#wire.variables]
  local items = wire.tail[1] and wire.tail or last and last.fold
  if not items then return end
  if not (items[1] and items[#items].phase) then items[#items + 1] = { phase = phase.new() } end
  phase.add(items[#items].phase, angle, factor)
end

---@param wire qdp.Wire
---@param m qdp.Matrix
local function add_matrix(wire, m)
  local tail = wire.tail
  if tail[1] and tail[#tail].matrix then m = matrix.product(m, table.remove(tail).matrix) end
  local first, second = matrix.diagonal_phases(m)
  if first then add_phase(wire, first - second, 0.5) else tail[#tail + 1] = { matrix = m } end
end

---A rotation about the axis of the last variable is a phase on that variable, as is `rx` after `rxx`.
---@param wire qdp.Wire
---@param item qdp.FoldItem
local function add_rotation(wire, item)
  local tail = wire.tail
  local basis = wire.variables[1] and #tail == 1 and tail[1].matrix
  local first, second
  if basis then
    local turned = matrix.product(matrix.rotation(item.axis, 1), basis)
    first, second = matrix.diagonal_phases(matrix.product(matrix.adjoint(basis), turned))
  end
  if first then
    wire.tail = {}
    add_phase(wire, item.angle, first > second and 0.5 or -0.5)
    wire.tail = tail
  else
    tail[#tail + 1] = item
  end
end

---The variable that a diagonal reads now.
---@param wire qdp.Wire
---@return qdp.Variable
local function current(wire)
  local variables = wire.variables
  if wire.tail[1] or not variables[1] then
    variables[#variables + 1] = { site = wire.site, wire = wire, fold = wire.tail, index = #variables + 1, links = {} }
    wire.tail = {}
  end
  return variables[#variables]
end

---exp(i factor angle Z...Z).
---@param sites integer[] in rising order
---@param angle qdp.Value
---@param factor number
function Wires:phase(sites, angle, factor)
  if #sites == 1 then
    local wire = self.all[sites[1]]
    local after_matrix = type(angle) == "number" and wire.tail[1] and wire.tail[#wire.tail].matrix
    if after_matrix then
      add_matrix(wire, matrix.phases(factor * angle, -factor * angle))
    else
      add_phase(wire, angle, factor)
    end
    return
  end
  local variables, names = {}, {}
  for i, site in ipairs(sites) do
    variables[i] = current(self.all[site])
    names[i] = variables[i].index * self.sites + site
  end
  local key = table.concat(names, " ")
  if not self.by_key[key] then
    self.by_key[key] = { variables = variables, phase = phase.new() }
    table.insert(self.links, self.by_key[key])
  end
  phase.add(self.by_key[key].phase, angle, factor)
end

---@param site integer
---@param item qdp.FoldItem a fixed matrix or a rotation
function Wires:gate(site, item)
  if item.matrix then add_matrix(self.all[site], item.matrix) else add_rotation(self.all[site], item) end
end

---@param control integer
---@param target integer
function Wires:cx(control, target)
  self:gate(target, H)
  gates.cz(self --[[@as qdp.Stages]], { math.min(control, target), math.max(control, target) })
  self:gate(target, H)
end

---A controlled swap. A swap is half the sum of (X^u Z^v) on one qubit and (Z^v X^u) on the other, so
---only u and v cross a cut between the two. Where the control is 0, both are 0.
---@param control integer
---@param a integer
---@param b integer
function Wires:exchange(control, a, b)
  local u, v = { site = math.min(a, b) }, { site = math.min(a, b) }
  local function link(site, variable, m)
    table.insert(self.links, { variables = { current(self.all[site]), variable }, matrix = m })
  end
  local function flip(site)
    self:gate(site, H)
    link(site, u, Wires.SIGN)
    self:gate(site, H)
  end
  link(control, u, IF_CONTROL)
  link(control, v, IF_CONTROL)
  link(a, v, Wires.SIGN)
  flip(a)
  flip(b)
  link(b, v, Wires.SIGN)
end

---Drops the links that have cancelled, and the variables that then have none. No gate may follow.
function Wires:finish()
  for _, link in ipairs(self.links) do
    link.dropped = link.phase and not phase.settle(link.phase, phase.new())
    for _, variable in ipairs(link.dropped and {} or link.variables) do
      if variable.wire then table.insert(variable.links, link) end
    end
  end
  for site = 0, self.sites - 1 do
    local wire, kept, items = self.all[site], {}, {}
    for _, variable in ipairs(wire.variables) do
      for _, item in ipairs(variable.fold) do items[#items + 1] = item end
      if variable.links[1] then
        kept[#kept + 1] = variable
        variable.fold, variable.index, items = items, #kept, {}
      end
    end
    for _, item in ipairs(wire.tail) do items[#items + 1] = item end
    wire.variables, wire.tail = kept, items
  end
end

return Wires
