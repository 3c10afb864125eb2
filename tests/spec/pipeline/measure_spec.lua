-- Jobs that give a measurement in place of their states.
local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

local same, fails = support.assert_same_bytes, support.assert_fails
local WORDS = { "Z0", { { "X0 Y1", 0.5 }, { "Z2", -1 } } }

support.each_device("a job with `measure`", function(device)
  local folder, x, encoder

  before_each(function()
    folder, x = support.folder(), qdp.random({ 50, 3 }, { seed = 1 })
    encoder = qdp.encoder { encoding = "qiskit.zz", device = device }
  end)
  after_each(function() device:set_memory_limit(0) end)

  local function job_of(changes)
    return jobs.with({ source = x, encoder = encoder, batch = 7, output = folder .. "/out.dlpack" }, changes)
  end

  local function written(job) return (qdp.load(qdp.run(job).output)) end

  it("writes what the encoder's own calls give", function()
    same(encoder:bloch(x), written(job_of { measure = "bloch" }))
    same(encoder:expectation(x, WORDS), written(job_of { measure = { expectation = WORDS } }))
    same(encoder:probabilities(x, { 2, 0 }), written(job_of { measure = { probabilities = { 2, 0 } } }))
    local all = written(job_of { measure = "probabilities" })
    same(encoder:probabilities(x), all)
    assert.same({ nil, "qiskit.zz" }, { all.meta.order, all.meta.encoder.encoding })
  end)

  it("gives batches of results, shuffled and scaled", function()
    local expected = encoder:bloch(qdp.scaler(x, "standard"):apply(x))
    local job = { source = x, encoder = encoder, measure = "bloch", scale = "standard", shuffle = 1, batch = 16 }
    local rows = 0
    for vectors, batch in qdp.batches(job) do
      same(expected:take(batch.indices), vectors)
      rows = rows + #vectors
    end
    assert.equal(#x, rows)
  end)

  it("sizes a product of 2,000 qubits by its results, and runs it", function()
    local job = { source = qdp.random({ 40, 2000 }, { seed = 2 }), encoder = { encoding = "angle", device = device },
      measure = { expectation = "Z1999" }, output = folder .. "/z.npy" }
    local planned = qdp.dry_run(job)
    assert.same({ 160, true }, { planned.output_bytes, planned.device_memory < 2 ^ 23 })
    assert.matches("rows/s", tostring(qdp.run(job)))
    same(qdp.encoder(job.encoder):expectation(job.source, "Z1999"), (qdp.load(job.output)))
  end)

  support.it_in_little_memory(device, "takes a batch whose states would not fit", function()
    local job = job_of { source = qdp.random({ 400, 12 }, { seed = 3 }), batch = 400, measure = { expectation = "X5" } }
    job.encoder = qdp.encoder { encoding = "qiskit.zz", reps = 1, device = device }
    local expected = job.encoder:expectation(job.source, "X5")
    device:set_memory_limit(support.settled_stats(device).live_bytes + 2 ^ 21)
    same(expected, written(job))
  end)

  it("numbers a bad row in the source, and resumes only the same measurement", function()
    local rows = x:totable()
    rows[41][2] = 0 / 0
    local job = job_of { source = rows, measure = { expectation = WORDS }, resume = true, checkpoint = 0 }
    fails(function() qdp.run(jobs.with(job, { shuffle = 3, output = folder .. "/a.npy" })) end, "row 41")
    fails(function() qdp.run(job) end, "row 41")
    local reweighed = { expectation = { "Z0", { { "X0 Y1", 0.25 }, { "Z2", -1 } } } }
    fails(function() qdp.run(jobs.with(job, { measure = reweighed })) end, ": `measure` has changed")
    job.encoder, job.resume = { encoding = "qiskit.zz", bad_rows = "nan", device = device }, false
    assert.same({ 41 }, qdp.run(job).bad_rows)
  end)

  it("writes a file with no rows for a source with none", function()
    encoder = qdp.encoder { encoding = "qiskit.zz", qubits = 3, device = device }
    assert.same({ 0, 3, 3 }, written(job_of { source = {}, measure = "bloch" }).shape)
  end)

  it("is refused before it writes", function()
    fails(function() qdp.run(job_of { measure = "bloch", map = qdp.bloch }) end, "`measure` or `map`")
    fails(function() qdp.dry_run(job_of { measure = { expectation = "Z3" } }) end, "`measure`", "no qubit 3")
    fails(function() qdp.run(job_of { measure = "sample" }) end, "measure", "bloch")
    assert.same({}, jobs.names(folder))
  end)

  it("comes from YAML and from a flag", function()
    qdp.save(folder .. "/x.npy", x)
    support.write(folder .. "/job.yaml", [=[
source: x.npy
encoder: qiskit.zz
output: out.npy
measure:
  expectation:
    - Z0
    - [[X0 Y1, 0.5], [Z2, -1]]
    - {X0 Y1: 0.5, Z2: -1}
]=])
    local function output_of(...)
      local run = support.qdp({ ... }, { cwd = folder, env = { QDP_DEVICE = device.name } })
      assert.equal(0, run.status, run.stderr)
      return (qdp.load(folder .. "/out.npy"))
    end
    local function flagged(what)
      return output_of("encode", "x.npy", "-e", "qiskit.zz", "-o", "out.npy", "--measure", what)
    end
    same(encoder:expectation(x, { WORDS[1], WORDS[2], WORDS[2] }), output_of("run", "job.yaml"))
    same(encoder:expectation(x, { "Z0", "X0 Z2" }), flagged "expectation=Z0,X0 Z2")
    same(encoder:probabilities(x, { 1 }), flagged "probabilities=1")
    same(encoder:bloch(x), flagged "bloch")
  end)
end)
