local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

local train = { { 1, 10, 0.1 }, { 3, -10, 0.1 }, { 2, 0, 0.1 }, { 6, 20, 0.1 } }

support.each_device("qdp.scaler", function(device)
  local function on_device(rows, dtype) return qdp.buffer(rows, { device = device, dtype = dtype }) end

  it("takes each column to a range, and a constant one to its low end", function()
    local scaler = qdp.scaler(on_device(train), { range = { -1, 2 } })
    assert.same({ { 1, -10, 0.1 }, { 6, 20, 0.1 } }, { scaler.min, scaler.max })
    assert.equal("Scaler(minmax to [-1, 2], 3 columns)", tostring(scaler))
    local scaled = scaler:apply(on_device(train))
    assert.same({ "float64", device.name }, { scaled.dtype, scaled.device.name })
    support.assert_close({ { -1, 1, -1 }, { 0.2, -1, -1 }, { -0.4, 0, -1 }, { 2, 2, -1 } }, scaled, 1e-15)
    support.assert_close({ 5, -2, 2 }, scaler:apply(on_device { 11, -20, 1.1 }), 1e-15)
  end)

  it("standardises each column, and takes a constant one to exactly 0", function()
    local scaler = qdp.scaler(train, { method = "standard" })
    local a, b = math.sqrt(3.5), math.sqrt(125)
    support.assert_close({ { 3, 5, 0.1 }, { a, b, 0 } }, { scaler.mean, scaler.std }, 1e-14)
    local scaled = scaler:apply(on_device(train))
    support.assert_close({ -2 / a, 5 / b, 0 }, scaled:rows(1, 1), 1e-15)
    support.assert_close({ 0, 0, 0, 0 }, scaled:columns(3, 3))
  end)

  it("takes just a method for its options", function()
    assert.same({ 2 }, qdp.scaler({ { 1 }, { 3 } }, "standard").mean)
  end)

  it("keeps a small spread beside a large mean", function()
    local scaler = qdp.scaler({ { 1e12 + 1 }, { 1e12 + 3 } }, { method = "standard" })
    support.assert_close({ -1, 1, 3 }, scaler:apply(on_device { 1e12 + 1, 1e12 + 3, 1e12 + 5 }))
  end)

  it("scales any dtype, view and shape, on a stream and into `out`", function()
    local images = on_device({ { { 0, 255 }, { 10, 7 } }, { { 200, 55 }, { 30, 9 } } }, "uint8")
    local scaled = qdp.scaler(images):apply(images)
    assert.same({ { { 0, 1 }, { 0, 0 } }, { { 1, 0 }, { 1, 1 } } }, scaled:totable())

    local wide = qdp.random({ 700, 103 }, { seed = 2, dtype = "float32" }):columns(2, 101)
    local scaler, out = qdp.scaler(wide), qdp.empty({ 700, 100 }, { device = device }):fill(0 / 0)
    assert.equal(out, scaler:apply(wide, { stream = device:stream(), out = out }))
    local expected, min, max = wide:totable(), scaler.min, scaler.max
    for _, row in ipairs(expected) do
      for j = 1, 100 do row[j] = (row[j] - min[j]) / (max[j] - min[j]) end
    end
    support.assert_close(expected, out)
    assert.same({ 0, 100 }, scaler:apply(qdp.empty({ 0, 100 }, { device = device })).shape)
  end)

  it("fits the same from a file as from memory, across chunks", function()
    local data = qdp.random({ 3000, 200 }, { seed = 4, low = -5, high = 9 })
    local from_file = qdp.scaler(jobs.write_npy(support.folder() .. "/in.npy", data), { method = "standard" })
    local from_memory = qdp.scaler(data:to(device), { method = "standard" })
    assert.same({ from_memory.mean, from_memory.std }, { from_file.mean, from_file.std })
    local sum = 0
    for i = 1, 3000 do sum = sum + data:get(i, 200) end
    assert.near(sum / 3000, from_file.mean[200], 1e-12)
  end)

  describe("in a job", function()
    local spec = { encoding = "angle", device = device }
    local scale = { method = "minmax", range = { 0, math.pi } }

    it("is stored with the output, and scales a test set from there", function()
      local folder, test = support.folder(), { { 0, 1, 2 }, { 7, 3, 0.1 } }
      local scaler = qdp.scaler(train, scale)
      local path = folder .. "/a.dlpack"
      local report = qdp.run { source = train, scale = scale, encoder = spec, batch = 3, output = path }
      local states = qdp.load(path)
      support.assert_close(qdp.encode(scaler:apply(train), spec), states)
      assert.same({ method = "minmax", range = { 0, math.pi }, min = scaler.min, max = scaler.max }, states.meta.scaler)

      for _, given in ipairs { path, qdp.load_scaler(path), report.scaler } do
        qdp.run { source = jobs.in_pieces(test, { 1 }), scale = given, encoder = spec, output = folder .. "/b.dlpack" }
        support.assert_close(qdp.encode(scaler:apply(test), spec), qdp.load(folder .. "/b.dlpack"))
      end
    end)

    it("leaves a NaN to its own row", function()
      local rows = { { 1, 0 }, { 0 / 0, 1 / 0 }, { 3, 4 } }
      local report = qdp.run { source = rows, scale = scale, encoder = jobs.with(spec, { bad_rows = "nan" }) }
      assert.same({ { 2 }, { 3, 4 } }, { report.bad_rows, report.scaler.max })
    end)

    it("refuses what it cannot scale", function()
      local plain = support.folder() .. "/plain.dlpack"
      qdp.save(plain, train)
      local wrong = {
        ["holds no scaler"] = { scale = plain },
        ["fitted on 1 columns, and the data has 3"] = { scale = qdp.scaler { { 1 }, { 2 } } },
        ["give a fitted scaler"] = { source = jobs.in_pieces(train, { 2 }) },
        ["column 2 has no finite value"] = { source = { { 1, 0 / 0 } } },
        ["column 1 cannot be scaled"] = { source = { { -1e308 }, { 1e308 } } },
        ["no values to fit"] = { source = qdp.empty { 0, 3 } },
        ["the range must rise"] = { scale = { range = { 1, 1 } } },
        ["take a range"] = { scale = { method = "standard", range = { 0, 1 } } },
        ['"pca", not "zscore"'] = { scale = "zscore" },
        ['"minmax" or "standard"'] = { scale = { method = "robust" } },
      }
      for message, change in pairs(wrong) do
        local job = jobs.with({ source = train, scale = scale, encoder = spec }, change)
        support.assert_fails(function() qdp.run(job) end, message)
      end
    end)
  end)
end)
