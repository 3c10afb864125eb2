local qdp = require "qdp"
local support = require "support"

local MiB = 2 ^ 20
local fails = support.assert_fails

support.each_device("memory", function(device)
  local function take(bytes, stream)
    return qdp.empty(math.floor(bytes), { dtype = "uint8", device = device, stream = stream })
  end

  local before
  before_each(function() before = support.settled_stats(device) end)
  after_each(function()
    collectgarbage("restart")
    device:set_memory_limit(nil)
  end)

  it("is counted while a buffer or any view of it lives", function()
    local b = take(MiB)
    local view = b:rows(1, 1)
    b:free()
    assert.equal(before.live_bytes + MiB, support.settled_stats(device).live_bytes)
    view:free()
    device:synchronize()
    assert.equal(before.live_bytes, device:stats().live_bytes)
    assert.is_true(device:stats().peak_bytes >= before.live_bytes + MiB)
  end)

  it("is freed by free, after the buffer has served as out", function()
    collectgarbage("stop")
    local source, out = take(MiB), take(MiB)
    source:to(device, { out = out }):free()
    source:free()
    device:synchronize()
    assert.equal(before.live_bytes, device:stats().live_bytes)
  end)

  it("lets a loop drop a 1 GiB buffer 1,000 times #large", function()
    for _ = 1, 1000 do take(1024 * MiB) end
    assert.is_true(device:stats().peak_bytes < before.live_bytes + before.total_bytes / 32 + 4096 * MiB)
  end)

  it("is collected and tried again when it runs out", function()
    collectgarbage("stop")
    device:set_memory_limit(before.live_bytes + 3 * MiB)
    for i = 1, 8 do assert.equal(i, take(2 * MiB):fill(i):get(2 * MiB)) end
  end)

  it("is taken back from a closure that only compiled code still knows", function()
    local function call_often(step)
      for _ = 1, 1000 do step() end
    end
    local function use_once()
      local held = { take(2 * MiB) }
      call_often(function() return #held end)
    end
    device:set_memory_limit(before.live_bytes + 3 * MiB)
    use_once()
    assert.equal(4, take(2 * MiB):fill(4):get(1))
  end)

  it("is waited for where queued work still holds it", function()
    local stream = device:stream()
    device:set_memory_limit(before.live_bytes + 24 * MiB)
    take(16 * MiB):fill(1, { stream = stream:delay(20) }):free()
    assert.equal(2, take(16 * MiB):fill(2):get(1))
  end)

  it("runs out with an error that leaves the device usable", function()
    device:set_memory_limit(before.live_bytes + 3 * MiB)
    local kept = take(2 * MiB):fill(5)
    fails(function() take(2 * MiB) end, "memory", "2.00 MiB", "free")
    assert.equal(5, kept:get(1))
    kept:free()
    assert.equal(6, take(2 * MiB):fill(6):get(1))
  end)

  it("takes any size as its limit", function()
    device:set_memory_limit(2 ^ 40 / 3)
    assert.equal(366503875926, device:stats().limit_bytes)
    device:set_memory_limit(math.huge)
    assert.equal(0, device:stats().limit_bytes)
    fails(function() device:set_memory_limit(-1) end, "at least 0")
  end)

  it("is refused with the bytes needed where a shape overflows", function()
    fails(function() qdp.empty({ 2 ^ 40, 2 ^ 40 }, { device = device }) end, "free")
    fails(function() qdp.zeros({ 2 ^ 50 }, { device = device }) end, "8.00 PiB", "free")
  end)

  it("survives a finalizer that frees the source of a copy in the middle of it", function()
    local source = take(MiB):fill(3)
    collectgarbage("stop")
    device:set_memory_limit(before.live_bytes + 2.5 * MiB)
    take(MiB)
    getmetatable(newproxy(true)).__gc = function() source:free() end
    assert.equal(3, source:to(device):get(MiB))
    fails(function() source:get(1) end, "has been freed")
  end)
end)

support.on_gpu("a card's memory", function(device)
  it("gives 70% after 60% was taken and freed #large #exclusive", function()
    local free = support.settled_stats(device).free_bytes
    local function take(share) return qdp.empty(math.floor(free * share), { dtype = "uint8", device = device }) end
    take(0.6):free()
    local larger = take(0.7)
    assert.equal(7, larger:rows(#larger):fill(7):get(1))
    larger:free()
    assert.is_true(support.settled_stats(device).free_bytes > 0.9 * free)
  end)
end)

support.on_gpu("a card with no memory pools #large", function()
  it("passes the specs of buffers, streams and jobs", function()
    local specs = support.root .. "/tests/spec/"
    local result = support.qdp({ "test", "--tags=cuda", "--exclude-tags=large,exclusive",
      specs .. "buffers", specs .. "streams", specs .. "pipeline" }, { env = { QDP_PORTABLE = "virtual" } })
    assert.equal(0, result.status, result.stdout .. result.stderr)
    assert.is_true(tonumber(result.stdout:match("(%d+) passed")) >= 200, result.stdout)
  end)
end)
