-- Lowers a recorded circuit to a matrix product state, for the chain engine. docs/chain-engine.md
-- explains the method.

local Angles = require "qdp.circuit.angles"
local Parities = require "qdp.circuit.chain.parities"
local Sweep = require "qdp.circuit.chain.sweep"
local Wires = require "qdp.circuit.chain.wires"
local checks = require "qdp.circuit.chain.checks"
local columns = require "qdp.circuit.columns"
local cuts = require "qdp.circuit.chain.cuts"
local fold = require "qdp.circuit.fold"
local gates = require "qdp.circuit.gates"
local limits = require "qdp.circuit.limits"
local lower = require "qdp.circuit.lower"
local network = require "qdp.circuit.chain.network"
local phase = require "qdp.circuit.phase"
local tables = require "qdp.circuit.chain.tables"
local trim = require "qdp.circuit.chain.trim"

local chain = {}

---One way to lay a circuit along the chain.
---@class qdp.Layout
---@field wires qdp.Wires
---@field site_of table<integer, integer> by qubit, where it ends
---@field longest_word integer
---@field network qdp.Network
---@field placement qdp.Placement

---@class qdp.Bond
---@field bits integer the bond is 2^bits
---@field cut integer the qubit to the left of the cut that has it
---@field at_least boolean whether the count stopped early

---@class qdp.Chain
---@field plan qdp.Plan with folds and angles, but no layers
---@field overlap qdp.ChainArrays
---@field measure qdp.ChainArrays
---@field site_of_bit integer[]

-- Up to three qubits, a word needs only one variable on each cut. Longer words may share their
-- variables, or do better with an auxiliary one each, so both are tried.
local SHORT_WORD, LONG_WORD = 3, 8
-- A long circuit is first judged by its start. That may overstate the bond a little, since a `cx`
-- in it may have lost the one that cancels it.
local FIRST_TRIAL, TRIAL_MARGIN = 1024, 3
-- A bond that is too large is still counted up to this many bits, for the message.
local MOST_COUNTED = 64
-- Inside a site a sweep holds a few more variables than cross its cuts. One that needs more slots than
-- this is refused like the bond that would fill them.
local MOST_SLOTS = 24 -- QDP_MOST_SLOTS

---@param recording qdp.Recording
---@param count integer of the gates to take
---@param renames boolean whether a swap only exchanges the names of two wires
---@return qdp.Wires
---@return table<integer, integer> site_of
local function wires_of(recording, count, renames)
  local parities, site_of = Parities.new(), {}
  for qubit = 0, recording.qubits - 1 do site_of[qubit] = qubit end
  for g = 1, count do
    local gate, sites = recording.gates[g], {}
    for i, qubit in ipairs(gate.qubits) do sites[i] = site_of[qubit] end
    if gate.name == "swap" and renames then
      site_of[gate.qubits[1]], site_of[gate.qubits[2]] = sites[2], sites[1]
    elseif gate.name == "cswap" then
      parities:exchange(unpack(sites))
    else
      gates[gate.name](parities --[[@as qdp.Stages]], sites, gate.angle or gate.angles, gate.word)
    end
  end
  local wires = Wires.new(recording.qubits)
  parities:pass_on(wires)
  wires:finish()
  return wires, site_of
end

---@generic T
---@param list T[]
---@param test fun(item: T): boolean
---@return boolean
local function any(list, test)
  for _, item in ipairs(list) do
    if test(item) then return true end
  end
  return false
end

