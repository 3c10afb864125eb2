-- Weights, and circuits that start from amplitudes.

local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local close, fails, same_bytes = support.assert_close, support.assert_fails, support.assert_same_bytes

local recordings = 0
local SCALED = {
  options = { layers = 2 },
  weights = function(qubits, options) return { options.layers, qubits } end,
  circuit = function(c, x, _, w)
    recordings = recordings + 1
    for _, layer in ipairs(w) do
      c:ry(layer * x)
      for q = 0, c.qubits - 2 do c:cz(q, q + 1) end
    end
  end,
}
local X, W = { { 0.3, 0.9, 1.4 }, { 2, -1, 0.2 } }, { { 0.5, 1.5, -1 }, { 0.7, 0.1, 2 } }

support.each_device("weights", function(device)
  local function scaled(weights, more)
    local spec = more or {}
    spec.encoding, spec.qubits, spec.device, spec.weights = SCALED, 3, device, weights
    return qdp.encoder(spec)
  end

  it("act as the same numbers in a circuit would, and bandwidth leaves them alone", function()
    local function fixed(c, x)
      SCALED.circuit(c, x, nil, W)
    end
    local expected = qdp.encode(X, { encoding = fixed, qubits = 3, bandwidth = 0.5, device = device })
    close(expected, scaled(W, { bandwidth = 0.5 }):encode(X), 1e-6)
  end)

  it("change for one call with no new recording, in every method", function()
    local own, encoder = scaled(W), scaled(nil)
    local before = recordings
    for _, weights in ipairs { W, qdp.buffer(W, { dtype = "float64", device = device }) } do
      local options = { weights = weights }
      same_bytes(own:encode(X), encoder:encode(X, options))
      same_bytes(own:expectation(X, { "Z0", "X1" }), encoder:expectation(X, { "Z0", "X1" }, options))
      same_bytes(own:probabilities(X), encoder:probabilities(X, options))
      same_bytes(own:gram(X), encoder:gram(X, nil, options))
      same_bytes(own:gram({ X[1] }, X), encoder:gram({ X[1] }, X, options))
      same_bytes(own:sample(X, 9, { seed = 1 }), encoder:sample(X, 9, { seed = 1, weights = weights }))
    end
    assert.equal(before, recordings)
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, encoder.weights)
    close({ { 1, 0, 0, 0, 0, 0, 0, 0 } }, encoder:encode { X[1] })
  end)

  it("may be a view of any real dtype", function()
    local wide = qdp.buffer({ { 9, 1, 2, 3 }, { 9, 3, 2, 1 } }, { dtype = "int16", device = device })
    same_bytes(scaled { { 1, 2, 3 }, { 3, 2, 1 } }:encode(X), scaled(W):encode(X, { weights = wide:columns(2, 4) }))
  end)

  it("are read in the stream's order", function()
    local encoder, x = scaled(nil), qdp.buffer(X, { dtype = "float64", device = device })
    local source = qdp.buffer(W, { dtype = "float64", device = device })
    race.run(device, function(slow, fast, hold)
      local w = qdp.zeros({ 2, 3 }, { dtype = "float64", device = device })
      hold()
      w:copy_from(source, { stream = slow })
      local states = encoder:encode(x, { weights = w, stream = fast })
      return function()
        same_bytes(scaled(W):encode(x), states)
        assert.matches("^%x+$", states.meta.weights_hash)
        assert.is_nil(states.meta.weights)
      end
    end)
  end)

  it("are in the states' metadata, or else their hash is", function()
    local other = { { 1, 2, 3 }, { 4, 5, 6.5 } }
    assert.same(W, scaled(W):encode(X).meta.weights)
    local meta = scaled(W):encode(X, { weights = other }).meta
    assert.same({ other, "little", 2 }, { meta.weights, meta.order, meta.layers })
    local function of_many(seed)
      return scaled(qdp.random({ 1400, 3 }, { seed = seed }), { layers = 1400 }):encode(X).meta
    end
    assert.is_nil(of_many(1).weights)
    assert.equal(of_many(1).weights_hash, of_many(1).weights_hash)
    assert.are_not.equal(of_many(1).weights_hash, of_many(2).weights_hash)
  end)

  it("take their shape from the spec in a bare function or a gate list", function()
    local function bare(c, x, _, w) c:ry(0, w[2][1] * x[1]) end
    local gates = { { gate = "ry", qubits = { 0 }, angle = { "mul", { "w", 3 }, { "x", 0 } } } }
    for _, spec in ipairs { { encoding = bare }, { gates = gates } } do
      spec.qubits, spec.weights, spec.device = 1, W, device
      close({ math.cos(0.7), math.sin(0.7) }, qdp.encode({ 2 }, spec), 1e-6)
    end
  end)

  it("are refused where their shape is wrong or a value is not finite", function()
    fails(function() scaled { 1, 2, 3 } end, "must have the shape [2, 3], not [3]")
    fails(function() scaled { W[1], { 1, 2 } } end, "weights[2] must be a list of 3, not a list of 2")
    fails(function() scaled { W[1], { 1, 0 / 0, 2 } } end, "weights[2][2] must be a finite number")
    local encoder = scaled(W)
    fails(function() encoder:encode(X, { weights = { 1, 2, 3, 4, 5, 6 } }) end, "must have the shape [2, 3], not [6]")
    fails(function() encoder:bloch(X, { weights = { W[1], { 1, 2, 1 / 0 } } }) end, "weight 6 of 6 is infinite")
    fails(function() encoder:bloch(X, { weights = qdp.zeros({ 2, 3 }, { dtype = "complex64" }) }) end, "must be real")
    fails(function() encoder:encode(X, { weights = 1 }) end, '"weights" must be a Buffer or a table')
    fails(function() qdp.encoder("angle"):encode(X, { weights = W }) end, "this encoding has none")
    local stream, w = device:stream(), qdp.zeros({ 2, 3 }, { device = device })
    w:fill(0 / 0, { stream = stream:delay(20) })
    fails(function() encoder:gram(X, nil, { weights = w, stream = stream }):totable() end, "weights must be finite")
  end)

  it("go with a job in the spec, and not with its call", function()
    local path = support.folder() .. "/gram.npy"
    fails(function() scaled(nil):gram(X, nil, { weights = W, output = path }) end, "make an encoder with these")
    scaled(W):gram(X, nil, { output = path })
    same_bytes(scaled(W):gram(X), qdp.load(path))
  end)
