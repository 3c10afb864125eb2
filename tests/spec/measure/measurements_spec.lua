local json = require "qdp.json"
local qdp = require "qdp"
local support = require "support"
local reference = dofile(support.root .. "/tests/spec/measure/reference.lua")

local close, fails = support.assert_close, support.assert_fails
local golden = json.decode(support.read(support.data "golden/kernels.json"))
local TOLERANCE = { complex64 = 2e-6, complex128 = 1e-12 }

local function random_word(qubits, letter_count)
  local letters, parts = {}, {}
  for _ = 1, letter_count do letters[math.random(0, qubits - 1)] = ({ "X", "Y", "Z" })[math.random(3)] end
  for qubit, letter in pairs(letters) do parts[#parts + 1] = letter .. qubit end
  return table.concat(parts, " "), letters
end

support.each_device("measurements", function(device)
  for dtype, tolerance in pairs(TOLERANCE) do
    for _, order in ipairs { "little", "big" } do
      it(("equal Qiskit's on iris, %s, %s order"):format(dtype, order), function()
        local states = qdp.encode(golden.input,
          { encoding = "qiskit.zz", qubits = 4, dtype = dtype, order = order, device = device })
        local bloch = {}
        for row = 1, #states do
          bloch[row] = {}
          for q = 1, 4 do
            bloch[row][q] = { golden.expect_x[row][q], golden.expect_y[row][q], golden.expect_z[row][q] }
          end
        end
        assert.same({ #states, 4, 3 }, qdp.bloch(states).shape)
        close(bloch, qdp.bloch(states), tolerance)
        for _, case in ipairs(golden.words) do
          local parts = {}
          for i, qubit in ipairs(case.qubits) do parts[i] = case.word:sub(i, i) .. qubit end
          close(case.values, qdp.expectation(states, { table.concat(parts, " ") }), tolerance)
        end
        close(golden.marginals.probabilities, qdp.probabilities(states, golden.marginals.qubits), tolerance)
        close(golden.marginals.probabilities, qdp.probabilities(states, { qubits = golden.marginals.qubits }),
          tolerance)
      end)
    end

    -- A tile holds 11 or 12 qubits, a warp 5, and a thread sums over 8 more.
    for _, size in ipairs { { 2100, 1 }, { 7, 2 }, { 5, 4 }, { 130, 5 }, { 3, 6 }, { 3, 9 }, { 3, 11 }, { 2, 12 },
      { 2, 13 }, { 2, 15 } } do
      local rows, qubits = size[1], size[2]
      it(("match their definitions on %d rows of %d qubits, %s"):format(rows, qubits, dtype), function()
        math.randomseed(qubits)
        local states, re, im = reference.states(device, rows, qubits, dtype, qubits)
        local words, letters = { "I" }, { {} }
        for i = 2, qubits > 12 and 16 or 6 do words[i], letters[i] = random_word(qubits, i % 2 == 0 and 2 or qubits) end
        local values = qdp.expectation(states, words, { out = reference.poisoned(device, { rows, #words }, dtype) })
        local bloch = qdp.bloch(states, { out = reference.poisoned(device, { rows, qubits, 3 }, dtype) })
        for i = 1, #words do
          close(reference.expectation(re[rows], im[rows], letters[i]), values:get(rows, i), tolerance)
        end
        for q = 0, qubits - 1, qubits > 12 and 2 or 1 do
          local letter = q % 3 + 1
          close(reference.expectation(re[rows], im[rows], { [q] = ("XYZ"):sub(letter, letter) }),
            bloch:get(rows, q + 1, letter), tolerance)
        end
        close(values:rows(rows, rows), qdp.expectation(states:rows(rows, rows), words))

        local falling, rising, evens = {}, {}, {}
        for q = 1, qubits do falling[q], rising[q] = qubits - q, q - 1 end
        for q = 0, qubits - 1, 2 do evens[#evens + 1] = q end
        local three = qubits > 2 and { qubits - 1, 0, 1 } or {}
        for _, kept in ipairs { {}, { 0 }, { qubits - 1 }, three, evens, falling, rising } do
          local out = reference.poisoned(device, { rows, 2 ^ #kept }, dtype)
          qdp.probabilities(states, { qubits = kept, out = out })
          for _, row in ipairs { 1, rows } do
            close(reference.marginals(re[row], im[row], kept), out:rows(row, row), tolerance)
          end
        end
      end)
    end
  end

  it("take the order from the states or an option, and never guess", function()
    local bare = qdp.buffer({ 0, 1, 0, 0 }, { device = device })
    close({ -1, 1 }, qdp.expectation(bare, { "Z0", "Z1" }, { order = "little" }))
    close({ 1, -1 }, qdp.expectation(bare, { "Z0", "Z1" }, { order = "big" }))
    close({ 0, 1, 0, 0 }, qdp.probabilities(bare))
    fails(function() qdp.expectation(bare, { "Z0" }) end, "order")
    fails(function() qdp.bloch(bare) end, "order")
    fails(function() qdp.probabilities(bare, { 0 }) end, "order")
    local states = qdp.encode({ 1, 2 }, { encoding = "angle", device = device })
    fails(function() qdp.bloch(states, { order = "big" }) end, '"big"', '"little"')
  end)

  it("name what is wrong with a call", function()
    local states = qdp.encode({ 1, 2 }, { encoding = "angle", device = device })
    fails(function() qdp.expectation(states, { "Z0", "Z2" }) end, "word 2", "no qubit 2", "measurements_spec.lua")
    fails(function() qdp.expectation(states, { "ZZ" }) end, "X0 Z2")
    fails(function() qdp.expectation(states, { "X1 Z1" }) end, "qubit 1 twice")
    fails(function() qdp.expectation(states, { " " }) end, "empty")
    fails(function() qdp.probabilities(states, { 1, 1 }) end, "twice")
    fails(function() qdp.probabilities(states, { qbits = { 1 } }) end, "qubits")
    fails(function() qdp.bloch({ 1, 0, 0 }, { order = "big" }) end, "2^qubits", "[3]")
  end)

  it("read strided views, and give nothing for no rows", function()
    local states = reference.states(device, 3, 3, "complex64", 1)
    local view = qdp.zeros({ 3, 11 }, { dtype = "complex64", device = device }):columns(2, 9):copy_from(states)
    close(qdp.bloch(states), qdp.bloch(view))
    assert.same({ 0, 3, 3 }, qdp.bloch(states:rows(1, 0)).shape)
    assert.same({ 0, 5 }, qdp.sample(states:rows(1, 0), 5).shape)
  end)

  it("wait for a producer on another stream, and pass its bad rows on #race", function()
    local producer, consumer = device:stream(), device:stream()
    local encoder = qdp.encoder { encoding = "angle", qubits = 1, device = device }
    local x = qdp.buffer({ { 0.5 }, { 0 / 0 } }, { device = device })
    local states = qdp.zeros({ 2, 2 }, { dtype = "complex64", device = device })
    producer:delay(50)
    encoder:encode(x, { stream = producer, out = states })
    local z = qdp.expectation(states, "Z0", { stream = consumer })
    fails(function() z:wait() end, "row 2", "NaN")
    support.assert_close_with_nan({ math.cos(1), 0 / 0 }, z, 1e-6)
  end)

  describe("samples", function()
    for _, qubits in ipairs { 3, 8, 15 } do
      it(("pass a chi-square test on %d qubits"):format(qubits), function()
        local shots, kept = 20000, { 0, qubits - 2, qubits - 1 }
        local x = qdp.random({ 2, qubits }, { seed = qubits, low = 0.4, high = 1.2 })
        local states = qdp.encode(x, { encoding = "angle", device = device })
        local drawn, expected = qdp.sample(states, shots, { seed = 7 }):totable(), qdp.probabilities(states, kept)
        for row = 1, 2 do
          local counts, statistic = { 0, 0, 0, 0, 0, 0, 0, 0 }, 0
          for _, index in ipairs(drawn[row]) do
            local bin = 1 + index % 2 + 2 * math.floor(index / 2 ^ (qubits - 2))
            counts[bin] = counts[bin] + 1
          end
          for bin, count in ipairs(counts) do
            local mean = shots * expected:get(row, bin)
            statistic = statistic + (count - mean) ^ 2 / mean
          end
          assert.is_true(statistic < 24.3, statistic) -- 7 degrees of freedom, p = 0.001
        end
      end)
    end

    it("never draw an amplitude of zero", function()
      local states = qdp.encode({ 0, 77, 2 ^ 15 - 1 }, { encoding = "basis", qubits = 15, device = device })
      close({ { 0, 0 }, { 77, 77 }, { 32767, 32767 } }, qdp.sample(states, 2))
      close({ -1, -1 }, qdp.sample(qdp.buffer({ 0 / 0, 0 }, { device = device }), 2))
    end)

    it("depend on the seed and the row's number, not on the batch or the shots after", function()
      local states = qdp.encode(qdp.zeros { 6, 7 }, { encoding = "phase", device = device })
      local whole = qdp.sample(states, 20, { seed = 1 })
      assert.equal("int64", whole.dtype)
      close(whole:rows(3, 6):columns(1, 9), qdp.sample(states:rows(3, 6), 9, { seed = 1, first = 3 }))
      assert.are_not.same(whole:rows(1, 1):totable(), whole:rows(2, 2):totable())
      assert.are_not.same(whole:totable(), qdp.sample(states, 20, { seed = 2 }):totable())
    end)
  end)

  it("work in a pipeline's map", function()
    local x, path = qdp.random({ 50, 3 }, { seed = 1 }), support.folder() .. "/bloch.npy"
    local encoder = qdp.encoder { encoding = "qiskit.zz", qubits = 3, device = device }
    qdp.run { source = x, encoder = encoder, batch = 16, output = path,
      map = function(states, batch) return qdp.bloch(states, { stream = batch.stream }) end }
    close(qdp.bloch(encoder:encode(x)), qdp.load(path))
  end)
end)
