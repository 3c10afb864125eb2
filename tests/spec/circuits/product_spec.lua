-- The product-state kernels: every size at which they change, and every kind of input.

local ffi = require "ffi"
local qdp = require "qdp"
local reference = require "support.reference"
local support = require "support"

local DTYPES = { "complex64", "complex128" }

local DL_TENSOR = ffi.typeof [[struct {
  void *data;
  int32_t device[2], ndim, dtype;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} *]]

local function angles(rows, width, device)
  return qdp.random({ rows, width }, { seed = rows + width, low = -4, high = 4, device = device })
end

local function bytes_of(buffer)
  local host = buffer:to("cpu")
  local bytes = ffi.string(host:pointer(), host.nbytes)
  host:free()
  return bytes
end

local function dense_angle(c, x)
  for q = 0, c.qubits - 1 do
    c:ry(q, 2 * x[2 * q + 1])
    c:p(q, x[2 * q + 2])
  end
end

-- Checks a few amplitudes of a row of `angle` against their closed form, the last among them.
local function assert_angle_samples(states, row, x)
  local last = 2 ^ #x - 1
  for _, index in ipairs { 0, 1, math.floor(last / 3), math.floor(last / 2), math.floor(last * 0.9), last } do
    local expected = 1
    for q = 1, #x do expected = expected * (math.floor(index / 2 ^ (q - 1)) % 2 == 1 and math.sin or math.cos)(x[q]) end
    local real, imag = states:get(row, index + 1)
    assert.near(expected, real, math.abs(expected) * 1e-5)
    assert.equal(0, imag)
  end
end

local function check_last_row(device, rows, qubits, dtype)
  local data = qdp.random({ rows, qubits }, { seed = qubits, low = 0.4, high = 1.1 })
  local encoder = qdp.encoder { encoding = "angle", qubits = qubits, dtype = dtype, device = device }
  local states = reference.encode_poisoned(encoder, data)
  assert_angle_samples(states, rows, data:rows(rows, rows):totable()[1])
  states:free()
end

