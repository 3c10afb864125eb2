-- An encoder's own measurements, against those of the states that it makes.
local qdp = require "qdp"
local support = require "support"

local close, same, fails = support.assert_close, support.assert_same_bytes, support.assert_fails
local TOLERANCE = { complex64 = 2e-6, complex128 = 1e-12 }
local MiB = 2 ^ 20

local function words_for(qubits)
  local last = qubits - 1
  local words = { "I", "Z0", "Y" .. last, { { "X0", 0.5 }, { "Z" .. last, -2 }, { "I", 1 } } }
  if qubits > 2 then words[5], words[6] = "X0 Y1 Z" .. last, "Z1 I0 Z" .. last end
  return words
end

-- Calls `compare` with each measurement of the states, and with the same one from the data.
local function each_measurement(encoder, x, compare)
  local states = encoder:encode(x)
  local qubits = encoder.qubits
  local parities = { "Z0", qubits > 1 and "Z0 Z" .. qubits - 1 or "I" }
  local kept = qubits > 5 and { qubits - 1, 0, 3, 2, 1, 4 } or { qubits - 1 }
  compare(qdp.expectation(states, words_for(qubits)), encoder:expectation(x, words_for(qubits)))
  compare(qdp.expectation(states, parities), encoder:expectation(x, parities))
  compare(qdp.bloch(states), encoder:bloch(x))
  compare(qdp.probabilities(states, kept), encoder:probabilities(x, kept))
  compare(qdp.probabilities(states), encoder:probabilities(x))
end

-- No gate is on qubit 1, and the others end up off every axis.
local function tilted(c, x)
  for q = 0, c.qubits - 1 do
    if q ~= 1 then
      c:ry(q, 3 * x[q + 1])
      c:rz(q, 5 * x[c.qubits - q])
    end
  end
end

local function ring(c, x)
  for _ = 1, 2 do
    tilted(c, x)
    for q = 0, c.qubits - 1 do c:cx(q, (q + 1) % c.qubits) end
  end
end

