-- qdp.open, qdp.load, qdp.save and qdp.inspect. lua/types/files.lua describes them.

local json = require "qdp.json"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local settings = require "qdp.settings"
local terminal = require "qdp.display.terminal"

local files = {}

---The options of qdp.open.
---@type table<string, qdp.Rule>
files.rules = option_tables.rules("source")
local INSPECT_RULES = option_tables.rules("source", { verify = "boolean" })

---How much of each source's notes was printed.
---@type table<qdp.Source, integer>
local reported = setmetatable({}, { __mode = "k" })

---Prints the guesses about a source that have not been printed yet. Reading may add new ones.
---@param source qdp.Source
function files.report_guesses(source)
  local notes = source.notes
  if settings.quiet or not notes then return end
  for line in notes:sub((reported[source] or 0) + 1):gmatch("[^\n]+") do
    terminal.notice(source.path, ": ", line)
  end
  reported[source] = #notes
end

---@param path string
---@param given? qdp.OpenOptions
---@return qdp.Source
function files.open(path, given)
  return (native.open_source(path, options.check(given, files.rules, "qdp.open")))
end

---@param source qdp.Source
---@param ok boolean
---@param ... any what pcall gave after `ok`
---@return any ...
local function close_after(source, ok, ...)
  files.report_guesses(source)
  source:close()
  if not ok then error(..., 0) end
  return ...
end

---@param path string
---@param given? qdp.OpenOptions
---@return qdp.Buffer
---@return qdp.Labels?
function files.load(path, given)
  local source = native.open_source(path, options.check(given, files.rules, "qdp.load"))
  return close_after(source, pcall(native.read_source, source, 0, -1))
end

---@param path string
---@param data qdp.Buffer|table
---@param given? { format?: string }
function files.save(path, data, given)
  native.save(path, data, options.check(given, { format = "string" }, "qdp.save").format)
end

---@param path string
---@param given? qdp.InspectOptions
---@return table<string, any>
function files.inspect(path, given)
  local o = options.check(given, INSPECT_RULES, "qdp.inspect")
  return (json.decode(native.inspect(path, o, o.verify)))
end

local Source = native.types.Source

---@param source qdp.Source
---@param rows integer
---@return fun(): qdp.Buffer?, qdp.Labels?
function Source.methods.chunks(source, rows)
  options.value(source, "Source", "the source")
  options.value(rows, { "integer", min = 1 }, "the number of rows in a chunk")
  files.report_guesses(source)
  local done = 0
  return function()
    local chunk, labels = native.read_source(source, done, rows)
    files.report_guesses(source)
    if #chunk == 0 then return nil end
    done = done + #chunk
    return chunk, labels
  end
end

---@param source qdp.Source
---@return string
function Source.metatable.__tostring(source)
  if not native.source_is_open(source) then return "Source (closed)" end
  return ("Source %s: %s, %s [%s]%s"):format(terminal.message(source.path), source.format, source.dtype,
    table.concat(source.shape, ", "):gsub("^%-1", "?"), source.labelled and ", labelled" or "")
end

for name, read_json in pairs { meta = native.source_meta, columns = native.source_columns } do
  Source.fields[name] = function(source)
    local text = read_json(source)
    return text and json.decode(text)
  end
end

return files
