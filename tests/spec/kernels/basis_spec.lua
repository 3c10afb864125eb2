local qdp = require "qdp"
local reference = require "kernels.reference"
local support = require "support"

support.each_device("basis", function(device)
  local function spec_of(qubits, dtype, bad_rows)
    return { encoding = "basis", qubits = qubits, dtype = dtype, bad_rows = bad_rows, device = device }
  end

  -- Random indices, of which the first is the highest and the second is 0.
  local function indices(rows, qubits)
    local data = qdp.random({ rows, 1 }, { dtype = "int64", seed = qubits, high = 2 ^ qubits, device = device })
    reference.set(data, 1, 1, 2 ^ qubits - 1)
    reference.set(data, 2, 1, 0)
    return data
  end

  for qubits = 1, 18 do
    it(("equals the definition at %d qubits"):format(qubits), function()
      local data = indices(math.ceil(2 ^ (13 - qubits)) + 2, qubits)
      for _, dtype in ipairs { "complex64", "complex128" } do
        reference.assert_basis(data, reference.encode(data, spec_of(qubits, dtype)))
      end
    end)
  end

  it("is right where the CPU's stores bypass the cache #large", function()
    for _, qubits in ipairs { 1, 7, 20 } do
      local data = indices(2 ^ (21 - qubits) + 1, qubits)
      reference.assert_basis(data, reference.encode(data, spec_of(qubits)))
    end
  end)

  it("reads every real dtype, and a column of a matrix", function()
    for _, input in ipairs { "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
      "float16", "bfloat16", "float32", "float64" } do
      local matrix = qdp.random({ 70, 3 }, { dtype = "int64", seed = 1, high = 32, device = device }):astype(input)
      local data = matrix:columns(2, 2)
      reference.assert_basis(data, reference.encode(data, spec_of(5)))
    end
  end)

  it("takes one index a row from a flat list, 0 and the highest included", function()
    local states = qdp.encode({ 0, 7, -0.0 }, spec_of(3))
    support.assert_close({ { 1, 0, 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0, 0, 0, 0, 1 }, { 1, 0, 0, 0, 0, 0, 0, 0 } }, states)
  end)

  it("names the row and the cause of a bad index", function()
    for _, case in ipairs { { 8, "large" }, { 1e300, "large" }, { -1, "negative" }, { 1.5, "fractional" },
      { 0 / 0, "NaN" }, { math.huge, "infinit" }, { -math.huge, "infinit" } } do
      support.assert_fails(function() qdp.encode({ 0, case[1], 9 }, spec_of(3)) end, "row 2", case[2])
    end
    local wraps_to_one = qdp.buffer({ 2 ^ 32 + 1 }, { dtype = "uint64" })
    support.assert_fails(function() qdp.encode(wraps_to_one, spec_of(3)) end, "row 1", "large")
  end)

  it("fills bad rows with NaN and spares their neighbours", function()
    for _, qubits in ipairs { 1, 6, 13 } do
      for _, dtype in ipairs { "complex64", "complex128" } do
        local data = qdp.buffer({ 1, -1, 0, 2 ^ qubits, 0.5 }, { device = device })
        local states = reference.encode(data, spec_of(qubits, dtype, "nan"))
        assert.same({ 2, 4, 5 }, states:bad_rows())
        reference.assert_basis(data, states, { [2] = true, [4] = true, [5] = true })
      end
    end
  end)

  it("does so for whole numbers whose low bits are a good index", function()
    for _, qubits in ipairs { 1, 4, 8, 9 } do
      for _, bad in ipairs { -1, 2 ^ qubits, 2 ^ 40 + 1, -2 ^ 63 } do
        local data = indices(300, qubits)
        reference.set(data, 299, 1, bad)
        local states = reference.encode(data, spec_of(qubits, "complex64", "nan"))
        assert.same({ 299 }, states:bad_rows())
        reference.assert_basis(data, states, { [299] = true })
      end
    end
  end)
end)
