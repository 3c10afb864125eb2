-- encoder:gram, from buffers, sources or files. lua/types/measure.lua describes it.

local files = require "qdp.files"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local pullback = require "qdp.pullback"

local GRAM_RULES =
  option_tables.rules("gram", { stream = "Stream", out = "Buffer", weights = "Buffer|table", pullback = "boolean" })

---@param data qdp.GramData?
---@param job table the options of `gram`
---@return (qdp.Buffer|table)? rows
---@return string? name
local function rows_of(data, job)
  if type(data) == "string" then data = files.open(data) end
  if options.type(data) ~= "Source" then return data --[[@as qdp.Buffer?]] end
  ---@cast data qdp.Source
  local rows = native.gram_read(data, job)
  files.report_guesses(data)
  return rows, data.path
end

---@param rows any
---@return integer length 0 unless the rows have one axis
local function length_of_vector(rows)
  if options.type(rows) == "Buffer" then return #rows.shape == 1 and #rows or 0 end
  return type(rows) == "table" and type(rows[1]) == "number" and #rows or 0
end

---@param values integer the length of one-dimensional data that was compared with itself, or 0
---@param size integer of the matrix
local function warn_of_one_row(values, size)
  if values < 2 or size ~= 1 then return end
  native.warn(("gram: the %d values of one-dimensional data are one row, so the matrix is 1 x 1; for %d rows of one "
    .. "feature, pass x:reshape { -1, 1 }, where x is the data as a buffer"):format(values, values))
end

local Report = {}

---@param report qdp.GramReport
---@return string
function Report.__tostring(report)
  local resumed = report.resumed_rows > 0 and (", %d rows of them kept from before"):format(report.resumed_rows) or ""
  return ("%d x %d overlaps on %s in %.3g s%s\n  output    %s")
    :format(report.rows, report.columns, report.device.name, report.seconds, resumed, report.output)
end

function native.types.Encoder.methods.gram(self, x, y, given)
  options.receiver(self, "Encoder", "gram")
  local job = options.check(given, GRAM_RULES, "gram")
  if type(y) == "table" and y[1] == nil and next(y) ~= nil then
    options.fail("gram: the options come third; write gram(x, nil, {...})")
  end
  if job.output and (job.stream or job.out) then options.fail("`stream` and `out` cannot go with `output`") end
  if job.pullback and (job.output or job.scale) then
    options.fail("`pullback` cannot go with `%s`", job.output and "output" or "scale")
  end
  local x_rows, y_rows
  x_rows, job.x_name = rows_of(x, job)
  y_rows, job.y_name = rows_of(y ~= x and y or nil, job)
  local values = y == nil and length_of_vector(x_rows) or 0
  local function in_memory(rows, columns, rest)
    local matrix = native.gram(self, rows, y ~= x and columns or nil, rest)
    warn_of_one_row(values, #matrix)
    return matrix
  end
  if job.pullback then
    local call = { kind = "gram", encoder = self, x = x_rows, y = y == x and x_rows or y_rows, given = job }
    return pullback.around(call, in_memory)
  end
  if not job.output then return in_memory(x_rows, y_rows, job) end

  local r = { device = self.device }
  r.output, r.first, r.rows, r.columns, r.resumed_rows, r.seconds = native.gram_to_file(self, x_rows, y_rows, job)
  warn_of_one_row(values, r.columns)
  return setmetatable(r, Report)
end
