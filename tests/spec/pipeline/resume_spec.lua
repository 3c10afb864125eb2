local jobs = require "support.jobs"
local json = require "qdp.json"
local lfs = require "lfs"
local qdp = require "qdp"
local settings = require "qdp.settings"
local native = require "qdp.native"
local support = require "support"

support.each_device("a job that stops", function(device)
  local rows = jobs.rows(100, 4)
  rows[5] = { 0, 0, 0, 0 }
  local spec = { encoding = "amplitude", bad_rows = "nan", device = device }
  local folder, job, calls, stop_at

  local function map(states)
    calls = calls + 1
    if calls == stop_at then error("stopped", 0) end
    return states
  end

  -- Runs a job until its fourth batch.
  local function run_a_part(part)
    calls, stop_at = 0, 4
    support.assert_fails(function() qdp.run(part) end, "stopped")
    calls, stop_at = 0, nil
  end

  local function assert_resumes_to_the_same_bytes(part, resumed_rows)
    local report = qdp.run(jobs.with(part, { resume = true }))
    assert.equal(resumed_rows, report.resumed_rows)
    local whole = qdp.run(jobs.with(part, {
      output = support.folder() .. "/whole" .. part.output:match("%.%w+$"),
      labels = part.labels and support.folder() .. "/whole" .. part.labels:match("%.%w+$"),
    }))
    assert.same({ whole.rows, whole.bad_rows }, { report.rows, report.bad_rows })
    jobs.assert_same_file(whole.output, report.output)
    if part.labels then jobs.assert_same_file(whole.labels, report.labels) end
  end

  setup(function() native.set_quiet(true) end)
  teardown(function() native.set_quiet(settings.quiet) end)

  before_each(function()
    folder, calls, stop_at = support.folder(), 0, nil
    job = {
      source = { path = jobs.write_csv(folder .. "/in.csv", rows), label = "name" },
      encoder = spec,
      batch = 8,
      map = map,
      output = folder .. "/out.dlpack",
      labels = folder .. "/labels.csv",
    }
  end)

  it("keeps the earlier file, and resumes to the bytes of an unbroken run", function()
    support.write(job.output, "earlier")
    run_a_part(job)
    assert.equal("earlier", support.read(job.output))
    assert.is_false(support.exists(job.labels))
    assert_resumes_to_the_same_bytes(job, 24)
    assert.equal(10 + 13, calls)
    assert.same({ "in.csv", "labels.csv", "out.dlpack" }, jobs.names(folder))
  end)

  it("resumes twice, with a shuffle, a scaler, a shard and another batch", function()
    job = jobs.with(job, { shuffle = 3, scale = "minmax", shard = { 1, 2 }, output = folder .. "/out.npy" })
    run_a_part(job)
    run_a_part(jobs.with(job, { resume = true, batch = 5 }))
    assert_resumes_to_the_same_bytes(job, 24 + 15)
  end)

  it("resumes a buffer by its values", function()
    job = jobs.with(job, { source = rows, resume = true })
    job.labels = nil
    run_a_part(job)
    support.assert_fails(function() qdp.run(jobs.with(job, { source = jobs.rows(100, 4) })) end, "the input")
    assert_resumes_to_the_same_bytes(job, 24)
  end)

  it("starts afresh with no checkpoint, or where the rows kept are gone or changed", function()
    assert_resumes_to_the_same_bytes(job, 0)
    local damages = {
      function() os.remove(job.output .. ".partial") end,
      function() os.remove(job.labels .. ".partial") end,
      function()
        local bytes = support.read(job.output .. ".partial")
        support.write(job.output .. ".partial", bytes:sub(1, 4096) .. "????" .. bytes:sub(4101))
      end,
    }
    for _, damage in ipairs(damages) do
      run_a_part(job)
      damage()
      assert_resumes_to_the_same_bytes(job, 0)
    end
  end)

  it("refuses to resume as another job, and loses nothing by it", function()
    run_a_part(job)
    local changes = {
      ["the input"] = { source = { path = job.source.path, label = "name", columns = { 2, 1, 3, 4 } } },
      ["the encoder has changed"] = { encoder = jobs.with(spec, { qubits = 3 }) },
      ["the scaler has changed"] = { scale = "standard" },
      ["the source of `map` has changed"] = { map = function(states) return states end },
      [": `shuffle` has changed"] = { shuffle = 0 },
      [": `drop_last` has changed"] = { drop_last = true },
      ["the `labels` file has changed"] = { labels = folder .. "/other.csv" },
      ["the shard count has changed from 1 to 2"] = { shard = { 0, 2 } },
      ["a source function cannot be read again"] = { source = jobs.in_pieces(rows, { 9 }) },
    }
    if device.name ~= "cpu" then changes["the kind of device"] = { encoder = jobs.with(spec, { device = "cpu" }) } end
    for message, change in pairs(changes) do
      change.resume = true
      support.assert_fails(function() qdp.run(jobs.with(job, change)) end, "cannot resume", message)
    end
    assert_resumes_to_the_same_bytes(job, 24)
  end)

  it("refuses another batch size where that would drop other rows", function()
    job.drop_last = true
    run_a_part(job)
    local other = jobs.with(job, { resume = true, batch = job.batch + 1 })
    support.assert_fails(function() qdp.run(other) end, "cannot resume", ": `batch`, which decides")
  end)

  it("refuses to resume after its file was edited, or from another kind of device's checkpoint", function()
    run_a_part(job)
    job.resume = true
    local path = job.output .. ".checkpoint"
    local text = support.read(path)
    local foreign = json.decode(text)
    foreign.job.device = "00000000000000ff"
    support.write(path, json.encode(foreign))
    support.assert_fails(function() qdp.run(job) end, "the kind of device has changed")
    support.write(path, text:sub(1, -20))
    support.assert_fails(function() qdp.run(job) end, path, "damaged")

    support.write(path, text)
    support.write(job.source.path, (support.read(job.source.path):gsub("\n1,", "\n2,")))
    lfs.touch(job.source.path, 1e9, 1e9)
    support.assert_fails(function() qdp.run(job) end, "the input", "has changed")
  end)

  it("refuses a second job on its output", function()
    local other = { source = rows, encoder = spec, output = job.output }
    job.map = function(states)
      support.assert_fails(function() qdp.run(other) end, "out.dlpack", "another")
      return states
    end
    assert.equal(100, qdp.run(job).rows)
    support.assert_close_with_nan(qdp.encode(rows, spec), qdp.load(job.output))
  end)

  it("refuses a job that is too large for the disk before it starts", function()
    job.map, job.encoder = nil, jobs.with(spec, { qubits = 44 })
    support.assert_fails(function() qdp.run(job) end, "out.dlpack", "12.50 PiB", "free")
    assert.same({ "in.csv" }, jobs.names(folder))
  end)
end)
