-- Formats the benchmark's results. The columns have fixed widths, so each line can be printed as soon as it is known.

local columns = {}

local LINE = "%-20s %6s %9s %10s %-10s %-10s %10s %10s %6s  %s"
local SHORTEST_JUDGED_MS = 0.1

---@param ... string
---@return string
local function line(...)
  return (LINE:format(...):gsub("%s+$", ""))
end

---@param value number?
---@param format string
---@return string
local function cell(value, format)
  return value and format:format(value) or ""
end

---@param ms number?
---@return string
local function time(ms)
  return cell(ms, ms and ms < 1 and "%.4f" or "%.3f")
end

---@return string
function columns.heading()
  return line("case", "qubits", "rows", "width", "input", "states", "ms", "floor", "ratio", "")
end

---@param result qdp.BenchResult
---@return string
function columns.row(result)
  return line(result.case, cell(result.qubits, "%d"), cell(result.rows, "%d"), cell(result.width, "%d"),
    result.input or "", result.dtype or "", time(result.ms), time(result.floor_ms), cell(result.ratio, "%.2f"),
    result.skipped and "skipped: " .. result.skipped or result.note or "")
end

---The highest ratio of each case that has several, and its shape. Calls so short that only their overhead shows
---are left out.
---@param results qdp.BenchResult[]
---@return string
function columns.worst(results)
  local names, worst, several = {}, {}, {}
  for _, result in ipairs(results) do
    local before = worst[result.case]
    if result.ratio and result.ms >= SHORTEST_JUDGED_MS then
      if before then several[result.case] = true else names[#names + 1] = result.case end
      if not before or result.ratio > before.ratio then worst[result.case] = result end
    end
  end
  local lines = {}
  for _, name in ipairs(names) do lines[#lines + 1] = several[name] and columns.row(worst[name]) or nil end
  if #lines == 0 then return "" end
  local title = ("The worst ratios, among calls of %g ms or more:"):format(SHORTEST_JUDGED_MS)
  return ("\n%s\n%s\n"):format(title, table.concat(lines, "\n"))
end

return columns
