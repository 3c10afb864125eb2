-- Finds the benchmark's cases and runs them. Each file in cases/ returns a list of qdp.BenchCase.

local native = require "qdp.native"
local options = require "qdp.options"

local bench = {}

---@class qdp.BenchCase
---@field name string
---@field summary string one line, without a full stop
---@field run fun(run: qdp.BenchRun) calls `run.report` once for each thing that it times
---@field slow? boolean runs only when it or its group is named
---@field group? string the name of its file, which `bench.cases` fills in

---The settings that a case runs with. Where the user gave no list, it is nil, and the case uses its own default.
---@class qdp.BenchRun
---@field device qdp.Device
---@field gpu boolean
---@field amplitudes integer the amplitudes in a large batch; other sizes are in proportion to it
---@field repeats integer
---@field qubits? integer[]
---@field rows? (integer|"many")[]
---@field inputs? string[] dtypes of the data
---@field dtypes? string[] dtypes of the states
---@field width? integer the most values in a row, for `amplitude`
---@field folder? string where files go
---@field report fun(result: qdp.BenchResult)

---@class qdp.BenchResult
---@field case? string the case's name, which `bench.run` fills in unless the case gives another
---@field ms? number the median time
---@field floor_ms? number the time of the least work that could do the job, in the same run
---@field ratio? number `ms` over `floor_ms`, which `bench.run` fills in
---@field qubits? integer
---@field rows? integer
---@field width? integer
---@field input? string
---@field dtype? string
---@field note? string
---@field skipped? string why there is no time

---Every case: the encodings, then the other groups by name.
---@return qdp.BenchCase[]
function bench.cases()
  local groups = {}
  for _, path in ipairs(native.files()) do
    local group = path:match("^qdp/bench/cases/([^/]+)%.lua$")
    if group ~= "encodings" then groups[#groups + 1] = group end
  end
  table.sort(groups)
  table.insert(groups, 1, "encodings")
  local cases = {}
  for _, group in ipairs(groups) do
    for _, case in ipairs(require("qdp.bench.cases." .. group)) do
      case.group = group
      cases[#cases + 1] = case
    end
  end
  return cases
end

---Picks cases by their own name, their group's name, or "all". With no names, it picks those that are not slow.
---@param names string[]
---@return qdp.BenchCase[]?
---@return string? problem
function bench.select(names)
  local wanted, known, chosen = {}, { all = true }, {}
  for _, name in ipairs(names) do wanted[name] = true end
  for _, case in ipairs(bench.cases()) do
    known[case.name], known[case.group] = true, true
    if wanted.all or wanted[case.name] or wanted[case.group] or (#names == 0 and not case.slow) then
      chosen[#chosen + 1] = case
    end
  end
  for _, name in ipairs(names) do
    if not known[name] then return nil, options.unknown("case", name, options.names(known)) end
  end
  return chosen
end

---The amplitudes in a large batch. It is far larger than any cache, but leaves room for its input and scratch memory.
---@param device qdp.Device
---@return integer
function bench.default_amplitudes(device)
  local amplitudes = device.name == "cpu" and 2 ^ 24 or 2 ^ 28
  while amplitudes > 1 and amplitudes * 48 > device:stats().free_bytes do amplitudes = amplitudes / 2 end
  return amplitudes
end

---@param cases qdp.BenchCase[]
---@param run qdp.BenchRun its `report` gets each result as soon as it is known
function bench.run(cases, run)
  for _, case in ipairs(cases) do
    ---@param result qdp.BenchResult
    local function report(result)
      result.case = result.case or case.name
      if result.ms and result.floor_ms and result.floor_ms > 0 then result.ratio = result.ms / result.floor_ms end
      run.report(result)
    end
    case.run(setmetatable({ report = report }, { __index = run }))
    collectgarbage()
  end
end

return bench
