local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

support.each_device("qdp.run", function(device)
  local rows = jobs.rows(100, 5)
  local spec = { encoding = "amplitude", qubits = 3, device = device }
  local folder, output

  before_each(function()
    folder = support.folder()
    output = folder .. "/out.dlpack"
  end)

  it("writes the digits example's file, from any directory", function()
    local result = support.qdp({ "run", jobs.example("digits.lua"), "--device", device.name }, { cwd = folder })
    assert.equal(0, result.status, result.stderr)
    assert.matches("1,797 rows of 6 qubits on " .. device.name, result.stdout, 1, true)
    assert.same({ "digits.dlpack" }, jobs.names(folder))

    local expected = {}
    for line in support.read(jobs.example("digits.csv")):gmatch("\n([^\n]+)") do
      local pixels, sum = {}, 0
      for cell in line:gmatch("([^,]+),") do pixels[#pixels + 1], sum = tonumber(cell), sum + cell ^ 2 end
      for i = 1, #pixels do pixels[i] = pixels[i] / math.sqrt(sum) end
      expected[#expected + 1] = pixels
    end
    local states = qdp.load(folder .. "/digits.dlpack")
    assert.same({ 1797, 64 }, states.shape)
    assert.equal("complex64", states.dtype)
    support.assert_close(expected, states, 1e-7)
    local meta = states.meta
    assert.same({ "amplitude", 6, "little", "digits.csv" }, { meta.encoding, meta.qubits, meta.order, meta.source })
  end)

  local sources = {
    ["a table"] = function() return rows end,
    ["a host buffer"] = function() return qdp.buffer(rows) end,
    ["a pinned buffer"] = function() return qdp.buffer(rows, { pinned = true }) end,
    ["a device's buffer"] = function() return qdp.buffer(rows, { device = device }) end,
    ["a strided view"] = function() return qdp.buffer(jobs.rows(100, 8)):columns(1, 5) end,
    ["a path"] = function() return jobs.write_npy(folder .. "/in.npy", rows) end,
    ["a source"] = function() return qdp.open(jobs.write_csv(folder .. "/in.csv", rows), { label = "name" }) end,
    ["a described source"] = function() return { path = jobs.write_csv(folder .. "/in.csv", rows), label = "name" } end,
    ["a function"] = function() return jobs.in_pieces(rows, { 3, 40, 1 }) end,
  }
  for name, source in pairs(sources) do
    it("encodes " .. name .. " as one call does", function()
      local report = qdp.run { source = source(), encoder = spec, batch = 16, output = output }
      assert.same({ 100, device.name, {} }, { report.rows, report.device, report.bad_rows })
      support.assert_close(qdp.encode(rows, spec), qdp.load(output))
    end)
  end

  for _, encoding in ipairs { "amplitude", "angle", "iqp-z", "qiskit.zz" } do
    it("gives the same bytes of " .. encoding .. " whatever the batch and the streams", function()
      local job = {
        source = jobs.write_npy(folder .. "/in.npy", rows),
        encoder = { encoding = encoding, device = device },
        scale = { method = "standard" },
        shuffle = 5,
      }
      qdp.run(jobs.with(job, { output = output }))
      for _, sizes in ipairs { { 1, 4 }, { 7, 1 }, { 50, 2 }, { 99, 3 }, { 2 ^ 40, 8 } } do
        qdp.run(jobs.with(job, { batch = sizes[1], streams = sizes[2], output = folder .. "/other.dlpack" }))
        jobs.assert_same_file(output, folder .. "/other.dlpack")
      end
    end)
  end

  it("reads a source from its start each time", function()
    local source = qdp.open(jobs.write_csv(folder .. "/in.csv", rows), { label = "name" })
    assert.equal(10, #source:chunks(10)())
    for _ = 1, 2 do assert.equal(100, qdp.run { source = source, encoder = spec }.rows) end
  end)

  it("takes one axis as one row, but as an index a row for basis", function()
    local path = jobs.write_npy(folder .. "/in.npy", { 1, 2, 2 })
    for _, source in ipairs { path, qdp.buffer({ 1, 2, 2 }, { device = device }) } do
      qdp.run { source = source, encoder = { encoding = "amplitude", device = device }, output = output }
      support.assert_close({ { 1 / 3, 2 / 3, 2 / 3, 0 } }, qdp.load(output), 1e-7)
      qdp.run { source = source, encoder = { encoding = "basis", qubits = 2, device = device }, output = output }
      support.assert_close({ { 0, 1, 0, 0 }, { 0, 0, 1, 0 }, { 0, 0, 1, 0 } }, qdp.load(output))
    end
  end)

  it("carries rows and states that are larger than a chunk, with zero padding #large", function()
    local width = 2 ^ 21 + 12345
    local data = qdp.random({ 2, width }, { seed = 3, low = 1, high = 2 })
    output = folder .. "/out.npy"
    local wide = { encoding = "amplitude", device = device }
    local report = qdp.run { source = jobs.write_npy(folder .. "/in.npy", data), encoder = wide, output = output }
    assert.same({ 1, 22 }, { report.batch, report.qubits })
    qdp.save(folder .. "/whole.npy", qdp.encode(data, wide))
    jobs.assert_same_file(folder .. "/whole.npy", output)
    local states = qdp.load(output)
    assert.is_true(states:get(2, width) > 0)
    assert.same({ 0, 0, 0 }, { states:get(2, width + 1), states:get(2, 2 ^ 22) })
  end)

  it("writes an empty array for no rows", function()
    for _, source in ipairs { qdp.empty { 0, 5 }, {}, function() end } do
      assert.equal(0, qdp.run { source = source, encoder = spec, output = output }.rows)
      assert.same({ 0, 8 }, qdp.load(output).shape)
    end
  end)

  describe("with a map", function()
    local job = { source = rows, encoder = spec, batch = 16 }

    it("writes what it gives, even into one buffer over and over", function()
      local reused = qdp.empty({ 16, 2 }, { dtype = "complex64", device = device })
      local function map(states, batch)
        batch.stream:delay(2)
        return reused:rows(1, #states):copy_from(states:columns(2, 3), { stream = batch.stream })
      end
      qdp.run(jobs.with(job, { map = map, output = output }))
      local written = qdp.load(output)
      support.assert_close(qdp.encode(rows, spec):columns(2, 3), written)
      assert.is_nil(written.meta.order)
      assert.equal("amplitude", written.meta.encoder.encoding)
    end)

    it("takes tables from it, and needs no output", function()
      qdp.run(jobs.with(job, { map = function(_, batch) return batch.indices end, output = output }))
      assert.same(jobs.range(1, 100), qdp.load(output):totable())
      local firsts = {}
      qdp.run(jobs.with(job, { map = function(_, batch) firsts[#firsts + 1] = batch.first end }))
      assert.same({ 1, 17, 33, 49, 65, 81, 97 }, firsts)
    end)

    it("raises the very value that it raised, and leaves no file", function()
      local thrown = {}
      local _, caught = pcall(qdp.run, jobs.with(job, { map = function() error(thrown) end, output = output }))
      assert.equal(thrown, caught)
      assert.same({}, jobs.names(folder))
    end)

    it("refuses what cannot be written", function()
      local wrong = {
        ["`map` gave nothing to write"] = function() end,
        ["a row for each of the batch's 16, and gave [1, 8]"] = function(states) return states:rows(1, 1) end,
        ["must be a Buffer or a table of rows, not 7"] = function() return 7 end,
        ["must be complex64 [16, 1], not complex64 [16, 2]"] = function(states, batch)
          return states:columns(1, math.min(batch.first, 2))
        end,
      }
      for message, map in pairs(wrong) do
        support.assert_fails(function() qdp.run(jobs.with(job, { map = map, output = output })) end, message)
      end
      assert.same({}, jobs.names(folder))
    end)
  end)

  describe("with bad rows", function()
    local bad = jobs.rows(100, 5)
    bad[42], bad[77] = { 0, 0, 0, 0, 0 }, { 1, 0 / 0, 1, 1, 1 }

    it("names the first by its number in the source, and keeps the earlier file", function()
      local job = { source = jobs.write_npy(folder .. "/in.npy", bad), encoder = spec, batch = 8, output = output }
      support.write(output, "earlier")
      support.assert_fails(function() qdp.run(job) end, "in.npy", "row 42 ", "zero")
      support.assert_fails(function() qdp.run(jobs.with(job, { shard = { 1, 2 } })) end, "row 77 ", "NaN")
      assert.equal("earlier", support.read(output))
      assert.same({ "in.npy", "out.dlpack" }, jobs.names(folder))
      device:synchronize()
    end)

    it("names it under a shuffle too", function()
      local one_bad = jobs.with(rows, { [77] = bad[77] })
      for seed = 1, 6 do
        local job = { source = one_bad, encoder = spec, batch = 7 * seed, shuffle = seed }
        support.assert_fails(function() qdp.run(job) end, "row 77 ", "NaN")
      end
      device:synchronize()
    end)

    it("keeps them in place and lists them, where asked", function()
      local job = { source = bad, encoder = jobs.with(spec, { bad_rows = "nan" }), batch = 8, output = output }
      local report = qdp.run(job)
      assert.same({ 42, 77 }, report.bad_rows)
      assert.matches("2 filled with NaN: 42, 77", tostring(report), 1, true)
      support.assert_close_with_nan(qdp.encode(bad, job.encoder), qdp.load(output))
      local shuffled = qdp.run(jobs.with(job, { shuffle = 1 })).bad_rows
      table.sort(shuffled)
      assert.same({ 42, 77 }, shuffled)
    end)
  end)

  it("writes labels in the order of the states, under a shuffle too", function()
    local source = qdp.open(jobs.write_csv(folder .. "/in.csv", rows), { label = "name" })
    local labels = folder .. "/labels.csv"
    qdp.run { source = source, encoder = spec, batch = 16, shuffle = 9, output = output, labels = labels }
    local order = {}
    for number in support.read(labels):gmatch("row (%d+)") do order[#order + 1] = tonumber(number) end
    assert.are_not.same(jobs.range(1, 100), order)
    support.assert_close(qdp.encode(rows, spec):take(order), qdp.load(output))
  end)

  it("refuses a wrong job before it writes", function()
    local input = jobs.write_npy(folder .. "/in.npy", rows)
    local wrong = {
      ['did you mean "output"'] = { ouput = output },
      ['"label" belongs inside "source"'] = { label = 1 },
      ['"qubits" belongs inside "encoder"'] = { qubits = 3 },
      ['"batch" must be at least 1'] = { batch = 0 },
      ["is a seed"] = { shuffle = true },
      ["drop_last needs `batch`"] = { drop_last = true },
      ["there is no shard 2 of 2"] = { shard = { 2, 2 } },
      ["there are no labels to write"] = { labels = folder .. "/labels.csv" },
      ["is also the job's input"] = { output = folder .. "/./in.npy" },
      ["missing/out.npy"] = { output = folder .. "/missing/out.npy" },
      ["5"] = { encoder = { encoding = "angle", qubits = 4, device = device } },
    }
    for message, change in pairs(wrong) do
      local job = jobs.with({ source = input, encoder = spec, output = output }, change)
      support.assert_fails(function() qdp.run(job) end, "run_spec.lua:", message)
    end
    assert.same({ "in.npy" }, jobs.names(folder))
    support.assert_close(rows, qdp.load(input))
  end)
end)
