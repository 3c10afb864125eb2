-- What the chain engine's results have in common with all others: bits, bad rows, weights, streams and files.

local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local close, same, fails = support.assert_close, support.assert_same_bytes, support.assert_fails
local with = require("qdp.options").joined
local CHAIN, STATES = { method = "chain" }, { method = "states" }

support.each_device("the chain engine", function(device)
  local function zz(qubits, more)
    local spec = { encoding = "qiskit.zz", qubits = qubits, entanglement = "linear", device = device }
    return qdp.encoder(with(spec, more))
  end

  -- Rows that are close together, so that their overlaps are large and errors show.
  local function alike(rows, width, seed)
    local how = { seed = seed or 1, low = 2, high = 2 + 0.2 / math.sqrt(width), dtype = "float64", device = device }
    return qdp.random({ rows, width }, how)
  end

  after_each(function() device:set_memory_limit(0) end)

  for reps = 1, 4 do
    it(("gives a row the same bits in any batch, with %d repetitions #paths"):format(reps), function()
      for _, dtype in ipairs { "complex64", "complex128" } do
        local encoder, x, y = zz(56, { reps = reps, dtype = dtype }), alike(45, 56), alike(70, 56, 2)
        local matrix, many = encoder:gram(x, y), alike(device.name == "cpu" and 50 or 9000, 56)
        assert.is_true(matrix:get(45, 70) > 0.01)
        same(matrix:rows(34, 34), encoder:gram(x:rows(34, 34), y))
        same(matrix:columns(68, 70), encoder:gram(x, y:rows(68, 70)))
        same(encoder:bloch(many):rows(38, 39), encoder:bloch(many:rows(38, 39)))
        same(encoder:expectation(x, { "X3", "Y40 Z50", "Z7 X8" }):columns(2, 2), encoder:expectation(x, "Y40 Z50"))
      end
    end)
  end

  -- A GPU has a kernel for each size of a sweep's vector up to 2^6, in each precision.
  for slots, more in ipairs {
    { reps = 1 }, { reps = 1, entanglement = "circular" }, { reps = 2 },
    { encoding = "qiskit.pauli", paulis = { "Y", "XZ" } }, { reps = 3 }, { entanglement = "circular" }, { reps = 4 },
  } do
    it(("gives the overlaps of the states with a vector of 2^%d entries #paths"):format(slots), function()
      local x, y = alike(45, 8), alike(550, 8, 2)
      local expected = zz(8, with(more, { dtype = "complex128" })):gram(x, y, STATES)
      for dtype, bound in pairs { complex64 = 3e-6, complex128 = 1e-12 } do
        local encoder = zz(8, with(more, { dtype = dtype }))
        assert.equal(slots, require("qdp.encoder").recipe(encoder):config().chain.overlap.slots)
        close(expected, encoder:gram(x, y, CHAIN), bound)
      end
    end)
  end

  it("gives a symmetric matrix with a unit diagonal, and the same in small tiles", function()
    local encoder, x = zz(60), alike(300, 60)
    local matrix = encoder:gram(x)
    local entries = matrix:totable()
    for i = 1, 300 do
      assert.equal(1, entries[i][i])
      for j = 1, i do assert.is_true(entries[i][j] == entries[j][i] and entries[i][j] <= 1) end
    end
    close(matrix, encoder:gram(x, x:to "cpu":to(device)), 2e-5)
    local out = qdp.empty(matrix.shape, { dtype = matrix.dtype, device = device })
    device:set_memory_limit(support.settled_stats(device).live_bytes + 1.5e6)
    same(matrix, encoder:gram(x, nil, { out = out }))
  end)

  it("keeps its error bound on thousands of equal qubits #large", function()
    local function circuit(c, x)
      c:h()
      for _ = 1, 2 do
        c:rz(0.2 * x)
        for q = 0, c.qubits - 2 do c:rxx(q, q + 1, 0.03 * (1 - x[q + 1]) * (1 - x[q + 2])) end
      end
    end
    for _, qubits in ipairs { 80, 400, 4096 } do
      local x = {}
      for row = 1, 12 do
        x[row] = {}
        for i = 1, qubits do x[row][i] = 0.9 + 1e-5 * 2 ^ row end
      end
      local spec = { encoding = circuit, qubits = qubits, device = device }
      local single, double = qdp.encoder(spec), qdp.encoder(with(spec, { dtype = "complex128" }))
      assert.is_true(double:gram(x):get(1, 12) > 0.5)
      close(double:gram(x), single:gram(x), 2e-5)
      close(double:bloch(x), single:bloch(x), 2e-5)
      close(double:gram(x), single:gram(x, nil, { tolerance = 1e-3 }), 1e-3)
    end
  end)

  it("gives the far corners of a long chain from those of short ones", function()
    local long, short, x = zz(700, { dtype = "complex128" }), zz(9, { dtype = "complex128" }), alike(2, 700)
    local first, last = x:columns(1, 9), x:columns(692, 700)
    local a, b = short:expectation(first, "X1 Y2", STATES), short:expectation(last, "Z7 X8", STATES)
    local found = long:expectation(x, { "X1 Y2", "Z698 X699", "X1 Y2 Z698 X699" })
    close({ a:get(2, 1), b:get(2, 1), a:get(2, 1) * b:get(2, 1) }, found:rows(2, 2), 1e-12)
  end)

  -- At this bond the vectors of all sites would be too many to keep.
  it("gives the same bits where it goes through a chain in blocks #paths", function()
    local encoder, x, words = zz(41, { reps = 6 }), alike(2, 41), {}
    for q = 0, 40 do words[q + 1] = q % 3 == 0 and q > 0 and ("X%d Y%d"):format(math.floor(q / 3), q) or "Z" .. q end
    local all = encoder:expectation(x, words)
    for _, k in ipairs { 1, 4, 10, 11, 12, 31, 40, 41 } do same(all:columns(k, k), encoder:expectation(x, words[k])) end
    assert.equal(all:get(2, 12), encoder:bloch(x):get(2, 12, 3))
  end)

  it("agrees with states where its vector is too large for a GPU's shared memory #paths", function()
    local function circuit(c, x)
      c:ry(x)
      for _ = 1, 3 do
        for q = 0, c.qubits - 2 do c:rxx(q, q + 1, x[q + 1]):ryy(q, q + 1, 1):rzz(q, q + 1, x[q + 2]) end
      end
      c:rx(x)
    end
    local encoder = qdp.encoder { encoding = circuit, qubits = 7, dtype = "complex128", device = device }
    local x = alike(5, 7)
    close(encoder:gram(x, nil, STATES), encoder:gram(x, nil, CHAIN), 1e-12)
    close(encoder:bloch(x, STATES), encoder:bloch(x, CHAIN), 1e-12)
    close(encoder:probabilities(x, STATES), encoder:probabilities(x, CHAIN), 1e-12)
  end)

  it("takes sums, shots and the projected kernel as states do", function()
    local encoder, x = zz(9, { dtype = "complex128" }), alike(5, 9)
    local sums = { { { "Z0 Z1", 0.5 }, { "X2", -1 }, { "I", 2 } }, "Y8" }
    for _, how in ipairs { {}, { shots = 100, seed = 3 } } do
      close(encoder:expectation(x, sums, with(how, STATES)), encoder:expectation(x, sums, with(how, CHAIN)), 1e-12)
      for _, kernel in ipairs { "fidelity", "projected" } do
        local of_kernel = with(how, { kernel = kernel })
        close(encoder:gram(x, nil, with(of_kernel, STATES)), encoder:gram(x, nil, with(of_kernel, CHAIN)), 1e-12)
      end
    end
  end)

  it("reads a call's weights and derived features, and takes gradients from the states", function()
    local function circuit(c, x, _, w)
      local squares = 0
      for i = 1, #x do squares = squares + x[i] * x[i] end
      for q = 0, c.qubits - 1 do c:ry(q, w[1] * x[q + 1] / qdp.math.sqrt(squares)) end
      for q = 0, c.qubits - 2 do c:crz(q, q + 1, w[2] * x[q + 40]) end
    end
    local spec = { encoding = circuit, qubits = 13, weights = { 1, 1 }, dtype = "complex128", device = device }
    local encoder, x, weights = qdp.encoder(spec), alike(3, 300), qdp.buffer({ 19, 0.4 }, { device = device })
    assert.matches("derived feature.*runs on the chain", encoder:explain(300))
    local how = { weights = weights, pullback = true }
    for _, call in ipairs { "bloch", "gram" } do
      local function run(options)
        if call == "gram" then return encoder:gram(x, nil, options) end
        return encoder:bloch(x, options)
      end
      local expected, by_states = run(with(how, STATES))
      local found, by_chain = run(how)
      close(expected, found, 1e-12)
      close(by_states(expected).weights, by_chain(expected).weights, 1e-9)
    end
  end)

  it("extends many long rows in parts", function()
    local function circuit(c, x, _, w) c:ry(0, x[1]):ry(1, w[1] * x[#x]):cx(0, 1) end
    local encoder = qdp.encoder { encoding = circuit, qubits = 2, weights = { 30 }, device = device }
    local x = alike(90, 100000) -- a part has 41 of these
    close(encoder:gram(x, nil, STATES), encoder:gram(x, nil, CHAIN), 2e-6)
    close(encoder:bloch(x, STATES), encoder:bloch(x, CHAIN), 2e-6)
  end)

  it("names a bad row, or gives NaN for it alone", function()
    local function circuit(c, x)
      c:h():rzz(0, 1, qdp.math.log(x[1]))
    end
    for _, case in ipairs { { 2, 0 / 0, "NaN" }, { 2, math.huge, "infinity" }, { 1, -1, "angle" } } do
      local spec, x = { encoding = circuit, qubits = 70, device = device }, alike(40, 2)
      x:rows(35, 35):columns(case[1], case[1]):fill(case[2])
      fails(function() qdp.encoder(spec):gram(x) end, "row 35 ", case[3])
      fails(function() qdp.encoder(spec):expectation(x, "I") end, "row 35 ", case[3])
      local lenient = qdp.encoder(with(spec, { bad_rows = "nan" }))
      local matrix, chances = lenient:gram(x):totable(), lenient:probabilities(x, { 0, 69 }):totable()
      for i = 1, 40 do
        assert.equal(i == 35, matrix[3][i] ~= matrix[3][i])
        assert.equal(i == 35, chances[i][4] ~= chances[i][4])
      end
    end
  end)

  it("finds a bad angle in a gate that it leaves out", function()
    local function circuit(c, x, _, w)
      c:ry(x):cx(0, 1):global_phase(qdp.math.log(x[1])):ry(0, qdp.math.log(w[1]))
    end
    local encoder = qdp.encoder { encoding = circuit, qubits = 2, weights = { 2 }, device = device }
    local x, spoilt = { { 1.5, 1 }, { 2, 1 } }, { { 1.5, 1 }, { -2, 1 } }
    close(encoder:gram(x, nil, STATES), encoder:gram(x, nil, CHAIN), 2e-6)
    close(encoder:bloch(x, STATES), encoder:bloch(x, CHAIN), 2e-6)
    fails(function() encoder:gram(spoilt, nil, CHAIN) end, "row 2 ", "angle")
    fails(function() encoder:bloch(spoilt, CHAIN) end, "row 2 ", "angle")
    fails(function() encoder:gram(x, nil, with(CHAIN, { weights = { -1 } })) end, "row 1 ", "angle")
  end)

  it("gives words that start alike the bits that each has alone", function()
    local encoder, x, words = zz(7), alike(2, 7), {}
    for _, start in ipairs { "Z0 ", "X0 ", "Z1 ", "Z0 Y2 ", "Z0 Y1 ", "" } do
      for q = 6, 3, -1 do
        for _, letter in ipairs { "X", "Y", "Z", "X" } do words[#words + 1] = start .. letter .. q end
      end
    end
    local all = encoder:expectation(x, words, CHAIN)
    close(encoder:expectation(x, words, STATES), all, 2e-6)
    for k, word in ipairs(words) do same(all:columns(k, k), encoder:expectation(x, word, CHAIN)) end
  end)

  it("takes no rows, no words, and a circuit that reads no feature", function()
    local encoder, none = zz(60), qdp.empty({ 0, 60 }, { device = device })
    assert.same({ 0, 3 }, encoder:gram(none, alike(3, 60)).shape)
    assert.same({ 0, 60, 3 }, encoder:bloch(none).shape)
    assert.same({ 3, 0 }, encoder:expectation(alike(3, 60), {}).shape)
    local ghz = qdp.encoder { qubits = 60, device = device, encoding = function(c)
      c:h(0)
      for q = 0, 58 do c:cx(q, q + 1) end
    end }
    close({ 0.5, 0, 0, 0.5 }, ghz:probabilities({ 1 }, { 3, 59 }), 2e-6)
    for _, rows in ipairs { 2, 40 } do
      close(qdp.empty({ rows, rows }):fill(1), ghz:gram(alike(rows, 1)))
    end
  end)

  it("only enqueues, and runs in a graph #race", function()
    local encoder, x = zz(60), alike(40, 60)
    local matrix, vectors = encoder:gram(x), encoder:bloch(x)
    race.run(device, function(producer, consumer, hold)
      local late = qdp.zeros(x.shape, { dtype = "float64", device = device })
      encoder:gram(x, nil, { stream = consumer }):wait()
      encoder:bloch(x, { stream = consumer }):wait()
      hold()
      late:copy_from(x, { stream = producer })
      local found = { encoder:gram(late, nil, { stream = consumer }), encoder:bloch(late, { stream = consumer }) }
      late:fill(0, { stream = producer })
      return function()
        same(matrix, found[1])
        same(vectors, found[2])
      end
    end)
    local stream, replayed = device:stream(), {}
    local how = { stream = stream }
    stream:capture(function() replayed = { encoder:gram(x, nil, how), encoder:bloch(x, how) } end):launch(how)
    same(matrix, replayed[1])
    same(vectors, replayed[2])
  end)

  it("writes a matrix in shards, and a job's measurements", function()
    local encoder, x, y, folder = zz(60), alike(50, 60), alike(20, 60, 2), support.folder()
    local matrix = encoder:gram(x, y)
    for index = 0, 1 do
      local report = encoder:gram(x, y, { output = folder .. "/k.npy", shard = { index, 2 } })
      same(matrix:rows(report.first, report.first + 24), qdp.load(report.output))
    end
    qdp.run { source = x, encoder = encoder, measure = "bloch", batch = 16, output = folder .. "/b.npy" }
    same(encoder:bloch(x), qdp.load(folder .. "/b.npy"))
  end)

  it("warns where most overlaps underflow, and not where states are orthogonal", function()
    local folder = support.folder()
    local function warning(rows, ...)
      qdp.save(folder .. "/x.npy", rows)
      local run = support.qdp({ "gram", "x.npy", "-o", "k.npy", "--device", device.name, ... }, { cwd = folder })
      assert.equal(0, run.status, run.stderr)
      return run.stderr
    end
    local function spread(width) return qdp.random({ 20, width }, { seed = 1, high = 3 }) end
    local linear = { "-e", "qiskit.zz", "--set", "entanglement=linear" }
    assert.equal("", warning(spread(60), unpack(linear)))
    assert.matches("underflow to 0 in float32", warning(spread(300), unpack(linear)))
    assert.matches("too small even for complex128", warning(spread(1500), unpack(linear)))
    support.write(folder .. "/bits.lua", [[return function(c, x)
      c:ry(math.pi * x):h()
      for q = 0, c.qubits - 2 do c:rzz(q, q + 1, x[q + 1] * 1e-9) end
    end]])
    local bits = spread(100):to("cpu", { dtype = "int32" })
    assert.equal("", warning(bits, "-e", "bits.lua", "--qubits", "100"))
  end)
end)

describe("a Gram job on the chain", function()
  it("resumes to the same bytes, and not with another method or other pairs", function()
    local folder = support.folder()
    local x, path = qdp.random({ 1100, 14 }, { seed = 1, high = 0.1, device = "cpu" }), folder .. "/k.npy"
    local function encoder_of(qubits, apart)
      return qdp.encoder { qubits = qubits, device = "cpu", encoding = function(c, row)
        for q = 0, 13 do c:ry(q, row[q + 1]) end
        c:rzz(0, apart, row[1])
      end }
    end
    for _, qubits in ipairs { 14, 60 } do
      local encoder = encoder_of(qubits, 1)
      support.stop_after(path, 1024 * 1100 * 4, function() encoder:gram(x, nil, { output = path }) end)
      local resume = { output = path, resume = true }
      fails(function() encoder_of(qubits, 2):gram(x, nil, resume) end, "the encoder")
      if qubits == 14 then fails(function() encoder:gram(x, nil, with(resume, STATES)) end, "`method`") end
      assert.equal(1024, encoder:gram(x, nil, resume).resumed_rows)
      same(encoder:gram(x), qdp.load(path))
    end
  end)
end)

support.other_paths("the chain engine on other hardware", "chain/results_spec.lua", 13)
