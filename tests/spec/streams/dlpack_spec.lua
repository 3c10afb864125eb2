local dlpack = require "support.dlpack"
local ffi = require "ffi"
local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local cpu, fails = qdp.device("cpu"), support.assert_fails
local SIX = { 1, 2, 3, 4, 5, 6 }

describe("a DLPack import", function()
  for name, case in pairs {
    ["no strides"] = { { shape = { 2, 3 } }, { { 1, 2, 3 }, { 4, 5, 6 } } },
    ["transposed strides"] = { { shape = { 3, 2 }, strides = { 1, 3 } }, { { 1, 4 }, { 2, 5 }, { 3, 6 } } },
    ["a slice"] = { { shape = { 2, 2 }, strides = { 3, 2 } }, { { 1, 3 }, { 4, 6 } } },
    ["negative strides"] = { { shape = { 2, 2 }, strides = { -3, -1 }, byte_offset = 40 }, { { 6, 5 }, { 3, 2 } } },
    ["a stride of zero"] = { { shape = { 2, 2 }, strides = { 0, 1 } }, { { 1, 2 }, { 1, 2 } } },
    ["a byte offset"] = { { shape = { 1, 2 }, byte_offset = 24 }, { { 4, 5 } } },
    ["any stride on an axis of one"] = { { shape = { 1, 2 }, strides = { 2 ^ 50, 1 } }, { { 1, 2 } } },
  } do
    for _, legacy in ipairs { false, true } do
      it(("gives the logical values with %s%s"):format(name, legacy and ", legacy" or ""), function()
        case[1].legacy = legacy
        local producer = dlpack.produce(SIX, case[1])
        local b = qdp.from_dlpack(producer.pointer, { legacy = legacy })
        assert.same(case[2], b:totable())
        assert.same(case[2], b:to(qdp.device()):totable())
        local spec = { encoding = "amplitude" }
        support.assert_close(qdp.encode(case[2], spec), qdp.encode(b, spec), 1e-7)
        assert.equal(0, producer.deleted)
        b:free()
        cpu:synchronize()
        assert.equal(1, producer.deleted)
      end)
    end
  end

  it("shares the producer's memory", function()
    local producer = dlpack.produce(SIX, { shape = { 6 } })
    qdp.from_dlpack(producer.pointer):rows(2, 2):fill(0)
    assert.same({ 1, 0, 3 }, dlpack.list(producer.values, 3))
    support.settled_stats(cpu)
    assert.equal(1, producer.deleted)
  end)

  it("never writes to a read-only tensor, and passes the flag on", function()
    local b = qdp.from_dlpack(dlpack.produce(SIX, { shape = { 6 }, flags = 1 }).pointer)
    assert.is_true(b:rows(1, 2).read_only)
    fails(function() b:fill(0) end, "read-only")
    fails(function() b:rows(1, 1):copy_from { 0 } end, "read-only")
    fails(function() qdp.zeros(6):to("cpu", { out = b }) end, "read-only")
    fails(function() b:to_dlpack { legacy = true } end, "read-only")
    local pointer = b:to_dlpack()
    assert.equal(1, tonumber(dlpack.inspect(pointer).flags) % 2)
    dlpack.delete(pointer)
    assert.same(SIX, b:totable())
  end)

  for name, spoil in pairs {
    ["version"] = function(managed) managed.major = 2 end,
    ["device"] = function(managed) managed.tensor.device_type = 7 end,
    ["lanes"] = function(managed) managed.tensor.lanes = 4 end,
    ["bits"] = function(managed) managed.tensor.bits = 24 end,
    ["number of axes"] = function(managed) managed.tensor.ndim = 9 end,
    ["size"] = function(managed) managed.tensor.shape[0] = -6 end,
    ["data pointer"] = function(managed) managed.tensor.data = nil end,
  } do
    it("refuses a wrong " .. name .. ", and calls the deleter once", function()
      local producer = dlpack.produce(SIX, { shape = { 6, 1, 1, 1, 1, 1, 1, 1, 1 } })
      producer.managed.tensor.ndim = 1
      spoil(producer.managed)
      fails(function() qdp.from_dlpack(producer.pointer) end, "dlpack_spec.lua:")
      support.settled_stats(cpu)
      assert.equal(1, producer.deleted)
    end)
  end

  it("leaves the tensor with the caller after a wrong option", function()
    local producer = dlpack.produce(SIX, { shape = { 6 } })
    fails(function() qdp.from_dlpack(producer.pointer, { steam = 1 }) end, '"stream"')
    assert.same(SIX, qdp.from_dlpack(producer.pointer):totable())
  end)

  it("refuses what is no pointer", function()
    for _, value in ipairs { 4096, "tensor", {}, qdp.zeros(1), io.stdout } do
      fails(function() qdp.from_dlpack(value) end, "must be a pointer")
    end
    fails(function() qdp.from_dlpack(ffi.cast("void *", 0)) end, "null pointer")
    fails(function() qdp.from_dlpack(1LL) end, "a number, not a pointer")
  end)

  it("calls the deleter only after queued work has read the values #race", function()
    race.run(cpu, function(slow, _, hold)
      local producer = dlpack.produce({ 3, 4 }, { shape = { 2 } })
      local b = qdp.from_dlpack(producer.pointer, { stream = slow })
      hold()
      local states = qdp.encode(b, { encoding = "amplitude", device = cpu }, { stream = slow })
      b:free()
      return function()
        support.assert_close({ 0.6, 0.8 }, states, 1e-7)
        cpu:synchronize()
        assert.equal(1, producer.deleted)
      end
    end)
  end)
end)

