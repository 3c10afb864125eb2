-- The kernels behind the overlaps of states, at the edges of their blocks, stages and parts.

local qdp = require "qdp"
local support = require "support"
local reference = dofile(support.root .. "/tests/spec/measure/reference.lua")

local close, fails = support.assert_close, support.assert_fails
local BOUND = { complex64 = 2e-5, complex128 = 1e-12 }

-- Rows that are all rather alike, so that their overlaps are large and errors show.
local function alike(rows, width, seed, dtype)
  return qdp.random({ rows, width }, { seed = seed, low = -0.3, high = 1, dtype = dtype or "complex128" })
end

-- The CPU's result in complex128, which gram_spec.lua checks against the definition.
local function exact(x, y)
  return qdp.encoder { encoding = "amplitude", dtype = "complex128", device = "cpu" }:gram(x, y)
end

local function largest_error(expected, actual)
  local most, wanted = 0, support.values(expected)
  for i, value in ipairs(support.values(actual)) do most = math.max(most, math.abs(value - wanted[i])) end
  return most
end

support.each_device("inner products", function(device)
  local function amplitude(dtype) return qdp.encoder { encoding = "amplitude", dtype = dtype, device = device } end

  for dtype, bound in pairs(BOUND) do
    for _, shape in ipairs {
      { 1, 1, 2 }, { 1, 9, 4099 }, { 7, 1, 33 }, { 4, 37, 70 }, { 8, 7, 2049 }, { 1, 2, 70001 },
      { 5, 9, 2 }, { 9, 33, 17 }, { 17, 12, 40000 }, { 65, 40, 3001 }, { 129, 131, 2100 }, { 1030, 1100, 19 },
      { 256, 260, 65 }, { 257, 256, 2222 }, { 8, 70, 4500 }, { 70, 9, 300 },
      { 24, 300, 4500 }, { 700, 30, 130 }, { 160, 330, 1100 }, { 97, 353, 1100 },
      { 128, 81, 1100 }, { 200, 640, 90 }, { 17, 1000, 70 }, { 4, 20, 9000 }, { 2000, 130, 40 },
      { 640, 150, 1100 }, { 72, 1000, 200 }, { 72, 90, 9000 }, { 200, 200, 1100 }, { 66, 196, 1100 },
      { 20, 91, 9000 }, { 170, 31, 4500 },
    } do
      local rows, columns, width = unpack(shape)
      it(("are right for %d x %d rows of %d #paths, %s"):format(rows, columns, width, dtype), function()
        for _, input in ipairs { "complex128", "float64" } do
          local x, y = alike(rows, width, 1, input), alike(columns, width, 2, input)
          local out = reference.poisoned(device, { rows, columns }, dtype)
          close(exact(x, y), amplitude(dtype):gram(x, y, { out = out }), bound)
          out = reference.poisoned(device, { columns, columns }, dtype)
          close(exact(y), amplitude(dtype):gram(y, nil, { out = out }), bound)
          if input == "complex128" then
            local a, b = amplitude(dtype):encode(x), amplitude(dtype):encode(y)
            out = reference.poisoned(device, { rows, columns }, dtype)
            close(exact(x, y), qdp.fidelity(a, b, { out = out }), bound)
          end
        end
      end)
    end

    -- Equal terms round the same way at every addition.
    it("do not drift where all amplitudes are equal #large, " .. dtype, function()
      local x = qdp.zeros({ 1200, 5000 }, { dtype = "complex128" }):fill(0.7)
      close(qdp.zeros({ 1200, 1200 }):fill(1), amplitude(dtype):gram(x, x:rows(1, 1200)), bound / 4)
    end)

    -- After the large term, each small one is about half a unit in the sum's last place.
    it("do not lose the many small amplitudes of a peaked state, " .. dtype, function()
      local small = dtype == "complex64" and 1.7e-4 or 1e-8
      for _, rows in ipairs { 9, 40 } do
        local x = qdp.zeros({ rows, 40000 }, { dtype = "float64" }):fill(small)
        x:columns(1, 1):fill(1)
        local matrix = amplitude(dtype):gram(x, x:rows(1, rows - 1))
        close(qdp.zeros({ rows, rows - 1 }):fill(1), matrix, bound)
        local states = amplitude(dtype):encode(x)
        close(qdp.zeros({ rows, rows - 1 }):fill(1), qdp.fidelity(states, states:rows(1, rows - 1)), bound)
      end
    end)

    it("keep a row of NaN to its own entries, " .. dtype, function()
      local x = alike(40, 300, 1, "float64")
      x:rows(34, 34):fill(0 / 0)
      local spec = { encoding = "amplitude", dtype = dtype, device = device, bad_rows = "nan" }
      for _, matrix in ipairs { qdp.encoder(spec):gram(x), qdp.fidelity(qdp.encoder(spec):encode(x)) } do
        for i, row in ipairs(matrix:totable()) do
          for j, entry in ipairs(row) do assert.equal(i == 34 or j == 34, entry ~= entry) end
        end
      end
    end)

    it("write a view of a larger matrix, and nothing beside it, " .. dtype, function()
      local x, frame = alike(70, 9, 1), reference.poisoned(device, { 72, 75 }, dtype)
      amplitude(dtype):gram(x, nil, { out = frame:rows(2, 71):columns(3, 72) })
      close(exact(x), frame:rows(2, 71):columns(3, 72), bound)
      local written = 0
      for _, value in ipairs(support.values(frame)) do written = written + (value == value and 1 or 0) end
      assert.equal(70 * 70, written)
    end)

    it("stay within a tolerance of 1e-3, on flat states and on peaked ones #paths, " .. dtype, function()
      local flat, peaked = alike(260, 70, 1), qdp.random({ 300, 70 }, { seed = 2, high = 0.01, dtype = "complex128" })
      peaked:columns(1, 2):copy_from(alike(300, 2, 3))
      for _, x in ipairs { flat, peaked } do
        local rough = amplitude(dtype):gram(x, nil, { tolerance = 1e-3 })
        close(exact(x), rough, 1e-3)
        assert.equal(1, rough:get(200, 200))
        close(exact(x), qdp.fidelity(amplitude(dtype):encode(x), nil, { tolerance = 1e-3 }), 1e-3)
        close(exact(x), amplitude(dtype):gram(x, nil, { tolerance = 9e-4 }), bound)
        if device.name ~= "cpu" then assert.is_true(largest_error(exact(x), rough) > 2e-6) end
      end
      for _, long in ipairs { alike(260, 1100, 4), alike(260, 2201, 5, "float64") } do
        close(exact(long), amplitude(dtype):gram(long, nil, { tolerance = 1e-3 }), 1e-3)
      end
      close(exact(flat, peaked), amplitude(dtype):gram(flat, peaked, { tolerance = 0.1 }), 1e-3)
    end)
  end

  it("scale with states of any norm", function()
    local x = alike(260, 64, 1, "complex64")
    x:rows(2, 2):copy_from(qdp.random({ 1, 64 }, { seed = 2, high = 1e6, dtype = "complex64" }))
    x:rows(3, 3):copy_from(qdp.random({ 1, 64 }, { seed = 3, high = 1e-7, dtype = "complex64" }))
    x:rows(4, 4):fill(0)
    local wanted = reference.fidelity(x:rows(1, 4), x:rows(1, 4))
    for _, case in ipairs { { 260, 2e-5 }, { 260, 1e-3 }, { 12, 2e-5 }, { 60, 2e-5 } } do
      local rows, tolerance = unpack(case)
      local matrix = qdp.fidelity(x:rows(1, rows):to(device), nil, { tolerance = tolerance })
      for i = 1, 4 do
        for j = 1, 4 do close(wanted[i][j], matrix:get(i, j), tolerance * math.sqrt(wanted[i][i] * wanted[j][j])) end
      end
    end
  end)

  it("take states at an odd address", function()
    local flat = alike(1, 12 * 32 + 1, 1, "complex64"):to(device):reshape { -1 }
    local states = flat:rows(2, #flat):reshape { 12, 32 }
    close(reference.fidelity(states, states), qdp.fidelity(states), 1e-3)
  end)

  it("refuse a tolerance that the dtype cannot keep", function()
    local x = alike(2, 4, 1)
    fails(function() amplitude("complex64"):gram(x, nil, { tolerance = 1e-6 }) end, "`tolerance`", "use complex128")
    close(exact(x), amplitude("complex128"):gram(x, nil, { tolerance = 1e-6 }), 1e-12)
    fails(function() qdp.fidelity(x, nil, { tolerance = 1e-13 }) end, "`tolerance` must be at least")
    fails(function() qdp.fidelity(x, alike(2, 4, 2, "complex64"), { tolerance = 1e-9 }) end, "use complex128")
    for _, tolerance in ipairs { 0, -1, 0 / 0, math.huge } do
      fails(function() qdp.fidelity(x, nil, { tolerance = tolerance }) end, "tolerance", "finite number above 0")
    end
  end)
end)

-- One block of each shape. Its parts take stripes of 128 amplitudes in turn, and the last is short.
support.on_gpu("a few long states in complex128", function(device)
  local function gram(...)
    return qdp.encoder { encoding = "amplitude", dtype = "complex128", device = device }:gram(...)
  end

  for _, shape in ipairs {
    { 3, 5, 500001 }, { 17, 2, 270337 }, { 9, 33, 2 ^ 18 }, { 65, 2, 240001 }, { 4, 100, 120001 },
  } do
    it(("are right for %d x %d rows of %d"):format(unpack(shape)), function()
      local x, y = alike(shape[1], shape[3], 1, "complex64"), alike(shape[2], shape[3], 2, "complex64")
      close(exact(x, y), gram(x, y, { out = reference.poisoned(device, { #x, #y }, "complex128") }), 1e-12)
      close(exact(x), gram(x), 1e-12)
    end)
  end

  it("are right against several blocks of rows #large", function()
    local x, y = alike(17, 1000003, 1, "float32"), alike(259, 1000003, 2, "float32")
    for _, rows in ipairs { 131, 259 } do close(exact(x, y:rows(1, rows)), gram(x, y:rows(1, rows)), 1e-12) end
  end)

  it("have the same bits in small tiles", function()
    local x, y = alike(40, 2 ^ 18, 1, "float32"):to(device), alike(20, 2 ^ 18, 2, "float32"):to(device)
    local whole = gram(x, y)
    finally(function() device:set_memory_limit(0) end)
    device:set_memory_limit(support.settled_stats(device).live_bytes + 96 * 2 ^ 20)
    support.assert_same_bytes(whole, gram(x, y))
  end)
end)

support.other_paths("inner products on other hardware", "measure/inner_products_spec.lua", 30)
