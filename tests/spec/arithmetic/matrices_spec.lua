local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local fails = support.assert_fails

support.each_device("matrices", function(device)
  local function new(rows) return qdp.buffer(rows, { device = device }) end
  local function random(shape, seed) return qdp.normal(shape, { seed = seed, device = device }) end

  it("are multiplied, solved and decomposed", function()
    local a = new { { 2, 1 }, { 1, 2 } }
    assert.same({ { 4, 5 }, 11 }, { qdp.matmul(a, { 1, 2 }):totable(), qdp.matmul(new { 1, 2 }, { 3, 4 }):item() })
    assert.allclose({ 1, 2 }, qdp.solve(a, { 4, 5 }))
    local values, vectors = qdp.eigh(a)
    assert.allclose({ 1, 3 }, values)
    assert.allclose({ { 1, 1 }, { -1, 1 } }, vectors * math.sqrt(2))
    assert.same({ { 2, 1 }, { 1, 2 } }, a:totable())
  end)

  it("may be multiplied into one of the factors", function()
    local a = random({ 70, 70 }, 1)
    local expected = qdp.matmul(a, a)
    support.assert_same_bytes(expected, qdp.matmul(a, a, { out = a }))
  end)

  it("give the same bits on every run", function()
    local a = random({ 300, 300 }, 1)
    for _, work in ipairs {
      function(on) return qdp.matmul(a, a, on) end,
      function(on) return qdp.solve(a, a:transpose(), on) end,
      function(on) return select(2, qdp.eigh(a + a:transpose(), on)) end,
    } do
      support.assert_same_bytes(work {}, work { stream = device:stream() })
    end
  end)

  it("are ordered on streams #race", function()
    qdp.matmul(new { 1 }, { 1 })
    race.run(device, function(slow, fast, hold)
      local a = new { { 0, 0 }, { 0, 0 } }
      hold()
      a:fill(3, { stream = slow })
      local product = qdp.matmul(a, a, { stream = fast })
      return function() assert.allclose(18, product) end
    end)
    local a, slow, on = new { { 0, 0 }, { 0, 0 } }, device:stream(), { stream = device:stream() }
    local final = new { { 2, 0 }, { 0, 4 } }
    a:copy_from(final, { stream = slow:delay(30) })
    assert.allclose({ 1, 0.5 }, qdp.solve(a, { 2, 2 }, on))
    qdp.mul(a, 2, { out = a, stream = slow:delay(30) })
    assert.allclose({ 4, 8 }, (qdp.eigh(a, on)))
  end)

  it("refuse a singular system, also where rounding hides it", function()
    local thin = random({ 60, 59 }, 1)
    for _, a in ipairs { new { { 1, 2 }, { 2, 4 } }, new { { 0 } }, qdp.matmul(thin, thin:transpose()) } do
      fails(function() qdp.solve(a, random(#a, 2)) end, "singular")
    end
    local later = qdp.solve(new { { 0 } }, { 1 }, { stream = device:stream() })
    fails(function() later:item() end, "singular")
  end)

  it("solve a system that is only badly scaled", function()
    assert.allclose({ 1e150, 1e-150 }, qdp.solve(new { { 1e-150, 0 }, { 0, 1e150 } }, { 1, 1 }), { atol = 0 })
  end)

  it("refuse values that are not finite, and name the row", function()
    fails(function() qdp.solve(new { { 1, 0 }, { 0, 0 / 0 } }, { 1, 1 }) end, "row 2", "NaN")
    fails(function() qdp.solve(new { { 1, 0 }, { 0, 1 } }, { 1 / 0, 1 }) end, "row 1", "right-hand side")
    fails(function() qdp.eigh(new { { 1, 0 }, { 0, 1 / 0 } }) end, "row 2")
  end)

  it("refuse what has the wrong form", function()
    fails(function() qdp.eigh(new { { 1, 2 }, { 3, 4 } }) end, "symmetric")
    fails(function() qdp.solve(new { { 1, 2 } }, { 1 }) end, "square matrix, not shape [1, 2]")
    fails(function() qdp.solve(new { { 1 } }, { 1, 2 }) end, "as many rows")
    fails(function() qdp.matmul(new { { 1, 2 } }, new { { 1, 2 } }) end, "cannot multiply shapes [1, 2] and [1, 2]")
  end)
end)

support.on_gpu("a solver", function(device)
  it("says that it cannot be captured", function()
    local a, stream = qdp.buffer({ { 1 } }, { device = device }), device:stream()
    fails(function() stream:capture(function() qdp.eigh(a, { stream = stream }) end) end, "outside the capture")
  end)
end)
