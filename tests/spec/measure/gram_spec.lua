local json = require "qdp.json"
local native = require "qdp.native"
local qdp = require "qdp"
local settings = require "qdp.settings"
local race = require "support.race"
local support = require "support"
local reference = dofile(support.root .. "/tests/spec/measure/reference.lua")

local close, fails = support.assert_close, support.assert_fails
local golden = json.decode(support.read(support.data "golden/kernels.json"))
local IRIS = support.root .. "/scripts/examples/iris.csv"
local TOLERANCE = { complex64 = 2e-5, complex128 = 1e-12 }

local function assert_symmetric(matrix)
  local rows = matrix:totable()
  for i = 1, #rows do
    assert(rows[i][i] == 1, "the diagonal is not 1")
    for j = 1, i do assert(rows[i][j] == rows[j][i], "an entry differs from its twin") end
  end
end

local function with_room(device, bytes, body)
  collectgarbage()
  collectgarbage()
  device:trim()
  device:set_memory_limit(device:stats().live_bytes + bytes)
  local ok, result = pcall(body)
  device:set_memory_limit(0)
  return ok and result or error(result, 0)
end

support.each_device("a Gram matrix", function(device)
  local function encoder_of(spec, dtype)
    spec.device, spec.dtype = device, dtype
    return qdp.encoder(spec)
  end

  for dtype, tolerance in pairs(TOLERANCE) do
    it("equals Qiskit's on iris, " .. dtype, function()
      local encoder = encoder_of({ encoding = "qiskit.zz", qubits = 4 }, dtype)
      close(golden.gram, encoder:gram(golden.input), tolerance)
      close(golden.gram, qdp.fidelity(encoder:encode(golden.input)), tolerance)
      local whole = encoder:gram(qdp.open(IRIS, { label = "species" }), nil, { scale = { range = { 0, math.pi } } })
      assert.equal(dtype == "complex64" and "float32" or "float64", whole.dtype)
      assert_symmetric(whole)
      local sum = 0
      for _, value in ipairs(support.values(whole)) do sum = sum + value end
      close(golden.full_gram_sum, sum, 150 * tolerance)
    end)

    for _, case in ipairs {
      { width = 5, spec = { encoding = "amplitude", qubits = 9 } },
      { width = 5, spec = { encoding = "amplitude", qubits = 9, pad = 0.1 } },
      { width = 8, spec = { encoding = "amplitude", qubits = 5, pad = -0.2 } },
      { width = 21, spec = { encoding = "amplitude" }, input = "complex128" },
      { width = 1, spec = { encoding = "basis", qubits = 2 }, input = "uint8" },
      { width = 10, spec = { encoding = "dense-angle" } },
      { width = 3, spec = { encoding = "pennylane.angle", qubits = 5 } },
      { width = 1, spec = { encoding = "qiskit.pauli", paulis = { "Y" } } },
      { width = 6, spec = { encoding = "qiskit.zz", bandwidth = 0.1, order = "big" } },
    } do
      it(("equals the overlaps of the states of %s, %s"):format(json.encode(case.spec), dtype), function()
        local encoder = encoder_of(case.spec, dtype)
        local x = qdp.random({ 70, case.width }, { seed = 1, high = 4, dtype = case.input })
        local y = qdp.random({ 37, case.width }, { seed = 2, high = 4, dtype = case.input }):to(device)
        local a, b = encoder:encode(x), encoder:encode(y)
        local expected = reference.fidelity(a, b)
        close(expected, encoder:gram(x, y, { out = reference.poisoned(device, { 70, 37 }, dtype) }), tolerance)
        close(expected, qdp.fidelity(a, b), tolerance)
        local own = encoder:gram(x, nil, { out = reference.poisoned(device, { 70, 70 }, dtype) })
        close(reference.fidelity(a, a), own, tolerance)
        assert_symmetric(own)
      end)
    end

    -- Long sums lose their digits on states that are alike, and worst where all amplitudes are.
    for _, qubits in ipairs { 13, 17 } do
      it(("keeps its precision on near-duplicates of %d qubits, %s"):format(qubits, dtype), function()
        local x = qdp.concat {
          qdp.zeros { 1, qubits },
          qdp.random({ 2, qubits }, { seed = 1, high = 1e-3 }),
          qdp.random({ 2, qubits }, { seed = 2, low = 1, high = 1.01 }),
        }
        for _, encoding in ipairs { "phase", "angle" } do
          local encoder = encoder_of({ encoding = encoding }, dtype)
          local exact = encoder_of({ encoding = encoding }, "complex128"):gram(x)
          close(exact, qdp.fidelity(encoder:encode(x), encoder:encode(x)), tolerance)
          close(exact, qdp.fidelity(encoder:encode(x)), tolerance)
        end
      end)
    end
  end

  it("spans strips and tiles #large", function()
    local rows = device.name == "cpu" and 1100 or 4200
    local x = qdp.random({ rows, 2 }, { seed = 1, high = 3 })
    local encoder = encoder_of { encoding = "phase" }
    local closed, multiplied = encoder:gram(x), qdp.fidelity(encoder:encode(x))
    for _, row in ipairs { 1, 512, 513, 1024, 1025, rows - 104, rows - 103, rows } do
      local expected = reference.fidelity(encoder:encode(x:rows(row, row)), encoder:encode(x))
      for _, matrix in ipairs { closed, multiplied } do
        close(expected, matrix:rows(row, row), 2e-6)
        close(matrix:rows(row, row):totable(), matrix:columns(row, row))
      end
    end
  end)

  it("is empty for no rows", function()
    for _, encoding in ipairs { "amplitude", "angle", "qiskit.zz" } do
      local encoder = encoder_of { encoding = encoding, qubits = 2 }
      assert.same({ 0, 0 }, encoder:gram({}).shape)
      assert.same({ 1, 0 }, encoder:gram({ 1, 2 }, {}).shape)
      assert.same({ 0, 1 }, encoder:gram({}, { 1, 2 }).shape)
    end
  end)

  it("is empty against no rows with either kernel, however wide the others are", function()
    local encoder, path = encoder_of { encoding = "amplitude", qubits = 8 }, support.folder() .. "/empty.npy"
    local some, none = qdp.random({ 100, 256 }, { seed = 1 }), qdp.zeros { 0, 256 }
    for _, kernel in ipairs { "fidelity", "projected" } do
      for _, sets in ipairs { { some, none }, { none, some }, { none, none } } do
        local x, y = unpack(sets)
        assert.same({ #x, #y }, encoder:gram(x, y, { kernel = kernel }).shape)
        local report = encoder:gram(x, y, { kernel = kernel, output = path })
        assert.same({ #x, #y }, { report.rows, report.columns })
      end
    end
  end)

  it("takes the closed form at 100 qubits", function()
    local x = qdp.random({ 3, 100 }, { seed = 1, high = 0.2 })
    local rows, expected = x:totable(), 1
    for k = 1, 100 do expected = expected * math.cos(rows[1][k] - rows[3][k]) ^ 2 end
    close(expected, encoder_of({ encoding = "angle" }, "complex128"):gram(x):get(3, 1), 1e-12)
    close({ 1, 0, 1, 0, 1, 0, 1, 0, 1 }, encoder_of { encoding = "basis", qubits = 100 }:gram { 2 ^ 99, 5, 2 ^ 99 })
    close({ 1, 0.64, 0.64, 1 }, encoder_of { encoding = "amplitude", qubits = 100 }:gram { { 3, 4 }, { 0, 1 } }, 1e-6)
  end)

  it("gives true overlaps for vectors that are not normalised", function()
    local a = qdp.buffer({ { 300, 400 }, { 0, 1e-4 } }, { dtype = "complex64", device = device })
    local matrix = qdp.fidelity(a):totable()
    close({ 1, 1, 1 }, { matrix[1][1] / 500 ^ 4, matrix[1][2] / 0.04 ^ 2, matrix[2][2] / 1e-16 }, 1e-5)
  end)

  support.it_in_little_memory(device, "is the same with a tenth of its states' memory", function()
    local encoder, x = encoder_of { encoding = "qiskit.zz", bandwidth = 0.05 }, qdp.random({ 64, 14 }, { seed = 1 })
    local unlimited = encoder:gram(x)
    local limited = with_room(device, math.floor(64 * 2 ^ 14 * 8 / 10), function() return encoder:gram(x) end)
    close(unlimited, limited, 2e-5)
    support.assert_same_bytes(unlimited, limited)
    assert_symmetric(limited)
  end)

  it("keeps the states of several tiles where they fit, and else two tiles #large", function()
    local rows, MiB = device.name == "cpu" and 2100 or 8300, 2 ^ 20
    local encoder, x = encoder_of { encoding = "qiskit.zz", reps = 1 }, qdp.random({ rows, 11 }, { seed = 1 })
    local y, states_bytes = x:rows(1, rows - 1), rows * 2 ^ 11 * 8
    local function peak_of(path, room, other)
      return with_room(device, room, function()
        local before = device:stats().live_bytes
        encoder:gram(x, other, { output = path })
        return device:stats().peak_bytes - before
      end)
    end
    for _, other in ipairs { false, y } do
      local kept, remade = support.folder() .. "/kept.npy", support.folder() .. "/remade.npy"
      assert.is_true(peak_of(kept, 2048 * MiB, other or nil) > states_bytes - MiB)
      assert.is_true(peak_of(remade, math.floor(0.9 * states_bytes), other or nil) < states_bytes)
      local expected = qdp.fidelity(encoder:encode(x:rows(rows - 9, rows)), encoder:encode(other or x))
      for _, path in ipairs { kept, remade } do close(expected, qdp.load(path):rows(rows - 9, rows), 2e-5) end
    end
  end)

  it("goes to a file where it does not fit", function()
    local encoder, x = encoder_of { encoding = "qiskit.zz" }, qdp.random({ 300, 3 }, { seed = 1 })
    local path = support.folder() .. "/gram.dlpack"
    local report = with_room(device, 300 * 300, function()
      fails(function() encoder:gram(x) end, "does not fit", "output")
      return encoder:gram(x, nil, { output = path })
    end)
    assert.same({ 300, 300, path }, { report.rows, report.columns, report.output })
    close(encoder:gram(x), qdp.load(path), 2e-5)
    assert_symmetric(qdp.load(path))
    encoder:gram(x, x:rows(1, 7), { output = path })
    close(encoder:gram(x, x:rows(1, 7)), qdp.load(path))
  end)

  it("leaves room for the projected kernel's Bloch vectors", function()
    local encoder, x = encoder_of { encoding = "angle" }, qdp.random({ 1000, 8 }, { seed = 1, device = device })
    local path = support.folder() .. "/projected.npy"
    with_room(device, 200000, function() return encoder:gram(x, nil, { kernel = "projected", output = path }) end)
    close(encoder:gram(x:rows(1000, 1000), x, { kernel = "projected" }), qdp.load(path):rows(1000, 1000), 2e-5)
  end)

  it("is written in shards that load as one", function()
    local encoder, x = encoder_of { encoding = "qiskit.zz" }, qdp.random({ 5, 3 }, { seed = 1 })
    for _, count in ipairs { 2, 7 } do
      local folder = support.folder()
      for index = 0, count - 1 do encoder:gram(x, nil, { output = folder .. "/k.dlpack", shard = { index, count } }) end
      close(encoder:gram(x), qdp.load(folder .. "/k-*.dlpack"), 2e-5)
    end
  end)

  it("only enqueues on a stream #race", function()
    local encoder, x = encoder_of { encoding = "qiskit.zz" }, qdp.random({ 9, 3 }, { seed = 1, device = device })
    local expected = encoder:gram(x)
    race.run(device, function(producer, consumer, hold)
      local late = qdp.zeros({ 9, 3 }, { device = device })
      encoder:gram(x, nil, { stream = consumer }):wait()
      hold()
      late:copy_from(x, { stream = producer })
      local matrix = encoder:gram(late, nil, { stream = consumer })
      return function() close(expected, matrix) end
    end)
  end)

  it("names a bad row and its set, or keeps it as NaN", function()
    local good, bad = { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 0 / 0, 4 } }
    for _, encoding in ipairs { "amplitude", "angle", "qiskit.zz" } do
      fails(function() encoder_of { encoding = encoding }:gram(good, bad) end, "y: row 2", "NaN")
      local kept = encoder_of { encoding = encoding, bad_rows = "nan" }:gram(bad)
      support.assert_close_with_nan({ 1, 0 / 0, 0 / 0, 0 / 0 }, kept)
    end
    fails(function() encoder_of { encoding = "basis", qubits = 3 }:gram { 1, 8 } end, "row 2", "too large")
    fails(function() encoder_of { encoding = "angle" }:gram(good, { { 1, 2, 3 } }) end, "2 values", "has 3")
    fails(function() encoder_of { encoding = "angle" }:gram(good, { output = "k.npy" }) end, "gram(x, nil,")
    local big = encoder_of { encoding = "angle", order = "big" }:encode(good)
    fails(function() qdp.fidelity(encoder_of { encoding = "angle" }:encode(good), big) end, "orders")
  end)

  support.it_in_little_memory(device, "names the first bad row of a set that passes by another in tiles", function()
    local encoder = encoder_of { encoding = "qiskit.zz" }
    local few = qdp.random({ 5, 12 }, { seed = 1, device = device })
    for _, bad_rows in ipairs { { 3 }, { 200 }, { 70, 190 } } do
      local many = qdp.random({ 200, 12 }, { seed = 2, device = device })
      for _, row in ipairs(bad_rows) do many:rows(row, row):fill(0 / 0) end
      with_room(device, 64 * 2 ^ 12 * 8, function()
        fails(function() encoder:gram(few, many) end, ("y: row %d "):format(bad_rows[1]), "NaN")
        fails(function() encoder:gram(many, few) end, ("x: row %d "):format(bad_rows[1]), "NaN")
        return true
      end)
    end
  end)

  it("has an alignment with labels", function()
    local matrix = qdp.buffer({ { 1, 0.5, 0 }, { 0.5, 1, 0.25 }, { 0, 0.25, 1 } }, { device = device })
    close(3.5 / (3 * math.sqrt(3.625)), qdp.alignment(matrix, { "a", "a", "b" }), 1e-15)
    -- Centred, the target is v v^T with v = (2, 2, -4) / 3, and the matrix's squared norm is 31/24.
    close(24 / 9 / (8 / 3 * math.sqrt(31 / 24)), qdp.alignment(matrix, { 4, 4, 7 }, { center = true }), 1e-15)
    fails(function() qdp.alignment(matrix, { 1, 2 }) end, "3 rows", "2 labels")
    fails(function() qdp.alignment(matrix, { 1, 1, 1 }, { center = true }) end, "two different labels")
  end)
end)

describe("qdp gram", function()
  local function gram(folder, ...)
    return support.qdp({ "gram", "--device", "cpu", "-e", "qiskit.zz", ... }, { cwd = folder })
  end

  it("writes the matrix of a file, scaled by the second one's range", function()
    local folder, scale = support.folder(), { "--scale", "minmax", "--range", "0," .. ("%.17g"):format(math.pi) }
    support.write(folder .. "/few.csv", support.read(IRIS):match("^[^\n]*\n[^\n]*\n"))
    local run = gram(folder, "few.csv", IRIS, "--label", "species", "-o", "k.npy", unpack(scale))
    assert.equal(0, run.status, run.stderr)
    assert.matches("1 x 150 overlaps on cpu", run.stdout)
    close(golden.gram[1][2], qdp.load(folder .. "/k.npy"):get(1, 11), 2e-5)
    assert.matches("also the job's input", gram(folder, "k.npy", "-o", "k.npy").stderr)
  end)

  describe("that is stopped", function()
    local x, folder, path

    setup(function()
      x, folder = qdp.random({ 1100, 2 }, { seed = 1 }), support.folder()
      path = folder .. "/k.dlpack"
      qdp.save(folder .. "/x.npy", x)
      assert.equal(0, gram(folder, "x.npy", "-o", "whole.dlpack").status)
      native.set_quiet(true)
    end)
    teardown(function() native.set_quiet(settings.quiet) end)

    -- Once the first row of tiles is written.
    local function stop_it(checkpoint)
      os.remove(path)
      local encoder = qdp.encoder { encoding = "qiskit.zz", device = "cpu" }
      support.stop_after(path, 1024 * 1100 * 4, function()
        encoder:gram(x, nil, { output = path, checkpoint = checkpoint })
      end)
      assert.is_false(support.exists(path))
    end

    local function resume()
      local run = gram(folder, "x.npy", "-o", "k.dlpack", "--resume")
      assert.equal(0, run.status, run.stderr)
      assert.is_true(support.read(folder .. "/whole.dlpack") == support.read(path))
      return run
    end

    it("resumes to the same bytes, and not with other data", function()
      stop_it(3600)
      qdp.save(folder .. "/y.npy", qdp.random({ 1100, 2 }, { seed = 2 }))
      assert.matches("input", gram(folder, "y.npy", "-o", "k.dlpack", "--resume").stderr)
      assert.matches("the scaler", gram(folder, "x.npy", "-o", "k.dlpack", "--resume", "--scale", "minmax").stderr)
      local projected = gram(folder, "x.npy", "-o", "k.dlpack", "--resume", "--kernel", "projected")
      assert.matches("`kernel`.* has changed", projected.stderr)
      assert.matches("1024 rows of them kept", resume().stdout)
    end)

    it("starts afresh where the rows kept are gone", function()
      stop_it(0)
      os.remove(path .. ".partial")
      assert.matches("starting afresh", resume().stderr)
    end)
  end)
end)
