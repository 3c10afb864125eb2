-- The assertion that `qdp test` gives to specs.

local qdp = require "qdp"
local support = require "support"

local fails = support.assert_fails

support.each_device("assert.allclose", function(device)
  local function new(rows, dtype) return qdp.buffer(rows, { device = device, dtype = dtype }) end

  it("passes within the tolerances, and can be negated", function()
    assert.allclose({ 0.6, 0.8 }, qdp.encoder { encoding = "amplitude", device = device }({ 3, 4 }):reshape(-1))
    assert.allclose(2, new { { 2.05 }, { 1.95 } }, { atol = 0.06 })
    assert.is_not.allclose(2, new { 2.05 })
    fails(function() assert.is_not.allclose(2, new { 2 }) end, "they are close")
  end)

  it("names the worst entry, not the first", function()
    fails(function() assert.allclose({ { 1, 2, 3 }, { 4, 5, 6 } }, new { { 1.1, 2, 3 }, { 4, 5.5, 6 } }) end,
      "assertion_spec.lua:",
      "the worst entry is [2, 2] of [2, 3]: expected 5, got 5.5, which is off by 0.5 where 5e-05")
  end)

  it("sees an imaginary part and a NaN", function()
    local z = new({ 1, 2 }, "complex64")
    z:imag():rows(2, 2):fill(-0.25)
    fails(function() assert.allclose({ 1, 2 }, z) end, "[2] of [2]: expected 2, got 2-0.25i")
    fails(function() assert.allclose({ 9, 0 / 0 }, new { 1, 0 / 0 }) end, "[2] of [2]", "nan")
  end)

  it("does not broadcast a shape away", function()
    fails(function() assert.allclose({ 1, 1 }, new { { 1, 1 } }) end, "expected the shape [2], got [1, 2]")
    fails(function() assert.allclose(1, qdp.zeros(0)) end, "got none")
  end)
end)
