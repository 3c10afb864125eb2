-- The dense kernels, at each size where their schedule changes.

local kernels = require "kernels.reference"
local qdp = require "qdp"
local reference = require "support.reference"
local support = require "support"

local WIDTH = 5
local DTYPES = { "complex64", "complex128" }

local function features(rows, device)
  return qdp.random({ rows, WIDTH }, { dtype = "float64", seed = rows, low = -3, high = 3, device = device })
end

-- A different angle for each `i`.
local function angle(x, i)
  return x[i % WIDTH + 1] + i / 7
end

local function hadamards(c)
  for q = 0, c.qubits - 1 do c:h(q) end
end

local function ring(c)
  for q = 0, c.qubits - 1 do c:cx(q, (q + 1) % c.qubits) end
end

-- Every butterfly runs along one bit of the index, and the start is uniform.
local function aligned(c, x)
  hadamards(c)
  for q = 0, c.qubits - 1 do c:cp(q, (q + math.ceil(c.qubits / 2)) % c.qubits, angle(x, q)) end
  hadamards(c)
  c:rzz(0, c.qubits - 1, x[1] * x[2])
end

-- Permutations tilt each kind of butterfly, the start and the diagonal against the index.
local function tilted(c, x)
  for q = 1, c.qubits - 1 do c:rx(q, angle(x, q)) end
  ring(c)
  for q = 0, c.qubits - 1 do
    if q % 3 == 0 then c:h(q) else c[q % 3 == 1 and "ry" or "rx"](c, q, angle(x, 2 * q)) end
  end
  c:rzz(0, c.qubits - 1, qdp.math.sin(x[3]))
  ring(c)
  c:ry(0, x[4])
  c:ry(c.qubits - 1, x[5])
end

-- The state stays real, which halves the arithmetic.
local function real(c, x)
  for layer = 1, 2 do
    for q = 0, c.qubits - 1 do
      if q == layer then c:h(q) else c:ry(q, angle(x, layer + q)) end
    end
    ring(c)
  end
end

local function nearly_real(c, x)
  real(c, x)
  c:rx(0, x[1])
end

-- Whole layers of general matrices, which a GPU runs as shears between two diagonals.
local function general(c, x)
  for layer = 1, 3 do
    for q = 0, c.qubits - 1 do
      c:rx(q, x[(layer + q) % WIDTH + 1])
      c:p(q, angle(x, q))
    end
    ring(c)
  end
end

local function encoder_of(circuit, qubits, dtype, device)
  return qdp.encoder { encoding = circuit, qubits = qubits, dtype = dtype, device = device, bad_rows = "nan" }
end

local function check(circuit, qubits, device, rows)
  local spec = { qubits = qubits, device = device, order = qubits % 3 == 0 and "big" or "little" }
  reference.assert_circuit(circuit, spec, features(rows or 1, device):totable(), qubits .. " qubits")
end

local function assert_all_nan(state)
  for _, part in ipairs { support.values(state) } do
    for i, value in ipairs(part) do
      if value == value then error(("amplitude %d has the part %g"):format(i, value), 2) end
    end
  end
end

-- Asserts that some rows of a batch have the bits that they have alone.
local function assert_batch(circuit, qubits, dtype, device, rows)
  local encoder, data = encoder_of(circuit, qubits, dtype, device), features(rows, device)
  local states = reference.encode_poisoned(encoder, data)
  for _, row in ipairs { 1, 2, math.ceil(rows / 2), rows } do
    local label = ("%d qubits, row %d"):format(qubits, row)
    kernels.assert_same_bits(encoder:encode(data:rows(row, row)), states:rows(row, row), label)
  end
  states:free()
end

-- Asserts that the bad rows of a batch are listed and are NaN, and that they spoil no others.
local function assert_bad_rows(circuit, qubits, device, rows)
  local encoder, data, bad = encoder_of(circuit, qubits, "complex64", device), features(rows, device), { 1, 4, rows }
  local good = encoder:encode(data:rows(2, 3))
  for _, row in ipairs(bad) do kernels.set(data, row, 2, 0 / 0) end
  local states = reference.encode_poisoned(encoder, data)
  assert.same(bad, states:bad_rows())
  for _, row in ipairs(bad) do assert_all_nan(states:rows(row, row)) end
  kernels.assert_same_bits(good, states:rows(2, 3))
  states:free()
end

