-- Whatever a script does with qdp's objects, it gets a result or a Lua error.

local ffi = require "ffi"
local lfs = require "lfs"
local native = require "qdp.native"
local qdp = require "qdp"
local support = require "support"

ffi.cdef [[
typedef struct { size_t others[4], mapped, more[2], in_use, rest[2]; } malloc_info;
malloc_info mallinfo2(void);
]]

local fails = support.assert_fails

support.each_device("a handle", function(device)
  local makers = {
    Buffer = function() return qdp.zeros({ 2, 2 }, { device = device }) end,
    Stream = function() return device:stream() end,
    Event = function() return device:event() end,
    Graph = function() return device:stream():capture(function() end) end,
  }

  for name, make in pairs(makers) do
    local parts, closer = native.types[name], name == "Buffer" and "free" or "close"

    for how, finish in pairs { [closer] = parts.methods[closer], ["__gc by hand"] = parts.metatable.__gc } do
      it(("of a %s refuses every use after %s"):format(name, how), function()
        local handle = make()
        finish(handle)
        finish(handle)
        for method, call in pairs(parts.methods) do
          if method ~= closer then assert.is_false(pcall(call, handle), method) end
        end
        for field in pairs(parts.fields) do
          fails(function() return handle[field] end, "the " .. name .. " has been")
        end
        assert.matches(name, tostring(handle))
      end)
    end

    it("of a " .. name .. " cannot be faked", function()
      local impostor = newproxy()
      debug.setmetatable(impostor, parts.metatable)
      finally(function() debug.setmetatable(impostor, nil) end)
      local cousin = makers[name == "Event" and "Stream" or "Event"]()
      for _, other in ipairs { impostor, cousin, io.stdout, device, {}, 1 } do
        for method, call in pairs(parts.methods) do assert.is_false(pcall(call, other), method) end
        fails(function() parts.metatable.__gc(other) end, "expected")
      end
    end)
  end

  it("that has ended is refused as an argument too", function()
    local stream, out = makers.Stream(), makers.Buffer()
    stream:close()
    out:free()
    fails(function() qdp.zeros(1, { device = device, stream = stream }) end, "the Stream has been closed")
    fails(function() makers.Buffer():to(device, { out = out }) end, "the Buffer has been freed")
    fails(function() qdp.encode(out, { encoding = "angle" }) end, "the Buffer has been freed")
  end)

  it("of a Device survives __gc by hand", function()
    getmetatable(device).__gc(device)
    assert.equal(device, qdp.zeros(1, { device = device.name }).device)
  end)

  it("says so when a method is called with a dot", function()
    fails(function() makers.Buffer().rows(1, 2) end, "expected a Buffer, not 1; write :rows(...), with a colon")
    fails(function() makers.Buffer().imag() end, "write :imag(...), with a colon")
    for _, method in ipairs { "gram", "bloch" } do
      fails(function() qdp.encoder { encoding = "angle" }[method](makers.Buffer()) end, ("write :%s("):format(method))
    end
  end)

  it("has no fields to set", function()
    fails(function() makers.Buffer().shape = { 4 } end, 'cannot set "shape" of a Buffer')
  end)
end)

describe("an error", function()
  local function line_of(message) return tonumber(message:match("^[^:]*safety_spec%.lua:(%d+): ")) end

  for name, body in pairs {
    ["a binding"] = function() qdp.zeros("many") end,
    ["the core"] = function() qdp.zeros(4):reshape(5) end,
    ["the Lua library"] = function() qdp.encoder { encoding = "angel" } end,
    ["a binding that the library calls"] = function() qdp.encode({ 1, "x" }, { encoding = "angle" }) end,
    ["a function under pcall"] = function() error(select(2, pcall(qdp.device, "tpu")), 0) end,
  } do
    it("from " .. name .. " starts with the script's file and line", function()
      assert.equal(debug.getinfo(body, "S").linedefined, line_of(fails(body)))
    end)
  end

  it("keeps a long path whole, and a % as it is", function()
    local path = ("folder/"):rep(20) .. "100%s.lua"
    local chunk = assert(loadstring("local qdp = ...\nqdp.zeros(1, { ['%n%s'] = 1 })", "@" .. path))
    fails(function() chunk(qdp) end, path .. ':2: unknown option "%n%s"')
  end)

  it("leaks nothing in 100,000 calls #large", function()
    local encoder = qdp.encoder { encoding = "amplitude", qubits = 2 }
    local function footprint(calls)
      for _ = 1, calls do assert(not pcall(encoder.encode, encoder, { 1, 2, "x" })) end
      local live, descriptors = support.settled_stats(qdp.device("cpu")).live_bytes, 0
      for _ in lfs.dir("/proc/self/fd") do descriptors = descriptors + 1 end
      local heap = ffi.C.mallinfo2() -- the resident size also grows when the kernel merges pages
      return { live, descriptors }, collectgarbage("count"), tonumber(heap.in_use + heap.mapped) / 1024
    end
    local counts, lua_kib, heap_kib = footprint(20000)
    local counts_after, lua_kib_after, heap_kib_after = footprint(100000)
    assert.same(counts, counts_after)
    assert.is_true(lua_kib_after < lua_kib + 256)
    assert.is_true(heap_kib_after < heap_kib + 2048)
    support.assert_close({ 1 / 3, 2 / 3, 2 / 3, 0 }, encoder:encode { 1, 2, 2 }, 1e-7)
  end)
end)

describe("the library", function()
  it("sets no global", function()
    local script = support.write(support.folder() .. "/globals.lua", [[
      setmetatable(_G, { __newindex = function(_, name) error("set " .. name) end })
      for _, path in ipairs(require("qdp.native").files()) do
        if path:find("^qdp/") then require((path:gsub("/init%.lua$", ""):gsub("%.lua$", ""):gsub("/", "."))) end
      end
      print(require("qdp").version)
    ]])
    assert.same({ status = 0, stdout = qdp.version .. "\n", stderr = "" }, support.qdp { "run", script })
  end)
end)

describe("the library", function()
  it("is never compiled, since a compiled `pairs` can skip entries", function()
    local script = support.folder() .. "/traces.lua"
    support.write(script, [[
      local qdp, funcinfo, sources = require "qdp", require("jit.util").funcinfo, {}
      jit.attach(function(what, _, func)
        if what == "stop" then sources[funcinfo(func).source:match "[^/]*$"] = true end
      end, "trace")
      local gates = {}
      for i = 1, 2000 do gates[i] = { gate = "ry", qubits = { 0 }, feature = 0 } end
      qdp.encode({ 1 }, { gates = gates, qubits = 1, device = "cpu" })
      print(table.concat(require("qdp.options").names(sources), " "))
    ]])
    assert.equal("traces.lua\n", support.qdp({ "run", script }).stdout)
  end)
end)
