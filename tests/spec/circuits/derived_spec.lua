-- Angles that share values, or whose formulas are too large for the registers.

local qdp = require "qdp"
local recipe_of = require("qdp.encoder").recipe
local reference = require "support.reference"
local support = require "support"

local m = qdp.math

local function norm_of(x)
  local squares = 0
  for i = 1, #x do squares = squares + x[i] * x[i] end
  return m.sqrt(squares)
end

local function product_state(c, x)
  local norm = norm_of(x)
  for i = 1, #x do c:ry(i % c.qubits, x[i] / norm) end
  c:rx(0, -0.3 * norm)
end

local function entangled_state(c, x)
  local norm = norm_of(x)
  for i = 1, #x do
    c:ry(i % c.qubits, x[i] / norm)
    c:cx(i % c.qubits, (i + 1) % c.qubits)
  end
  c:rzz(0, 1, 0.3 * norm)
end

local function network(c, x)
  local values = x
  for layer = 1, 5 do
    local following = {}
    for j = 1, 20 do
      local sum = 0
      for i = 1, #values do sum = sum + math.sin(i * j + layer) / 4 * values[i] end
      following[j] = m.tanh(sum)
    end
    values = following
  end
  c:ry(0, values[1])
  c:crz(0, 1, values[2])
end

local function running_sums(c, x)
  local sum = 0
  for i = 1, #x do
    sum = sum + x[i]
    c:ry(i % c.qubits, sum)
  end
end

local function one_angle_many_times(c, x)
  local norm = norm_of(x)
  for i = 1, 50 do
    c:ry(i % c.qubits, norm)
    c:h(i % c.qubits)
  end
end

local function plan_of(circuit, width)
  return recipe_of(qdp.encoder { encoding = circuit, qubits = 3, device = "cpu" }):config(width).plan
end

-- The operations that the kernels run for one row.
local function work_of(plan)
  local work = 0
  for _, angle in ipairs(plan.derived) do work = work + angle.op_count end
  for _, addend in ipairs(plan.addends) do work = work + plan.angles[addend.angle + 1].op_count end
  for _, gate in ipairs(plan.gates) do
    if gate.kind ~= "fixed" then work = work + plan.angles[gate.operand + 1].op_count end
  end
  return work
end

local SHARING = {
  ["a product state over a norm"] = product_state,
  ["an entangled state over a norm"] = entangled_state,
  ["a neural network"] = network,
  ["running sums"] = running_sums,
  ["one long angle in many gates"] = one_angle_many_times,
}

