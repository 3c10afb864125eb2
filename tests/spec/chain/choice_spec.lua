-- Which circuits the chain engine takes, when it is chosen, and what a refusal says.

local qdp = require "qdp"
local support = require "support"

local fails = support.assert_fails

local function zz(qubits, entanglement, reps)
  return qdp.encoder { encoding = "qiskit.zz", qubits = qubits, entanglement = entanglement, reps = reps }
end

local function bond_of(encoder) return tonumber(encoder:explain(encoder.qubits):match("bond (%d+)")) end
local function engine_of(encoder) return encoder:explain():match("runs on the (%a+) engine") end

-- A layer of rotations, and then `gate` on each qubit that has `reach` more after it.
local function layer_of(reach, gate)
  return qdp.encoder { qubits = 60, encoding = function(c, x)
    c:u(x, 1, 2)
    for q = 0, c.qubits - 1 - reach do gate(c, q, x[q + 1]) end
  end }
end

describe("the bond", function()
  it("of qiskit.zz is 2^reps on a line and 4^reps on a ring", function()
    for reps = 1, 6 do
      for _, line in ipairs { "linear", "reverse_linear", "pairwise" } do
        assert.equal(2 ^ reps, bond_of(zz(60, line, reps)))
      end
      if reps <= 3 then assert.equal(4 ^ reps, bond_of(zz(60, "circular", reps))) end
    end
  end)

  for name, case in pairs {
    ["cx, rz, cx"] = { 2, 1, function(c, q, a) c:cx(q, q + 1):rz(q + 1, a):cx(q, q + 1) end },
    ["a ladder of cx around rz"] = {
      4, 2, function(c, q, a) c:cx(q, q + 1):cx(q + 1, q + 2):rz(q + 2, a):cx(q + 1, q + 2):cx(q, q + 1) end,
    },
    ["a ladder of cx that is undone around phases on every qubit"] = { 2, 59, function(c, _, a)
      for q = 0, 58 do c:cx(q, q + 1) end
      c:rz(a)
      for q = 58, 0, -1 do c:cx(q, q + 1) end
    end },
    ["a long run on each pair"] = {
      4, 1, function(c, q, a) for _ = 1, 9 do c:cx(q, q + 1):ry(q, a):rxx(q, q + 1, a):crz(q + 1, q, a) end end,
    },
    ["rxx with rx between"] = { 2, 1, function(c, q, a) c:rxx(q, q + 1, a):rx(q, a):rx(q + 1, a):rxx(q, q + 1, 1) end },
    ["phases that skip qubits"] = { 8, 3, function(c, q, a) c:rzz(q, q + 1, a):cp(q, q + 2, a):cz(q, q + 3) end },
    ["a star around the first qubit"] = { 2, 1, function(c, q, a) c:cry(0, q + 1, a) end },
    ["a star around the last qubit"] = { 2, 1, function(c, q, a) c:cry(c.qubits - 1, q, a) end },
    ["one word on every qubit"] = {
      2, 59, function(c, _, a) c:pauli_rot(("XYZ"):rep(20), require("support.random").range(60), a) end,
    },
    ["swaps that reverse the qubits"] = { 2, 30, function(c, q) c:cz(q, q + 1):swap(q, 59 - q) end },
  } do
    it(("is %d for %s"):format(case[1], name), function()
      local bond = bond_of(layer_of(case[2], case[3]))
      assert.equal(case[1], bond)
    end)
  end
end)

