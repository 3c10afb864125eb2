local ffi = require "ffi"
local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

support.each_device("a map", function(device)
  it("may write to its last result through a pointer", function()
    local result = qdp.zeros({ 1 }, { dtype = "float64", device = "cpu" })
    local value, output = ffi.cast("double *", result:pointer()), support.folder() .. "/out.npy"
    qdp.run {
      source = jobs.rows(500, 2),
      encoder = { encoding = "angle", device = device },
      batch = 1,
      output = output,
      map = function(_, batch)
        value[0] = batch.first
        return result
      end,
    }
    assert.same(jobs.range(1, 500), qdp.load(output):totable())
  end)
end)
