-- What is past a circuit's limits, and the numbers in messages about very wide states.

local json = require "qdp.json"
local qdp = require "qdp"
local support = require "support"

local function explain(spec, width)
  spec.device = "cpu"
  return qdp.encoder(spec):explain(width)
end

local function range(count)
  local qubits = {}
  for i = 1, count do qubits[i] = i - 1 end
  return qubits
end

describe("a circuit is refused", function()
  local function refused(spec, message, width)
    assert.is_true(#support.assert_fails(function() explain(spec, width) end, message) < 400)
  end

  it("at its last allowed gate, whatever the repetitions #large", function()
    refused({ encoding = "qiskit.z", qubits = 4, reps = 1e9 }, "at most 200000 gates")
  end)

  it("at its last allowed operation, in a loop that adds no gate #large", function()
    refused({ qubits = 1, encoding = function(_, x)
      local t = x[1]
      while true do t = -t end
    end }, "at most 1000000 operations")
  end)

  it("at the last allowed letter of its Pauli words #large", function()
    local word, qubits = ("I"):rep(60000), range(60000)
    refused({ qubits = #word, encoding = function(c)
      while true do c:pauli_rot(word, qubits, 1) end
    end }, "at most 10000000 letters", 1)
  end)

  it("before the blocks of a pattern that is too large are made", function()
    refused({ encoding = "qiskit.zz", qubits = 5000 }, "at most 1000000 blocks")
    for _, arguments in ipairs { { "linear", 1e12 }, { "circular", 60000, 30000 }, { "full", 2 ^ 53, 2 ^ 52 } } do
      support.assert_fails(function() qdp.entanglement(unpack(arguments)) end, "too many blocks")
    end
    assert.same({ range(20000) }, qdp.entanglement("full", 20000, 20000))
  end)

  it("where a formula that repeats its parts stands for too many values #large", function()
    local angle = { "x", 0 }
    for _ = 1, 60 do angle = { "mul", angle, angle } end
    refused({ qubits = 1, gates = { { gate = "ry", qubits = { 0 }, angle = angle } } }, "at most 5000000 values")
  end)

  it("where a formula in a gate list has more than 196 levels", function()
    local gate = { gate = "ry", qubits = { 0 }, angle = { "x", 0 } }
    for _ = 2, 196 do gate.angle = { "neg", gate.angle } end
    explain { qubits = 1, gates = { gate } }
    gate.angle = { "neg", gate.angle }
    refused({ qubits = 1, gates = { gate } }, "the limit is 198 levels")
  end)

  it("in a short message, however long the input", function()
    refused({ encoding = "qiskit.pauli", qubits = 2, paulis = { ("Z"):rep(5000) } }, "needs 5000 qubits")
    refused({ qubits = 2, gates = { { gate = "h", qubits = range(9000) } } }, "gate 1 has 9000 qubits")
    refused({ encoding = "qiskit.zz", qubits = 1200, entanglement = "linear", reps = 7 }, "would need 2^1203 bytes")
  end)

  for message, gate in pairs {
    ['ry needs an "angle"'] = { gate = "ry", qubits = { 1 } },
    ['gate 1: ry needs an "angle"'] = { gate = "ry", qubits = { 0, 1 } },
    ['cx takes no "angle"'] = { gate = "cx", qubits = { 0 }, angle = 1 },
    ['cz takes no "angles"'] = { gate = "cz", qubits = { 0, 1 }, angles = { 1, 2, 3 } },
    ['rx needs an "angle"'] = { gate = "rx", qubits = { 0 }, angles = { 1, 2, 3 } },
    ['u needs "angles", a list of three'] = { gate = "u", qubits = { 0, 1 }, angle = 1 },
    ['"angles" must have 3 items, not 2'] = { gate = "rot", qubits = { 0 }, angles = { 1, 2 } },
    ['with "angles" takes no "feature"'] = { gate = "rot", qubits = { 0 }, angles = { 1, 2, 3 }, feature = 0 },
  } do
    it("as a list or in YAML where " .. message, function()
      refused({ qubits = 2, gates = { gate } }, message)
      local folder = support.folder()
      support.write(folder .. "/rows.csv", "0.5\n")
      support.write(folder .. "/job.yaml", ("source: rows.csv\nencoder: { qubits: 2, gates: [%s] }\noutput: out.npy\n")
        :format(json.encode(gate)))
      assert.matches(message, support.qdp({ "run", "job.yaml" }, { cwd = folder }).stderr, 1, true)
    end)
  end
end)

describe("a state too large for a double to count its bytes", function()
  it("is explained with its true size", function()
    assert.matches("2^1204 bytes a state", explain { encoding = "angle", qubits = 1200, dtype = "complex128" }, 1, true)
  end)

  it("is refused with a finite one", function()
    local spec = { encoding = "angle", device = "cpu" }
    support.assert_fails(function() qdp.encode(qdp.zeros { 1200 }, spec) end, "over 1e+300 bytes needed")
  end)
end)
