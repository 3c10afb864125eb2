-- What is said of a file's rows, and what is drawn for them, does not depend on how they were batched.

local jobs = require "support.jobs"
local native = require "qdp.native"
local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

support.each_device("rows of several kinds", function(device)
  local function states(changes)
    return qdp.encode({ { 0.5, 1.5 } }, jobs.with({ encoding = "angle", device = device }, changes))
  end

  setup(function() native.set_quiet(true) end)
  teardown(function() native.set_quiet(settings.quiet) end)

  for _, format in ipairs { "dlpack", "safetensors" } do
    it("leave a writer's ." .. format .. " file only the metadata that they share", function()
      local path = support.folder() .. "/out." .. format
      local function meta_of(...)
        local writer = qdp.writer(path)
        for _, part in ipairs { ... } do writer:append(part) end
        writer:close()
        assert(qdp.inspect(path, { verify = true }).verified)
        return qdp.load(path).meta
      end
      local big = states { order = "big" }
      assert.same(big.meta, meta_of(big, big))
      assert.is_nil(meta_of(big, states { order = "little" }, big))
      assert.is_nil(meta_of(big, qdp.zeros({ 1, 4 }, { dtype = big.dtype })))
      assert.same({ order = "big", qubits = 2 }, meta_of(big, states { order = "big", bandwidth = 2 }))
    end)
  end

  it("leave a job's output with no order, across a resume too", function()
    local stop = true
    local job = {
      source = jobs.rows(4, 2),
      encoder = { encoding = "angle", device = device },
      scale = "minmax",
      batch = 1,
      resume = true,
      output = support.folder() .. "/out.dlpack",
      map = function(_, batch)
        if stop and batch.first == 3 then error("stopped") end
        return states { order = batch.first == 2 and "big" or "little" }
      end,
    }
    support.assert_fails(function() qdp.run(job) end, "stopped")
    stop = false
    assert.equal(2, qdp.run(job).resumed_rows)
    local meta = qdp.load(job.output).meta
    assert.is_nil(meta.order)
    assert.is_table(meta.scaler)
  end)
end)

support.each_device("samples that are numbered by batch.indices", function(device)
  local rows, spec = jobs.rows(30, 3), { encoding = "angle", device = device }

  it("are those of the unshuffled rows, whatever the batch size", function()
    local whole = qdp.sample(qdp.encode(rows, spec), 20, { seed = 1 }):totable()
    for _, size in ipairs { 4, 7 } do
      for states, batch in qdp.batches { source = rows, encoder = spec, batch = size, shuffle = 5 } do
        local drawn = qdp.sample(states, 20, { seed = 1, indices = batch.indices, stream = batch.stream }):totable()
        for i, row in ipairs(batch.indices) do assert.same(whole[row], drawn[i]) end
      end
    end
  end)

  it("need one number a row", function()
    local states = qdp.encode(rows, spec)
    support.assert_fails(function() qdp.sample(states, 1, { indices = { 1 } }) end, "each of the 30 rows, not 1")
    support.assert_fails(function() qdp.sample(states, 1, { indices = {}, first = 1 }) end, "not both")
  end)
end)
