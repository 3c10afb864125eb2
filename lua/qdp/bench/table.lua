-- Formats the benchmark's results. The columns have fixed widths, so each line can be printed as soon as it is known.

local columns = {}

local LINE = "%-20s %6s %9s %10s %-10s %-10s %10s %10s %6s  %s"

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

return columns