support.each_device("a DLPack export", function(device)
  local function new(rows, dtype) return qdp.buffer(rows, { device = device, dtype = dtype }) end

  -- The same memory under a struct of its own, as a library that knows nothing of qdp sees it.
  local function as_foreign(pointer)
    local producer = dlpack.produce({ 0 }, { shape = { 1 } })
    producer.managed.tensor = dlpack.inspect(pointer).tensor
    return producer.pointer
  end

  for _, legacy in ipairs { false, true } do
    it("folds the offset in and fills the strides in" .. (legacy and ", legacy" or ""), function()
      local b = new({ { 1, 2, 3 }, { 4, 5, 6 } }, "float32")
      local whole, part = b:to_dlpack { legacy = legacy }, b:columns(2, 3):to_dlpack { legacy = legacy }
      local tensor = dlpack.inspect(part, legacy).tensor
      assert.equal(dlpack.address(dlpack.inspect(whole, legacy).tensor.data) + 4, dlpack.address(tensor.data))
      assert.same({ device == cpu and 1 or 2, 2, 32, 1, 0 },
        { tensor.device_type, tensor.code, tensor.bits, tensor.lanes, tonumber(tensor.byte_offset) })
      assert.same({ { 2, 2 }, { 3, 1 } }, { dlpack.list(tensor.shape, tensor.ndim), dlpack.list(tensor.strides, 2) })
      if not legacy then assert.equal(1, dlpack.inspect(part).major) end
      dlpack.delete(whole, legacy)
      assert.same({ { 2, 3 }, { 5, 6 } }, qdp.from_dlpack(part):totable())
    end)
  end

  it("keeps the memory until its deleter is called", function()
    local before = support.settled_stats(device).live_bytes
    local pointer = qdp.zeros(1024, { device = device }):to_dlpack()
    assert.equal(before + 8192, support.settled_stats(device).live_bytes)
    dlpack.delete(pointer)
    assert.equal(before, support.settled_stats(device).live_bytes)
  end)

  it("cannot be imported twice, or as the other kind", function()
    local pointer = new({ 1 }):to_dlpack()
    fails(function() qdp.from_dlpack(pointer, { legacy = true }) end, "is a versioned one")
    qdp.from_dlpack(pointer):free()
    fails(function() qdp.from_dlpack(pointer) end, "imported already")
  end)

  it("makes the consumer's stream wait, and not the host #race", function()
    race.run(device, function(slow, fast, hold)
      local b = new { 0, 0 }
      hold()
      local pointer = b:fill(7, { stream = slow }):to_dlpack { stream = fast }
      local copy = qdp.from_dlpack(as_foreign(pointer), { stream = fast }):to(device, { stream = fast })
      return function()
        assert.same({ 7, 7 }, copy:totable())
        dlpack.delete(pointer)
      end
    end)
  end)

  it("makes the host wait where there is no stream #race", function()
    local b = new { 0, 0 }
    local pointer = b:fill(7, { stream = device:stream():delay(30) }):to_dlpack()
    assert.same({ 7, 7 }, qdp.from_dlpack(as_foreign(pointer)):totable())
    dlpack.delete(pointer)
  end)

  it("is read on a third stream only once it is ready on the import's #race", function()
    race.run(device, function(slow, fast, hold)
      local b = new { 0, 0 }
      local pointer = b:to_dlpack()
      hold()
      b:fill(7, { stream = slow })
      local copy = qdp.from_dlpack(as_foreign(pointer), { stream = slow }):to(device, { stream = fast })
      return function()
        assert.same({ 7, 7 }, copy:totable())
        dlpack.delete(pointer)
      end
    end)
  end)

  it("is not reused while the consumer's queued work needs it #race", function()
    race.run(device, function(slow, fast, hold)
      local b = qdp.empty(512, { device = device }):fill(1)
      local pointer = b:to_dlpack { stream = slow }
      local theirs = qdp.from_dlpack(as_foreign(pointer), { stream = slow })
      hold()
      local copy = theirs:to(device, { stream = slow })
      b:free()
      dlpack.delete(pointer)
      local later = qdp.zeros(512, { device = device, stream = fast })
      return function() assert.same({ 1, 1, 0 }, { copy:get(1), copy:get(512), later:get(1) }) end
    end)
  end)
end)
