-- How a pullback behaves: its options, its bits, its memory, its order on streams, and its errors.

local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local close, fails, same_bytes = support.assert_close, support.assert_fails, support.assert_same_bytes

local function layers(c, x, _, w)
  for _, layer in ipairs(w) do
    for q = 0, c.qubits - 1 do c:ry(q, x[q + 1]):rot(q, unpack(layer[q + 1])) end
    for q = 0, c.qubits - 1 do c:cx(q, (q + 1) % c.qubits) end
  end
end

support.each_device("a pullback", function(device)
  local function random(shape, seed, dtype)
    return qdp.random(shape, { seed = seed, dtype = dtype, device = device })
  end
  local function setting(qubits, depth, rows, more)
    local spec = more or {}
    spec.encoding, spec.qubits, spec.device, spec.weights = layers, qubits, device, qdp.zeros { depth, qubits, 3 }
    return qdp.encoder(spec), random({ rows, qubits }, 1), random({ depth, qubits, 3 }, 2),
      random({ rows, qubits, 3 }, 3)
  end
  local function gradients(encoder, x, w, cotangent, how)
    return select(2, encoder:bloch(x, { weights = w, pullback = true }))(cotangent, how)
  end
  after_each(function() device:set_memory_limit(0) end)

  it("gives gradients with the shapes and the dtypes of their inputs", function()
    local encoder, _, _, cotangent = setting(4, 2, 5)
    local x, w = random({ 5, 2, 2 }, 1, "float32"), random({ 2, 4, 3 }, 2, "float64")
    local grads = gradients(encoder, x, w, cotangent)
    assert.same({ x.shape, "float32", w.shape, "float64" },
      { grads.x.shape, grads.x.dtype, grads.weights.shape, grads.weights.dtype })
    assert.equal(device, grads.x.device)
    assert.equal("float32", gradients(encoder, qdp.zeros({ 5, 4 }, { dtype = "int32" }), w, cotangent).x.dtype)
    assert.is_nil(grads.y)
  end)

  it("skips what is not wanted, and writes to `out`", function()
    local encoder, x, w, cotangent = setting(4, 2, 5)
    local both = gradients(encoder, x, w, cotangent)
    local only = gradients(encoder, x, w, cotangent, { x = false })
    assert.is_nil(only.x)
    same_bytes(both.weights, only.weights)
    local out = qdp.zeros({ 5, 9 }, { device = device, dtype = x.dtype }):columns(3, 6)
    only = gradients(encoder, x, w, cotangent, { weights = false, out = { x = out } })
    assert.same({ x = out }, only)
    same_bytes(both.x, out)
  end)

  it("may be called again, and keeps its own words", function()
    local encoder, x, w = setting(3, 2, 2)
    local words = { "Z0", "X1" }
    local _, pullback = encoder:expectation(x, words, { weights = w, pullback = true })
    local first = pullback { { 1, 2 }, { 3, 4 } }
    words[1] = "Y2"
    same_bytes(first.weights, pullback { { 1, 2 }, { 3, 4 } }.weights)
  end)

  it("gives x and y their own gradients where they are one buffer", function()
    local encoder, x, w = setting(3, 2, 4)
    local cotangent = random({ 4, 4 }, 5)
    local one = select(2, encoder:gram(x, nil, { weights = w, pullback = true }))(cotangent)
    local two = select(2, encoder:gram(x, x, { weights = w, pullback = true }))(cotangent)
    close(one.weights, two.weights, 1e-5)
    close(one.x:get(2, 3), two.x:get(2, 3) + two.y:get(2, 3), 1e-5)
  end)

  it("is zero for an empty result", function()
    local encoder, x, w = setting(3, 2, 4)
    close(qdp.zeros(w.shape), gradients(encoder, x:rows(1, 0), w, qdp.zeros { 0, 3, 3 }).weights)
    local _, pullback = encoder:gram(x, x:rows(1, 0), { weights = w, pullback = true })
    close(qdp.zeros(x.shape), pullback(qdp.zeros { 4, 0 }).x)
  end)

  support.it_in_little_memory(device, "has the same bits in any batch and in any memory #large", function()
    local encoder, x, w, cotangent = setting(13, 2, 300)
    local whole = gradients(encoder, x, w, cotangent)
    same_bytes(whole.x:rows(8, 9), gradients(encoder, x:rows(8, 9), w, cotangent:rows(8, 9)).x)
    device:set_memory_limit(support.settled_stats(device).live_bytes + 6e6)
    local in_parts = gradients(encoder, x, w, cotangent)
    same_bytes(whole.x, in_parts.x)
    same_bytes(whole.weights, in_parts.weights)
  end)

  support.it_in_little_memory(device, "takes a Gram matrix in tiles that fit, with the same bits #large", function()
    local encoder, x, w = setting(14, 1, 150)
    local _, pullback = encoder:gram(x, nil, { weights = w, pullback = true })
    local cotangent = random({ 150, 150 }, 4)
    local whole = pullback(cotangent)
    device:set_memory_limit(support.settled_stats(device).live_bytes + 12e6)
    local in_tiles = pullback(cotangent)
    same_bytes(whole.x, in_tiles.x)
    same_bytes(whole.weights, in_tiles.weights)
  end)

  it("takes little more memory for a hundred times the depth #large", function()
    local peaks = {}
    for i, depth in ipairs { 2, 200 } do
      local encoder, x, w, cotangent = setting(19, depth, 1)
      collectgarbage()
      local before = support.settled_stats(device).live_bytes
      gradients(encoder, x, w, cotangent)
      peaks[i] = device:stats().peak_bytes - before
    end
    assert.is_true(peaks[1] > 2 * 2 ^ 22 and peaks[2] < 1.5 * peaks[1], table.concat(peaks, " "))
  end)

  it("waits on its stream for the weights and the cotangent, and the host does not", function()
    local encoder, x, w, cotangent = setting(4, 2, 5)
    local expected = gradients(encoder, x, w, cotangent)
    race.run(device, function(slow, fast, hold)
      local late_w, late_cotangent = random(w.shape, 8), random(cotangent.shape, 9)
      hold()
      late_w:copy_from(w, { stream = slow })
      local _, pullback = encoder:bloch(x, { weights = late_w, pullback = true, stream = fast })
      slow:delay(5)
      late_cotangent:copy_from(cotangent, { stream = slow })
      local grads = pullback(late_cotangent, { stream = fast })
      return function() same_bytes(expected.weights, grads.weights) end
    end)
  end)

  it("holds back a later write to its inputs", function()
    local encoder, x, w, cotangent = setting(4, 2, 5)
    local expected = gradients(encoder, x, w, cotangent)
    race.run(device, function(slow, fast, hold)
      local own_x, own_w = x:to(device), w:to(device)
      local _, pullback = encoder:bloch(own_x, { weights = own_w, pullback = true })
      hold()
      local grads = pullback(cotangent, { stream = slow })
      own_w:fill(0, { stream = fast })
      own_x:fill(0, { stream = fast })
      return function() same_bytes(expected.x, grads.x) end
    end)
  end)

  it("may be captured without its call, or called before its call's graph has run", function()
    local encoder, x, w, cotangent = setting(4, 2, 5)
    local stream, grads = device:stream(), nil
    local _, pullback = encoder:bloch(x, { weights = w, pullback = true })
    local backward = stream:capture(function() grads = pullback(cotangent, { stream = stream }) end)
    w:copy_from(random({ 2, 4, 3 }, 9))
    backward:launch()
    local expected = gradients(encoder, x, w, cotangent).weights
    same_bytes(expected, grads.weights)
    stream:capture(function() _, pullback = encoder:bloch(x, { weights = w, pullback = true, stream = stream }) end)
    same_bytes(expected, pullback(cotangent).weights)
  end)

  it("can be captured, and each launch reads the weights anew", function()
    local encoder, x, w, cotangent = setting(4, 2, 5)
    local stream, matrix_cotangent, grads, of_gram = device:stream(), random({ 5, 5 }, 4), nil, nil
    local graph = stream:capture(function()
      local options = { weights = w, pullback = true, stream = stream }
      grads = select(2, encoder:bloch(x, options))(cotangent, { stream = stream })
      of_gram = select(2, encoder:gram(x, nil, options))(matrix_cotangent, { stream = stream })
    end)
    for seed = 5, 6 do
      w:copy_from(random(w.shape, seed))
      graph:launch()
      same_bytes(gradients(encoder, x, w, cotangent).weights, grads.weights)
      same_bytes(select(2, encoder:gram(x, nil, { weights = w, pullback = true }))(matrix_cotangent).x, of_gram.x)
    end
  end)

  it("refuses inputs that have been overwritten, by a view or a graph too", function()
    local encoder, x, w, cotangent = setting(4, 2, 5)
    local stream = device:stream()
    local graph = stream:capture(function() w:fill(1, { stream = stream }) end)
    for name, write in pairs {
      ["holds x has"] = function() x:rows(2, 2):fill(0) end,
      ["holds the weights has"] = function() graph:launch() end,
    } do
      local _, pullback = encoder:bloch(x, { weights = w, pullback = true })
      pullback(cotangent)
      write()
      fails(function() pullback(cotangent) end, name, "out of date")
    end
  end)

  it("raises a bad row, or with bad_rows = nan makes the weights' gradient NaN", function()
    local encoder, x, w, cotangent = setting(4, 2, 5, { bad_rows = "nan" })
    x:rows(2, 2):fill(0 / 0)
    local grads = gradients(encoder, x, w, cotangent)
    assert.same({ true, false, false }, {
      grads.x:get(1, 1) == grads.x:get(1, 1), grads.x:get(2, 1) == grads.x:get(2, 1),
      grads.weights:get(1, 1, 1) < math.huge,
    })
    local stream = device:stream()
    local result, pullback = setting(4, 2, 5):bloch(x, { pullback = true, stream = stream })
    fails(function() result:totable() end, "row 2 holds a NaN")
    fails(function() pullback(cotangent) end, "row 2 holds a NaN")
  end)

  -- These states are kept until the pullback's first use, and made again for its second.
  it("gives the same bits from states that were kept", function()
    local function loaded(c, x, _, w) layers(c:amplitudes(x), x, nil, w) end
    local function one_layer(c, x, _, w) layers(c, x, nil, { w[1] }) end
    for _, circuit in ipairs { layers, loaded, one_layer } do
      local w = random({ 2, 16, 3 }, 2)
      local encoder = qdp.encoder { encoding = circuit, qubits = 16, weights = w, device = device }
      local x, cotangent = random({ 7, 16 }, 1), random({ 7, 16, 3 }, 3)
      collectgarbage()
      local before = support.settled_stats(device).live_bytes
      local result, pullback = encoder:bloch(x, { pullback = true })
      assert.is_true(support.settled_stats(device).live_bytes - before >= 7 * 2 ^ 19)
      same_bytes(encoder:bloch(x), result)
      local first, second = pullback(cotangent), pullback(cotangent)
      assert.is_true(support.settled_stats(device).live_bytes - before < 2 ^ 20)
      same_bytes(second.x, first.x)
      same_bytes(second.weights, first.weights)
      x:rows(2, 2):fill(0 / 0)
      pullback = select(2, encoder:bloch(x, { pullback = true, stream = device:stream() }))
      fails(function() pullback(cotangent) end, "row 2 holds a NaN")
    end
  end)

  it("gives the same bits from short states that were kept as they were measured", function()
    local calls = { bloch = {}, probabilities = { { 1, 0 } }, expectation = { { "X0 Y1", "Z1" } } }
    local batches = { [2] = 67, [3] = 67, [4] = 67, [7] = 67, [10] = 67, [13] = 67 }
    -- These have their rows extended in several parts, and their records filled ahead.
    if device.name ~= "cpu" then batches[5], batches[12] = 100003, 4099 end
    for qubits, rows in pairs(batches) do
      local encoder, x, w = setting(qubits, 3, rows, { dtype = qubits % 2 == 0 and "complex64" or "complex128" })
      for name, arguments in pairs(calls) do
        local function measure(options)
          if arguments[1] then return encoder[name](encoder, x, arguments[1], options) end
          return encoder[name](encoder, x, options)
        end
        local result, pullback = measure { weights = w, pullback = true }
        same_bytes(measure { weights = w }, result)
        local first, second = pullback(result), pullback(result)
        same_bytes(second.x, first.x)
        same_bytes(second.weights, first.weights)
      end
    end
  end)

  it("refuses two sets whose columns are in different orders", function()
    local folder, encoder = support.folder(), qdp.encoder { encoding = "angle", device = device }
    support.write(folder .. "/x.csv", "p,q\n0.1,1\n2,0.3\n")
    support.write(folder .. "/y.csv", "q,p\n1,0.1\n0.3,2\n")
    local function gram(how)
      return encoder:gram(qdp.open(folder .. "/x.csv", how), qdp.open(folder .. "/y.csv", how), { pullback = true })
    end
    fails(gram, "open both with the same `columns`")
    close({ { 0, 0 }, { 0, 0 } }, select(2, gram { columns = { "p", "q" } }) { { 1, 0 }, { 0, 1 } }.x, 1e-6)
  end)

  it("says what has no gradient, and what is wrong with a cotangent", function()
    local encoder, x = setting(4, 2, 5)
    fails(function() encoder:bloch(x, { shots = 9, pullback = true }) end, "shot noise has no gradient")
    fails(function() encoder:gram(x, nil, { shots = 9, pullback = true }) end, "shot noise has no gradient")
    fails(function() encoder:sample(x, 9, { pullback = true }) end, "a sample has no gradient")
    fails(function() encoder:gram(x, nil, { output = "k.npy", pullback = true }) end, "cannot go with `output`")
    fails(function() qdp.encoder { encoding = "basis", qubits = 2 }:encode({ 1 }, { pullback = true }) end,
      "basis has no")
    fails(function() qdp.bloch(encoder:encode(x), { pullback = true }) end, 'unknown option "pullback"')
    local _, pullback = encoder:expectation(x, { "Z0" }, { pullback = true })
    fails(function() pullback { 1, 2, 3, 4, 5 } end, "the result's shape, [5, 1], not [5]")
    fails(function() pullback(random({ 5, 1 }, 1, "complex64")) end, "the result is real")
    fails(function() pullback(random({ 5, 1 }, 1), { pullback = true }) end, 'unknown option "pullback"')
    fails(function() pullback(encoder:encode(x):totable()) end, "takes one gradient")
    fails(function() pullback() end, "the result's gradient must be")
  end)
end)