---@param recording qdp.Recording
---@param count integer of the gates to take
---@param most integer the bits of bond at which counting stops
---@return qdp.Layout layout the one with the least bond
local function best_layout(recording, count, most)
  local best
  local swaps = any(recording.gates, function(gate) return gate.name == "swap" end)
  for _, renames in ipairs(swaps and { true, false } or { true }) do
    local wires, site_of = wires_of(recording, count, renames)
    local words = any(wires.links, function(link) return #link.variables > SHORT_WORD end)
    for _, longest_word in ipairs(words and { SHORT_WORD, LONG_WORD } or { SHORT_WORD }) do
      local measured = network.of(wires, longest_word, true)
      local placement = cuts.place(measured.factors, measured.sites, most)
      if not best or placement.bits < best.placement.bits then
        best =
          { wires = wires, site_of = site_of, longest_word = longest_word, network = measured, placement = placement }
      end
    end
  end
  return best
end

---Gives the bond of the first `count` gates, if that rules the whole circuit out.
---@param recording qdp.Recording
---@param count integer
---@return qdp.Bond?
function chain.hopeless_bond(recording, count)
  local most = limits.BOND_BITS + TRIAL_MARGIN
  local placement = best_layout(recording, count, most).placement
  if placement.bits <= most then return nil end
  return { bits = placement.bits, cut = placement.cut, at_least = true }
end

---At each site the ket's factors come first, and then the bra's.
---@param recording qdp.Recording
---@param layout qdp.Layout
---@return qdp.Sweep
local function measuring_sweep(recording, layout)
  local first = layout.placement.batches[0]
  first[#first + 1] = checks.factor(recording, layout.network.factors)
  local double, batches = network.doubler(layout.network), {}
  for site = 0, layout.network.sites - 1 do
    for _, side in ipairs { "ket", "bra" } do
      local batch = {}
      for i, factor in ipairs(layout.placement.batches[site]) do batch[i] = double(factor, side) end
      batches[#batches + 1] = batch
    end
  end
  local sweep = Sweep.new(batches)
  for i, batch in ipairs(batches) do
    sweep:add(batch)
    if i % 2 == 1 then sweep:mark(layout.network.outputs[(i - 1) / 2]) end
  end
  return sweep
end

---The cuts are chosen anew, since a variable that the ket and the bra share counts only once.
---@param recording qdp.Recording
---@param layout qdp.Layout its wires are trimmed
---@return qdp.Sweep
local function overlap_sweep(recording, layout)
  trim.fixed_end(layout.wires)
  local single = network.of(layout.wires, layout.longest_word, false)
  single.factors[#single.factors + 1] = checks.factor(recording, single.factors)
  local double, factors = network.doubler(single), {}
  for i, factor in ipairs(single.factors) do
    factors[2 * i - 1], factors[2 * i] = double(factor, "ket"), double(factor, "bra")
  end
  local batches = table.move(cuts.place(factors, single.sites, MOST_COUNTED).batches, 0, single.sites - 1, 1, {})
  local sweep = Sweep.new(batches)
  for _, batch in ipairs(batches) do sweep:add(batch) end
  return sweep
end

---@param recording qdp.Recording of a circuit that starts from |0...0>
---@param order qdp.QubitOrder
---@param bits boolean whether each feature must be 0 or 1
---@return qdp.Bond
---@return qdp.Chain? chain nil where the bond is too large
function chain.lower(recording, order, bits)
  local qubits, count = recording.qubits, math.max(FIRST_TRIAL, 16 * recording.qubits)
  while 4 * count <= #recording.gates do
    local bond = chain.hopeless_bond(recording, count)
    if bond then return bond end
    count = 4 * count
  end
  local layout = best_layout(recording, #recording.gates, MOST_COUNTED)
  local most = layout.placement.bits
  local bond = { bits = most, cut = layout.placement.cut, at_least = most > MOST_COUNTED }
  if most > limits.BOND_BITS then return bond end

  local measuring = measuring_sweep(recording, layout)
  local overlapping = overlap_sweep(recording, layout)
  local slots = math.max(measuring.slots, overlapping.slots)
  if slots > MOST_SLOTS then return { bits = math.floor(slots / 2), cut = bond.cut, at_least = true } end

  local plan, indices, site_of_bit = lower.empty_plan(recording, bits), {}, {}
  local angles = Angles.new(plan)
  local function fold_index(items)
    if not indices[items] then
      indices[items] = #plan.folds
      fold.append(plan, angles, 0, fold.gates(items, phase.new()))
    end
    return indices[items]
  end
  local measure = tables.of(measuring, fold_index)
  local overlap = tables.of(overlapping, fold_index)
  angles:finish()
  columns.number(plan)
  for qubit = 0, qubits - 1 do site_of_bit[order == "big" and qubits - qubit or qubit + 1] = layout.site_of[qubit] end
  return bond, { plan = plan, overlap = overlap, measure = measure, site_of_bit = site_of_bit }
end

return chain
