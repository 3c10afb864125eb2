local job = require "qdp.yaml.job"
local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

local PLAIN = [[
source:
  path: iris.csv
  label: species
scale:
  method: minmax
  range: [0, 3.141592653589793]
encoder:
  encoding: qiskit.zz
  qubits: 4
  reps: 2
output: iris.dlpack
]]

local function edited(from, to)
  local first, last = PLAIN:find(from, 1, true)
  return PLAIN:sub(1, first - 1) .. to .. PLAIN:sub(last + 1)
end

local function folder_with_iris()
  local folder = support.folder()
  support.write(folder .. "/iris.csv", support.read(jobs.example("iris.csv")))
  return folder
end

local function run_in_lua(folder, device)
  return qdp.run {
    source = qdp.open(folder .. "/iris.csv", { label = "species" }),
    scale = { method = "minmax", range = { 0, math.pi } },
    encoder = { encoding = "qiskit.zz", qubits = 4, reps = 2, device = device },
    output = folder .. "/from-lua.dlpack",
  }.output
end

support.each_device("qdp run of a YAML job", function(device)
  local it_once = jobs.on_cpu_alone(device, it)
  local folder, path

  before_each(function()
    folder = folder_with_iris()
    path = support.write(folder .. "/job.yaml", support.read(jobs.example("iris.yaml")))
  end)

  local function run(...) return support.qdp({ "run", "--device", device.name, ... }, { cwd = support.folder() }) end

  it("gives the bytes of the Lua job, beside its own file", function()
    local result = run(path)
    assert.same({ 0, "" }, { result.status, result.stderr })
    assert.matches("^150 rows of 4 qubits on " .. device.name, result.stdout)
    jobs.assert_same_file(run_in_lua(folder, device), folder .. "/iris.dlpack")
  end)

  it_once("takes --dry-run, --shard and --resume", function()
    assert.matches("^Dry run: 150 rows of 4 qubits.*18.75 KiB.*memory", run("--dry-run", path).stdout)
    assert.same({ "iris.csv", "job.yaml" }, jobs.names(folder))
    assert.matches("^50 rows.*iris%-00002%-of%-00003.dlpack", run(path, "--shard", "2/3").stdout)
    support.write(folder .. "/iris.dlpack.checkpoint", "{")
    assert.matches("job.yaml: cannot resume", run(path, "--resume").stderr)
  end)

  it_once("ends with 1 for a wrong job, and 2 for a wrong call", function()
    assert.equal(2, run(path, "extra").status)
    assert.equal(2, run(jobs.example("digits.lua"), "--dry-run").status)
    local result = run(support.write(path, edited("output", "ouput")))
    assert.equal(1, result.status)
    assert.equal(('qdp: %s:11: the job: unknown key "ouput"; did you mean "output"?\n'):format(path), result.stderr)
  end)
end)