support.each_device("layered circuits", function(device)
  for qubits = 2, 18 do
    it(("are right on %d qubits #paths%s"):format(qubits, qubits > 15 and " #large" or ""), function()
      for _, circuit in ipairs { aligned, tilted, nearly_real, general } do
        check(circuit, qubits, device, qubits < 10 and 3 or 1)
      end
    end)
  end

  it("give a row the same bits in any batch #paths", function()
    for qubits = 2, 11 do assert_batch(tilted, qubits, DTYPES[qubits % 2 + 1], device, 131) end
  end)

  it("are right where a general matrix has zeros, or nearly #paths", function()
    local pi = math.pi
    local rows = { { 0, pi, -pi, 2 * pi, 0 }, { 1e-9, pi - 1e-9, 1e-200, pi / 2, pi + 1e-5 } }
    reference.assert_circuit(general, { qubits = 11, device = device }, rows)
    local nonzero = 0
    local state = encoder_of(general, 11, "complex64", device):encode(qdp.buffer({ rows[1] }, { dtype = "float64" }))
    for _, weight in ipairs((support.values(qdp.probabilities(state)))) do
      nonzero = nonzero + (weight > 0 and 1 or 0)
    end
    assert.equal(1, nonzero)
  end)

  it("stay within the bound over 60 layers of the same general matrices", function()
    reference.assert_circuit(function(c, x)
      for _ = 1, 20 do general(c, x) end
    end, { qubits = 10, device = device }, features(2, device):totable())
  end)

  it("are right with more Hadamards than one scale covers #paths", function()
    check(function(c, x)
      for layer = 1, 101 do
        hadamards(c)
        for q = 0, 1 do c:cp(q, q + 1, angle(x, layer + q)) end
      end
    end, 3, device, 2)
  end)

  it("are right with more terms than one record holds #paths", function()
    check(function(c, x)
      hadamards(c)
      for mask = 1, 2 ^ c.qubits - 1 do
        local chosen = {}
        for q = 0, c.qubits - 1 do chosen[#chosen + 1] = bit.band(mask, 2 ^ q) > 0 and q or nil end
        c:pauli_rot(("Z"):rep(#chosen), chosen, angle(x, mask) / 50)
      end
      hadamards(c)
    end, 9, device)
  end)

  it("stay within the bound when one rounding error repeats 500 times", function()
    for _, gate in ipairs { "h", "ry" } do
      reference.assert_circuit(function(c, x)
        c:h(0)
        for _ = 1, 500 do
          if gate == "h" then c:h(1) else c:ry(1, x[1] / 100) end
          c:cp(0, 1, x[2])
        end
      end, { qubits = 2, device = device }, features(16, device):totable(), gate)
    end
  end)

  it("lose nothing on large angles", function()
    for _, large in ipairs { 400, 1e6, -3e6, 1e15 } do
      for i, dtype in ipairs(DTYPES) do
        local states = encoder_of(function(c, x)
          hadamards(c)
          c:rzz(0, 1, x[1])
        end, 2, dtype, device):encode(qdp.buffer({ { 2 * large } }, { dtype = "float64" }))
        local re, im = math.cos(large) / 2, math.sin(large) / 2
        support.assert_close({ re, re, re, re }, states, i == 1 and 5e-7 or 1e-14, { -im, im, im, -im })
      end
    end
  end)

  it("read any dtype, through a view", function()
    local encoder = encoder_of(tilted, 5, "complex64", device)
    for _, dtype in ipairs { "uint8", "int16", "float16", "float32" } do
      local whole = qdp.random({ 40, WIDTH + 2 }, { seed = 1, high = 9, device = device }):astype(dtype)
      local view = whole:rows(2, 38):columns(2, WIDTH + 1)
      kernels.assert_same_bits(encoder:encode(view:astype("float64")), encoder:encode(view), dtype)
    end
  end)

  for _, qubits in ipairs { 2, 7, 12, 17 } do
    -- The last angle comes several records or passes after the first. No gate reads feature 7.
    local function circuit(c, x)
      for _ = 1, qubits < 10 and 30 or 1 do tilted(c, x) end
      c:ry(c.qubits - 1, qdp.math.log(x[6]))
    end

    it(("find bad rows on %d qubits, and spare the others #paths%s"):format(qubits, qubits > 15 and " #large" or ""),
      function()
        local good = { 1, 2, 3, 4, 5, 6, 7 }
        local faults = { { 1, 0 / 0, "NaN" }, { 7, math.huge, "infinit" }, { 6, -1, "angle" } }
        for i, fault in ipairs(faults) do
          local dtype, bad = DTYPES[i % 2 + 1], { unpack(good) }
          bad[fault[1]] = fault[2]
          local states = reference.encode_poisoned(encoder_of(circuit, qubits, dtype, device), { good, bad, good })
          assert.same({ 2 }, states:bad_rows())
          assert_all_nan(states:rows(2, 2))
          kernels.assert_same_bits(states:rows(1, 1), states:rows(3, 3))
          assert.is_true(math.abs((states:get(3, 1))) <= 1)
          support.assert_fails(function()
            qdp.encode({ good, bad, bad }, { encoding = circuit, qubits = qubits, dtype = dtype, device = device })
          end, "row 2", fault[3])
        end
      end)
  end

  it("take one pass while a state fits a tile, and two far beyond", function()
    for qubits, passes in pairs { [4] = "1 pass ", [11] = "1 pass ", [17] = "2 passes", [19] = "2 passes" } do
      for _, encoding in ipairs { "iqp", "qiskit.zz" } do
        local text = qdp.encoder { encoding = encoding, qubits = qubits, device = device }:explain()
        assert.matches(passes, text, 1, true)
      end
    end
  end)

  it("give the same bits when rows go through their passes in groups #large", function()
    assert_batch(tilted, 17, "complex64", device, 70)
  end)
end)

support.on_gpu("layered circuits", function(device)
  it("give the same bits when two passes share a launch #paths", function()
    assert_batch(aligned, 15, "complex64", device, 100)
    assert_batch(tilted, 14, "complex128", device, 100)
  end)

  -- A large batch has its records filled ahead, and real rows go in twos. The last one here has no twin.
  for name, circuit in pairs { aligned = aligned, general = general, real = real } do
    it(("give the same bits in a large batch of %s rows #paths"):format(name), function()
      for _, qubits in ipairs { 11, 14, 16 } do
        for _, dtype in ipairs(DTYPES) do assert_batch(circuit, qubits, dtype, device, 2 ^ (24 - qubits) + 3) end
      end
    end)

    it(("find the bad ones in a large batch of %s rows #paths"):format(name), function()
      for _, qubits in ipairs { 12, 15 } do assert_bad_rows(circuit, qubits, device, 2 ^ (24 - qubits) + 1) end
    end)
  end

  -- Its records are filled ahead in a small batch, and by each block in a large one.
  local function deep(c, x)
    for _ = 1, c.qubits do
      general(c, x)
      aligned(c, x)
    end
  end

  it("give the same bits in a small and a large batch of short, deep states #paths", function()
    for qubits = 2, 10 do
      check(deep, qubits, device, 3)
      for _, dtype in ipairs(DTYPES) do
        assert_batch(deep, qubits, dtype, device, 131)
        assert_batch(deep, qubits, dtype, device, 2 ^ (20 - math.max(qubits, 4)) + 3)
      end
    end
  end)

  it("find the bad rows in a small batch of short, deep states #paths", function()
    for _, qubits in ipairs { 3, 8 } do assert_bad_rows(deep, qubits, device, 70) end
  end)

  it("take several launches where the records of a batch would fill too much memory #large", function()
    for _, qubits in ipairs { 12, 16 } do
      local rows = 2 ^ (29 - qubits) + 1
      assert.is_true(encoder_of(general, qubits, "complex64", device):estimate(rows, WIDTH).scratch_bytes < 65 * 2 ^ 20)
      assert_batch(general, qubits, "complex64", device, rows)
    end
  end)

  -- The first two of three passes leave the highest bits alone, so they pair up within the row.
  it("are right when two passes share a launch within one row #paths #large", function()
    local qubits, x = 26, features(1):totable()[1]
    local encoder = encoder_of(function(c, row)
      hadamards(c)
      for q = 0, qubits - 2, 2 do c:cp(q, q + 1, angle(row, q)) end
      hadamards(c)
    end, qubits, "complex64", device)
    assert.matches("3 passes", encoder:explain(), 1, true)
    local states = reference.encode_poisoned(encoder, features(1, device))
    for sample = 0, 500 do
      -- Each pair of qubits holds |00> + (exp(i angle) - 1) / 4 times (1, -1, -1, 1).
      local index, re, im = sample * 134219 % 2 ^ qubits, 1, 0
      for q = 0, qubits - 2, 2 do
        local pair, turn = math.floor(index / 2 ^ q) % 4, angle(x, q)
        local scale = (pair == 0 or pair == 3) and 1 / 4 or -1 / 4
        local a, b = (math.cos(turn) - 1) * scale + (pair == 0 and 1 or 0), math.sin(turn) * scale
        re, im = re * a - im * b, re * b + im * a
      end
      support.assert_close({ re, im }, { states:get(1, index + 1) }, 1e-8 + 1e-5 * math.sqrt(re * re + im * im))
    end
    states:free()
  end)

  it("give the same bits when a block takes many tiles #large", function()
    for _, qubits in ipairs { 3, 8, 12, 14, 16, 20, 24 } do
      assert_batch(tilted, qubits, "complex64", device, 2 ^ (26 - qubits) + 1)
    end
  end)

  it("turn a GHZ state of 29 qubits by its last phase #large", function()
    local states = encoder_of(function(c, x)
      c:h(0)
      for q = 1, c.qubits - 1 do -- a cx, in gates that stay butterflies
        c:ry(q, -x[1])
        c:cz(0, q)
        c:ry(q, x[1])
      end
      c:p(c.qubits - 1, x[2])
    end, 29, "complex64", device):encode(qdp.buffer({ { math.pi / 2, 1 } }, { dtype = "float64" }))
    local half = math.sqrt(0.5)
    support.assert_close({ half, 0 }, { states:get(1, 1) }, 5e-6)
    support.assert_close({ half * math.cos(1), half * math.sin(1) }, { states:get(1, 2 ^ 29) }, 5e-6)
    states:free()
  end)
end)

support.other_paths("the dense kernels' other paths", "dense", 20)