describe("a plan", function()
  for name, circuit in pairs(SHARING) do
    it("takes work that is linear in the width for " .. name, function()
      assert.is_true(work_of(plan_of(circuit, 784)) < 11 * work_of(plan_of(circuit, 78)))
    end)
  end

  it("computes a norm once, and says so", function()
    local plan = plan_of(entangled_state, 784)
    assert.equal(1, #plan.derived)
    assert.is_true(work_of(plan) <= 7 * 784)
    local encoder = qdp.encoder { encoding = entangled_state, qubits = 3, device = "cpu" }
    assert.matches("\n1 derived feature, ", encoder:explain(784))
    assert.matches("RY(x1/sqrt(", encoder:draw(784), 1, true)
  end)

  it("derives nothing for a small circuit, or a built-in one", function()
    assert.same({}, plan_of(entangled_state, 8).derived)
    local spec = { encoding = "qiskit.pauli", qubits = 8, paulis = { "ZZZZZZZZ", "IXI" }, reps = 20, bandwidth = 0.3 }
    assert.same({}, recipe_of(qdp.encoder(spec)):config().plan.derived)
  end)
end)

support.each_device("derived features", function(device)
  for name, circuit in pairs(SHARING) do
    it("give the right state for " .. name, function()
      assert.is_true(#plan_of(circuit, 100).derived > 0)
      reference.assert_circuit(circuit, { qubits = 3, device = device }, qdp.random({ 3, 100 }, { seed = 1 }):totable())
    end)
  end

  it("are not needed for a formula far deeper than Lua's stack #large", function()
    local function deep(c, x)
      local t = x[1]
      for _ = 1, 30000 do t = t * 1.00001 end
      c:ry(0, m.sin(t))
    end
    reference.assert_circuit(deep, { qubits = 1, device = device }, { { 0.3 } })
  end)

  it("hold the parts of a tree that needs more than every register #large", function()
    local function tree(x, depth)
      return depth == 0 and x[1] or tree(x, depth - 1) / 2 + tree(x, depth - 1) / 2
    end
    local function circuit(c, x) c:ry(0, m.sin(tree(x, 15))) end
    local encoder = qdp.encoder { encoding = circuit, qubits = 1, device = device }
    support.assert_close({ math.cos(math.sin(0.5) / 2), math.sin(math.sin(0.5) / 2) }, encoder:encode { 0.5 }, 1e-6)
    assert.is_true(#recipe_of(encoder):config(1).plan.derived > 0)
  end)

  for kind, circuit in pairs { product = product_state, dense = entangled_state } do
    local function encoder_for(bad_rows)
      return qdp.encoder { encoding = circuit, qubits = 3, device = device, bad_rows = bad_rows }
    end

    it("leave a bad row its own cause, on the " .. kind .. " engine", function()
      for value, cause in pairs { [0] = "gives an angle that is NaN", [math.huge] = "holds an infinity" } do
        local data = qdp.random({ 3, 100 }, { seed = 2 })
        data:rows(2, 2):fill(value)
        support.assert_fails(function() encoder_for():encode(data):totable() end, "row 2 " .. cause)
        support.assert_fails(function() encoder_for():gram(data):totable() end, "row 2 " .. cause)
        assert.same({ 2 }, encoder_for("nan"):encode(data):bad_rows())
      end
    end)

    it("give a Gram matrix that agrees with the states, on the " .. kind .. " engine", function()
      local data, encoder = qdp.random({ 5, 100 }, { seed = 3 }), encoder_for()
      support.assert_close(qdp.fidelity(encoder:encode(data)), encoder:gram(data), 1e-5)
    end)

    it("are computed again at each launch of a graph, on the " .. kind .. " engine", function()
      local data, encoder, stream = qdp.zeros({ 4, 100 }, { device = device }), encoder_for(), device:stream()
      local out = encoder:encode(data:fill(1))
      local graph = stream:capture(function() encoder:encode(data, { out = out, stream = stream }) end)
      data:copy_from(qdp.random({ 4, 100 }, { seed = 4 }))
      graph:launch { stream = stream }
      support.assert_same_bytes(encoder:encode(data), out)
    end)
  end

  it("may be infinite where no angle is", function()
    local function circuit(c, x)
      local inverse = 1 / norm_of(x)
      for i = 1, #x do c:ry(0, m.atan(inverse + x[i]) / 100) end
    end
    assert.is_true(#plan_of(circuit, 100).derived > 0)
    local state = qdp.encode(qdp.zeros { 100 }, { encoding = circuit, qubits = 1, device = device })
    support.assert_close({ math.sqrt(0.5), math.sqrt(0.5) }, state, 1e-6)
  end)

  -- A row this wide leaves room for 63 in one part of the scratch.
  it("go through bounded scratch in parts, with the same bits and the right rows #large", function()
    local function circuit(c, x)
      local norm = norm_of { unpack(x, 1, 100) }
      for i = 1, 100 do c:ry(i % 2, x[i] / norm) end
    end
    local encoder = qdp.encoder { encoding = circuit, qubits = 2, device = device }
    local data = qdp.random({ 70, 2 ^ 16 }, { seed = 5, dtype = "float32", device = device })
    local last = data:rows(66, 70)
    support.assert_same_bytes(encoder:encode(last), encoder:encode(data):rows(66, 70))
    support.assert_close(encoder:gram(last, last:rows(1, 1)), encoder:gram(data, last:rows(1, 1)):rows(66, 70), 1e-6)
    assert.is_true(encoder:estimate(1e6).scratch_bytes <= 32 * 2 ^ 20)
    data:rows(68, 68):fill(0)
    support.assert_fails(function() encoder:encode(data):totable() end, "row 68 gives an angle")
    support.assert_fails(function() encoder:gram(data):totable() end, "row 68 gives an angle")
  end)
end)