end)

describe("a circuit's weights", function()
  local function record(circuit, weights)
    return qdp.encode({ 1 }, { encoding = circuit, qubits = 1, weights = weights })
  end

  it("stay a plain option where the definition declares none", function()
    local plain = { options = { weights = 0 }, circuit = function(c, _, options) c:ry(0, options.weights) end }
    close({ math.cos(1), math.sin(1) }, record(plain, 2), 1e-6)
  end)

  it("start where the definition says", function()
    local own = { weights = function() return { 3 }, function(k) return 2 * k end end, circuit = function() end }
    assert.same({ 0, 2, 4 }, qdp.encoder { encoding = own, qubits = 1 }.weights)
  end)

  it("are named in drawings, and in errors", function()
    assert.matches("RY(w4*x1)", qdp.encoder { encoding = SCALED, qubits = 3 }:draw(), 1, true)
    fails(function() record(function(c, _, _, w) c:ry(0, w[3]) end, { 1, 2 }) end, "there is no weight 3")
    fails(function() record(function(c, _, _, w) c:ry(0, w[1]) end) end, "there are no weights")
    fails(function() record(function(c, _, o) c:ry(0, o.weights[1]) end, { 1 }) end, "fourth argument")
    local gates = { { gate = "ry", qubits = { 0 }, angle = { "w", 2 } } }
    fails(function() qdp.encoder { gates = gates, qubits = 1, weights = { 1, 2 } } end, "there is no weight 2")
    local huge = { weights = function() return { 2 ^ 20, 2 ^ 20 } end, circuit = function() end }
    fails(function() record(huge) end, "at most 1048576 weights")
  end)
end)

