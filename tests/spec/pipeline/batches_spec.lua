local jobs = require "support.jobs"
local qdp = require "qdp"
local race = require "support.race"
local support = require "support"

local function append(list, more)
  for _, item in ipairs(more or {}) do list[#list + 1] = item end
end

-- All of a loop's batches, put together.
local function gather(job)
  local all = { sizes = {}, indices = {}, labels = {}, states = {} }
  for states, batch in qdp.batches(job) do
    assert.same({ batch.indices[1], #states }, { batch.first, batch.rows })
    append(all.sizes, { #states })
    append(all.states, { states })
    append(all.indices, batch.indices)
    append(all.labels, batch.labels)
  end
  return all
end

support.each_device("qdp.batches", function(device)
  local rows = jobs.rows(50, 4)
  local spec = { encoding = "angle", device = device }
  local job = { source = rows, encoder = spec, batch = 16 }
  local csv, npy

  setup(function()
    local folder = support.folder()
    csv = qdp.open(jobs.write_csv(folder .. "/in.csv", rows), { label = "name" })
    npy = jobs.write_npy(folder .. "/in.npy", rows)
  end)

  it("gives every row in order, in states that stay valid", function()
    local all = gather(jobs.with(job, { source = csv }))
    assert.same({ 16, 16, 16, 2 }, all.sizes)
    assert.same(jobs.range(1, 50), all.indices)
    assert.same({ "row 1", "row 17", "row 50" }, { all.labels[1], all.labels[17], all.labels[50] })
    assert.equal(device.name, all.states[1].device.name)
    assert.equal("angle", all.states[1].meta.encoding)
    support.assert_close(qdp.encode(rows, spec), qdp.concat(all.states))
  end)

  it("drops a last batch that is not full, where asked", function()
    for _, source in ipairs { rows, csv, jobs.in_pieces(rows, { 7 }) } do
      assert.same({ 16, 16, 16 }, gather(jobs.with(job, { source = source, drop_last = true })).sizes)
    end
    assert.same({ 25, 25 }, gather(jobs.with(job, { batch = 25, drop_last = true })).sizes)
    assert.same({}, gather(jobs.with(job, { batch = 51, drop_last = true })).sizes)
  end)

  describe("with a shuffle", function()
    it("gives each row once, with its own state and label", function()
      local all = gather(jobs.with(job, { source = csv, shuffle = 1 }))
      support.assert_close(qdp.encode(rows, spec):take(all.indices), qdp.concat(all.states))
      for i, index in ipairs(all.indices) do assert.equal("row " .. index, all.labels[i]) end
      assert.are_not.same(jobs.range(1, 50), all.indices)
      table.sort(all.indices)
      assert.same(jobs.range(1, 50), all.indices)
    end)

    it("has one order for a seed, whatever the source and the batch", function()
      local expected = gather(jobs.with(job, { shuffle = 1 }))
      local on_device = qdp.buffer(rows, { device = device })
      for i, source in ipairs { csv, npy, on_device, jobs.in_pieces(rows, { 9, 1 }) } do
        local all = gather(jobs.with(job, { source = source, shuffle = 1, batch = 5 * i }))
        assert.same(expected.indices, all.indices)
        support.assert_close(qdp.concat(expected.states), qdp.concat(all.states))
      end
      assert.are_not.same(expected.indices, gather(jobs.with(job, { shuffle = 2 })).indices)
    end)

    it("favours no order", function()
      local small = { source = qdp.buffer(jobs.rows(3, 1)), encoder = qdp.encoder(spec), streams = 1 }
      local seen, tries = {}, 180
      for seed = 1, tries do
        local order = table.concat(gather(jobs.with(small, { shuffle = seed })).indices)
        seen[order] = (seen[order] or 0) + 1
      end
      local chi_square = 0
      for _, order in ipairs { "123", "132", "213", "231", "312", "321" } do
        chi_square = chi_square + ((seen[order] or 0) - tries / 6) ^ 2 / (tries / 6)
      end
      assert.is_true(chi_square < 20.5, chi_square) -- 5 degrees of freedom, p = 0.001
    end)

    it("mixes a long stream within windows of 2^20 rows #large", function()
      local window, total = 2 ^ 20, 2 ^ 20 + 1000
      local data = qdp.random({ total, 1 }, { seed = 1 })
      local left = { data }
      local all = gather { source = function() return table.remove(left) end, encoder = spec, shuffle = 4, batch = 3e5 }
      local sum, far = 0, 0
      for position, index in ipairs(all.indices) do
        if (position <= window) ~= (index <= window) then error("row " .. index .. " left its window") end
        sum, far = sum + index, far + (math.abs(index - position) > window / 2 and 1 or 0)
      end
      assert.equal(total * (total + 1) / 2, sum)
      assert.near(0.25, far / window, 0.01)
      local last = all.states[#all.states]
      support.assert_close(
        qdp.encode(data:take { unpack(all.indices, total - 1999) }, spec), last:rows(#last - 1999, #last))
    end)
  end)

  describe("from a function", function()
    it("keeps its batches, unless `batch` is given", function()
      assert.same({ 20, 3, 20, 3, 4 }, gather { source = jobs.in_pieces(rows, { 20, 3 }), encoder = spec }.sizes)
      local all = gather(jobs.with(job, { source = jobs.in_pieces(rows, { 20, 0, 3 }) }))
      assert.same({ 16, 16, 16, 2 }, all.sizes)
      assert.equal("row 33", all.labels[33])
    end)

    it("lets it fill one buffer over and over", function()
      local reused, calls = qdp.empty({ 2, 1 }, { device = device }), 0
      local function source()
        calls = calls + 1
        return calls <= 3 and reused:fill(calls) or nil
      end
      local all = gather { source = source, encoder = spec, batch = 5 }
      support.assert_close(qdp.encode({ { 1 }, { 1 }, { 2 }, { 2 }, { 3 }, { 3 } }, spec), qdp.concat(all.states))
    end)

    it("reads ahead, and raises its error only in that batch's turn", function()
      local calls, thrown = 0, {}
      local function source()
        calls = calls + 1
        return calls == 1 and rows or error(thrown)
      end
      local batches = qdp.batches { source = source, encoder = spec }
      assert.equal(50, #batches())
      assert.equal(2, calls)
      assert.equal(thrown, select(2, pcall(batches)))
      assert.is_nil(batches())
    end)

    it("refuses batches that do not agree", function()
      local wrong = {
        ["its rows have 3 values, and earlier ones had 4"] = { { { 1, 2, 3 } }, { 1 } },
        ["it holds float32, and earlier ones held float64"] = { qdp.zeros({ 1, 4 }, { dtype = "float32" }), { 1 } },
        ["it has 1 rows and 2 labels"] = { { rows[1] }, { 1, 2 } },
      }
      for message, second in pairs(wrong) do
        local left = { second, { { rows[1] }, { 1 } } }
        local function source() return unpack(table.remove(left)) end
        support.assert_fails(function() gather { source = source, encoder = spec } end, "batch 2 ", message)
      end
    end)

    it("refuses to be used or closed by it", function()
      for _, misuse in ipairs { function(b) b() end, function(b) b:close() end } do
        local batches
        batches = qdp.batches { encoder = spec, source = function() return batches and misuse(batches) or rows end }
        support.assert_fails(function() batches(); batches() end, "its own source function")
      end
    end)
  end)

  it("has later batches under way, and none on the current one's stream", function()
    local data = qdp.random({ 64 * 6, 10 }, { seed = 1, device = device })
    local batch_bytes = 64 * 1024 * 8
    collectgarbage()
    local before = device:stats().live_bytes
    local batches = qdp.batches { source = data, encoder = spec, batch = 64, streams = 3 }
    local _, batch = batches()
    local deadline = qdp.now() + 60
    while device:stats().live_bytes - before < 3 * batch_bytes do assert(qdp.now() < deadline, "no prefetch") end
    device:synchronize()
    assert.is_true(device:stats().live_bytes - before < 4 * batch_bytes)
    assert.is_true(batch.stream:done())
    batches:close()
  end)

  it("gives a batch while those after it are held up", function()
    local encoder = qdp.encoder(spec):prepare(4)
    race.run(device, function(producer, _, hold)
      local data = qdp.buffer(rows, { device = device })
      hold()
      data:rows(17, 50):fill(0.5, { stream = producer })
      local batches = qdp.batches(jobs.with(job, { source = data, encoder = encoder }))
      local states, batch = batches()
      support.assert_close(states, states:astype("complex128", { stream = batch.stream }))
      return function()
        support.assert_close(qdp.encode({ 0.5, 0.5, 0.5, 0.5 }, spec), batches():rows(1, 1))
        batches:close()
      end
    end)
  end)

  it("gives the batches before a bad row, and then raises it", function()
    local given = 0
    support.assert_fails(function()
      for states in qdp.batches(jobs.with(job, { source = jobs.with(rows, { [40] = { 1, 1 / 0, 1, 1 } }) })) do
        given = given + #states
      end
    end, "row 40 ")
    assert.equal(32, given)
  end)

  it("raises a prefetched bad row in its turn, though the loop synchronises the device", function()
    local source = jobs.in_pieces({ { 1, 1, 1, 1 }, { 0 / 0, 1, 1, 1 } }, { 1 })
    local next_batch = qdp.batches { source = source, encoder = spec }
    next_batch()
    device:synchronize()
    support.assert_fails(next_batch, "row 2 ")
  end)

  it("leaves nothing behind a loop that is left early, not even a prefetched bad row", function()
    local source = jobs.write_npy(support.folder() .. "/in.npy", jobs.with(rows, { [17] = { 0 / 0, 1, 1, 1 } }))
    local encoder = qdp.encoder(spec)
    local function abandon()
      qdp.batches { source = source, encoder = encoder, batch = 16 }()
      qdp.batches { source = source, encoder = encoder, batch = 16 }
      collectgarbage()
      collectgarbage()
      device:synchronize()
      return device:stats()
    end
    local before = abandon()
    for _ = 1, 5 do
      local after = abandon()
      assert.same({ before.live_bytes, before.live_streams }, { after.live_bytes, after.live_streams })
    end
  end)

  it("outlives its source and its data", function()
    local source, data = qdp.open(npy), qdp.buffer(rows)
    local loops = { qdp.batches(jobs.with(job, { source = source })), qdp.batches(jobs.with(job, { source = data })) }
    source:close()
    data:free()
    for _, batches in ipairs(loops) do
      local count = 0
      for states in batches do count = count + #states end
      assert.equal(50, count)
    end
  end)
end)
