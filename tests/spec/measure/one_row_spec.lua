-- One row against a set, whose states are never written.

local qdp = require "qdp"
local support = require "support"

local close, same, fails = support.assert_close, support.assert_same_bytes, support.assert_fails
local BOUND = { complex64 = 2e-5, complex128 = 1e-12 }

local function real(c, x)
  for _ = 1, 2 do
    c:ry(x)
    for q = 0, c.qubits - 1 do c:cx(q, (q + 1) % c.qubits) end
  end
end

-- Every angle reads the row's sum, which is a derived feature.
local function shared(c, x)
  local sum = 0
  for i = 1, #x do sum = sum + qdp.math.sin(x[i]) end
  for q = 0, c.qubits - 1 do c:rx(q, x[q + 1] / sum) end
  real(c, x)
end

-- Rows that are close together, so that their overlaps are large and errors show.
local function alike(rows, qubits, seed)
  return qdp.random({ rows, qubits }, { seed = seed, low = 3, high = 3.05, dtype = "float64" })
end

support.each_device("one row against a set", function(device)
  local function encoder_of(encoding, qubits, dtype, bad_rows)
    return qdp.encoder { encoding = encoding, qubits = qubits, dtype = dtype, device = device, bad_rows = bad_rows }
  end

  local function check(encoder, rows)
    local x, y = alike(1, encoder.qubits, 1), alike(rows, encoder.qubits, 2)
    local wanted = qdp.fidelity(encoder:encode(x), encoder:encode(y))
    assert.is_true(wanted:get(1, rows) > 0.01)
    close(wanted, encoder:gram(x, y), BOUND[encoder.dtype])
    close(wanted, encoder:gram(y, x):reshape { 1, rows }, BOUND[encoder.dtype])
  end

  after_each(function() device:set_memory_limit(0) end)

  for dtype in pairs(BOUND) do
    for _, qubits in ipairs { 2, 3, 4, 5, 9, 10, 11, 13, 14, 15, 17 } do
      it(("gives the overlaps of the states of %d qubits #paths, %s"):format(qubits, dtype), function()
        for _, encoding in ipairs { "qiskit.zz", real, shared } do check(encoder_of(encoding, qubits, dtype), 5) end
      end)
    end

    it("gives them for a set that fills a GPU #large, " .. dtype, function()
      for _, qubits in ipairs { 12, 16 } do
        for _, encoding in ipairs { "qiskit.zz", real } do
          check(encoder_of(encoding, qubits, dtype), 2 ^ (24 - qubits) + 1)
        end
      end
    end)
  end

  it("gives 1 for a set of just that row", function()
    close({ { 1 } }, encoder_of("qiskit.zz", 12):gram(alike(1, 12, 1), alike(1, 12, 1)), 2e-6)
  end)

  support.it_in_little_memory(device, "has the same bits in little memory", function()
    local encoder, x, y = encoder_of("qiskit.zz", 15), alike(1, 15, 1), alike(101, 15, 2)
    local row, column = encoder:gram(x, y), encoder:gram(y, x)
    device:set_memory_limit(support.settled_stats(device).live_bytes + 12 * 2 ^ 20)
    same(row, encoder:gram(x, y))
    same(column, encoder:gram(y, x))
  end)

  it("names a bad row of either set, or keeps it as NaN", function()
    local x, y = alike(1, 11, 1), alike(4501, 11, 2)
    y:rows(3, 3):fill(0 / 0)
    fails(function() encoder_of(real, 11):gram(x, y) end, "y", "row 3", "NaN")
    fails(function() encoder_of(real, 11):gram(y, x) end, "x", "row 3", "NaN")
    fails(function() encoder_of(real, 11):gram(y:rows(3, 3), y:rows(4, 9)) end, "x", "row 1", "NaN")
    for j, entry in ipairs(encoder_of(real, 11, nil, "nan"):gram(x, y):totable()[1]) do
      assert.equal(j == 3, entry ~= entry)
    end
  end)
end)

support.other_paths("one row against a set on other hardware", "measure/one_row_spec.lua", 14)