describe("the engine", function()
  it("is the chain where that is cheaper, also where states would fit", function()
    assert.equal("dense", engine_of(zz(8, "linear", 2)))
    assert.equal("chain", engine_of(zz(16, "linear", 2)))
    assert.equal("dense", engine_of(zz(16, "linear", 6)))
    assert.equal("chain", engine_of(zz(22, "linear", 6)))
    local fixed_end = { encoding = "pennylane.strongly_entangling", qubits = 14, layers = 2 }
    assert.equal("dense", engine_of(qdp.encoder(fixed_end))) -- its overlaps are cheap, but not its measurements
    assert.equal("dense", engine_of(zz(28, "full", 1)))
    assert.equal("chain", engine_of(zz(100, "linear", 6)))
  end)

  it("is explained with the bond, the cut and the reason", function()
    assert.matches("bond 4, between qubits 9 and 10; it is the cheaper engine", zz(20, "linear"):explain())
    assert.matches("gradients and samples run on the dense engine", zz(20, "linear"):explain())
    assert.matches("could run it too, with bond 4.* states are cheaper", zz(6, "linear"):explain())
    assert.matches("not on the chain engine: .* bond 4096, between qubits 5 and 6", zz(12, "full"):explain())
    assert.matches("no states, gradients or samples", zz(60, "linear"):explain())
  end)

  it("gives the bits of the method that it stands for, whatever the rows", function()
    for _, case in ipairs { { 16, "chain" }, { 6, "states" } } do
      for _, rows in ipairs { 1, 40 } do
        local encoder, x, how = zz(case[1], "linear"), qdp.random({ rows, case[1] }, { seed = 1 }), { method = case[2] }
        support.assert_same_bytes(encoder:gram(x, nil, how), encoder:gram(x))
        support.assert_same_bytes(encoder:bloch(x, how), encoder:bloch(x))
      end
    end
  end)

  it("leaves the probabilities of many qubits to states that fit", function()
    local encoder, x = zz(14, "linear"), qdp.random({ 2, 14 }, { seed = 1 })
    support.assert_same_bytes(encoder:probabilities(x, { method = "states" }), encoder:probabilities(x))
    support.assert_close(encoder:probabilities(x), encoder:probabilities(x, { method = "chain" }), 1e-7)
  end)

  it("is a closed form for a product state, with any method", function()
    local encoder, x = qdp.encoder { encoding = "angle" }, qdp.random({ 3, 70 }, { seed = 1, high = 0.1 })
    for _, method in ipairs { "states", "chain" } do
      support.assert_same_bytes(encoder:gram(x), encoder:gram(x, nil, { method = method }))
    end
  end)
end)

describe("a refusal", function()
  it("of a circuit that fits neither engine gives the bond, the cut and advice that works", function()
    fails(function() zz(100, "linear", 7) end, "bond 128, between qubits 49 and 50", "limit is 64", "(`reps` is 7)")
    fails(function() zz(100, "circular", 4) end, "bond 256", 'the entanglement "linear"')
    assert.equal("chain", engine_of(zz(100, "linear", 4)))
    local encoder, x = zz(44, "full"), qdp.zeros { 2, 44 }
    for _, call in ipairs { "gram", "bloch", "encode" } do
      fails(function() encoder[call](encoder, x) end, "of 44 qubits", "bond 2^44, between qubits 21 and 22")
    end
  end)

  it("advises fewer qubits, and fewer layers only where there are several", function()
    for _, qubits in ipairs { 44, 64 } do
      local message = fails(function() zz(qubits, "full", 1):encode(qdp.zeros { 2, qubits }) end, "use fewer qubits")
      assert.is_nil(message:find("fewer layers", 1, true))
    end
  end)

  it("of a wide circuit comes long before all its pairs are recorded", function()
    local recorded = 0
    local function all_pairs(c)
      c:h()
      for a = 0, c.qubits - 2 do
        for b = a + 1, c.qubits - 1 do recorded = c:cz(a, b) and recorded + 1 end
      end
    end
    fails(function() qdp.encoder { encoding = all_pairs, qubits = 600 }:explain(1) end, "bond 1024 or more")
    assert.is_true(recorded < 20000)
  end)

  for _, qubits in ipairs { 48, 100 } do
    it(("of the states of %d qubits points to what works"):format(qubits), function()
      local encoder, x = zz(qubits, "linear"), qdp.zeros { 2, qubits }
      local works = "`gram`, `expectation`, `bloch` and `probabilities` of a few qubits need no states"
      fails(function() encoder:encode(x) end, works)
      fails(function() qdp.run { source = x, encoder = encoder } end, works, "`measure`")
      fails(function() encoder:sample(x, 1) end, "`shots`")
      fails(function() encoder:gram(x, nil, { method = "states" }) end, "leave `method` out")
      fails(function() encoder:bloch(x, { method = "states" }) end, "leave `method` out")
      fails(function() encoder:probabilities(x, require("support.random").range(21)) end, "at most 20 qubits")
      fails(function() encoder:bloch(x, { pullback = true }) end, "a gradient needs the states")
      fails(function() encoder:gram(x, nil, { pullback = true }) end, "a gradient needs the states")
    end)
  end

  it("of a method says why", function()
    local x, chain = qdp.random({ 2, 12 }, { seed = 1 }), { method = "chain" }
    local loaded = qdp.encoder { encoding = "pennylane.strongly_entangling", embedding = "amplitude" }
    fails(function() zz(12, "full"):gram(x, nil, chain) end, 'method "chain"', "bond 4096")
    fails(function() loaded:bloch(x, chain) end, "starts from amplitudes")
    fails(function() qdp.encoder("amplitude"):bloch(x, chain) end, 'method "chain"')
    fails(function() zz(12, "linear"):bloch(x, { method = "mps" }) end, '"auto", "states" or "chain", not "mps"')
    fails(function() zz(12, "linear"):gram(x, nil, { method = "mps" }) end, "method", "chain")
    fails(function() zz(12, "linear"):sample(x, 1, chain) end, '"method"')
  end)
end)
