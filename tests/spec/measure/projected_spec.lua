-- The projected kernel, against its definition.
local qdp = require "qdp"
local support = require "support"

local close, same, fails = support.assert_close, support.assert_same_bytes, support.assert_fails
local PROJECTED = { kernel = "projected" }

local function gaussian(a, b, gamma)
  local left, right, matrix = a:reshape { #a, -1 }:totable(), b:reshape { #b, -1 }:totable(), {}
  for i, u in ipairs(left) do
    matrix[i] = {}
    for j, v in ipairs(right) do
      local distance = 0
      for k = 1, #u do distance = distance + (u[k] - v[k]) ^ 2 end
      matrix[i][j] = math.exp(-gamma * distance)
    end
  end
  return matrix
end

support.each_device("the projected kernel", function(device)
  for dtype, tolerance in pairs { complex64 = 2e-5, complex128 = 1e-12 } do
    for _, encoding in ipairs { "qiskit.zz", "angle", "amplitude" } do
      it(("is a Gaussian of the Bloch vectors, %s, %s"):format(encoding, dtype), function()
        local encoder = qdp.encoder { encoding = encoding, dtype = dtype, device = device }
        local x, y = qdp.random({ 70, 5 }, { seed = 1 }), qdp.random({ 33, 5 }, { seed = 2 })
        local of_x, of_y = qdp.bloch(encoder:encode(x)), qdp.bloch(encoder:encode(y))
        close(gaussian(of_x, of_x, 1), encoder:gram(x, nil, PROJECTED), tolerance)
        close(gaussian(of_x, of_y, 0.3), encoder:gram(x, y, { kernel = "projected", gamma = 0.3 }), tolerance)
      end)
    end
  end

  it("counts the bits in which basis states differ", function()
    local encoder = qdp.encoder { encoding = "basis", qubits = 40, dtype = "complex128", device = device }
    close({ { 1, math.exp(-4), math.exp(-12) } }, encoder:gram({ 0 }, { 0, 2 ^ 39, 7 }, PROJECTED), 1e-15)
  end)

  it("is symmetric across tiles, and the same in a file and in shards", function()
    local encoder = qdp.encoder { encoding = "qiskit.zz", device = device }
    local x, folder = qdp.random({ 1100, 2 }, { seed = 3 }), support.folder()
    local whole = encoder:gram(x, nil, PROJECTED)
    assert.same({ 1, whole:get(3, 1099) }, { whole:get(1099, 1099), whole:get(1099, 3) })
    same(whole:rows(1090, 1100), encoder:gram(x:rows(1090, 1100), x, PROJECTED))
    for index = 0, 1 do
      encoder:gram(x, nil, { kernel = "projected", output = folder .. "/k.dlpack", shard = { index, 2 } })
    end
    local saved = qdp.load(folder .. "/k-*.dlpack")
    same(whole, saved)
    assert.same({ "projected", 1 }, { saved.meta.kernel, saved.meta.gamma })
  end)

  it("has its shots in the Bloch vectors, the same ones for the columns' set", function()
    local encoder = qdp.encoder { encoding = "qiskit.zz", dtype = "complex128", device = device }
    local y = qdp.random({ 12, 3 }, { seed = 4 })
    local noise = { kernel = "projected", shots = 100, seed = 5 }
    local measured = encoder:bloch(y, { shots = 100, seed = 5 })
    close(gaussian(measured, measured, 1), encoder:gram(y, nil, noise), 1e-13)
    assert.is_true(encoder:gram(y:rows(1, 1), y, noise):get(1, 1) < 0.999)
  end)

  it("names a bad row and its set, or gives it NaN", function()
    local good, bad = { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 0 / 0, 4 } }
    local spec = { encoding = "qiskit.zz", device = device }
    fails(function() qdp.encoder(spec):gram(good, bad, PROJECTED) end, "y", "row 2")
    spec.bad_rows = "nan"
    support.assert_close_with_nan({ { 1, 0 / 0 }, { 0 / 0, 0 / 0 } }, qdp.encoder(spec):gram(bad, nil, PROJECTED))
  end)

  it("warns where a wide map underflows, and takes the advice", function()
    local folder = support.folder()
    qdp.save(folder .. "/x.npy", qdp.random({ 20, 1000 }, { seed = 6 }))
    local function run(...)
      return support.qdp({ "gram", "x.npy", "-e", "angle", "--kernel", "projected", "-o", "k.npy",
        "--device", device.name, ... }, { cwd = folder })
    end
    assert.matches("underflow.*smaller `gamma`", run().stderr)
    assert.equal("", run("--gamma", "0.01").stderr)
    assert.is_true(qdp.load(folder .. "/k.npy"):get(1, 2) > 0)
  end)

  it("alone takes `gamma`", function()
    local encoder = qdp.encoder { encoding = "angle", device = device }
    fails(function() encoder:gram({ { 1 } }, nil, { gamma = 2 }) end, "projected", "gamma")
    fails(function() encoder:gram({ { 1 } }, nil, { kernel = "projected", gamma = 0 }) end, "gamma", "above 0")
  end)
end)
