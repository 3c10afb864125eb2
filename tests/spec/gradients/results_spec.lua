-- The pullback of each kind of result on each engine, against differences of the result itself.

local qdp = require "qdp"
local shared = require "support.gradients"
local support = require "support"

local function random(shape, seed, dtype)
  return qdp.random(shape, { seed = seed, low = -0.9, high = 0.9, dtype = dtype or "float64", device = "cpu" })
end

local function layers(c, x, _, w)
  for _, layer in ipairs(w) do
    for q = 0, c.qubits - 1 do c:ry(q, x[q % #x + 1] * layer[q + 1]):rx(q, layer[q + 1]) end
    for q = 0, c.qubits - 1 do c:cx(q, (q + 1) % c.qubits) end
  end
end

-- It leaves the last qubit with no gate, and the one before with a fixed one.
local function product(c, x, _, w)
  for q = 0, c.qubits - 3 do c:h(q):p(q, x[q % #x + 1] * w[1]):ry(q, w[q % #w + 1]):rx(q, x[1]) end
  c:h(c.qubits - 2)
end

-- Every operation, and values that many angles share.
local function formulas(c, x, _, w)
  local m, squares = qdp.math, w[1] ^ 2
  for i = 1, #x do squares = squares + x[i] * x[i] end
  local norm = m.sqrt(squares)
  for i = 1, #x do c:ry(i % c.qubits, w[2] * x[i] / norm):cx(i % c.qubits, (i + 1) % c.qubits) end
  c:rx(0, m.tan(x[1]) - m.asin(x[2]) * m.acos(w[1])):rzz(0, 1, m.atan(x[3]) ^ 3 + m.tanh(w[2]) * m.exp(-x[4]))
  c:crx(1, 2, m.log(2 + x[5]) * m.abs(x[6]) + (2 + x[7]) ^ w[1] + m.sin(x[8]) / (2 + m.cos(w[2])))
end

local function loaded(c, x, options, w)
  c:amplitudes(x)
  layers(c, { 1 }, options, w)
end

-- Of the features beside the amplitudes, the first and the last are read by no angle.
local function partly_loaded(c, x, options, w)
  c:amplitudes(x, 3, 13)
  layers(c, { x[2], x[5], x[14] }, options, w)
end

local ENCODINGS = {
  dense = { { encoding = layers, qubits = 5 }, width = 4, weights = { 2, 5 } },
  ["dense with a bandwidth"] = { { encoding = "qiskit.zz", qubits = 4, bandwidth = 0.4 }, width = 4 },
  product = { { encoding = product, qubits = 9, order = "big" }, width = 3, weights = { 2 } },
  ["derived features"] = { { encoding = formulas, qubits = 4 }, width = 60, weights = { 2 } },
  amplitude = { { encoding = "amplitude", qubits = 8, pad = 0.1 }, width = 150 },
  ["loaded amplitudes"] = { { encoding = loaded, qubits = 4 }, width = 11, weights = { 2, 4 } },
  ["amplitudes beside angles"] = { { encoding = partly_loaded, qubits = 4 }, width = 15, weights = { 2, 4 } },
  qaoa = { { encoding = "pennylane.qaoa", qubits = 4 }, width = 3, weights = { 2, 8 } },
}

local WORDS = { "Z0", "X1 Y2", { { "Y0 Y1 Y3", 0.5 }, { "Z0", -2 }, { "I", 3 } }, "X3 Z2", "Y1 X2" }
local RESULTS = {
  states = function(e, x, _, o) return e:encode(x, o) end,
  words = function(e, x, _, o) return e:expectation(x, WORDS, o) end,
  bloch = function(e, x, _, o) return e:bloch(x, o) end,
  marginals = function(e, x, _, o) return e:probabilities(x, { 3, 0 }, o) end,
  probabilities = function(e, x, _, o) return e:probabilities(x, o) end,
  gram = function(e, x, _, o) return e:gram(x, nil, o) end,
  ["gram of two sets"] = function(e, x, y, o) return e:gram(x, y, o) end,
  ["projected gram"] = function(e, x, _, o)
    return e:gram(x, nil, { kernel = "projected", gamma = 0.3, weights = o.weights, pullback = o.pullback })
  end,
  ["projected gram of two sets"] = function(e, x, y, o)
    return e:gram(x, y, { kernel = "projected", weights = o.weights, pullback = o.pullback })
  end,
}

local function encoder_of(encoding, device, dtype)
  local spec = { device = device, dtype = dtype, weights = encoding.weights and qdp.zeros(encoding.weights) }
  for key, value in pairs(encoding[1]) do spec[key] = value end
  return qdp.encoder(spec)
end

local function check(device, encoding, result, rows, columns)
  local function inputs(seed)
    return {
      random({ rows, encoding.width }, seed):totable(), random({ columns, encoding.width }, seed + 1):totable(),
      encoding.weights and random(encoding.weights, seed + 2):totable(),
    }
  end
  local at, along, cotangent = inputs(1), inputs(4), nil
  local function gradient(encoder)
    local value, pullback = result(encoder, at[1], at[2], { weights = at[3], pullback = true })
    cotangent = cotangent or random(value.shape, 7, value.dtype)
    local grads = pullback(cotangent)
    return shared.joined(grads.x, grads.y, grads.weights), grads.y and along[2]
  end
  local on_cpu = encoder_of(encoding, "cpu", "complex128")
  local exact, along_y = gradient(on_cpu)
  local slope = shared.slope(function(t)
    local x, y, w = unpack(shared.moved(at, along, t))
    return shared.dot(shared.joined(cotangent), shared.joined(result(on_cpu, x, y, { weights = w })))
  end)
  assert.is_true(math.abs(slope) > 1e-5)
  assert.near(slope, shared.dot(exact, shared.joined(along[1], along_y, along[3])), 1e-8 * (1 + math.abs(slope)))
  for _, dtype in ipairs(shared.DTYPES) do
    shared.assert_gradient(exact, gradient(encoder_of(encoding, device, dtype)), dtype, "the gradient")
  end
end

support.each_device("a pullback", function(device)
  for name, encoding in pairs(ENCODINGS) do
    for kind, result in pairs(RESULTS) do
      it(("is right for the %s of %s"):format(kind, name), function() check(device, encoding, result, 5, 3) end)
    end
  end

  -- Each takes another kernel for the products, or exchanges their rows and columns.
  for _, shape in ipairs { { 1, 1 }, { 1, 40 }, { 40, 1 }, { 9, 70 }, { 70, 9 }, { 33, 33 }, { 130, 300 } } do
    it(("is right for a Gram matrix of %d x %d #paths"):format(unpack(shape)), function()
      for _, qubits in ipairs { 2, 7 } do
        local encoding = { { encoding = layers, qubits = qubits }, width = 2, weights = { 2, qubits } }
        check(device, encoding, RESULTS["gram of two sets"], unpack(shape))
      end
      check(device, ENCODINGS.product, RESULTS["gram of two sets"], unpack(shape))
      check(device, ENCODINGS.product, RESULTS["projected gram of two sets"], unpack(shape))
    end)
  end

  it("is right for a Gram matrix of several tiles #large", function()
    local encoding = { { encoding = layers, qubits = 2 }, width = 2, weights = { 2, 2 } }
    check(device, encoding, RESULTS["gram of two sets"], 3, 2100)
  end)

  it("is right for complex rows", function()
    for _, encoding in ipairs { ENCODINGS.amplitude, ENCODINGS["loaded amplitudes"] } do
      local encoder, shape = encoder_of(encoding, device, "complex128"), { 3, encoding.width }
      local at = { random(shape, 1, "complex128"):totable() }
      local along = random(shape, 2, "complex128")
      local function measure(t, options)
        local parts = shared.moved(at, { along:totable() }, t)
        return encoder:expectation(qdp.buffer(parts[1], { imag = parts[2], dtype = "complex128" }), WORDS, options)
      end
      local cotangent = random({ 3, #WORDS }, 3)
      local by_x = select(2, measure(0, { pullback = true }))(cotangent).x
      local slope = shared.slope(function(t) return shared.dot(shared.joined(cotangent), shared.joined(measure(t))) end)
      assert.equal("complex128", by_x.dtype)
      assert.near(slope, shared.dot(shared.joined(by_x), shared.joined(along)), 1e-8)
    end
  end)

  it("makes no states for a product encoding of 1,000 qubits", function()
    local wide = { { encoding = product, qubits = 1000, bandwidth = 0.02 }, width = 5, weights = { 7 } }
    for _, kind in ipairs { "words", "marginals", "gram of two sets" } do check(device, wide, RESULTS[kind], 4, 3) end
  end)

  it("is finite where two product states are orthogonal", function()
    local encoder = qdp.encoder { encoding = "pennylane.angle", qubits = 2, device = device, dtype = "complex128" }
    local _, pullback = encoder:gram({ { 0, 0.3 } }, { { math.pi, 1 } }, { pullback = true })
    support.assert_close({ 0, 0 }, pullback { { 1 } }.x, 1e-15)
  end)
end)

support.other_paths("pullbacks on other hardware", "gradients/results_spec.lua", 7)
