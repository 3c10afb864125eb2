local qdp = require "qdp"
local support = require "support"

local fails = support.assert_fails

support.each_device("a reduction", function(device)
  local function new(rows, dtype) return qdp.buffer(rows, { device = device, dtype = dtype }) end

  it("counts axes and positions from 1", function()
    local x = new { { 1, 9, 3 }, { 7, 5, 2 } }
    assert.same({ { 8, 14, 5 }, { 13, 14 }, 27 }, { x:sum(1):totable(), x:sum(2):totable(), x:sum():item() })
    assert.same({ { 4, 7, 2.5 }, { 1, 2 }, 9 }, { x:mean(1):totable(), x:min(2):totable(), x:max():item() })
    assert.same({ { 2, 1, 1 }, { 2, 1 }, 2 }, { x:argmax(1):totable(), x:argmax(2):totable(), x:argmax():item() })
    assert.equal(3, x:transpose():argmax():item())
  end)

  it("finds the first of equal values, and the first NaN, wherever they are #paths", function()
    for _, length in ipairs { 5, 64, 1000, 70001 } do
      for _, at in ipairs { 1, math.ceil(length / 3), length - 1 } do
        local x = qdp.zeros({ length, 2 }, { dtype = "float32", device = device })
        x:rows(at, length):fill(4)
        local turned = x:transpose():to(device)
        assert.same({ { at, at }, { at, at }, 2 * at - 1 },
          { x:argmax(1):totable(), turned:argmax(2):totable(), x:argmax():item() })
        x:rows(at + 1, length):columns(2, 2):fill(0 / 0)
        assert.same({ { at, at + 1 }, 2 * at + 2 }, { x:argmax(1):totable(), x:argmax():item() })
        support.assert_close_with_nan({ 4, 0 / 0 }, x:max(1))
        support.assert_close_with_nan({ 0 / 0 }, x:min())
      end
    end
    assert.equal(1, qdp.empty(999, { device = device }):fill(-math.huge):argmax():item())
  end)

  it("adds float32 without losing small values #paths", function()
    local x = qdp.empty(2 ^ 20 + 1, { dtype = "float32", device = device }):fill(2 ^ -10)
    x:rows(1, 1):fill(2 ^ 24)
    assert.equal(2 ^ 24 + 2 ^ 10, x:sum():item())
  end)

  it("gives the same bits on every run", function()
    local x = qdp.normal({ 3001, 301 }, { seed = 1, device = device })
    for _, axis in ipairs { 1, 2, false } do
      local first = x:sum(axis or nil)
      for _ = 1, 3 do support.assert_same_bytes(first, x:sum(axis or nil, { stream = device:stream() })) end
    end
  end)

  it("sums no values to 0, and has no greatest among them", function()
    local none = qdp.zeros({ 0, 2 }, { device = device })
    assert.same({ { 0, 0 }, { 0 } }, { none:sum(1):totable(), none:max(2).shape })
    fails(function() none:max() end, "no values")
  end)

  it("refuses an axis that is not there, and the order of complex numbers", function()
    fails(function() new { 1, 2 }:sum(0) end, "the axis", "1")
    fails(function() new { { 1, 2 } }:sum(3) end, "the axis", "2")
    fails(function() new({ 1 }, "complex64"):max() end, "complex")
  end)
end)

it("a sum on the CPU does not depend on the number of threads", function()
  local script = support.write(support.folder() .. "/sum.lua", [[
    local x = require("qdp").normal({ 2001, 701 }, { seed = 1 })
    print(("%a %a %a"):format(x:sum():item(), x:sum(1):get(7), x:sum(2):get(7)))]])
  local function printed(threads)
    return support.qdp({ "run", "--device", "cpu", script }, { env = { QDP_THREADS = threads } }).stdout
  end
  assert.matches("^%-?0x", printed(1))
  assert.equal(printed(1), printed(5))
end)
