local ffi = require "ffi"
local qdp = require "qdp"
local support = require "support"

local fails = support.assert_fails

local SIZES = {
  bool = 1, int8 = 1, int16 = 2, int32 = 4, int64 = 8, uint8 = 1, uint16 = 2, uint32 = 4, uint64 = 8,
  float16 = 2, bfloat16 = 2, float32 = 4, float64 = 8, complex64 = 8, complex128 = 16,
}

describe("qdp.buffer", function()
  it("is float64 on the host unless told otherwise", function()
    local b = qdp.buffer { { 1, 2, 3 }, { 4, 5, 6 } }
    assert.same({ { 2, 3 }, { 3, 1 }, "float64", "cpu", 48, 2 },
      { b.shape, b.strides, b.dtype, b.device.name, b.nbytes, #b })
    assert.is_nil(b.meta)
  end)

  it("takes one to eight axes, and empty ones", function()
    assert.same({ 0 }, qdp.buffer({}).shape)
    assert.same({ {}, {} }, qdp.buffer({ {}, {} }):totable())
    local nested = { 7 }
    for _ = 2, 8 do nested = { nested } end
    assert.equal(7, qdp.buffer(nested):get(1, 1, 1, 1, 1, 1, 1, 1))
    fails(function() qdp.buffer { nested } end, "nested more than 8 deep")
  end)

  for name, case in pairs {
    ["a short row"] = { { { 1, 2 }, { 3 } }, "row 2 has 1 item, not 2" },
    ["a long row"] = { { { 1, 2 }, { 3, 4 }, { 5, 6, 7 } }, "row 3 has 3 items, not 2" },
    ["a string"] = { { { 1, 2 }, { 3, "4" } }, 'row 2, column 2 must be a number, not "4"' },
    ["a hole"] = { { 1, nil, 3 }, "item 2 must be a number, not nil" },
    ["a hole that # does not see"] = { { 1, 2, [9] = 3 }, "item 3 must be a number, not nil" },
    ["a missing row"] = { { { 1 }, nil, { 3 } }, "row 2 must be a table, not nil" },
    ["a number among rows"] = { { { 1 }, 2 }, "row 2 must be a table, not 2" },
    ["a row among numbers"] = { { 1, { 2 } }, "item 2 must be a number, not a table" },
    ["a named key"] = { { { 1 }, { 2, x = 3 } }, 'row 2 must be a list, but has the key "x"' },
    ["a list that counts from 0"] = { { [0] = 1, 2 }, "has the key 0" },
    ["a fault three deep"] = { { { { 1, 2 }, { 3, false } } }, "item [1][2][2] must be a number, not false" },
  } do
    it("names the place of " .. name, function()
      fails(function() qdp.buffer(case[1]) end, case[2])
    end)
  end

  it("refuses a table that holds itself", function()
    local loop = {}
    loop[1] = loop
    fails(function() qdp.buffer(loop) end, "nested more than 8 deep")
  end)

  it("refuses what an integer dtype cannot hold, and drops fractions", function()
    assert.same({ -128, 127, 1, 0 }, qdp.buffer({ -128, 127, 1.9, -0.9 }, { dtype = "int8" }):totable())
    fails(function() qdp.buffer({ 1, 256 }, { dtype = "uint8" }) end, "item 2 is 256, which uint8 cannot hold")
    fails(function() qdp.buffer({ -1 }, { dtype = "uint64" }) end, "uint64 cannot hold")
    fails(function() qdp.buffer({ 0 / 0 }, { dtype = "int32" }) end, "int32 cannot hold")
  end)

  it("takes true and false for bool", function()
    assert.same({ 1, 0, 1 }, qdp.buffer({ true, false, 1 }, { dtype = "bool" }):totable())
  end)

  it("refuses imaginary parts that do not fit", function()
    fails(function() qdp.buffer({ 1, 2 }, { imag = { 1 } }) end, "imag: the table has 1 item, not 2")
    fails(function() qdp.buffer({ 1 }, { imag = { 1 }, dtype = "float32" }) end, "needs a complex dtype")
  end)

  it("lends its memory to the FFI", function()
    local b = qdp.zeros({ 2, 2 }, { dtype = "float32" })
    ffi.cast("float *", b:rows(2, 2):pointer())[1] = 2.5
    assert.same({ { 0, 0 }, { 0, 2.5 } }, b:totable())
  end)

  it("refuses wrong shapes", function()
    fails(function() qdp.empty {} end, "1 to 8 sizes")
    fails(function() qdp.empty { 2, 1.5 } end, "whole number, not 1.5")
    fails(function() qdp.empty { -2 } end, "at least 0, not -2")
    fails(function() qdp.empty { -1 } end, "-1")
    fails(function() qdp.empty "3" end, "a list of sizes")
    fails(function() qdp.zeros(1, { dtype = "float" }) end, "float")
  end)

  it("will not turn a huge buffer into tables", function()
    fails(function() qdp.empty({ 2 ^ 40, 0 }):totable() end, "too large for Lua tables")
  end)
end)

support.each_device("a buffer", function(device)
  local function new(rows, dtype) return qdp.buffer(rows, { device = device, dtype = dtype }) end

  it("holds values of every dtype, and converts between all of them", function()
    local values = { { 1, 0, 1 }, { 0, 1, 1 } }
    for dtype, size in pairs(SIZES) do
      local b = new(values, dtype)
      assert.same({ dtype, 6 * size, device.name }, { b.dtype, b.nbytes, b.device.name })
      for other in pairs(SIZES) do
        if other:find("complex") or not dtype:find("complex") then
          assert.same(values, (b:astype(other):totable()), dtype .. " to " .. other)
        end
      end
    end
  end)

  it("rounds to the nearest value of a narrow float", function()
    local third = new { 1 / 3 }
    assert.equal(0.333251953125, third:astype("float16"):get(1))
    assert.equal(0.333984375, third:astype("bfloat16"):get(1))
    assert.equal(11184811 / 2 ^ 25, third:astype("float32"):get(1))
  end)

  it("saturates at the ends of an integer dtype", function()
    assert.same({ 0, 255, 3 }, new({ -5, 300, 3.7 }):astype("uint8"):totable())
  end)

  it("gives the real and then the imaginary parts", function()
    local b = qdp.buffer({ { 1, 2 } }, { imag = { { 3, 4 } }, device = device })
    assert.equal("complex128", b.dtype)
    assert.same({ { { 1, 2 } }, { { 3, 4 } } }, { b:totable() })
    assert.same({ 2, 4 }, { b:get(1, 2) })
    assert.same({ 5, -1 }, { b:fill(5, { imag = -1 }):get(1, 1) })
    fails(function() b:astype("float64") end, "complex")
  end)

  it("checks each index of get", function()
    local b = new { { 1, 2, 3 }, { 4, 5, 6 } }
    assert.same({ 6 }, { b:get(2, 3) })
    fails(function() b:get(1) end, "takes 2 indices, not 1")
    fails(function() b:get(0, 1) end, "index 1 must be from 1 to 2, not 0")
    fails(function() b:get(1, 4) end, "index 2 must be from 1 to 3, not 4")
  end)

  it("is zero from qdp.zeros, in reused memory too", function()
    qdp.empty(1000, { device = device }):fill(9):free()
    support.assert_close(qdp.zeros(1000):totable(), qdp.zeros(1000, { device = device }))
    assert.same({ 0, 0 }, qdp.zeros(2, { device = device }):totable())
  end)

  it("is random by its seed alone", function()
    local function draw(how) return qdp.random({ 50, 20 }, how) end
    local values = support.values(draw { seed = 3, low = -2, high = 6, device = device })
    support.assert_close(draw { seed = 3, low = -2, high = 6 }, values)
    local sum = 0
    for _, value in ipairs(values) do
      assert.is_true(value >= -2 and value < 6)
      sum = sum + value
    end
    assert.near(2, sum / #values, 0.3)
    assert.are_not.same(values, support.values(draw { seed = 4, low = -2, high = 6, device = device }))
    assert.are_not.same(draw({ device = device }):totable(), draw({ device = device }):totable())
  end)

  it("is copied by to, even on its own device", function()
    local b = new { 1, 2 }
    local same, host = b:to(device), b:to("cpu", { dtype = "int8" })
    b:fill(0)
    assert.same({ { 1, 2 }, { 1, 2 }, "int8" }, { same:totable(), host:totable(), host.dtype })
  end)

  it("copies from a buffer or a table of its own shape", function()
    local b = qdp.zeros({ 1, 2 }, { device = device, dtype = "int16" })
    assert.same({ { 3, 4 } }, b:copy_from({ { 3, 4 } }):totable())
    fails(function() b:copy_from(new { 1, 2, 3 }) end, "[1, 2]", "[3]")
  end)

  it("takes rows in any order", function()
    local b = new { { 1, 2 }, { 3, 4 }, { 5, 6 } }
    assert.same({ { 5, 6 }, { 1, 2 }, { 5, 6 } }, b:take({ 3, 1, 3 }):totable())
    assert.same({ { 4 } }, b:columns(2, 2):take({ 2 }):totable())
    assert.same({ 0, 2 }, b:take({}).shape)
    fails(function() b:take { 1, 4 } end, "from 1 to 3, not 4")
    fails(function() b:take { 1, nil, 2 } end, "not nil")
  end)

  it("joins rows on the first part's device", function()
    local joined = qdp.concat { new { { 1, 2 } }, qdp.empty { 0, 2 }, qdp.buffer { { 3, 4 }, { 5, 6 } } }
    assert.equal(device, joined.device)
    assert.same({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, joined:totable())
    fails(function() qdp.concat { joined, new { { 1 } } } end, "[1, 1]")
    fails(function() qdp.concat { joined, joined:astype("float32") } end, "float32")
    fails(function() qdp.concat { joined, {} } end, "part 2 must be a Buffer")
    fails(function() qdp.concat {} end, "at least one")
  end)

  it("returns the very buffer that out names", function()
    local b, out = new { 1, 2 }, qdp.empty(2, { device = device, dtype = "float32" })
    for _, case in ipairs {
      { { 1, 2 }, function() return b:astype("float32", { out = out }) end },
      { { 2, 1 }, function() return out:take({ 2, 1 }, { out = out }) end },
      { { 1, 2 }, function() return qdp.concat({ out:rows(2, 2), out:rows(1, 1) }, { out = out }) end },
      { { 0, 0 }, function() return qdp.zeros(2, { out = out }) end },
      { { 7, 8 }, function() return qdp.buffer({ 7, 8 }, { out = out }) end },
    } do
      assert.is_true(rawequal(out, case[2]()))
      assert.same(case[1], out:totable())
    end
  end)

  it("refuses an out of another shape or dtype, and leaves it as it was", function()
    local out = new { 1, 2, 3 }
    fails(function() new({ 1, 2 }):to(device, { out = out }) end, "[3]")
    fails(function() new({ 4, 5, 6 }):astype("float32", { out = out }) end, "float64")
    fails(function() qdp.zeros(2, { out = out }) end, "out has the shape [3], not [2]")
    fails(function() qdp.zeros(3, { out = out, dtype = "int8" }) end, "out is float64")
    assert.same({ 1, 2, 3 }, out:totable())
  end)

  it("keeps a state's meta through whole rows, and not through parts of them", function()
    local states = qdp.encode({ { 1, 0 }, { 0, 1 } }, { encoding = "amplitude", device = device })
    assert.same({ "amplitude", 1 }, { states.meta.encoding, states.meta.qubits })
    local out = qdp.empty({ 2, 2 }, { dtype = "complex64", device = device })
    for _, kept in ipairs {
      states:rows(2, 2), states:take { 2 }, states:to("cpu"), states:astype("complex128"),
      states:to(device, { out = out }), qdp.concat { states, states },
    } do
      assert.same(states.meta, kept.meta)
    end
    assert.is_nil(states:columns(1, 1).meta)
  end)
end)

support.on_gpu("a GPU's buffer", function(device)
  it("has no pointer for the host", function()
    fails(function() qdp.zeros(1, { device = device }):pointer() end, "no pointer into " .. device.name)
  end)

  it("cannot be pinned", function()
    fails(function() qdp.zeros(1, { device = device, pinned = true }) end, "only host memory")
  end)

  it("goes up and down whole at sizes around the staging chunks", function()
    for _, count in ipairs { 2 ^ 17 - 1, 2 ^ 20 + 3, 2 ^ 23 + 1, 2 ^ 24 + 2 ^ 15 + 5 } do
      for _, pinned in ipairs { false, true } do
        local host = qdp.random(count, { seed = count, pinned = pinned })
        local back = host:to(device):to("cpu")
        assert.is_true(ffi.string(host:pointer(), host.nbytes) == ffi.string(back:pointer(), back.nbytes))
      end
    end
  end)
end)