describe("a YAML job", function()
  local folder, expected

  setup(function()
    folder = folder_with_iris()
    expected = run_in_lua(folder)
  end)

  local function load(text) return job.load(support.write(folder .. "/job.yaml", text)) end

  local variants = {
    ["a byte order mark and CRLF"] = "\239\187\191" .. PLAIN:gsub("\n", "\r\n"),
    ["UTF-16"] = "\255\254" .. PLAIN:gsub(".", "%0\0"),
    ["a comment in Windows-1252"] = "# M\252ller\146s job\n" .. PLAIN,
    ["document marks"] = "%YAML 1.1\n---\n" .. PLAIN .. "...\n---\n",
    ["quoted numbers"] = PLAIN:gsub("%d[%d.]*", '"%0"'),
    ["an exponent"] = edited("3.141592653589793", "3141592653589793e-15"),
    ["tags"] = edited("reps: 2", "reps: !!int '2'"),
    ["a label by number"] = edited("species", "5"),
    ["empty keys and switches"] = PLAIN .. "labels:\nbatch: ~\nshuffle: null\nresume: no\nshard: Off\n",
    ["anchors"] = "x-base: &base { qubits: &n 4, reps: 7 }\n" .. edited("qubits: 4", "<<: *base") .. "streams: *n\n",
    ["JSON"] = [[{"source": {"path": "iris.csv", "label": "species"}, "scale": {"range": [0, 3.141592653589793]},
      "encoder": {"encoding": "qiskit.zz"}, "output": "./iris.dlpack"}]],
  }
  for name, text in pairs(variants) do
    it("gives the same bytes with " .. name, function()
      os.remove(folder .. "/iris.dlpack")
      qdp.run(load(text))
      jobs.assert_same_file(expected, folder .. "/iris.dlpack")
    end)
  end

  it("reads a value by its key's type", function()
    support.write(folder .. "/odd.csv", "no,2024,1\n0.5,,x\n")
    local loaded = load [[
      source: { path: odd.csv, header: yes, columns: [no, "2024"], label: "1", missing: 1e-3 }
      encoder: { encoding: pennylane.angle, rotation: Y, bandwidth: 1e-3 }
      labels: 2024
      batch: 1_000
      shard: 3/8
    ]]
    local rows, labels = loaded.source:chunks(1)()
    assert.same({ { { 0.5, 0.001 } }, { "x" } }, { rows:totable(), labels })
    assert.same({ "Y", 0.001 }, { loaded.encoder.spec.rotation, loaded.encoder.spec.bandwidth })
    assert.same({ folder .. "/2024", 1000, { 3, 8 } }, { loaded.labels, loaded.batch, loaded.shard })
  end)

  it("finds labels and a scaler in files beside it", function()
    qdp.save(folder .. "/x.npy", { { 4.3, 2, 1, 0.1 } })
    qdp.save(folder .. "/y.npy", { 7 })
    local loaded = load "{ source: { path: x.npy, label: [y.npy] }, scale: from-lua.dlpack, encoder: angle }"
    local states, batch = qdp.batches(loaded)()
    assert.same({ 1, { 7 } }, { (states:get(1, 1)), batch.labels })
  end)

  it("takes its encoding and its map from Lua files", function()
    support.write(folder .. "/turn.lua", [[
      qdp.define("turn", { options = { by = 1 }, circuit = function(c, x, o) c:ry(0, x[1] * o.by) end })]])
    support.write(folder .. "/first.lua", "return function(states) return states:columns(1, 1) end")
    qdp.run(load [[
      source: { path: iris.csv, columns: [1] }
      encoder: { encoding: turn.lua, by: "0.5" }
      map: first.lua
      output: turned.npy
    ]])
    local written = qdp.load(folder .. "/turned.npy")
    assert.same({ 150, 1 }, written.shape)
    assert.near(math.cos(5.1 / 4), written:get(1, 1), 1e-6)
  end)

  local laughs = { "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]" }
  local chain = { "x-0: &a0 [1]" }
  for i = 1, 40 do
    laughs[i + 1] = ("x-%d: &a%d [%s]"):format(i, i, ("*a" .. i - 1):rep(9, ", "))
    chain[i + 1] = ("x-%d: &a%d [*a%d]"):format(i, i, i - 1)
  end
  local faults = {
    { edited("label", "lable"), 3, 'source: unknown key "lable"; did you mean "label"?' },
    { edited("reps", "rep"), 10, 'did you mean "reps"?' },
    { edited("encoding:", "encodng:"), 8, 'did you mean "encoding"?' },
    { edited("qiskit.zz", "qiskit.zzz"), 8, 'did you mean "qiskit.zz"?' },
    { edited("minmax", "minimax"), 5, 'did you mean "minmax"?' },
    { edited(": 4", ": four"), 9, '"qubits" must be a whole number, not "four"' },
    { edited(": 4", ": [4]"), 9, '"qubits" must be a whole number, not a list' },
    { edited(": 4", ": 0"), 9, "from 1 to 65536, not 0" },
    { edited("3.141592653589793", "pi"), 6, 'item 2 of "range" must be a finite number, not "pi"' },
    { edited("3.141592653589793", "3,14"), 6, "must have 2 items, not 3" },
    { edited("3.141592653589793", "-1"), 6, "the range must rise" },
    { edited("iris.csv", "absent.csv"), 2, "absent.csv" },
    { edited("  path: iris.csv\n", ""), 2, 'source needs a value for "path"' },
    { edited("qiskit.zz", "absent.lua"), 8, "absent.lua" },
    { edited("species", "specie"), 3, 'no column is named "specie"' },
    { edited("iris.dlpack", ""), 11, '"output" must name a file' },
    { edited("path: ", "path:\194\160"), 3, "line 2 holds a no-break space" },
    { "```yaml\n" .. PLAIN, 1, "remove the Markdown fence" },
    { edited("  reps", "\treps"), 10, "indent with spaces" },
    { edited("  qubits", "    qubits"), 9, "check the indentation" },
    { edited("iris.csv", '"C:\\data\\iris.csv"'), 2, "single quotes" },
    { edited("iris.csv", "*.csv"), 2, "starts with * in quotes" },
    { edited("  label", "label"), 3, '"label" belongs inside "source"' },
    { PLAIN .. "device: cpu\n", 12, '"device" belongs inside "encoder"' },
    { edited("793]", "793"), 7, "from line 6" },
    { edited("species", "spe\1cies"), 3, "control characters" },
    { edited("species", "!include other.yaml"), 3, "the tag !include is not supported" },
    { edited("species", "*name"), 3, "*name names no anchor" },
    { PLAIN .. "output: other.npy\n", 12, '"output" is given twice, first on line 11' },
    { PLAIN .. "shuffle: true\n", 12, "is a seed" },
    { PLAIN .. "---\n" .. PLAIN, 13, "a second document" },
    { "{ source: iris.csv, encoder:angle }", 1, "a colon needs a space" },
    { "source: iris.csv", 1, 'the job needs a value for "encoder"' },
    { "- source: iris.csv", 1, "must be a mapping" },
    { "# nothing\n", 1, "the job is empty" },
    { "x-a: &a [*a]", 1, "*a names no anchor that ends before it" },
    { ("["):rep(1e5), 1, "more than 32 deep" },
    { table.concat(chain, "\n"), 32, "more than 32 deep" },
    { table.concat(laughs, "\n"), 6, "more than 200000 values" },
  }
  for _, fault in ipairs(faults) do
    it(("names line %d for: %s"):format(fault[2], fault[3]), function()
      support.assert_fails(function() load(fault[1]) end, ("job.yaml:%d: "):format(fault[2]), fault[3])
    end)
  end

  it("refuses a file that is too large, or none", function()
    support.assert_fails(function() load((" "):rep(4 * 2 ^ 20 + 1)) end, "job.yaml: a job may have at most 4 MiB")
    support.assert_fails(function() job.load(folder .. "/absent.yaml") end, "absent.yaml: No such file")
    support.assert_fails(function() job.load(folder) end, "Is a directory")
  end)
end)
