-- Seeded random circuits, over six values.

local qdp = require "qdp"

local WIDTH = 6

-- Gives `random(n)`, from 1 to n, and `random()`, in (0, 1), by Park and Miller's generator.
local function generator(seed)
  local state = seed * 7919 + 12345
  return function(n)
    state = state * 48271 % 2147483647
    return n and state % n + 1 or state / 2147483647
  end
end

local function words(text)
  local list = {}
  for word in text:gmatch("%S+") do list[#list + 1] = word end
  return list
end

-- A narrow choice of gates makes cancellations and merges common.
local MIXES = {
  all = words [[h x y z s sdg t tdg sx rx ry rz p u rot cx cy cz swap ccx cswap crx cry crz cp rxx ryy rzz rzx
    pauli_rot global_phase]],
  single = words "h x y z s sdg t tdg sx rx ry rz p u rot swap global_phase",
  clifford = words "h h x s sdg z cx cx cz cy swap",
  classical = words "cx cx cx cx swap rz p t rzz cp crz h",
  pauli = words "rxx ryy rzz rzx crx cry pauli_rot h",
  real = words "ry ry x h cx cx",
  reversible = words "ccx ccx cswap cx swap x h",
}

-- By name, how many qubits and angles a gate takes. The qubits of pauli_rot are drawn at random.
local QUBITS, ANGLES = {}, {}
for names, counts in pairs {
  ["h x y z s sdg t tdg sx"] = { 1, 0 }, ["rx ry rz p pauli_rot"] = { 1, 1 }, ["u rot"] = { 1, 3 },
  ["cx cy cz swap"] = { 2, 0 }, ["crx cry crz cp rxx ryy rzz rzx"] = { 2, 1 }, ["ccx cswap"] = { 3, 0 },
  global_phase = { 0, 1 },
} do
  for _, name in ipairs(words(names)) do QUBITS[name], ANGLES[name] = unpack(counts) end
end

local FORMULAS = {
  function(_, _, k) return k end,
  function(_, _, k) return math.floor(k * 2) * math.pi / 4 end,
  function(a) return a end,
  function(a) return -a end,
  function(a, _, k) return k * a + 1 end,
  function(a, b, k) return k * (math.pi - a) * (math.pi - b) / 8 end,
  function(a, b) return qdp.math.sin(a) * b - b / 3 end,
}

local function shuffled(list, random)
  local result = { unpack(list) }
  for i = #result, 2, -1 do
    local j = random(i)
    result[i], result[j] = result[j], result[i]
  end
  return result
end

local function range(count)
  local list = {}
  for i = 1, count do list[i] = i - 1 end
  return list
end

-- Gives a function(c, x) that applies one gate. With `map`, its qubit q stands on map[q + 1].
local function random_gate(random, mix, qubits)
  local name = mix[random(#mix)]
  if QUBITS[name] > qubits then return random_gate(random, mix, qubits) end
  local count = name == "pauli_rot" and random(math.min(qubits, 5)) or QUBITS[name]
  local chosen, word = { unpack(shuffled(range(qubits), random), 1, count) }, ""
  for _ = 1, count do word = word .. ({ "I", "X", "Y", "Z" })[random(4)] end
  local angles = {}
  for i = 1, ANGLES[name] do
    local formula, a, b, k = FORMULAS[random(#FORMULAS)], random(WIDTH), random(WIDTH), random() * 6 - 3
    angles[i] = function(x) return formula(x[a], x[b], k) end
  end
  return function(c, x, map)
    local arguments = {}
    for i, qubit in ipairs(chosen) do arguments[i] = map and map[qubit + 1] or qubit end
    if name == "pauli_rot" then arguments = { word, arguments } end
    for _, angle in ipairs(angles) do arguments[#arguments + 1] = angle(x) end
    c[name](c, unpack(arguments))
  end
end

local function random_circuit(random, mix, qubits, length)
  local gates = {}
  for i = 1, length do gates[i] = random_gate(random, mix, qubits) end
  return function(c, x, map)
    for _, gate in ipairs(gates) do gate(c, x, map) end
  end
end

local function random_rows(random, count)
  local rows = {}
  for row = 1, count do
    rows[row] = {}
    for i = 1, WIDTH do rows[row][i] = random() * 6 - 3 end
  end
  return rows
end

return {
  WIDTH = WIDTH, MIXES = MIXES, generator = generator, shuffled = shuffled, range = range, circuit = random_circuit,
  rows = random_rows, QUBITS = QUBITS,
}