support.each_device("a measurement from data", function(device)
  local function encoder_of(spec)
    spec.device = device
    return qdp.encoder(spec)
  end

  after_each(function() device:set_memory_limit(0) end)

  for dtype, tolerance in pairs(TOLERANCE) do
    -- A GPU never writes the states of up to 14 qubits (complex128: 13). That can change the order of sums.
    for _, qubits in ipairs { 2, 3, 4, 5, 7, 9, 11, 12, 13, 14, 15 } do
      it(("equals that of the states of %d qubits #paths, %s"):format(qubits, dtype), function()
        local rows, order = qubits < 10 and 70 or 3, qubits % 2 == 0 and "big" or nil
        local function compare(a, b) close(a, b, tolerance) end
        local x = qdp.random({ rows, qubits }, { seed = qubits })
        local encoder = encoder_of { encoding = "qiskit.zz", dtype = dtype, order = order }
        each_measurement(encoder, x, compare)
        same(qdp.sample(encoder:encode(x), 50, { seed = 1 }), encoder:sample(x, 50, { seed = 1 }))
        each_measurement(encoder_of { encoding = ring, qubits = qubits, dtype = dtype }, x, compare)
        for _, input in ipairs { "float32", "complex128" } do
          each_measurement(encoder_of { encoding = "amplitude", dtype = dtype, order = order, pad = 0.3 },
            qdp.random({ rows, 2 ^ qubits - 1 }, { seed = qubits, low = -1, dtype = input }), compare)
        end
      end)
    end

    it("equals that of the states in a batch that fills a GPU #large, " .. dtype, function()
      local encoder = encoder_of { encoding = ring, qubits = 11, dtype = dtype }
      local x = qdp.random({ 5001, 11 }, { seed = 1 })
      close(qdp.bloch(encoder:encode(x)), encoder:bloch(x), tolerance)
    end)

    for _, order in ipairs { "little", "big" } do
      it(("of a product or a basis state equals that of the states, %s, %s order"):format(dtype, order), function()
        for _, qubits in ipairs { 1, 3, 4, 5, 8, 9 } do
          local spec = { encoding = tilted, qubits = qubits, dtype = dtype, order = order }
          each_measurement(encoder_of(spec), qdp.random({ 300, qubits }, { seed = 2 }),
            function(a, b) close(a, b, tolerance) end)
          spec.encoding = "basis"
          each_measurement(encoder_of(spec), { 0, 1, 2 ^ qubits - 1, 2 ^ (qubits - 1) }, close)
        end
      end)
    end
  end

  it("takes padded amplitudes, one row and no rows", function()
    local encoder = encoder_of { encoding = "amplitude", qubits = 6, pad = 0.1 }
    each_measurement(encoder, qdp.random({ 9, 37 }, { seed = 3 }), function(a, b) close(a, b, 2e-6) end)
    assert.same({ 1, 6, 3 }, encoder:bloch { 1, 2, 3 }.shape)
    assert.same({ 0, 6, 3 }, encoder:bloch {}.shape)
    assert.same({ 1, 0 }, encoder:expectation({ 1, 2 }, {}).shape)
  end)

  it("computes the features that a product's angles share", function()
    local function normalised(c, x)
      local sum = 0
      for i = 1, #x do sum = sum + x[i] * x[i] end
      for i = 1, #x do c:ry(i - 1, x[i] / qdp.math.sqrt(sum)) end
    end
    local row, sum = {}, 0
    for i = 1, 300 do row[i], sum = i, sum + i * i end
    local z = encoder_of { encoding = normalised, qubits = 300, dtype = "complex128" }:expectation({ row }, "Z299")
    close(math.cos(300 / math.sqrt(sum)), z, 1e-12)
  end)

  it("needs no states for 1,000 qubits of a product", function()
    local x = qdp.random({ 3, 1000 }, { seed = 4 })
    local encoder = encoder_of { encoding = function(c, row)
      for q = 0, c.qubits - 1 do c:ry(q, row[q + 1]) end
    end, qubits = 1000, dtype = "complex128" }
    local first, last = x:get(2, 1), x:get(2, 1000)
    close({ math.sin(last), 0, math.cos(last) }, encoder:bloch(x):totable()[2][1000], 1e-14)
    close(math.cos(first) * math.sin(last), encoder:expectation(x, "Z0 X999"):get(2, 1), 1e-14)
    close((math.sin(last / 2) * math.cos(first / 2)) ^ 2, encoder:probabilities(x, { 999, 0 }):get(2, 2), 1e-14)
    fails(function() encoder:probabilities(x) end, "1000 qubits", "`qubits`")
    fails(function() encoder:sample(x, 1) end, "at most 62 bits", "`shots`")
  end)

  it("reads both halves of a long basis index", function()
    local encoder = encoder_of { encoding = "basis", qubits = 50, order = "little" }
    local index = 2 ^ 49 + 2 ^ 32 + 2 ^ 31 + 1
    close({ -1, 1, -1, -1, 1, -1, 0 },
      encoder:expectation({ index }, { "Z0", "Z30", "Z31", "Z32", "Z33", "Z49", "X0" }))
    close({ index, index }, encoder:sample({ index }, 2))
  end)

  it("draws the samples of a product's states, but for rounding past 16 qubits", function()
    for qubits, most_moved in pairs { [16] = 0, [17] = 2 } do
      local encoder = encoder_of { encoding = tilted, qubits = qubits, dtype = "complex128" }
      local x = qdp.random({ 2, qubits }, { seed = 5 })
      local expected = support.values(qdp.sample(encoder:encode(x), 2000, { seed = 6 }))
      local moved = 0
      for i, index in ipairs((support.values(encoder:sample(x, 2000, { seed = 6 })))) do
        if index ~= expected[i] then moved = moved + 1 end
      end
      assert.is_true(moved <= most_moved, moved)
    end
  end)

  it("draws every qubit of a wide product fairly", function()
    local qubits, shots = 52, 4000
    local encoder = encoder_of { encoding = function(c, row)
      for q = 0, c.qubits - 1 do c:ry(q, row[1]) end
    end, qubits = qubits, order = "little" }
    local row = {}
    for i = 1, qubits do row[i] = math.pi / 2 end
    local samples = support.values(encoder:sample({ row }, shots, { seed = 7 }))
    for bit = 0, qubits - 1 do
      local ones = 0
      for _, index in ipairs(samples) do ones = ones + math.floor(index / 2 ^ bit) % 2 end
      close(shots / 2, ones, 4.5 * math.sqrt(shots) / 2)
    end
  end)

  describe("that goes in parts", function()
    local x, encoder = qdp.random({ 301, 12 }, { seed = 8 }), nil -- its states take 9.4 MiB

    local function limit_memory()
      local room = 2 * MiB + 2 * encoder:estimate(#x, 12).scratch_bytes
      device:set_memory_limit(support.settled_stats(device).live_bytes + math.min(room, 9 * MiB))
    end

    before_each(function() encoder = encoder_of { encoding = "qiskit.zz", reps = 1 } end)

    support.it_in_little_memory(device, "fits where the states do not, and has the same bits", function()
      local words, indices = words_for(12), {}
      for i = 1, #x do indices[i] = 1000 - 3 * i end
      local noise, numbered = { shots = 100, seed = 1, first = 7 }, { seed = 1, indices = indices }
      local states = encoder:encode(x)
      local expected = { encoder:bloch(x), qdp.expectation(states, words, noise), qdp.sample(states, 9, numbered) }
      states:free()
      limit_memory()
      fails(function() encoder:encode(x) end, "memory")
      same(expected[1], encoder:bloch(x))
      same(expected[2], encoder:expectation(x, words, noise))
      same(expected[3], encoder:sample(x, 9, numbered))
    end)

    support.it_in_little_memory(device, "writes a strided `out`, or over its own input, on a stream", function()
      local expected, stream = encoder:expectation(x, { "Z0", "X1" }), device:stream()
      local own = x:to(device, { dtype = "float32" })
      local narrow = encoder:expectation(own, { "Z0", "X1" })
      local wide = qdp.zeros({ #x, 5 }, { device = device, dtype = "float32" })
      limit_memory()
      encoder:expectation(x, { "Z0", "X1" }, { out = wide:columns(2, 3), stream = stream })
      same(expected, wide:columns(2, 3))
      local end_of_input = own:reshape { -1, 2 }:rows(5 * #x + 1, 6 * #x)
      same(narrow, encoder:expectation(own, { "Z0", "X1" }, { out = end_of_input, stream = stream }))
    end)

    support.it_in_little_memory(device, "names a bad row, or keeps it as NaN", function()
      local rows = x:totable()
      rows[290][3] = 0 / 0
      limit_memory()
      fails(function() encoder:bloch(rows) end, "row 290", "NaN")
      local later = encoder:bloch(rows, { stream = device:stream() })
      fails(function() later:totable() end, "row 290", "NaN")
      for _, encoding in ipairs { "qiskit.zz", "angle" } do
        local keeping = encoder_of { encoding = encoding, bad_rows = "nan" }
        local z = keeping:expectation(rows, "Z0", { shots = 10 })
        assert.same({ 290 }, z:bad_rows())
        assert.same({ true, false }, { z:get(290, 1) ~= z:get(290, 1), z:get(289, 1) ~= z:get(289, 1) })
        support.assert_close_with_nan({ 0 / 0, 0 / 0 }, keeping:probabilities(rows, { 4 }):rows(290, 290))
        assert.equal(-1, keeping:sample(rows, 1):get(290, 1))
      end
    end)

    support.it_in_little_memory(device, "is replayed by a graph", function()
      local input, stream = qdp.zeros(x.shape, { device = device, dtype = "float64" }), device:stream()
      local expected, result = encoder:bloch(x), nil
      limit_memory()
      local graph = stream:capture(function() result = encoder:bloch(input, { stream = stream }) end)
      device:set_memory_limit(0)
      input:copy_from(x)
      graph:launch { stream = stream }
      same(expected, result)
    end)
  end)

  it("gives -1 for a bad row of a wide product", function()
    local rows = qdp.random({ 2, 20 }, { seed = 9 }):totable()
    rows[1][20] = math.huge
    local samples = encoder_of { encoding = "angle", bad_rows = "nan" }:sample(rows, 2)
    assert.same({ true, true }, { samples:get(1, 2) == -1, samples:get(2, 2) >= 0 })
  end)

  it("refuses what the encoder cannot give", function()
    local encoder = encoder_of { encoding = "qiskit.zz", qubits = 2 }
    fails(function() encoder:expectation({ 1, 2 }, "Z2") end, "word 1", "no qubit 2")
    fails(function() encoder:bloch { 1, 2, 3 } end, "3")
    fails(function() encoder:bloch({ 1, 2 }, { order = "big" }) end, "order")
    fails(function() encoder.bloch { 1, 2 } end, "the encoder")
    fails(function() encoder_of { encoding = "amplitude", qubits = 50 }:bloch { 1 } end, "one state of 50 qubits")
  end)
end)

support.other_paths("measurements from data on other hardware", "measure/from_data_spec.lua", 22)
