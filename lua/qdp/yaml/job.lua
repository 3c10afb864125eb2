-- A YAML job: the keys of qdp.run, with paths relative to the file. Every error names its line.

local definitions = require "qdp.definitions"
local encoder = require "qdp.encoder"
local map_identity = require "qdp.map_identity"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local pipeline = require "qdp.pipeline"
local settings = require "qdp.settings"
local terminal = require "qdp.display.terminal"
local values = require "qdp.yaml.values"
local yaml = require "qdp.yaml"

local job = {}

local MOST_PATH_BYTES = 4095

---Raises an error again, with the node's place before it.
---@param node qdp.YamlNode
---@param problem any
---@return any never returns
local function fail_at(node, problem)
  error(native.reworded(problem, ("%s:%d: %s"):format(node.path, node.line, tostring(problem))), 0)
end

---Calls a function of the library, and puts the node's place before its error.
---@param node qdp.YamlNode
---@param call function
---@param ... any
---@return any
local function at(node, call, ...)
  local ok, result = pcall(call, ...)
  if not ok then fail_at(node, result) end
  return result
end

---@param node qdp.YamlNode
---@param name string
---@return string
local function path_in(node, name)
  local path = values.checked(node, "string", name)
  if path == "" then yaml.fail(node, '"%s" must name a file', name) end
  if #path > MOST_PATH_BYTES then yaml.fail(node, '"%s" is a path of more than %d bytes', name, MOST_PATH_BYTES) end
  if path:find("^~/") and os.getenv("HOME") then return os.getenv("HOME") .. path:sub(2) end
  if path == "-" or path:find("^/") or path:find("^%a[%w+.-]*://") then return path end
  return (node.path:match("^(.*/)") or "") .. path
end

---@param name string
---@return fun(node: qdp.YamlNode): string
local function path_reader(name)
  return function(node) return path_in(node, name) end
end

---Reads a mapping that holds the options of one of the runtime's tables, which checks their values.
---@param node qdp.YamlNode
---@param table_name qdp.OptionTableName
---@param name string of the mapping, for messages
---@param readers table<string, fun(node: qdp.YamlNode): any> for other keys, and for options with more forms in YAML
---@param required? string[]
---@return table<string, any>
local function read_options(node, table_name, name, readers, required)
  local rules, choices = {}, {}
  for _, row in ipairs(option_tables.rows(table_name)) do
    local rule = { row.forms, of = row.forms }
    rules[row.name] = row.path and path_reader(row.name) or function(value) return values.convert(value, rule) end
    choices[row.name] = row.choices
  end
  local given = values.mapping(node, options.joined(rules, readers), name, required)
  local problem, option = native.options_problem(table_name, given)
  if problem then values.refuse(node.values[option] or node, problem, choices[option]) end
  return given
end

---Runs a Lua file with the user's full rights, and gives what it returns.
---@param path string
---@return any
local function run_lua(path)
  local chunk, problem = loadfile(path, "t")
  if not chunk then error(problem, 0) end
  native.protect_file(path)
  rawset(_G, "qdp", require "qdp")
  return chunk()
end

---The encoding that a Lua file returns, or else defines last.
---@param path string
---@return any
function job.encoding_in(path)
  definitions.latest = nil
  return run_lua(path) or definitions.latest or error(path .. " must call qdp.define, or return a circuit function", 0)
end

---A column, or a file with a key, which is a list or a mapping.
---@param node qdp.YamlNode
---@return string|integer|table
local function read_label(node)
  if node.kind == "mapping" then
    return values.mapping(node, { path = path_reader "path", key = "string|integer" }, "label", { "path" })
  end
  local label = values.convert(node, { "string|integer", of = "string|integer" })
  if node.items and node.items[1] then label[1] = path_in(node.items[1], "path") end
  return label
end

---@param node qdp.YamlNode
---@return table described its path, beside the options of `qdp.open`
local function read_source(node)
  if node.kind == "scalar" then return { path = path_in(node, "source") } end
  return read_options(node, "source", "source", { path = path_reader "path", label = read_label }, { "path" })
end

