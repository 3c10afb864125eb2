-- The `c` that a circuit function is given: it checks each gate and appends it to a list.

local expression = require "qdp.circuit.expression"
local limits = require "qdp.circuit.limits"
local mask = require "qdp.circuit.mask"
local options = require "qdp.options"
local sizes = require "qdp.circuit.sizes"
local symbol = require "qdp.circuit.symbol"

local recorder = {}

---@class qdp.RecordedGate
---@field name string
---@field qubits integer[]
---@field angle? qdp.Value
---@field angles? qdp.Value[] the three of `u` and `rot`
---@field word? string of `pauli_rot`

---@class qdp.Recording
---@field qubits integer
---@field width integer
---@field start "zero"|"loaded" whether the gates act on |0...0>, or on any amplitudes
---@field others_before? integer the features before those amplitudes
---@field others_after? integer and after them
---@field gates qdp.RecordedGate[]
---@field letters integer of its Pauli words
---@field weight_count integer
---@field row? qdp.Row while it is being recorded
---@field settings table<string, any> the circuit's options
---@field entangled boolean whether a gate other than a swap joins qubits
---@field crossings integer of cuts by such gates, in a circuit that is too wide for states
---@field next_check integer the crossings at which its bond is checked next

local CROSSINGS_A_CUT = 64 -- before the first check

---@type table<qdp.Circuit, qdp.Recording>
local recordings = setmetatable({}, { __mode = "k" })

