-- Arithmetic on buffers. tests/python/test_arithmetic.py compares its values with NumPy's over many shapes.

local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local fails = support.assert_fails

support.each_device("arithmetic", function(device)
  local function new(rows, dtype) return qdp.buffer(rows, { device = device, dtype = dtype }) end
  local function random(shape, seed, dtype)
    return qdp.random(shape, { seed = seed, low = 0.5, high = 2, dtype = dtype, device = device })
  end

  it("takes a number, a table or a buffer on either side", function()
    local x = new { { 1, 2 }, { 4, 8 } }
    assert.same({ { 0.25, 0.5 }, { 1, 2 } }, (x / 4):totable())
    assert.same({ { 8, 4 }, { 2, 1 } }, (8 / x):totable())
    assert.same({ { 9, 18 }, { 6, 12 } }, ({ 10, 20 } - x):totable())
    assert.same({ { -2, -4 }, { -16, -256 } }, (-2 ^ x):totable())
    assert.equal(device.name, (qdp.buffer({ 1, 2 }, { device = "cpu" }) * x).device.name)
  end)

  it("does not wrap whole numbers around", function()
    local pixels = new({ 200, 255 }, "uint8")
    assert.same({ { 400, 510 }, "float64" }, { (pixels + pixels):totable(), (pixels + pixels).dtype })
    local short = new({ 1.5, 2.5 }, "bfloat16")
    local doubled = short * 2
    assert.same({ { 3, 5 }, "float32", 4 }, { doubled:totable(), doubled.dtype, short:sum():item() })
  end)

  it("follows IEEE at zero, the infinities and NaN", function()
    local huge = math.huge
    support.assert_close_with_nan({ huge, -huge, 0 / 0 }, new { 1, -1, 0 } / 0)
    support.assert_close_with_nan({ -huge, 0 / 0, huge }, qdp.math.log(new { 0, -1, huge }))
    support.assert_close_with_nan({ 0, huge, 0 / 0 }, qdp.math.exp(new({ -huge, 1000, 0 / 0 }, "float32")))
    support.assert_close_with_nan({ -8, 0 / 0, 1 }, new { -2, -2, 0 } ^ { 3, 0.5, 0 })
  end)

  for _, dtype in ipairs { "float32", "float64", "complex64" } do
    it("is right at every length around a vector's, in " .. dtype .. " #paths", function()
      for _, width in ipairs { 1, 3, 15, 16, 17, 255, 1025, 2049 } do
        local x, row = random({ 3, width + 1 }, 1):columns(2, width + 1), random(width, 2)
        local expected, shifts = x:totable(), row:totable()
        for _, values in ipairs(expected) do
          for j, value in ipairs(values) do values[j] = math.sin(value * 3 - shifts[j]) end
        end
        support.assert_close(expected, qdp.math.sin(x:astype(dtype) * 3 - row:astype(dtype)), 2e-6)
      end
    end)
  end

  it("writes into `out`, which may be an operand or overlap one", function()
    local x = new { 1, 2, 3, 4 }
    assert.is_true(rawequal(x, qdp.mul(x, 10, { out = x })))
    qdp.add(x:rows(1, 3), x:rows(2, 4), { out = x:rows(2, 4) })
    assert.same({ 10, 30, 50, 70 }, x:totable())
    local square = random({ 300, 300 }, 1)
    local expected = square + square:transpose()
    support.assert_same_bytes(expected, qdp.add(square, square:transpose(), { out = square }))
    local first = square - square:rows(1, 1)
    support.assert_same_bytes(first, qdp.sub(square, square:rows(1, 1), { out = square }))
  end)

  it("gives views of the parts, which write through", function()
    local z = qdp.zeros({ 2, 2 }, { dtype = "complex64", device = device })
    z:real():copy_from(new { 1, 2 })
    z:imag():transpose():copy_from(new { 3, 4 })
    assert.same({ { { 1, 2 }, { 1, 2 } }, { { -3, -3 }, { -4, -4 } } }, { z:conj():totable() })
    assert.same({ 0, 0 }, new { 1, 2 }:imag():totable())
  end)

  it("broadcasts in copy_from, and joins along any axis", function()
    local x = qdp.zeros({ 2, 3 }, { device = device })
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 } }, x:copy_from(new { { 1 }, { 2 } }):totable())
    assert.same({ { 1, 1, 1, 5 }, { 2, 2, 2, 6 } }, qdp.concat({ x, new { { 5 }, { 6 } } }, { axis = 2 }):totable())
    fails(function() x:copy_from(new { 1, 2 }) end, "[2]", "[2, 3]")
  end)

  it("takes buffers with no values", function()
    assert.same({ 0, 3 }, (qdp.zeros({ 0, 3 }, { device = device }) + new { 1, 2, 3 }).shape)
  end)

  it("compares within both tolerances", function()
    assert.is_true(qdp.allclose(new { 100.0009, 1 / 0 }, { 100, 1 / 0 }))
    assert.is_false(qdp.allclose(new { 100.0011 }, 100))
    assert.is_true(qdp.allclose(new { 0.5 }, 0, { atol = 0.5 }))
    assert.is_false(qdp.allclose(new { 0 / 0 }, { 0 / 0 }, { atol = 1e9 }))
    assert.is_false(qdp.allclose(new { 1 }, 1 / 0))
  end)

  it("waits for its operands' writers, and makes later writers wait #race", function()
    race.run(device, function(slow, fast, hold)
      local x, y = new { 0, 0 }, new { 1, 2 }
      hold()
      x:fill(7, { stream = slow })
      local sum = qdp.add(x, y, { stream = fast })
      y:fill(0, { stream = device:stream() })
      local result = qdp.math.sqrt(sum:max { stream = fast }, { stream = device:stream() })
      return function() assert.equal(3, result:item()) end
    end)
  end)

  it("replays in a graph", function()
    local x, stream, result = new { { 0, 0 }, { 0, 0 } }, device:stream(), nil
    local on = { stream = stream }
    qdp.matmul(x, x)
    local graph = stream:capture(function() result = qdp.matmul(qdp.add(x, 1, on), x, on):sum(2, on) end)
    for value = 1, 2 do
      x:fill(value)
      graph:launch()
      assert.same({ 4 * value * (value + 1), 4 * value * (value + 1) }, result:totable())
    end
  end)

  it("passes on a bad row", function()
    local encoder, on = qdp.encoder { encoding = "amplitude", device = device }, { stream = device:stream() }
    for _, derive in ipairs {
      function(states) return qdp.mul(states, 0, on) end,
      function(states) return states:real():argmax(on) end,
      function(states) return qdp.matmul(states:rows(1, 1), states:transpose(), on) end,
    } do
      fails(function() derive(encoder(new { { 1, 1 }, { 0, 0 } }, on)):totable() end, "row 2")
    end
  end)

  it("says what is wrong with a call", function()
    local x = new { { 1, 2, 3 }, { 4, 5, 6 } }
    fails(function() return x - x:mean(2) end, "broadcast shapes [2, 3] and [2]", "reshape the vector to {-1, 1}")
    fails(function() return x + "a" end, '"a"')
    fails(function() return x + nil end, "nil")
    fails(function() qdp.add(x, 1, { out = new { 1 } }) end, "[2, 3]")
    fails(function() return x < x end, ":item()")
    fails(function() return x[2] end, "x:get(2, 1)", "x:rows(2, 2)")
    fails(function() x[1] = 0 end, "x:rows(1, 1):copy_from(values)")
    fails(function() x:reshape(3, 2) end, "reshape { 3, 2 }")
    fails(function() x:item() end, "one value")
  end)

  it("draws normal values that depend on the seed alone", function()
    local x = qdp.normal(200000, { seed = 3, device = device })
    local function moment(power) return (x ^ power):mean():item() end
    support.assert_close({ 0, 1, 0 }, { moment(1), moment(2), moment(3) }, 0.03) -- above five standard errors
    support.assert_close(3, moment(4), 0.12)
    support.assert_close(0, (x:rows(2, #x) * x:rows(1, #x - 1)):mean():item(), 0.012)
    assert.allclose(qdp.normal(100, { seed = 3, device = "cpu" }), x:rows(1, 100), { atol = 1e-14, rtol = 1e-14 })
    assert.is_not.allclose(qdp.normal(100, { seed = 4 }), x:rows(1, 100))
  end)
end)

it("a script that takes a buffer for a number is told of :item()", function()
  for _, line in ipairs { "return x > 1", 'return "loss " .. x', 'return ("%f"):format(x)', "return math.sqrt(x)" } do
    local script = support.write(support.folder() .. "/a.lua", 'local x = require("qdp").zeros(1); ' .. line)
    assert.matches(":item() gives the number", support.qdp({ "run", "--device", "cpu", script }).stderr, 1, true)
  end
end)

support.on_gpu("arithmetic #large", function(device)
  it("reaches past 2^32 values", function()
    local rows, width = 2 ^ 16 + 1, 2 ^ 16
    if device:stats().free_bytes < 6 * rows * width then return pending("needs 26 GB") end
    local x = qdp.empty({ rows, width }, { dtype = "uint8", device = device }):fill(1)
    x:rows(rows, rows):columns(width - 1, width - 1):fill(9)
    local y = x * qdp.buffer({ 2 }, { dtype = "float32" })
    assert.same({ 2 * rows * width + 16, rows * width - 1 }, { 2 * x:sum():item(), y:argmax():item() })
    assert.same({ 18, 2 * rows + 16 }, { y:max(2):get(rows), y:sum(1):get(width - 1) })
    x:free()
    y:free()
  end)
end)

support.other_paths("arithmetic on other processors", "arithmetic", 5)
