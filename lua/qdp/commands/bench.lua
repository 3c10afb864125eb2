-- qdp bench: times the encodings and jobs.

local bench = require "qdp.bench"
local columns = require "qdp.bench.table"
local json = require "qdp.json"
local native = require "qdp.native"
local parse = require "qdp.cli.parse"

local MOST_QUBITS, MOST_ROWS = 40, 2 ^ 40

---The items of a list with commas, as `read` gives them, or nil if the flag was not given.
---@param args table<string, any>
---@param flag string
---@param expected string
---@param read fun(word: string): any[]? the items that one word stands for, or nil if it is wrong
---@return any[]?
local function list_flag(args, flag, expected, read)
  if not args[flag] then return nil end
  local list = {}
  for word in (args[flag] .. ","):gmatch("%s*(.-)%s*,") do
    local items = read(word)
    if not items then parse.usage_error("--%s takes %s, not %s", flag, expected, native.describe(word)) end
    for _, item in ipairs(items or {}) do list[#list + 1] = item end
  end
  return list
end

---@param word string
---@return integer[]?
local function read_qubits(word)
  local from, to = word:match("^(%d+)%-(%d+)$")
  local first, last = tonumber(from or word:match("^%d+$")), tonumber(to or word)
  if not first or first < 1 or first > last or last > MOST_QUBITS then return nil end
  local counts = {}
  for qubits = first, last do counts[#counts + 1] = qubits end
  return counts
end

---@param word string
---@return (integer|string)[]?
local function read_rows(word)
  local count = tonumber(word:match("^%d+$"))
  if count and count >= 1 and count <= MOST_ROWS then return { count } end
  return word == "many" and { word } or nil
end

---@param word string
---@return string[]?
local function read_input(word)
  return pcall(native.empty, { 0 }, { dtype = word }) and { word } or nil
end

---@param word string
---@return string[]?
local function read_dtype(word)
  return (word == "complex64" or word == "complex128") and { word } or nil
end

---@param args table<string, any>
---@param report fun(result: qdp.BenchResult)
---@return qdp.BenchRun
local function run_of(args, report)
  local device = native.device()
  local gpu = device.name ~= "cpu"
  if args.sweep then
    args.qubits, args.rows = args.qubits or gpu and "1-30" or "1-24", args.rows or "1,64,many"
  end
  return {
    device = device,
    gpu = gpu,
    amplitudes = args.size and 2 ^ args.size or bench.default_amplitudes(device),
    repeats = args.repeats,
    qubits = list_flag(args, "qubits", ("counts from 1 to %d, such as 4,8-12"):format(MOST_QUBITS), read_qubits),
    rows = list_flag(args, "rows", "row counts or many, such as 1,64,many", read_rows),
    inputs = list_flag(args, "input", "dtypes, such as float64,uint8", read_input),
    dtypes = list_flag(args, "dtype", "complex64, complex128 or both", read_dtype),
    width = args.width,
    folder = args.folder,
    report = report,
  }
end

local function list_cases()
  for _, case in ipairs(bench.cases()) do
    print(("%-10s %-16s %s%s"):format(case.group, case.name, case.summary, case.slow and " (only if named)" or ""))
  end
end

---@type qdp.Command
return {
  summary = "time encodings, measurements and arithmetic against the hardware's floor",
  description = "Prints each case's time, its floor and the ratio of the two. An encoding's floor is a kernel that "
    .. "only reads the same input and writes the same output. Times are medians after a warm-up, on random data.",
  examples = {
    "qdp bench",
    "qdp bench amplitude --qubits 8-12 --input float64,uint8 --rows 1,64,many",
    "qdp bench encodings --sweep --json",
    "qdp bench gram --sweep",
  },
  arguments = { { "cases", help = "cases, groups or all; the quick ones if left out", optional = true, rest = true } },
  flags = {
    { "list", help = "list the groups and cases" },
    { "json", help = "print the results as JSON" },
    { "qubits", short = "q", value = "LIST", help = "qubit counts, such as 4,8-12" },
    { "rows", value = "LIST", help = "batch sizes, such as 1,64,many" },
    { "input", value = "LIST", help = "dtypes of the data (float32; int64 for basis)" },
    { "dtype", value = "LIST", help = "dtypes of the states (complex64)" },
    { "width", value = "N", type = "integer", min = 1, help = "at most this many values a row, for amplitude" },
    { "sweep", help = "every qubit count, with batches of 1, 64 and many" },
    { "size", value = "N", type = "integer", min = 1, max = MOST_QUBITS,
      help = "a large batch has 2^N amplitudes (28 on a GPU, 24 on the CPU)" },
    { "repeats", value = "N", type = "integer", min = 1, max = 1000, default = 5, help = "timed runs of each case" },
    { "folder", value = "DIR", help = "where the cases that need files put them ($TMPDIR)" },
  },
  run = function(args)
    if args.list then return list_cases() end
    for _, word in ipairs(args.cases) do -- an unknown flag ends up among the cases
      if word:find("^%-") then parse.usage_error("unknown flag %s", word) end
    end
    local cases, problem = bench.select(args.cases)
    if not cases then return parse.usage_error("%s", problem) end
    local results = json.array {}
    local run = run_of(args, function(result)
      results[#results + 1] = result
      if args.json then return end
      print(columns.row(result))
      io.stdout:flush()
    end)
    native.set_quiet(true) -- a job's progress line would break up the table
    if not args.json then print(("%s (%s)\n%s"):format(run.device.name, run.device.model, columns.heading())) end
    bench.run(cases, run)
    local all = { version = native.version, device = run.device.name, model = run.device.model, results = results }
    io.write(args.json and json.encode(all, { indent = true }) .. "\n" or columns.worst(results))
  end,
}