---@param recording qdp.Recording
---@param gate qdp.RecordedGate
local function append(recording, gate)
  if #recording.gates == limits.GATES then options.fail("a circuit may have at most %d gates", limits.GATES) end
  recording.gates[#recording.gates + 1] = gate
end

---@param recording qdp.Recording
---@param name string
---@param qubits any[]
---@param count integer
---@return integer[]
local function check_qubits(recording, name, qubits, count)
  local checked, seen = {}, {}
  for i = 1, count do
    local qubit = qubits[i]
    if symbol.is(qubit) then options.fail("%s: a qubit cannot be a feature; the angle comes last", name) end
    if type(qubit) ~= "number" or qubit % 1 ~= 0 or qubit < 0 or qubit >= recording.qubits then
      options.fail("%s: there is no qubit %s: the circuit has qubits 0 to %d", name, options.describe(qubit),
        recording.qubits - 1)
    end
    if seen[qubit] then options.fail("%s: qubit %d is named twice", name, qubit) end
    checked[i], seen[qubit] = qubit, true
  end
  return checked
end

---Atoms with long formulas are ordered as they were written.
---@param recording qdp.Recording
local function analyse(recording)
  for _, node in ipairs(symbol.take_nodes()) do expression.analyse(node) end
  for _, gate in ipairs(recording.gates) do
    for _, angle in ipairs(gate.angles or { gate.angle }) do
      if type(angle) == "table" then expression.analyse(angle --[[@as qdp.Node]]) end
    end
  end
end

---Refuses a circuit that has too many qubits for states, and too large a bond for the chain engine.
---@param qubits integer
---@param bond qdp.Bond
---@param settings table<string, any>
function recorder.refuse_wide(qubits, bond, settings)
  options.fail("one state of %d qubits would need %s or more: use fewer qubits. "
    .. "Nor can the chain engine give results without states: %s", qubits,
    sizes.of_state(qubits, 8), require("qdp.circuit.chain.reason").refusal(bond, settings))
end

---Recording all pairs of a wide row would take long. So once a wide circuit's gates have crossed many
---cuts, the bond so far is checked.
---@param recording qdp.Recording
---@param gate qdp.RecordedGate on several qubits
local function append_entangling(recording, gate)
  append(recording, gate)
  recording.entangled = true
  if recording.qubits <= mask.BITS then return end
  local least, most = math.huge, 0
  for _, qubit in ipairs(gate.qubits) do least, most = math.min(least, qubit), math.max(most, qubit) end
  recording.crossings = recording.crossings + most - least
  if recording.crossings < recording.next_check then return end
  recording.next_check = 4 * recording.crossings
  analyse(recording)
  local bond = require("qdp.circuit.chain").hopeless_bond(recording, #recording.gates)
  if bond then recorder.refuse_wide(recording.qubits, bond, recording.settings) end
end

---@param name string
---@param usage string
---@param count integer how many arguments came
local function wrong_arguments(name, usage, count)
  options.fail("%s takes %s, but was given %s", name, usage, options.counted(count, "argument"))
end

---The qubits that a one-qubit gate acts on: one, those of a list, or all.
---@param recording qdp.Recording
---@param name string
---@param named boolean
---@param target any
---@return integer[]
local function targets(recording, name, named, target)
  if named and type(target) == "table" then return check_qubits(recording, name, target, #target) end
  if named then return check_qubits(recording, name, { target }, 1) end
  local all = {}
  for i = 1, recording.qubits do all[i] = i - 1 end
  return all
end

---@alias qdp.GateRecorder fun(recording: qdp.Recording, name: string, count: integer, ...: any)

---@type qdp.GateRecorder
local function fixed(recording, name, count, target)
  if count > 1 then wrong_arguments(name, "a qubit, a list of qubits or nothing", count) end
  for _, qubit in ipairs(targets(recording, name, count == 1, target)) do
    append(recording, { name = name, qubits = { qubit } })
  end
end

---An angle for each of `count` qubits, from one that they share or from a list.
---@param name string
---@param given any
---@param count integer
---@return qdp.Value[]
local function angle_for_each(name, given, count)
  local several, values = type(given) == "table", {}
  if several and #given ~= count then
    options.fail("%s: there are %d angles for %s", name, #given, options.counted(count, "qubit"))
  end
  for i = 1, count do
    local angle = given
    if several then angle = given[i] end
    values[i] = symbol.value(angle, name .. ": the angle")
  end
  return values
end

---@type qdp.GateRecorder
local function rotation(recording, name, count, ...)
  if count < 1 or count > 2 then wrong_arguments(name, "a qubit and an angle, or an angle for each qubit", count) end
  local qubits = targets(recording, name, count == 2, (...))
  local angles = angle_for_each(name, select(count, ...), #qubits)
  for i, qubit in ipairs(qubits) do append(recording, { name = name, qubits = { qubit }, angle = angles[i] }) end
end

---@type qdp.GateRecorder
local function general_rotation(recording, name, count, ...)
  if count < 3 or count > 4 then
    wrong_arguments(name, "a qubit and three angles, or three angles for every qubit", count)
  end
  local qubits, angles = targets(recording, name, count == 4, (...)), {}
  for k = 1, 3 do angles[k] = angle_for_each(name, select(count - 3 + k, ...), #qubits) end
  for i, qubit in ipairs(qubits) do
    append(recording, { name = name, qubits = { qubit }, angles = { angles[1][i], angles[2][i], angles[3][i] } })
  end
end

---@type qdp.GateRecorder
local function fixed_pair(recording, name, count, a, b)
  if count ~= 2 then wrong_arguments(name, "two qubits", count) end
  local add = name == "swap" and append or append_entangling
  add(recording, { name = name, qubits = check_qubits(recording, name, { a, b }, 2) })
end

---@type qdp.GateRecorder
local function fixed_triple(recording, name, count, ...)
  if count ~= 3 then wrong_arguments(name, "three qubits", count) end
  append_entangling(recording, { name = name, qubits = check_qubits(recording, name, { ... }, 3) })
end

---@type qdp.GateRecorder
local function pair_rotation(recording, name, count, a, b, angle)
  if count ~= 3 then wrong_arguments(name, "two qubits and an angle", count) end
  local qubits = check_qubits(recording, name, { a, b }, 2)
  append_entangling(recording, { name = name, qubits = qubits, angle = symbol.value(angle, name .. ": the angle") })
end

---@type qdp.GateRecorder
local function pauli_rotation(recording, name, count, word, qubits, angle)
  if count ~= 3 then wrong_arguments(name, "a word, a list of qubits and an angle", count) end
  if type(word) ~= "string" or not word:find("^[IXYZ]+$") then
    options.fail("%s: the word must be made of the letters I, X, Y and Z, not %s", name, options.describe(word))
  end
  if type(qubits) ~= "table" or #qubits ~= #word then
    options.fail('%s: the word %s needs a list of %s', name, options.describe(word), options.counted(#word, "qubit"))
  end
  recording.letters = recording.letters + #word
  if recording.letters > limits.LETTERS then
    options.fail("a circuit's Pauli words may have at most %d letters in all", limits.LETTERS)
  end
  qubits = check_qubits(recording, name, qubits, #word)
  local add = word:find("[XYZ].*[XYZ]") and append_entangling or append
  add(recording, { name = name, word = word, qubits = qubits, angle = symbol.value(angle, name .. ": the angle") })
end

---@type qdp.GateRecorder
local function global_phase(recording, name, count, angle)
  if count ~= 1 then wrong_arguments(name, "an angle", count) end
  append(recording, { name = name, qubits = {}, angle = symbol.value(angle, name .. ": the angle") })
end

---@type qdp.GateRecorder
local function amplitudes(recording, name, count, row, first, last)
  if count ~= 1 and count ~= 3 then wrong_arguments(name, "the row, x, or x and a range of its features", count) end
  if not rawequal(row, recording.row) then
    options.fail("%s takes the row itself, as in c:amplitudes(x); change its values beforehand", name)
  end
  if recording.gates[1] or recording.start ~= "zero" then options.fail("%s must be a circuit's first call", name) end
  if recording.qubits > mask.BITS then
    options.fail("%s: a state that starts from its amplitudes may have at most %d qubits; one of %d would need %s or "
      .. "more", name, mask.BITS, recording.qubits, sizes.of_state(recording.qubits, 8))
  end
  if count == 1 then first, last = 1, recording.width end
  options.value(first, { "integer", min = 1, max = recording.width }, name .. ": the first feature")
  options.value(last, { "integer", min = first, max = recording.width }, name .. ": the last feature")
  if last - first >= 2 ^ recording.qubits then
    options.fail("%s: %s %d values, but a state of %s holds %.0f", name, count == 1 and "the rows have" or "those are",
      last - first + 1, options.counted(recording.qubits, "qubit"), 2 ^ recording.qubits)
  end
  recording.start, recording.others_before, recording.others_after = "loaded", first - 1, recording.width - last
end

---@type table<string, function>
local methods = {}

---By gate name, how many angles the gate takes.
---@type table<string, integer>
recorder.angle_count = {}

local ANGLE_COUNTS = {
  [rotation] = 1, [general_rotation] = 3, [pair_rotation] = 1, [pauli_rotation] = 1, [global_phase] = 1,
}

for record, names in pairs {
  [fixed] = "h x y z s sdg t tdg sx",
  [rotation] = "rx ry rz p",
  [general_rotation] = "u rot",
  [fixed_pair] = "cx cy cz swap",
  [fixed_triple] = "ccx cswap",
  [pair_rotation] = "crx cry crz cp rxx ryy rzz rzx",
  [pauli_rotation] = "pauli_rot",
  [global_phase] = "global_phase",
  [amplitudes] = "amplitudes",
} do
  for name in names:gmatch("%S+") do
    recorder.angle_count[name] = ANGLE_COUNTS[record] or 0
    methods[name] = function(c, ...)
      local recording = recordings[c] or options.fail("write c:%s(...), with a colon", name)
      record(recording, name, select("#", ...), ...)
      return c
    end
  end
end

local Circuit = {}

---What other libraries call a gate or the number of qubits, without case or underscores.
local OTHER_NAMES = {
  cnot = "cx", hadamard = "h", phase = "p", phaseshift = "p", u1 = "p", cphase = "cp", multirz = "pauli_rot",
  isingxx = "rxx", isingyy = "ryy", isingzz = "rzz", n = "qubits", nqubits = "qubits", numqubits = "qubits",
  qubit = "qubits", wires = "qubits", toffoli = "ccx", ccnot = "ccx", fredkin = "cswap", u2 = "u", u3 = "u",
}

-- A name of up to three letters is one letter away from some other gate, so that would be no hint.
function Circuit.__index(_, name)
  if methods[name] then return methods[name] end
  local names, plain = options.names(methods), tostring(name):lower():gsub("_", "")
  local meant = OTHER_NAMES[plain] or methods[plain] and plain or #plain > 3 and options.nearest(plain, names)
  if meant == "qubits" then options.fail("c.%s does not exist; c.qubits is the number of qubits", name) end
  options.fail("unknown gate %s; %s", options.describe(name),
    meant and ('did you mean "%s"?'):format(meant) or "expected one of: " .. table.concat(names, ", "))
end

---Calls `circuit(c, x, settings, w)` and returns what it recorded.
---@param circuit qdp.CircuitFunction
---@param size { qubits: integer, width: integer, bandwidth: number, weight_shape: integer[], weight_count: integer }
---@param settings table<string, any>
---@return qdp.Recording
function recorder.record(circuit, size, settings)
  if size.width > limits.FEATURES then
    options.fail("a circuit's rows may have at most %d values, not %.0f", limits.FEATURES, size.width)
  end
  local c = setmetatable({ qubits = size.qubits }, Circuit)
  local recording = {
    qubits = size.qubits, width = size.width, weight_count = size.weight_count, start = "zero", gates = {}, letters = 0,
    row = symbol.row(size.width, size.bandwidth), settings = settings,
    entangled = false, crossings = 0, next_check = CROSSINGS_A_CUT * size.qubits,
  }
  recordings[c] = recording
  symbol.take_nodes() -- an interrupted recording may have left some
  local ok, problem = pcall(circuit, c, recording.row, settings, symbol.weights(size.weight_shape))
  recording.row = nil
  if not ok then
    symbol.take_nodes()
    error(symbol.explain(problem), 0)
  end
  analyse(recording)
  return recording
end

return recorder
