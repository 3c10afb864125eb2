-- What a resumed job compares of its map, and what its checkpoints cost.

local jobs = require "support.jobs"
local json = require "qdp.json"
local map_identity = require "qdp.map_identity"
local native = require "qdp.native"
local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

describe("a resumed job", function()
  local folder

  setup(function() native.set_quiet(true) end)
  teardown(function() native.set_quiet(settings.quiet) end)
  before_each(function()
    folder = support.folder()
    jobs.write_npy(folder .. "/in.npy", jobs.rows(8, 2))
  end)

  -- Each run is a new process, and prints the rows that it kept.
  local function run(file, ...)
    return support.qdp({ "run", file, "--device", "cpu", "--resume", "--quiet", ... }, { cwd = folder })
  end

  local function write_script(prelude, result, keys)
    support.write(folder .. "/job.lua", ([[
      local qdp = require "qdp"
      local word, stop = ...
      local calls, seen, began = 0, {}, qdp.now()
      %s
      local function map(states, batch)
        calls = calls + 1
        seen[#seen + 1] = batch.first
        if calls %% 100 == 0 then print(qdp.now() - began) end
        if stop and batch.first > 4 then
          error("stopped")
        end
        return %s
      end
      print(qdp.run { source = "in.npy", encoder = "angle", batch = 2, output = "out.npy", map = map, %s }.resumed_rows)
    ]]):format(prelude, result, keys or ""))
  end

  for _, case in ipairs {
    { "word", "", "qdp.expectation(states, word)" },
    { "WORD", "WORD = word", "qdp.expectation(states, WORD)" },
    { "config.word", "local config = { word = word, stop = stop }", "qdp.expectation(states, config.word)" },
    { "words", "local words = { word, 'Z1' }", "qdp.expectation(states, words)" },
    { "arg.1", "", "qdp.expectation(states, arg[1])" },
    { "word", "local function measure(s) return qdp.expectation(s, word) end", "measure(states)" },
    { "measure", "local measure = word == 'Z0' and qdp.bloch or qdp.probabilities", "measure(states)" },
    { "seed", "local seed = word:byte()", "qdp.sample(states, 1, { seed = seed + batch.first })" },
    { "fixed", "local fixed = qdp.buffer { word:byte(), 1 }", "fixed" },
  } do
    it(("compares %s in `%s`, and not what only stops or counts"):format(case[1], case[3]), function()
      write_script(case[2], case[3])
      assert.matches("stopped", run("job.lua", "Z0", "stop").stderr)
      assert.matches("`map` uses " .. case[1] .. ", which had another value", run("job.lua", "X0").stderr, 1, true)
      assert.equal("4\n", run("job.lua", "Z0").stdout)
    end)
  end

  it("does not compare counters and timers, whatever they are used for", function()
    local function make(start)
      local rows, began, last, seen, log = start, start, start, { start }, io.stderr
      return function(states, batch)
        -- Rows so far, since it began.
        rows = rows + #states
        table.insert(seen, qdp.now() - began)
        local now = os.time()
        if now - last > 5 then
          log:write(rows, batch.first)
          last = now
        end
        return states
      end
    end
    assert.equal(map_identity.variables(make(1), {}), map_identity.variables(make(2), {}))
  end)

  it("compares a value that the map shifts, and one that follows a large table", function()
    local function digests(angle, word)
      local large, words = jobs.range(1, 200000), { word }
      return json.decode(map_identity.variables(function()
        angle = angle + 0.5
        return angle, large, words
      end, {}))
    end
    local one, other = digests(1, "Z0"), digests(2, "X0")
    assert.equal(one.large, other.large)
    assert.not_equal(one.angle, other.angle)
    assert.not_equal(one.words, other.words)
  end)

  it("goes on once a variable is listed under map_ignore", function()
    write_script("", "began and states")
    run("job.lua", "Z0", "stop")
    assert.matches("`map` uses began.*map_ignore", run("job.lua", "Z0").stderr)
    write_script("", "began and states", 'map_ignore = { "began" }')
    assert.equal("4\n", run("job.lua", "Z0").stdout)
  end)

  it("takes that advice on the map's own line too", function()
    for _, keys in ipairs { "", ', map_ignore = { "began" }' } do
      support.write(folder .. "/job.lua", [[local began, stop = require("qdp").now(), ...
        print(require("qdp").run { source = "in.npy", encoder = "angle", batch = 2, output = "out.npy",
          map = function(s, b) assert(not stop or b.first < 5) return began and s end]] .. keys .. "}.resumed_rows)")
      assert.equal(keys == "" and "" or "4\n", run("job.lua", keys == "" and "stop" or nil).stdout)
    end
  end)

  it("compares the whole file of a YAML job's map", function()
    local function write_map(word)
      support.write(folder .. "/map.lua", ([[
        os.remove("%s")
        return function(states, batch)
          assert(batch.first < 5 or io.open("go"), "stopped")
          return states
        end]]):format(word))
    end
    support.write(folder .. "/job.yaml",
      "{ source: in.npy, encoder: angle, batch: 2, map: map.lua, map_ignore: [unused], output: out.npy }")
    write_map("one")
    assert.matches("stopped", run("job.yaml").stderr)
    support.write(folder .. "/go", "")
    write_map("other")
    assert.matches("the source of `map` has changed", run("job.yaml").stderr)
    write_map("one")
    assert.equal(0, run("job.yaml").status)
  end)

  describe("with bad rows", function()
    local stop_after

    local function job_of(rows)
      return {
        source = qdp.zeros({ rows, 2 }, { device = "cpu" }),
        encoder = { encoding = "amplitude", bad_rows = "nan", device = "cpu" },
        batch = 200,
        checkpoint = 0,
        resume = true,
        output = folder .. "/out.npy",
        map = function(states, batch)
          if stop_after and batch.first > stop_after then error("stopped") end
          return states
        end,
      }
    end

    local function stopped_job()
      stop_after = 400
      support.assert_fails(function() qdp.run(job_of(1000)) end, "stopped")
      stop_after = nil
      return job_of(1000)
    end

    local function assert_ends(job, resumed_rows)
      local report = qdp.run(job)
      assert.same({ resumed_rows, jobs.range(1, 1000) }, { report.resumed_rows, report.bad_rows })
      assert.same({ "in.npy", "out.npy" }, jobs.names(folder))
    end

    it("writes each of them once", function()
      local function written() return tonumber(support.read("/proc/self/io"):match("wchar: (%d+)")) end
      local before = written()
      qdp.run(job_of(10000))
      assert.is_true(written() - before < 10000 * 32) -- a row takes 16 bytes, and its number 8
    end)

    for _, shard in ipairs { false, { 0, 1 } } do
      it("has checkpoints under the longest name" .. (shard and " of a shard" or ""), function()
        local name = ("é"):rep(shard and 114 or 121) .. ".npy"
        local job = jobs.with(job_of(1000), { output = folder .. "/" .. name, shard = shard })
        stop_after = 400
        support.assert_fails(function() qdp.run(job) end, "stopped")
        stop_after = nil
        assert.equal(0, qdp.run(jobs.with(job, { output = job.output:gsub("é%.", "ee.") })).resumed_rows)
        assert.equal(400, qdp.run(job).resumed_rows)
        assert.equal(3, #jobs.names(folder))
      end)
    end

    it("keeps them, and starts afresh if their file is gone", function()
      assert_ends(stopped_job(), 400)
      local job = stopped_job()
      assert(os.remove(job.output .. ".checkpoint.bad.partial"))
      assert_ends(job, 0)
    end)

    it("refuses the checkpoint of another version, which may have other members", function()
      local job = stopped_job()
      support.write(job.output .. ".checkpoint", json.encode { job = { version = "0123456789abcdef" } })
      support.assert_fails(function() qdp.run(job) end, "only that version can finish it")
    end)
  end)
end)
