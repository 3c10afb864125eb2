-- Times `qdp.load` of cached files, against NumPy and against pyarrow with the same number of threads.

local disk = require "qdp.bench.disk"
local qdp = require "qdp"
local timing = require "qdp.bench.timing"

-- This Python program writes each file with its library's defaults. It then prints the file's size, the milliseconds
-- that the library takes to read it, and the number of threads. Like timing.on_host, it takes the median of three runs
-- after a warm-up.
local RIVAL = [[
import os, sys, time
import numpy as np, pyarrow as pa, pyarrow.csv as csv, pyarrow.parquet as pq

values, paths = int(sys.argv[1]), sys.argv[2:]
threads = int(os.environ.get("QDP_THREADS") or len(os.sched_getaffinity(0)))
pa.set_cpu_count(threads)
pa.set_io_thread_count(threads)
random = np.random.default_rng(1)

def reals(count, width):
    return random.random((max(1, count // width), width), dtype="float32")

def pixels(count):
    return random.integers(0, 256, (max(1, count // 784), 784), dtype="uint8")

def columns(rows):
    return pa.table({f"x{i}": column for i, column in enumerate(rows.T)})

def lists(rows):
    return pa.table({"x": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])})

kinds = {
    "floats.csv": (lambda p: csv.write_csv(columns(reals(values // 2, 64)), p), csv.read_csv),
    "pixels.csv": (lambda p: csv.write_csv(columns(pixels(values // 2)), p), csv.read_csv),
    "columns.parquet": (lambda p: pq.write_table(columns(reals(values, 64)), p), pq.read_table),
    "pixels.parquet": (lambda p: pq.write_table(columns(pixels(values)), p), pq.read_table),
    "list.parquet": (lambda p: pq.write_table(lists(reals(values, 256)), p), pq.read_table),
    "groups.parquet": (lambda p: pq.write_table(lists(reals(values, 256)), p, 1024), pq.read_table),
    "rows.npy": (lambda p: np.save(p, reals(4 * values, 256)), np.load),
}
for path in paths:
    write, read = kinds[os.path.basename(path)]
    write(path)
    times = []
    for _ in range(4):
        start = time.perf_counter()
        read(path)
        times.append(time.perf_counter() - start)
    print(os.path.getsize(path), sorted(times[1:])[1] * 1000, threads)
]]

local FILES = {
  { "floats.csv", case = "csv-floats" },
  { "pixels.csv", case = "csv-pixels" },
  { "columns.parquet", case = "parquet-columns" },
  { "pixels.parquet", case = "parquet-pixels" },
  { "list.parquet", case = "parquet-list" },
  { "groups.parquet", case = "parquet-groups" },
  { "rows.npy", case = "npy", rival = "NumPy" },
}

---@param word string
---@return string
local function quoted(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param values number how many a Parquet file holds; the other files' sizes are in proportion
---@param paths string[]
---@return { bytes: number, ms: number, threads: number }[] one for each file, or fewer if Python failed
local function time_rivals(values, paths)
  local words = { quoted(os.getenv("QDP_PYTHON") or "python3"), "-c", quoted(RIVAL), ("%d"):format(values) }
  for _, path in ipairs(paths) do words[#words + 1] = quoted(path) end
  local python = assert(io.popen(table.concat(words, " ") .. " 2>/dev/null"))
  local results = {}
  for bytes, ms, threads in python:read("*a"):gmatch("(%d+) (%S+) (%d+)\n") do
    results[#results + 1] = { bytes = tonumber(bytes), ms = tonumber(ms), threads = tonumber(threads) }
  end
  python:close()
  return results
end

---@param run qdp.BenchRun
---@param file table one of FILES
---@param path string
---@param rival { bytes: number, ms: number, threads: number }
local function time_loading(run, file, path, rival)
  local opened, source = pcall(qdp.open, path)
  if not opened then
    run.report { case = "read-" .. file.case, skipped = tostring(source) }
    return
  end
  local result = { case = "read-" .. file.case, width = source.width, input = source.dtype, floor_ms = rival.ms }
  source:close()
  result.ms = timing.on_host(run, function()
    local rows = qdp.load(path)
    result.rows = #rows
    rows:free()
  end)
  result.note = ("%.2f GB/s, %.0f%% of %s's speed, %d threads"):format(rival.bytes / result.ms / 1e6,
    100 * rival.ms / result.ms, file.rival or "pyarrow", rival.threads)
  run.report(result)
end

---@param run qdp.BenchRun
local function read_files(run)
  disk.with_folder(run, function(path_of)
    local paths = {}
    for i, file in ipairs(FILES) do paths[i] = path_of(file[1]) end
    local rivals = time_rivals(math.min(run.amplitudes, 2 ^ 24), paths)
    if #rivals < #FILES then
      run.report { skipped = "needs NumPy and pyarrow in python3 or $QDP_PYTHON, and room for its files" }
      return
    end
    for i, file in ipairs(FILES) do time_loading(run, file, paths[i], rivals[i]) end
  end)
end

---@type qdp.BenchCase[]
return {
  { name = "read", summary = "CSV, Parquet and .npy files, against pyarrow and NumPy", run = read_files, slow = true },
}
