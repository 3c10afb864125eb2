-- A Gram matrix encodes its states once wherever they fit. Its peak of memory shows which it kept.

local native = require "qdp.native"
local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

local MiB, GiB = 2 ^ 20, 2 ^ 30

support.on_gpu("a Gram matrix of long states #large", function(device)
  after_each(function() device:set_memory_limit(0) end)

  -- Gives the GiB that the call takes in `room` GiB, after checking that it has its usual bits there.
  local function taken(room, qubits, rows, columns)
    local encoder = qdp.encoder { encoding = "qiskit.zz", qubits = qubits, device = device }
    local function alike(count, seed) return qdp.random({ count, qubits }, { seed = seed, low = 3, high = 3.02 }) end
    local x, y = alike(rows, 1), columns and alike(columns, 2)
    local expected = encoder:gram(x, y)
    assert.is_true(expected:get(1, 2) > 0.01)
    local live = support.settled_stats(device).live_bytes
    device:trim()
    device:set_memory_limit(live + room * GiB)
    support.assert_same_bytes(expected, encoder:gram(x, y))
    return (device:stats().peak_bytes - live) / GiB
  end

  it("may use all but 2 GiB of the free memory #exclusive", function()
    support.assert_close(16, taken(19, 24, 128), 0.5)
    support.assert_close(8, taken(17, 24, 128), 0.5)
  end)

  it("keeps the second set where only one tile of the first fits beside it", function()
    for room, states in pairs { [2.25] = 1 + 1 / 2, [1.75] = 1 + 1 / 4, [1.4] = 1 / 2 + 1 / 2 } do
      local scratch = taken(room, 21, 64, 64) - states
      assert.is_true(scratch >= 0 and scratch < 0.2, ("%g GiB of scratch in %g"):format(scratch, room))
    end
  end)
end)

describe("a Gram matrix that is resumed on #cpu", function()
  local device = qdp.device "cpu"
  local ROWS, COLUMNS, STATE_BYTES = 1100, 4200, 2 ^ 9 * 8

  setup(function() native.set_quiet(true) end)
  teardown(function() native.set_quiet(settings.quiet) end)
  after_each(function() device:set_memory_limit(0) end)

  -- Stops a job after its first row of tiles. Gives the bytes that the rest takes, in `room` if that is given.
  local function taken_by_the_rest(room)
    local encoder, path = qdp.encoder { encoding = "qiskit.zz", device = device }, support.folder() .. "/k.npy"
    local x, y = qdp.random({ ROWS, 9 }, { seed = 1 }), qdp.random({ COLUMNS, 9 }, { seed = 2 })
    support.stop_after(path, 1024 * COLUMNS * 4, function() encoder:gram(x, y, { output = path }) end)

    local live = support.settled_stats(device).live_bytes
    device:trim()
    device:set_memory_limit(room and live + room or 0)
    assert.equal(1024, encoder:gram(x, y, { output = path, resume = true }).resumed_rows)
    local taken = device:stats().peak_bytes - live
    device:set_memory_limit(0)
    support.assert_same_bytes(encoder:gram(x, y), qdp.load(path))
    return taken
  end

  support.it_in_little_memory(device, "keeps the states of its second set", function()
    assert.is_true(taken_by_the_rest() > COLUMNS * STATE_BYTES)
  end)

  support.it_in_little_memory(device, "takes smaller tiles where it has less memory", function()
    assert.is_true(taken_by_the_rest(4 * MiB) <= 4 * MiB)
  end)
end)
