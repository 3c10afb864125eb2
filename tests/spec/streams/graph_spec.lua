local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local fails = support.assert_fails

support.each_device("a graph", function(device)
  local function new(rows) return qdp.buffer(rows, { device = device }) end

  local stream
  before_each(function() stream = device:stream() end)

  it("runs nothing while it is captured, and everything at each launch", function()
    local from, to = new { 1, 2 }, new { 0, 0 }
    local graph = stream:capture(function(given)
      assert.is_true(rawequal(stream, given))
      to:copy_from(from, { stream = stream })
    end)
    device:synchronize()
    assert.same({ 0, 0 }, to:totable())
    for round = 1, 3 do
      from:fill(round)
      graph:launch()
      assert.same({ round, round }, to:totable())
    end
  end)

  for _, case in ipairs {
    { "amplitude", 10, 1000 }, { "amplitude", 13, 5000 }, { "amplitude", 14, 10000 }, { "amplitude", 18, 200000 },
    { "angle", 9, 9 }, { "iqp", 5, 15 }, { "qiskit.zz", 15, 15 },
  } do
    it(("replays %s of %d features as the eager call does"):format(case[1], case[3]), function()
      local encoder = qdp.encoder { encoding = case[1], qubits = case[2], device = device }
      local x, states = qdp.zeros({ 2, case[3] }, { device = device }), nil
      local graph = stream:capture(function()
        states = encoder:encode(x:astype("float32", { stream = stream }), { stream = stream })
      end)
      for seed = 1, 3 do
        qdp.random(x.shape, { seed = seed, out = x, stream = stream })
        graph:launch()
        support.assert_same_bytes(encoder:encode(x:astype("float32")), states)
      end
    end)
  end

  it("keeps alive what it touches, and lets go when it is closed", function()
    local before = support.settled_stats(device).live_bytes
    local own, out = device:stream(), qdp.zeros({ 1, 2 }, { device = device, dtype = "complex128" })
    local x = new { { 0, 0 }, { 3, 4 } }
    local graph = own:capture(function()
      local spec = { encoding = "amplitude", dtype = "complex128", device = device }
      qdp.encode(x:take({ 2 }, { stream = own }), spec, { stream = own, out = out })
      x:free()
      collectgarbage()
    end)
    own:close()
    support.settled_stats(device)
    for _ = 1, 4 do new { { -1, -1 }, { -1, -1 } } end
    graph:launch()
    graph:close()
    support.assert_close({ 0.6, 0.8 }, out, 1e-15)
    out:free()
    assert.equal(before, support.settled_stats(device).live_bytes)
  end)

  it("is ordered as a use of its buffers, on any stream #race", function()
    local from, to = new { 0 }, new { 0 }
    local graph = stream:capture(function() to:copy_from(from, { stream = stream }) end)
    race.run(device, function(slow, fast, hold)
      from:fill(0)
      hold()
      from:fill(4, { stream = slow })
      graph:launch { stream = fast }
      from:fill(5, { stream = device:stream() })
      local copy = to:to(device, { stream = stream })
      return function() assert.same({ 4 }, copy:totable()) end
    end)
  end)

  it("may be captured while its input is still being written #race", function()
    local from, to = new { 0 }, new { 0 }
    from:fill(3, { stream = device:stream():delay(30) })
    stream:capture(function() to:copy_from(from, { stream = stream }) end):launch()
    assert.same({ 3 }, to:totable())
  end)

  it("reports the bad rows of each launch", function()
    local x, states = new { { 1, 0 }, { 0, 1 } }, nil
    local graph = stream:capture(function()
      states = qdp.encode(x, { encoding = "amplitude", device = device }, { stream = stream })
    end)
    for _, bad in ipairs { 2, 1 } do
      x:fill(1):rows(bad, bad):fill(0)
      graph:launch()
      fails(function() states:wait() end, "row " .. bad)
      x:fill(1)
      graph:launch()
      support.assert_close({ 0.5 ^ 0.5, 0.5 ^ 0.5, 0.5 ^ 0.5, 0.5 ^ 0.5 }, states, 1e-7)
    end
  end)

  it("raises the bad row of its earliest encode", function()
    local encoder = qdp.encoder { encoding = "amplitude", device = device }
    local first, second = new { { 1, 0 }, { 0, 0 } }, new { { 0 / 0, 1 } }
    stream:capture(function()
      encoder:encode(first, { stream = stream })
      encoder:encode(second, { stream = stream })
    end):launch()
    fails(function() stream:synchronize() end, "row 2 is all zero")
  end)

  it("lists the kept bad rows of a buffer that it writes twice", function()
    local encoder = qdp.encoder { encoding = "amplitude", bad_rows = "nan", device = device }
    local x, states = new { { 1, 0 }, { 0, 0 } }, qdp.empty({ 2, 2 }, { dtype = "complex64", device = device })
    stream:capture(function()
      states:rows(2, 2):fill(0, { stream = stream })
      encoder:encode(x, { stream = stream, out = states })
    end):launch()
    assert.same({ 2 }, states:bad_rows())
  end)

  it("ties the bad row of one call among a thousand to all that it writes", function()
    local encoder = qdp.encoder { encoding = "amplitude", device = device }
    local x = qdp.zeros({ 1000, 2 }, { device = device }):fill(1)
    local states = qdp.empty({ 1001, 2 }, { dtype = "complex64", device = device })
    local graph = stream:capture(function()
      for i = 1, #x do encoder:encode(x:rows(i, i), { stream = stream, out = states:rows(i, i) }) end
    end)
    x:rows(700, 700):fill(0)
    graph:launch()
    states:rows(1001, 1001):wait()
    fails(function() states:rows(700, 700):wait() end, "row 1 is all zero")
    x:fill(1)
    graph:launch()
    support.assert_close({ 0.5 ^ 0.5, 0.5 ^ 0.5 }, states:rows(700, 700), 1e-7)
  end)

  it("is ordered as a use of each row that it writes, and of no row between them #race", function()
    local rows, copy = qdp.zeros({ 5, 1 }, { device = device }), qdp.zeros({ 5, 1 }, { device = device })
    local graph = stream:capture(function()
      for _, i in ipairs { 4, 1, 2, 5 } do rows:rows(i, i):fill(i, { stream = stream }) end
    end)
    race.run(device, function(slow, fast, hold)
      rows:fill(0)
      hold()
      graph:launch { stream = slow }
      rows:rows(3, 3):fill(3)
      for _, i in ipairs { 5, 2 } do copy:rows(i, i):copy_from(rows:rows(i, i), { stream = fast }) end
      return function() assert.same({ { 0 }, { 2 }, { 0 }, { 0 }, { 5 } }, copy:totable()) end
    end)
  end)

  it("may be empty", function()
    stream:capture(function() end):launch()
    stream:synchronize()
    assert.is_true(stream:done())
  end)

  for name, body in pairs {
    ["an error"] = function() error("no capture today") end,
    ["a wait for the stream"] = function() stream:synchronize() end,
    ["a wait for the device"] = function() device:synchronize() end,
    ["a look at a result"] = function(b) b:totable() end,
    ["a second capture"] = function() stream:capture(function() end) end,
  } do
    it("is abandoned after " .. name .. ", and leaves the stream usable", function()
      local b = new { 1 }
      fails(function()
        stream:capture(function() body(b:fill(2, { stream = stream })) end)
      end, "captur")
      assert.same({ 1 }, b:totable())
      assert.same({ 3 }, b:fill(3, { stream = stream }):totable())
    end)
  end

  it("survives a body that closes the stream", function()
    local b = new { 1 }
    stream:capture(function()
      b:fill(2, { stream = stream })
      stream:close()
    end):launch()
    assert.same({ 2 }, b:totable())
  end)
end)
