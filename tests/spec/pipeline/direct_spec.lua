-- Large batches of plain arrays go to a GPU through the staging ring, with no chunk in host memory.
local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

local MiB, ROWS, WIDTH, BATCH = 2 ^ 20, 40000, 1000, 17000 -- a batch is just over 64 MiB, and ends inside a slot

support.on_gpu("a job that reads straight to the GPU", function(device)
  local folder, data, encoder, expected

  setup(function()
    folder = support.folder()
    data = qdp.random({ ROWS, WIDTH }, { seed = 1, dtype = "float32" })
    encoder = qdp.encoder { encoding = "amplitude", qubits = 10, device = device }
    expected = encoder:encode(data)
    for _, name in ipairs { "in.npy", "in.dlpack", "in.safetensors" } do qdp.save(folder .. "/" .. name, data) end
  end)

  teardown(function()
    data:free()
    expected:free()
  end)

  after_each(function() device:set_memory_limit(0) end)

  local function job_of(source, changes)
    return jobs.with({ source = source, encoder = encoder, batch = BATCH }, changes or {})
  end

  local function is_direct(job) return qdp.dry_run(job).host_memory == 24 * MiB end

  local function collect(job)
    local parts, labels = {}, {}
    for states, batch in qdp.batches(job) do
      parts[#parts + 1] = states
      for _, label in ipairs(batch.labels or {}) do labels[#labels + 1] = label end
    end
    return qdp.concat(parts), labels
  end

  it("gives the states of a file or of pageable memory, on any number of streams", function()
    for streams, source in ipairs { folder .. "/in.npy", folder .. "/in.safetensors", data } do
      local job = job_of(source, { streams = streams })
      assert.is_true(is_direct(job))
      support.assert_same_bytes(expected, (collect(job)))
    end
  end)

  it("chooses long batches by itself, unless it writes its states", function()
    local job = { source = folder .. "/in.npy", encoder = encoder }
    assert.same({ 32768, true }, { qdp.dry_run(job).batch, is_direct(job) })
    support.assert_same_bytes(expected, (collect(job)))
    assert.equal(1048, qdp.dry_run(jobs.with(job, { output = folder .. "/out.npy" })).batch)
  end)

  it("keeps labels with their rows, across the ends of files", function()
    qdp.save(folder .. "/part1.npy", data:rows(1, ROWS / 2))
    qdp.save(folder .. "/part2.npy", data:rows(ROWS / 2 + 1, ROWS))
    local numbers = support.write(folder .. "/y.csv", "y\n" .. table.concat(jobs.range(1, ROWS), "\n"))
    local job = job_of(qdp.open(folder .. "/part*.npy", { label = { path = numbers } }))
    assert.is_true(is_direct(job))
    local states, labels = collect(job)
    support.assert_same_bytes(expected, states)
    assert.same(jobs.range(1, ROWS), labels)
  end)

  it("starts at a shard's first row, and drops a short last batch", function()
    local job = job_of(folder .. "/in.npy", { shard = { 1, 2 }, drop_last = true })
    assert.is_true(is_direct(job))
    support.assert_same_bytes(expected:rows(ROWS / 2 + 1, ROWS / 2 + BATCH), (collect(job)))
  end)

  it("names a bad row", function()
    local bad = data:to("cpu")
    bad:rows(34321, 34321):fill(0)
    qdp.save(folder .. "/bad.npy", bad)
    support.assert_fails(function() collect(job_of(folder .. "/bad.npy")) end, "bad.npy", "row 34321")
  end)

  it("says so if the file is cut while it runs", function()
    local path = folder .. "/cut.npy"
    qdp.save(path, qdp.concat { data, data })
    local job = job_of(path, { streams = 1, map = function() support.write(path, "") end })
    support.assert_fails(function() qdp.run(job) end, "cut.npy", "shrank")
  end)

  it("holds no more than it planned, and nothing after a loop that is left early", function()
    local before = support.settled_stats(device).live_bytes
    local job = job_of(folder .. "/in.npy", { streams = 1 })
    local planned = qdp.dry_run(job).device_memory
    job.map = function() assert.is_true(device:stats().live_bytes - before <= planned) end
    assert.equal(ROWS, qdp.run(job).rows)
    local function leave() return qdp.batches(job_of(folder .. "/in.npy"))() ~= nil end
    assert.is_true(leave())
    assert.equal(before, support.settled_stats(device).live_bytes)
  end)

  it("is not chosen for small batches, a shuffle, a checksum, picked columns or tight memory", function()
    local path = folder .. "/in.npy"
    assert.is_false(is_direct(job_of(path, { batch = 100 })))
    assert.is_false(is_direct(job_of(path, { shuffle = 1 })))
    assert.is_false(is_direct(job_of(folder .. "/in.dlpack")))
    assert.is_false(is_direct(job_of(qdp.open(path, { label = 1 }))))
    device:set_memory_limit(support.settled_stats(device).live_bytes + 1024 * MiB)
    assert.is_false(is_direct(job_of(path)))
  end)
end)
