-- No output is written over an input or another output, whatever it is called.

local jobs = require "support.jobs"
local json = require "qdp.json"
local lfs = require "lfs"
local qdp = require "qdp"
local support = require "support"

describe("an output", function()
  local rows = jobs.rows(12, 2)
  local spec = { encoding = "angle", device = "cpu" }
  local folder

  local function at(name) return folder .. "/" .. name end
  local function link(name, target) assert(lfs.link(target, at(name), true)) end
  local function program(...) return support.qdp({ "--device", "cpu", ... }, { cwd = folder }) end

  -- Asserts that the command fails with the message, and leaves the file as it was.
  local function assert_kept(name, message, ...)
    local before, result = support.read(at(name)), program(...)
    assert.equal(1, result.status)
    assert.matches(message, result.stderr, 1, true)
    assert.equal(before, support.read(at(name)))
  end

  before_each(function()
    folder = support.folder()
    jobs.write_npy(at "in.npy", rows)
    jobs.write_csv(at "in.csv", rows)
  end)

  it("that is a trace must end in .json, and replaces only an earlier trace", function()
    support.write(at "script.lua", "print(...)")
    support.write(at "script.json", "print(...)")
    link("link.json", "in.npy")
    assert_kept("script.lua", "must end in .json", "run", "--trace", "script.lua", "script.lua")
    assert_kept("script.json", "not an earlier trace", "run", "--trace", "script.json", "script.json")
    assert_kept("in.npy", "not an earlier trace", "encode", "in.npy", "-e", "angle", "-o", "o.npy", "--trace=link.json")
    support.write(at "t.json.partial", "1,2\n")
    assert_kept("t.json.partial", "not an earlier trace", "run", "script.lua", "--trace", "t.json")
    os.remove(at "t.json.partial")
    for _ = 1, 2 do assert.equal(0, program("run", "script.lua", "--trace", "t.json").status) end
    assert.is_table(json.decode(support.read(at "t.json")).traceEvents)
  end)

  it("does not share a file with the trace", function()
    link("out.npy", "t.json")
    assert.equal(1, program("encode", "in.npy", "-e", "angle", "-o", "out.npy", "--trace", "t.json").status)
    support.write(at "script.lua", 'require("qdp").save("u.npy", { 1 }) os.rename("u.npy", "u.json")')
    assert.equal(1, program("run", "script.lua", "--trace", "u.json").status)
    assert.same({ 1 }, qdp.load(at "u.json"):totable())
  end)

  for _, name in ipairs { "out.npy.partial", "out.npy.checkpoint", "out.npy.checkpoint.partial",
    "out.npy.checkpoint.bad.partial", "y.npy.partial", "y.npy.spool.partial" } do
    it("is refused where the input is " .. name, function()
      os.rename(at "in.csv", at(name))
      assert_kept(name, "also the job's input",
        "encode", name, "--format=csv", "--label=name", "-e", "angle", "-o", "out.npy", "--labels", "y.npy")
    end)
  end

  it("is refused where its partial file is a hard link to the input", function()
    assert(lfs.link(at "in.npy", at "out.npy.partial"))
    for _, command in ipairs { "encode", "gram" } do
      assert_kept("in.npy", "also the job's input", command, "in.npy", "-e", "angle", "-o", "out.npy")
    end
  end)

  it("is refused where a shard of it is an input", function()
    jobs.write_npy(at "k-00000-of-00001.npy", rows)
    for _, command in ipairs { "encode", "gram" } do
      for _, shard in ipairs { "0/1", "1/2" } do
        assert_kept("k-00000-of-00001.npy", "also the job's input",
          command, "*.npy", "-e", "angle", "-o", "k.npy", "--shard", shard)
      end
    end
  end)

  it("is refused where it holds the job's scaler", function()
    local job = { source = rows, encoder = spec, scale = "minmax", output = at "train.dlpack" }
    qdp.run(job)
    for _, command in ipairs { "encode", "gram" } do
      assert_kept("train.dlpack", "also the job's scaler",
        command, "in.npy", "-e", "angle", "--scale", "train.dlpack", "-o", "./train.dlpack")
    end
    job.scale = qdp.load_scaler(job.output)
    support.assert_fails(function() qdp.run(job) end, "also the job's scaler")
  end)

  it("is refused where it leads to a file that was run", function()
    support.write(at "map.lua", "return function(states) return states end")
    support.write(at "ring.lua", "return function(c, x) c:ry(x) end")
    support.write(at "job.yaml",
      "source: in.npy\nencoder: { encoding: ring.lua, qubits: 2 }\nmap: map.lua\noutput: o.npy")
    for _, name in ipairs { "map.lua", "ring.lua", "job.yaml" } do
      link("o.npy", name)
      assert_kept(name, "also an input", "run", "job.yaml")
      os.remove(at "o.npy")
    end
    link("chart.svg", "plot.lua")
    support.write(at "plot.lua", 'require("qdp").plot({ 1 }, "chart.svg")')
    assert_kept("plot.lua", "also an input", "run", "plot.lua")
  end)

  it("is refused where the labels go to the same file", function()
    local job = { source = { path = at "in.csv", label = "name" }, encoder = spec, output = at "out.npy" }
    link("link.npy", "out.npy")
    link("early.npy", "out.npy.checkpoint")
    for _, labels in ipairs { "./out.npy", "link.npy", "early.npy" } do
      job.labels = at(labels)
      support.assert_fails(function() qdp.run(job) end, "both the output and the labels")
    end
  end)

  it("follows links that lead to no file yet", function()
    assert(lfs.mkdir(at "far"))
    link("out.npy", "far/next.npy")
    link("far/next.npy", "end.npy")
    link("chart.svg", "far/chart.svg")
    qdp.save(at "out.npy", rows)
    qdp.plot({ 1 }, at "chart.svg")
    assert.same({ "chart.svg", "end.npy", "next.npy" }, jobs.names(at "far"))
    assert.same(rows, qdp.load(at "far/end.npy"):totable())
    link("loop.npy", "loop.npy")
    support.assert_fails(function() qdp.save(at "loop.npy", rows) end, "loop.npy", "symbolic links")
  end)

  it("of qdp.save may replace the file that its array came from", function()
    qdp.save(at "in.npy", qdp.load(at "in.npy"):rows(1, 2))
    assert.equal(2, #qdp.load(at "in.npy"))
  end)

  it("gets nothing that is printed while a standard stream is closed", function()
    support.write(at "script.lua", [[
      local log = io.open("log", "w")
      require("qdp").run { source = { { 1 }, { 2 } }, encoder = "angle", batch = 1, output = "out.csv",
        map = function(_, batch)
          io.stdout:write(("printed "):rep(9)) io.stdout:flush() io.stderr:write(("printed "):rep(9))
          return { { batch.first } }
        end }
      log:close()]])
    for _, closed in ipairs { ">&-", "2>&-", "<&- >&- 2>&-" } do
      os.remove(at "out.csv")
      support.shell(support.quote(support.program) .. " run script.lua --device cpu " .. closed, { cwd = folder })
      assert.same({ "", "1.0\n2.0\n" }, { support.read(at "log"), support.read(at "out.csv") })
    end
  end)
end)
