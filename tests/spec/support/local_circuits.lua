-- Seeded random circuits whose gates join nearby qubits, within a bound on their bond.

local seeded = require "support.random"

-- The bits that a gate adds to a cut that it crosses: the logarithm of its operator rank.
local function rank_bits(name, qubits, cut)
  local function crosses(a, b) return (a <= cut) ~= (b <= cut) end
  if (name == "swap" or name == "cswap") and crosses(qubits[#qubits - 1], qubits[#qubits]) then return 2 end
  for i = 2, #qubits do
    if crosses(qubits[1], qubits[i]) then return 1 end
  end
  return 0
end

-- Gives a gate's name and qubits, from a call of it.
local function probe(gate, map)
  local name, qubits = nil, {}
  gate(setmetatable({}, {
    __index = function(_, called)
      return function(_, ...)
        name = called
        if name == "pauli_rot" then
          local word, list = ...
          for at in word:gmatch("()[XYZ]") do qubits[#qubits + 1] = list[at] end
        else
          qubits = { unpack({ ... }, 1, seeded.QUBITS[name]) }
        end
      end
    end,
  }), { 1, 1, 1, 1, 1, 1 }, map)
  return name, qubits
end

-- Tries `how.tries` gates of `how.mix`, each within `how.reach` neighbouring qubits, which with `how.ring` may wrap
-- round. It keeps those with which the product of the ranks on each cut stays within 2^how.bits, where a run of gates
-- on one pair counts as at most 4. Gives the circuit, and the most bits on a cut.
return function(random, qubits, how)
  local kept, bits, run_of, most = {}, {}, {}, 0
  for _ = 1, how.tries do
    local reach, map = math.min(how.reach, qubits), {}
    local first = random(how.ring and qubits or qubits - reach + 1) - 1
    for i = 1, reach do map[i] = (first + i - 1) % qubits end
    local gate = seeded.circuit(random, seeded.MIXES[how.mix], reach, 1)
    local name, on = probe(gate, map)
    local run = #on == 2 and run_of[on[1]] == run_of[on[2]] and run_of[on[1]] or { bits = 0 }
    local added, fits, largest = {}, true, 0
    for cut = 0, qubits - 2 do
      added[cut] = math.min(rank_bits(name, on, cut), 2 - run.bits)
      fits, largest = fits and (bits[cut] or 0) + added[cut] <= how.bits, math.max(largest, added[cut])
    end
    if fits then
      for cut = 0, qubits - 2 do
        bits[cut] = (bits[cut] or 0) + added[cut]
        most = math.max(most, bits[cut])
      end
      run.bits = run.bits + largest
      for _, qubit in ipairs(#on > 1 and on or {}) do run_of[qubit] = #on == 2 and run or nil end
      kept[#kept + 1] = function(c, x) gate(c, x, map) end
    end
  end
  return function(c, x)
    for _, gate in ipairs(kept) do gate(c, x) end
  end, most
end