support.each_device("c:amplitudes", function(device)
  local function ring(c, x)
    for q = 0, c.qubits - 1 do c:rx(q, x and x[1] or 0.3):cx(q, (q + 1) % c.qubits) end
  end
  local function loading(body, qubits, dtype)
    local function circuit(c, x)
      c:amplitudes(x)
      body(c, x)
    end
    return qdp.encoder { encoding = circuit, qubits = qubits, device = device, dtype = dtype }
  end

  it("continues from states that were made elsewhere #large", function()
    for _, qubits in ipairs { 2, 5, 9, 13, 17 } do
      local x = qdp.random({ 20, 1 }, { seed = 1 })
      local function twice(c, row)
        ring(c, row)
        ring(c)
      end
      for dtype, bound in pairs { complex64 = 2e-6, complex128 = 1e-12 } do
        local spec = { encoding = ring, qubits = qubits, device = device, dtype = dtype }
        local continued = loading(function(c) ring(c) end, qubits, dtype):encode(qdp.encode(x, spec))
        spec.encoding = twice
        close(qdp.encode(x, spec):rows(20, 20), continued:rows(20, 20), bound)
      end
    end
  end)

  it("may take only some of the row's features", function()
    for _, qubits in ipairs { 1, 4, 15 } do
      local count = 2 ^ qubits
      local x = qdp.random({ 3, count + 3 }, { seed = 1 })
      local function turned(c, row) c:amplitudes(row, 2, count + 1):ry(0, row[1]):rz(0, row[#row]) end
      local states = qdp.encode(x, { encoding = turned, qubits = qubits, device = device })
      local angles = x:columns(1, 1):totable()
      for row, last in ipairs(x:columns(count + 3, count + 3):totable()) do
        local alone = loading(function(c) c:ry(0, angles[row][1]):rz(0, last[1]) end, qubits)
        close(alone:encode(x:rows(row, row):columns(2, count + 1)), states:rows(row, row), 2e-6)
      end
    end
  end)

  it("checks the features that it is given, and those beside them", function()
    local function listed(features, data)
      local gates = { { gate = "amplitudes", features = features } }
      return function() qdp.encode(data, { gates = gates, qubits = 1, device = device }):wait() end
    end
    fails(listed({ 1, 2 }, { 1, 0, 0, 1 }), "row 1 is all zero")
    fails(listed({ 1, 2 }, { 1, 1, 1, 0 / 0 }), "row 1 holds a NaN")
    fails(listed({ 1, 2 }, { 1, 1 }), "takes at least 3 values")
    fails(listed({ 0, 2 }, { 1, 1, 1 }), "those are 3 values, but a state of 1 qubit holds 2")
    fails(listed({ 1, 0 }, { 1, 1 }), "the last feature must be")
    fails(listed({ 0, 1 }, qdp.zeros({ 1, 3 }, { dtype = "complex64" })), "the data is complex64")
  end)

  it("alone gives the states of amplitude", function()
    local x = qdp.random({ 4, 11 }, { seed = 1, high = 1e200, dtype = "float64" })
    close(qdp.encode(x, { encoding = "amplitude", device = device }), loading(function() end, 4):encode(x), 1e-7)
  end)

  it("refuses bad rows, long rows, and complex ones that an angle reads", function()
    local encoder = loading(ring, 2)
    fails(function() encoder:encode { { 1, 2 }, { 0, 0 } } end, "row 2 is all zero")
    fails(function() encoder:bloch { { 1, 2 }, { 1, 0 / 0 } } end, "row 2 holds a NaN")
    fails(function() encoder:encode { 1, 2, 3, 4, 5 } end, "the rows have 5 values, but a state of 2 qubits holds 4")
    fails(function() encoder:encode(qdp.zeros({ 1, 2 }, { dtype = "complex64" })) end,
      "an angle of this circuit reads it")
    fails(function() loading(function(c, x) c:amplitudes(x) end, 2):encode { 1 } end, "must be a circuit's first call")
    fails(function() qdp.encode({ 1 }, { encoding = function(c, x) c:amplitudes(2 * x) end, qubits = 1 }) end,
      "the row itself")
  end)
end)