support.each_device("a product state", function(device)
  it("is right at each size from 1 to 17 qubits #paths", function()
    for qubits = 1, 17 do
      local rows = angles(qubits <= 10 and 19 or 2, 2 * qubits):totable()
      reference.assert_circuit(dense_angle, { qubits = qubits, device = device }, rows, qubits .. " qubits")
    end
  end)

  it("has the same bits in a batch of any size, and writes nothing past its rows #paths", function()
    for _, dtype in ipairs(DTYPES) do
      for _, qubits in ipairs { 1, 2, 3, 4, 5, 6, 7, 9, 11, 12, 15, 16 } do
        local count = math.max(2 ^ (17 - qubits), 4) + 3
        local encoder = qdp.encoder { encoding = "qiskit.z", qubits = qubits, dtype = dtype, device = device }
        local data = angles(count, qubits, device)
        local whole = reference.encode_poisoned(encoder, data)
        for _, part in ipairs { { 1, 1 }, { count, count }, { 2, 4 }, { 3, count - 1 } } do
          local rows = part[2] - part[1] + 1
          local out = qdp.zeros({ rows + 1, 2 ^ qubits }, { dtype = dtype, device = device })
          encoder:encode(data:rows(part[1], part[2]), { out = out:rows(1, rows) })
          local expected = bytes_of(whole:rows(part[1], part[2])) .. ("\0"):rep(out.nbytes / (rows + 1))
          assert(expected == bytes_of(out), ("%s, %d qubits, rows %d to %d"):format(dtype, qubits, part[1], part[2]))
        end
      end
    end
  end)

  it("has the same bits in a batch that fills the device #large", function()
    for _, qubits in ipairs { 1, 3, 4, 6, 8, 10, 13 } do
      local count = 2 ^ ((device.name == "cpu" and 21 or 24) - qubits) + 5
      local encoder = qdp.encoder { encoding = "dense-angle", qubits = qubits, device = device }
      local data = qdp.random({ count, 2 * qubits }, { seed = 3, dtype = "float32", device = device })
      local whole = reference.encode_poisoned(encoder, data)
      for _, first in ipairs { 1, 61, count - 150 } do
        local part = encoder:encode(data:rows(first, first + 150))
        assert(bytes_of(part) == bytes_of(whole:rows(first, first + 150)), qubits .. " qubits")
      end
    end
  end)

  it("has the same bits in a large output that starts off a cache line #paths", function()
    for _, qubits in ipairs { 2, 3, 4, 7 } do
      local count = 2 ^ (21 - qubits) + 3 -- enough for stores that bypass the CPU's cache
      local encoder = qdp.encoder { encoding = "phase", qubits = qubits, device = device }
      local data, amplitudes = angles(count, qubits, device), count * 2 ^ qubits
      local whole = qdp.zeros({ amplitudes + 4, 1 }, { dtype = "complex64", device = device })
      local out = whole:rows(3, amplitudes + 2):reshape { count, 2 ^ qubits }
      support.assert_same_bytes(encoder:encode(data), encoder:encode(data, { out = out }))
      support.assert_close({ 0, 0, 0, 0 }, whole:take { 1, 2, amplitudes + 3, amplitudes + 4 })
    end
  end)

  it("reads every real dtype #paths", function()
    local encoder = qdp.encoder { encoding = "phase", qubits = 3, dtype = "complex128", device = device }
    local values = qdp.random({ 21, 3 }, { seed = 5, low = 0, high = 100 })
    for dtype in ("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32"):gmatch("%S+") do
      local data = values:astype(dtype)
      support.assert_close(encoder:encode(data:astype("float64")), encoder:encode(data:to(device)))
    end
  end)

  it("reads a view that starts one element in and skips others", function()
    local encoder = qdp.encoder { encoding = "dense-angle", qubits = 2, device = device }
    for _, dtype in ipairs { "float32", "float64", "float16" } do
      local view = angles(40, 7, device):astype(dtype):rows(2, 38):columns(2, 5)
      support.assert_close(encoder:encode(view:totable()), encoder:encode(view))
    end
  end)

  it("reads a transposed view, and one that runs backwards #paths", function()
    local encoder = qdp.encoder { encoding = "dense-angle", qubits = 3, device = device }
    for _, dtype in ipairs { "float32", "float64" } do
      for _, layout in ipairs { { first = 0, 1, 6 }, { first = 35, -6, -1 } } do
        local pointer = angles(6, 6, device):astype(dtype):to_dlpack { legacy = true }
        local tensor = ffi.cast(DL_TENSOR, pointer)
        tensor.strides[0], tensor.strides[1] = layout[1], layout[2]
        tensor.byte_offset = layout.first * (dtype == "float32" and 4 or 8)
        local view = qdp.from_dlpack(pointer)
        support.assert_close(encoder:encode(view:totable()), encoder:encode(view))
      end
    end
  end)

  it("is right where rotations of every kind share an angle #paths", function()
    reference.assert_circuit(function(c, x)
      for q, angle in pairs { [0] = x[1], 0.3 * x[2] + 1 } do
        for gate in ("h ry rx p h p ry h rz h rx"):gmatch("%S+") do
          if gate == "h" then c:h(q) else c[gate](c, q, angle) end
        end
      end
    end, { qubits = 2, device = device }, angles(5, 2):totable())
  end)

  it("is right on a few qubits with equal gates, their own features and their own weights #paths", function()
    for qubits = 1, 7 do
      for _, gates in ipairs { "rx", "h rz", "ry s p", "h p h rx t ry" } do
        reference.assert_circuit(function(c, x)
          for q = 0, qubits - 1 do
            local feature = qubits - q
            for gate in gates:gmatch("%S+") do
              if #gate == 1 and gate ~= "p" then
                c[gate](c, q)
              else
                c[gate](c, q, (0.5 + q) * x[feature])
                feature = feature % qubits + 1
              end
            end
          end
        end, { qubits = qubits, device = device }, angles(70, qubits):totable(), qubits .. " qubits, " .. gates)
      end
    end
  end)

  it("is right on a few qubits of which one has other gates #paths", function()
    for _, gates in ipairs { "h rx s", "h ry t", "x ry s", "h ry", "h ry s rz" } do
      reference.assert_circuit(function(c, x)
        for q = 0, 2 do
          for gate in (q == 2 and gates or "h ry s"):gmatch("%S+") do
            if #gate == 1 then c[gate](c, q) else c[gate](c, q, x[q + 1]) end
          end
        end
      end, { qubits = 3, device = device }, angles(5, 3):totable(), gates)
    end
  end)

  it("has the same bits from any dtype and layout on a few qubits #paths", function()
    for qubits = 1, 7 do
      local encoder = qdp.encoder { encoding = "dense-angle", qubits = qubits, device = device }
      local wide = qdp.random({ 333, 2 * qubits + 1 }, { seed = qubits, high = 100, dtype = "uint8", device = device })
      local expected = encoder:encode(wide:columns(2, 2 * qubits + 1):astype("float32"))
      for dtype in ("uint8 int16 int32 int64 float16 bfloat16 float32 float64"):gmatch("%S+") do
        support.assert_same_bytes(expected, encoder:encode(wide:columns(2, 2 * qubits + 1):astype(dtype)))
        support.assert_same_bytes(expected, encoder:encode(wide:astype(dtype):columns(2, 2 * qubits + 1)))
      end
    end
  end)

  it("spoils only its own row with a bad feature in any place on a few qubits #paths", function()
    for qubits = 1, 7 do
      local encoder = qdp.encoder { encoding = "dense-angle", qubits = qubits, bad_rows = "nan", device = device }
      local rows, bad, good = angles(150, 2 * qubits):totable(), {}, {}
      rows[2][1] = 1e15
      local clean = encoder:encode(rows)
      for row = 1, #rows do table.insert(row % 3 == 0 and bad or good, row) end
      for i, row in ipairs(bad) do rows[row][i % (2 * qubits) + 1] = i % 5 == 0 and math.huge or 0 / 0 end
      local states = encoder:encode(rows)
      assert.same(bad, states:bad_rows())
      support.assert_same_bytes(clean:take(good), states:take(good))
      local real, imag = support.values(states:take(bad))
      for i = 1, #real do assert(real[i] ~= real[i] and imag[i] ~= imag[i], qubits .. " qubits") end
    end
  end)

  it("is right with long folds, long formulas and wide rows", function()
    local function circuit(c, x)
      local sum = 0
      for i = 1, #x do sum = sum + x[i] / i end
      for _ = 1, 100 do c:rx(0, x[1]) end
      c:ry(2, sum)
      c:h(7)
      c:rz(7, qdp.math.tanh(x[#x]))
    end
    reference.assert_circuit(circuit, { qubits = 9, device = device }, angles(3, 500):totable())
  end)

  it("keeps to its bound when all features are equal, so that roundings add up", function()
    local rows = {}
    for row = 1, 12 do rows[row] = { row * 0.37 } end
    for _, length in ipairs { 16, 33 } do
      reference.assert_circuit(function(c, x)
        for i = 1, length do c:ry(i % 2, x[1]) end
      end, { qubits = 2, device = device }, rows)
    end
  end)

  it("is right for a large angle #paths", function()
    local states = qdp.encode({ 1e6 }, { encoding = "pennylane.angle", rotation = "Y", device = device })
    support.assert_close({ -0.984061006, 0.177831202 }, states, 2e-7)
    local huge = qdp.encode({ 1e15 }, { encoding = "angle", dtype = "complex128", device = device })
    support.assert_close({ math.cos(1e15), math.sin(1e15) }, huge, 1e-14)
  end)

  it("is right for a large angle among small ones and NaN #paths", function()
    for i, dtype in ipairs(DTYPES) do
      local encoder = qdp.encoder { encoding = "angle", qubits = 1, dtype = dtype, bad_rows = "nan", device = device }
      for _, bad in ipairs { 2, 3, 5, 9, 17, 33 } do -- beside the first row, and in its lane of each later vector
        local rows = angles(70, 1):totable()
        rows[1], rows[bad] = { 1e15 }, { 0 / 0 }
        local states = encoder:encode(rows)
        assert.same({ bad }, states:bad_rows())
        for _, row in ipairs { 1, 4, 70 } do
          local x = rows[row][1]
          support.assert_close({ math.cos(x), math.sin(x) }, states:rows(row, row), i == 1 and 2e-7 or 1e-14)
        end
      end
    end
  end)

  it("is exact for pennylane.basis", function()
    local states = qdp.encode({ 1, 0, 1 }, { encoding = "pennylane.basis", device = device })
    support.assert_close({ 0, 0, 0, 0, 0, 1, 0, 0 }, states)
  end)

  it("has a right last amplitude with 70,000 rows", function()
    check_last_row(device, 70000, 3, "complex64")
  end)

  it("has a right last amplitude from 18 to 22 qubits #large", function()
    for qubits = 18, 22 do check_last_row(device, 2, qubits, DTYPES[qubits % 2 + 1]) end
  end)

  for _, qubits in ipairs { 2, 7, 16 } do
    it(("names the first bad row and its cause on %d qubits"):format(qubits), function()
      local encoder = qdp.encoder { encoding = "angle", qubits = qubits, device = device }
      for value, cause in pairs { nan = "NaN", inf = "infinit" } do
        local rows = angles(4, qubits):totable()
        rows[2][qubits], rows[4][1] = value == "nan" and 0 / 0 or -math.huge, 0 / 0
        support.assert_fails(function() encoder:encode(rows) end, "row 2", cause)
      end
    end)

    it(("fills bad rows with NaN and lists them on %d qubits #paths"):format(qubits), function()
      local rows = angles(4, qubits):totable()
      local encoder = qdp.encoder { encoding = "angle", qubits = qubits, bad_rows = "nan", device = device }
      local clean = encoder:encode(rows)
      rows[2][qubits], rows[4][1] = 0 / 0, math.huge
      local states = encoder:encode(rows)
      assert.same({ 2, 4 }, states:bad_rows())
      for _, row in ipairs { 1, 3 } do assert(bytes_of(clean:rows(row, row)) == bytes_of(states:rows(row, row))) end
      local real, imag = support.values(states:take { 2, 4 })
      for i = 1, #real do
        if real[i] == real[i] or imag[i] == imag[i] then error("amplitude " .. i .. " of the bad rows is not NaN") end
      end
    end)
  end

  it("refuses a NaN in a feature that no gate reads #paths", function()
    local spec = { encoding = function(c, x) c:rx(0, x[1]) end, qubits = 2, device = device }
    support.assert_fails(function() qdp.encode({ { 1, 2, 3, 4, 5 }, { 1, 2, 3, 4, 0 / 0 } }, spec) end, "row 2", "NaN")
  end)

  it("refuses a row whose angle is not finite", function()
    local spec = { encoding = function(c, x) c:rx(qdp.math.log(x[1])) end, qubits = 2, device = device }
    support.assert_fails(function() qdp.encode({ { 1 }, { 2 }, { -1 } }, spec) end, "row 3", "angle")
  end)

  it("refuses a value of pennylane.basis that is not a bit", function()
    for _, value in ipairs { 2, 0.5, -1, 5e-324 } do
      support.assert_fails(function()
        qdp.encode({ { 0, 1 }, { 1, value } }, { encoding = "pennylane.basis", device = device })
      end, "row 2")
    end
  end)
end)

support.on_gpu("a huge product state #large #exclusive", function(device)
  local function with_memory(gibibytes, title, body)
    it(title, function()
      collectgarbage()
      device:trim()
      if device:stats().free_bytes < (gibibytes + 1) * 2 ^ 30 then return pending("the card is too small") end
      body()
      device:trim()
    end)
  end

  with_memory(16, "has a right last amplitude from 23 to 30 qubits", function()
    for qubits = 23, 30 do check_last_row(device, 1, qubits, DTYPES[qubits % 2 + 1]) end
  end)
  with_memory(33, "has one with 4,097 rows of 20 qubits", function() check_last_row(device, 4097, 20, "complex64") end)
  with_memory(32, "has one on 32 qubits", function() check_last_row(device, 1, 32, "complex64") end)
end)

support.other_paths("the product kernels' other paths", "circuits/product_spec.lua", 16)
