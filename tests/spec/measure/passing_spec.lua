-- A large set passes by a few rows in complex128. Its tiles are equal, and may alternate between two streams.

local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local close, same, fails = support.assert_close, support.assert_same_bytes, support.assert_fails
local QUBITS, STATE_BYTES = 15, 2 ^ 19
local TILE = 1024 -- the rows of 512 MiB

support.on_gpu("a large set that passes by a few rows", function(device)
  local function encoder_of(bad_rows)
    return qdp.encoder {
      encoding = "qiskit.zz", qubits = QUBITS, dtype = "complex128", device = device, bad_rows = bad_rows,
    }
  end

  -- Rows that are close together, so that their overlaps are large and errors show.
  local function alike(rows, seed)
    return qdp.random({ rows, QUBITS }, { seed = seed, low = 3, high = 3.05, dtype = "float64", device = device })
  end

  after_each(function() device:set_memory_limit(0) end)

  for _, shape in ipairs { { 2, 2 * TILE }, { 9, 2 * TILE + 1 }, { 32, 4 * TILE + 70 } } do
    it(("gives the overlaps of the states of %d and %d rows"):format(unpack(shape)), function()
      local encoder, few, many = encoder_of(), alike(shape[1], 1), alike(shape[2], 2)
      local a, b = encoder:encode(few), encoder:encode(many)
      close(qdp.fidelity(a, b), encoder:gram(few, many), 1e-12)
      close(qdp.fidelity(b, a), encoder:gram(many:to "cpu", few), 1e-12)
      assert.is_true(encoder:gram(few, many):get(2, TILE) > 0.01)
      b:free()
    end)
  end

  it("holds two tiles, and has the same bits in less memory and in a graph", function()
    local encoder, few, many = encoder_of(), alike(5, 1), alike(4 * TILE, 2)
    local live = support.settled_stats(device).live_bytes
    device:trim()
    local matrix = encoder:gram(few, many)
    close(2, (device:stats().peak_bytes - live) / (TILE * STATE_BYTES), 0.4)

    local stream, replayed = device:stream(), nil
    stream:capture(function() replayed = encoder:gram(few, many, { stream = stream }) end):launch { stream = stream }
    same(matrix, replayed)
    device:set_memory_limit(support.settled_stats(device).live_bytes + TILE * STATE_BYTES)
    same(matrix, encoder:gram(few, many))
  end)

  it("only enqueues, and the caller's stream ends with the whole matrix #race", function()
    local encoder, few, many = encoder_of(), alike(3, 1), alike(3 * TILE, 2)
    local expected = encoder:gram(few, many)
    race.run(device, function(producer, consumer, hold)
      local late = qdp.zeros(many.shape, { dtype = "float64", device = device })
      encoder:gram(few, many, { stream = consumer }):wait()
      hold()
      late:copy_from(many, { stream = producer })
      local matrix = encoder:gram(few, late, { stream = consumer })
      late:fill(0, { stream = producer })
      return function() same(expected, matrix) end
    end)
  end)

  it("encodes a large tile on several streams, with the same bits and the first bad row #large", function()
    local encoder, few, many = encoder_of(), alike(40, 1), alike(8 * TILE, 2)
    local stream = device:stream()
    same(encoder:gram(few, many, { stream = stream }), encoder:gram(few, many))
    same(encoder:gram(many, few, { stream = stream }), encoder:gram(many, few))
    for _, row in ipairs { 7 * TILE, 3 * TILE + 1 } do many:rows(row, row):fill(0 / 0) end
    fails(function() encoder:gram(few, many) end, ("y: row %d "):format(3 * TILE + 1))
    device:synchronize()
  end)

  it("does so too for a later tile, in the memory of the first #large", function()
    local encoder, few, many = encoder_of(), alike(40, 1), alike(22 * TILE, 2)
    same(encoder:gram(few, many, { stream = device:stream() }), encoder:gram(few, many))
    for _, row in ipairs { 21 * TILE, 15 * TILE, 11 * TILE + 1 } do many:rows(row, row):fill(0 / 0) end
    fails(function() encoder:gram(few, many) end, ("y: row %d "):format(11 * TILE + 1))
    device:synchronize()
  end)

  it("has the bits of given states where those are long enough for stripes #large", function()
    local encoder = qdp.encoder { encoding = "qiskit.zz", qubits = 20, dtype = "complex128", device = device }
    local rows = qdp.random({ 372, 20 }, { seed = 1, low = 3, high = 3.02, device = device })
    local few, many = rows:rows(1, 8), rows:rows(9, 372)
    local matrix = encoder:gram(few, many)
    same(qdp.fidelity(encoder:encode(few), encoder:encode(many)), matrix)
    assert.is_true(matrix:get(8, 364) > 0.01)
  end)

  -- The larger sets have two, three and five blocks of rows, and the parts are chosen to suit them.
  for _, shape in ipairs { { 3, 130 }, { 32, 259 }, { 17, 530 } } do
    it(("is right in one tile of %d x %d long states, and the same in several"):format(unpack(shape)), function()
      local encoder = qdp.encoder { encoding = "qiskit.zz", qubits = 18, dtype = "complex128", device = device }
      local rows = qdp.random({ shape[1] + shape[2], 18 }, { seed = 1, low = 3, high = 3.02, device = device })
      local few, many = rows:rows(1, shape[1]), rows:rows(shape[1] + 1, #rows)
      local matrix, a, b = encoder:gram(few, many), encoder:encode(few), encoder:encode(many)
      local whole_set = b.nbytes
      close(qdp.fidelity(a, b), matrix, 1e-12)
      assert.is_true(matrix:get(#few, #many) > 0.01)
      a:free()
      b:free()
      device:set_memory_limit(support.settled_stats(device).live_bytes + whole_set)
      same(matrix, encoder:gram(few, many))
    end)
  end

  it("cuts a set that is too large for one tile into equal ones #large #exclusive", function()
    local encoder = qdp.encoder { encoding = "qiskit.zz", qubits = 20, dtype = "complex128", device = device }
    local rows = qdp.random({ 1310, 20 }, { seed = 1, low = 3, high = 3.02, device = device })
    local few, many = rows:rows(1, 9), rows:rows(10, 1310)
    local live = support.settled_stats(device).live_bytes
    device:trim()
    local matrix = encoder:gram(few, many)
    close(9 + 651, (device:stats().peak_bytes - live) / 2 ^ 24, 25)
    same(qdp.fidelity(encoder:encode(few), encoder:encode(many)), matrix)
  end)

  it("names the first bad row, whichever stream meets it", function()
    local encoder, few, stream = encoder_of(), alike(3, 1), device:stream()
    for _, bad_rows in ipairs { { 5 }, { TILE + 5 }, { TILE + 5, 2 * TILE + 1 }, { 7, TILE + 5 } } do
      local many, first = alike(3 * TILE, 2), ("y: row %d "):format(bad_rows[1])
      for _, row in ipairs(bad_rows) do many:rows(row, row):fill(0 / 0) end
      fails(function() encoder:gram(few, many) end, first, "NaN")
      if #bad_rows == 1 then
        encoder:gram(few, many, { stream = stream })
        fails(function() stream:synchronize() end, first, "NaN")
        for j, entry in ipairs(encoder_of("nan"):gram(few, many):totable()[2]) do
          assert.equal(j == bad_rows[1], entry ~= entry)
        end
      end
    end
    device:synchronize()
  end)
end)