---An error gets the line of the option at fault, or else that of the path.
---@param node qdp.YamlNode
---@param described table
---@return qdp.Source
local function open_source(node, described)
  local ok, result = pcall(pipeline.open_described, described)
  if ok then return result end
  local given = node.values or {}
  return fail_at(given[native.failed_option()] or given.path or node, result)
end

---@param node qdp.YamlNode
---@return qdp.ScaleOptions|qdp.Scaler
local function read_scale(node)
  if node.kind ~= "scalar" then return read_options(node, "scale", "scale", {}) end
  if node.text:find("[./]") then return at(node, native.scaler_load, path_in(node, "scale")) end
  local scale = { method = node.text }
  local problem = native.options_problem("scale", scale)
  return problem and values.refuse(node, problem, option_tables.rows("scale")[1].choices) or scale
end

---A name, or a Lua file.
---@param node qdp.YamlNode
---@return any
local function read_encoding(node)
  local name = values.checked(node, "string", "encoding")
  return name:find("%.lua$") and at(node, job.encoding_in, path_in(node, "encoding")) or name
end

---@param node qdp.YamlNode
---@return qdp.Encoder
local function read_encoder(node)
  if node.kind == "scalar" then return at(node, encoder.new, { encoding = read_encoding(node) }) end
  -- The encoding comes first, since it decides which other keys there are.
  local named = node.values and node.values.encoding
  local encoding = named and read_encoding(named)
  local own_rules = encoding and at(named, definitions.find, encoding).rules
    or node.values and node.values.gates and require("qdp.circuit.gate_list").rules
  local rules = options.joined(definitions.SPEC_RULES, own_rules or {}, {
    encoding = function() return encoding end,
    device = function(name) return at(name, native.device, values.checked(name, "string", "device")) end,
  })
  return at(node, encoder.new, values.mapping(node, rules, "encoder", { not own_rules and "encoding" or nil }))
end

---@param node qdp.YamlNode
---@return function
local function read_map(node)
  local path = path_in(node, "map")
  local map = at(node, run_lua, path)
  if type(map) == "function" then return map_identity.with_file(map, path) end
  return yaml.fail(node, "%s must return a function(states, batch), not %s", node.text, options.describe(map))
end

---@param node qdp.YamlNode
---@return qdp.Shard|boolean
local function read_shard(node)
  local index, count = (node.text or ""):match("^(%d+)/(%d+)$")
  return index and { tonumber(index), tonumber(count) } or values.convert(node, "boolean")
end

local READERS = {
  source = read_source,
  scale = read_scale,
  encoder = read_encoder,
  map = read_map,
  map_ignore = function(node) return values.checked(node, { "list", of = "string" }, "map_ignore") end,
  shard = read_shard,
}

---The job in a YAML file, as `qdp.run` takes it.
---@param path string
---@return qdp.Job
function job.load(path)
  local document = yaml.read(path) or yaml.fail({ path = path, line = 1 }, "the job is empty")
  ---@cast document qdp.YamlNode
  local kept = {}
  for _, key in ipairs(document.keys or {}) do
    if pipeline.misplaced(key.text) then yaml.fail(key, "%s", pipeline.misplaced(key.text)) end
    if not key.text:find("^x%-") then kept[#kept + 1] = key end -- `x-` keys are only a place for anchors
  end
  document.keys = kept
  local loaded = read_options(document, "run", "the job", READERS, { "source", "encoder" })
  local output = document.values.output
  if output and output.text == "" then yaml.fail(output, '"output" must name a file') end
  loaded.source = open_source(document.values.source, loaded.source)
  return loaded
end

---Runs the job in a YAML file, or with `--dry-run` only sizes it.
---@param path string
---@param arguments string[]
---@return qdp.Report
function job.run_file(path, arguments)
  if arguments[1] then error(("%s: a YAML job takes no arguments, and got %s"):format(path, arguments[1]), 0) end
  local loaded = job.load(path)
  if not (loaded.output or loaded.labels or loaded.map) then
    terminal.notice(path, ": the job has no `output`, so nothing is written")
  end
  local ok, result = pcall(settings.dry_run and pipeline.dry_run or pipeline.run, loaded)
  if not ok then error(type(result) == "string" and native.reworded(result, path .. ": " .. result) or result, 0) end
  return result
end

return job
