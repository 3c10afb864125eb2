-- The amplitude kernels against the definition, at every size where they change their ways.

local qdp = require "qdp"
local reference = require "kernels.reference"
local support = require "support"

local DTYPES = { "complex64", "complex128" }
-- One of each way in which a GPU holds values.
local HELD = { "float32", "float64", "complex64", "complex128" }
local OTHERS = { "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
  "bfloat16" }
-- One size for each path: short rows, a warp, a block, a cluster, two passes.
local PATHS = { 3, 9, 12, 16, 19 }

-- Enough rows for several blocks or tiles, with the last one not full.
local function rows_for(qubits)
  if qubits > 12 then return qubits > 17 and 1 or 2 end
  return 2 ^ (12 - qubits) + 1
end

support.each_device("amplitude", function(device)
  local function spec_of(qubits, dtype, pad, bad_rows)
    return { encoding = "amplitude", qubits = qubits, dtype = dtype, pad = pad, bad_rows = bad_rows, device = device }
  end

  local function check(data, qubits, dtype, pad)
    reference.assert_amplitude(data, reference.encode(data, spec_of(qubits, dtype, pad)), pad)
  end

  for qubits = 1, device.name == "cpu" and 21 or 23 do
    it(("equals the definition at %d qubits #paths%s"):format(qubits, qubits > 19 and " #large" or ""), function()
      math.randomseed(qubits)
      local size = 2 ^ qubits
      for i, input in ipairs(HELD) do
        if qubits <= 19 or i % 2 == qubits % 2 then
          local full, other = DTYPES[(qubits + i) % 2 + 1], DTYPES[(qubits + i + 1) % 2 + 1]
          check(reference.random(rows_for(qubits), size, input, device, i), qubits, full)
          check(reference.random(rows_for(qubits), math.random(size - 1), input, device, i), qubits, other, i % 3 / 4)
        end
      end
    end)
  end

  it("takes every width #paths", function()
    for width = 1, 64 do check(reference.random(5, width, "float32", device, width), 6, DTYPES[width % 2 + 1], 0.5) end
    for _, width in ipairs { 1, 2, 255, 257, 784, 8191, 8193, 32767, 32769 } do
      check(reference.random(2, width, "float32", device, width), 16, "complex64", width % 3)
    end
    check(reference.random(2, 3, "float64", device, 1), 19, "complex128", -0.1)
  end)

  for _, input in ipairs(OTHERS) do
    it("reads " .. input .. " #paths", function()
      for i, qubits in ipairs { 3, 10 } do
        check(reference.random(rows_for(qubits), 2 ^ qubits - 1, input, device, i), qubits, DTYPES[i])
      end
    end)
  end

  -- On a GPU the two passes of many rows share a launch.
  it("gives many long rows the bits that each has alone #large", function()
    for _, case in ipairs {
      { 19, 2 ^ 19, 24, "float32", "complex64" }, { 19, 300001, 30, "float32", "complex64" },
      { 18, 200001, 35, "float64", "complex128" }, { 21, 2 ^ 21 - 5, 5, "float32", "complex64" },
    } do
      local qubits, width, rows, input, dtype = unpack(case)
      local x = qdp.random({ rows, width }, { seed = width, dtype = input, device = device })
      local states = qdp.encode(x, spec_of(qubits, dtype, 0.01))
      for _, row in ipairs { 1, 2, math.min(17, rows - 1), rows } do
        local alone = qdp.encode(x:rows(row, row), spec_of(qubits, dtype, 0.01))
        support.assert_same_bytes(alone, states:rows(row, row))
      end
      x:rows(rows - 1, rows - 1):columns(width, width):fill(0 / 0)
      support.assert_fails(function() qdp.encode(x, spec_of(qubits, dtype)) end, "row " .. rows - 1, "NaN")
    end
  end)

  it("reads narrow and wide integers in two passes", function()
    check(reference.random(1, 2 ^ 18 + 1, "uint8", device, 1), 19, "complex64")
    check(reference.random(1, 2 ^ 18 + 1, "int32", device, 1), 19, "complex64")
  end)

  it("reads the extremes of each integer type", function()
    for _, input in ipairs { "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64" } do
      local bits, signed = tonumber(input:match("%d+")), not input:find("^u")
      local top = 2 ^ (signed and bits - 1 or bits) * (1 - 2 ^ -7)
      check(qdp.buffer({ { top, signed and -top or 1, 3 } }, { dtype = input, device = device }), 2, "complex128")
    end
  end)

  it("is right where the CPU's stores bypass the cache #large", function()
    for _, qubits in ipairs { 1, 5, 10, 16 } do
      check(reference.random(2 ^ (20 - qubits) + 1, 2 ^ qubits - 1, "float32", device, 1), qubits, "complex128", 1)
    end
    check(reference.random(2 ^ 17 + 1, 16, "float32", device, 1), 4, "complex64")
    local data = reference.random(33, 2 ^ 16 - 600, "float32", device, 1)
    reference.set(data, 7, 1, math.huge)
    local states = reference.encode(data, spec_of(16, "complex64", 0.5, "nan"))
    reference.assert_amplitude(data, states, 0.5, { [7] = true })
    support.assert_same_bytes(qdp.encode(data:rows(33, 33), spec_of(16, "complex64", 0.5)), states:rows(33, 33))
  end)

  it("takes huge, tiny and bad rows among the shortest full ones #paths", function()
    for qubits = 1, 6 do
      local data = reference.random(9, 2 ^ qubits, "float64", device, qubits)
      data:rows(2, 2):fill(1e-200)
      reference.set(data, 4, 2, -1e300)
      reference.set(data, 5, 1, 0 / 0)
      data:rows(8, 8):fill(0)
      local states = reference.encode(data, spec_of(qubits, "complex64", 1e300, "nan"))
      assert.same({ 5, 8 }, states:bad_rows())
      reference.assert_amplitude(data, states, 1e300, { [5] = true, [8] = true })
    end
  end)

  for _, qubits in ipairs(PATHS) do
    local size = 2 ^ qubits
    local width = qubits < 19 and size - 3 or 2 ^ 17 + 5

    it(("covers the range of its input at %d qubits #paths"):format(qubits), function()
      local ranges = {
        float64 = { 1e-320, 1e-200, 1e200, 1.7e308 },
        float32 = { 1e-42, 3e38 },
        complex128 = { 1e-310, 1e300 },
      }
      for input, magnitudes in pairs(ranges) do
        local data = qdp.empty({ #magnitudes, width }, { dtype = input, device = device })
        for row, high in ipairs(magnitudes) do
          data:rows(row, row):copy_from(qdp.random({ 1, width }, { dtype = input, seed = row, high = high }))
        end
        check(data, qubits, "complex128")
      end
    end)

    it(("joins parts of very different sizes at %d qubits"):format(qubits), function()
      local data = qdp.zeros({ 3, width }, { device = device })
      for row, values in ipairs { { 0, 1e-300 }, { 1e-300, 1e300 }, { 2 ^ 299, 2 ^ 301 } } do
        reference.set(data, row, 1, values[1])
        reference.set(data, row, width, values[2])
      end
      check(data, qubits, "complex128")
      check(qdp.zeros({ 1, width }, { dtype = "float32", device = device }), qubits, "complex64", 1e-200)
      check(reference.random(1, width, "float32", device, 1), qubits, "complex64", -1e300)
    end)

    it(("fills bad rows with NaN and spares their neighbours at %d qubits #paths"):format(qubits), function()
      local data = reference.random(5, width, qubits % 2 == 0 and "float32" or "float64", device, 1)
      reference.set(data, 2, width, 0 / 0)
      reference.set(data, 3, 1, -math.huge)
      data:rows(5, 5):fill(0)
      local states = reference.encode(data, spec_of(qubits, "complex64", 0, "nan"))
      assert.same({ 2, 3, 5 }, states:bad_rows())
      reference.assert_amplitude(data, states, 0, { [2] = true, [3] = true, [5] = true })
    end)

    it(("names the first bad row and its cause at %d qubits"):format(qubits), function()
      for _, input in ipairs { "float32", "float64" } do
        local data = reference.random(3, width, input, device, 1)
        local function encode() qdp.encode(data, spec_of(qubits)) end
        data:rows(3, 3):fill(0)
        support.assert_fails(encode, "row 3", "zero")
        reference.set(data, 2, 1, math.huge)
        support.assert_fails(encode, "row 2", "infinit")
        reference.set(data, 2, width, 0 / 0)
        support.assert_fails(encode, "row 2", "NaN")
      end
    end)
  end
end)

support.other_paths("the kernels' other paths", "kernels", 41)
