local json = require "qdp.json"
local lfs = require "lfs"
local native = require "qdp.native"
local qdp = require "qdp"
local support = require "support"

support.each_device("the floor", function(device)
  local function floor_of(data, count)
    local out = qdp.zeros({ count + 4 }, { dtype = "uint32", device = device })
    native.floor(data, out:rows(1, count))
    return out:totable()
  end

  it("writes all of its output and nothing after it", function()
    for _, sizes in ipairs { { 1, 4 }, { 36, 70004 }, { 20000, 40000 }, { 9000, 5000 } } do
      local values = floor_of(qdp.random({ sizes[1] }, { dtype = "float32", seed = 1, device = device }), sizes[2])
      for i = 1, #values, 4 do
        local written = values[i] + values[i + 1] + values[i + 2] + values[i + 3] > 0
        if written ~= (i <= sizes[2]) then error(("value %d of %d is wrong"):format(i, sizes[2])) end
      end
    end
  end)

  it("reads its input from the first value to the last", function()
    for _, place in ipairs { 1, 1777, 4096 } do
      local data = qdp.random({ 4096 }, { dtype = "float32", seed = 1, device = device })
      local before = floor_of(data, 8192)
      data:rows(place, place):fill(-1)
      assert.are_not.same(before, floor_of(data, 8192))
    end
  end)

  it("refuses a view that it cannot move whole", function()
    local matrix = qdp.zeros({ 4, 4 }, { device = device })
    support.assert_fails(function() native.floor(matrix:columns(1, 2), matrix) end, "compact")
  end)
end)

support.each_device("qdp bench", function(device)
  local function bench(...)
    return support.qdp { "bench", "--device", device.name, "--size", "10", "--repeats", "1", ... }
  end

  local function results(...)
    local run = bench("--json", ...)
    assert.equal(0, run.status, run.stderr)
    local all = json.decode(run.stdout)
    assert.equal(device.name, all.device)
    return all.results
  end

  it("sweeps results over qubits, rows and dtypes, and skips what does not fit", function()
    local all = results("gram", "--qubits", "1,2,40", "--rows", "1,many", "--dtype", "complex64,complex128")
    assert.equal(11 * 12, #all)
    for _, result in ipairs(all) do
      assert.equal(result.qubits == 40, result.skipped ~= nil, result.case)
      assert.equal(result.qubits < 40, result.ratio ~= nil, result.case)
    end
  end)

  it("ends with the worst ratio of each case that has several", function()
    local worst = require("qdp.bench.table").worst {
      { case = "a", qubits = 4, ms = 1, ratio = 2 }, { case = "a", qubits = 8, ms = 1, ratio = 7 },
      { case = "a", qubits = 1, ms = 0.01, ratio = 90 }, { case = "b", ms = 1, ratio = 3 }, { case = "b" },
    }
    assert.matches("more:\na +8 +1.000 +7.00\n$", worst)
  end)

  it("runs every case that it lists, and leaves no file behind", function()
    local folder, seen = support.folder(), {}
    for _, result in ipairs(results("all", "--qubits", "3", "--folder", folder)) do
      assert.is_true(result.skipped ~= nil or result.ms > 0, result.case)
      if result.floor_ms then assert.near(result.ms / result.floor_ms, result.ratio, 1e-9) end
      seen[result.case] = result
    end
    local listed = support.qdp({ "bench", "--list" }).stdout
    for _, name in ipairs { "amplitude", "iqp", "qiskit.zz", "pennylane.iqp", "ry-ring", "file-to-dlpack" } do
      assert.is_true(seen[name].floor_ms > 0, name)
      assert.matches(name, listed, 1, true)
    end
    assert.is_true(lfs.rmdir(folder))
  end)

  it("times each combination of the lists that it is given", function()
    local sizes = {}
    for i, result in ipairs(results("amplitude", "-q", "2-3", "--rows", "1,many", "--input", "uint8", "--width", "5",
      "--dtype", "complex128")) do
      sizes[i] = table.concat({ result.qubits, result.rows, result.width, result.input, result.dtype }, " ")
    end
    assert.same({ "2 1 4 uint8 complex128", "2 256 4 uint8 complex128", "3 1 5 uint8 complex128",
      "3 128 5 uint8 complex128" }, sizes)
  end)

  it("times every encoding from the fewest qubits that it takes", function()
    for _, result in ipairs(results("encodings", "-q", "1-2")) do
      local too_few = result.case == "qiskit.zz" and result.qubits == 1
      assert.same({ too_few and "needs 2 qubits" or nil, not too_few }, { result.skipped, result.ms ~= nil })
    end
  end)

  it("prints a table, and skips what memory cannot hold", function()
    local run = bench("basis", "--qubits", "4,40")
    assert.matches("\nbasis +4 +64 +1 int64 +complex64 +[%d.]+ +[%d.]+ +[%d.]+\n", run.stdout)
    assert.matches("skipped: needs 8.00 TiB", run.stdout, 1, true)
  end)
end)

describe("qdp bench", function()
  it("refuses a wrong case or list before it runs anything", function()
    for _, case in ipairs {
      { "amplitud", says = 'did you mean "amplitude"' },
      { "--qubits", "8-4", says = '"8-4"' },
      { "--qubits", "4,", says = "--qubits" },
      { "--rows", "0", says = "--rows" },
      { "--input", "float31", says = '"float31"' },
      { "--dtype", "float32", says = "complex64" },
      { "--sweeep", says = "unknown flag --sweeep" },
    } do
      local run = support.qdp { "bench", "--device", "cpu", unpack(case) }
      assert.same({ 2, "" }, { run.status, run.stdout })
      assert.matches(case.says, run.stderr, 1, true)
    end
  end)
end)
