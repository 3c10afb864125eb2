-- Reads the parts that jobs and studies share: paths, sources and encoders. Every error names its line.

local definitions = require "qdp.definitions"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local pipeline = require "qdp.pipeline"
local values = require "qdp.yaml.values"
local yaml = require "qdp.yaml"

local read = {}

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
function read.at(node, call, ...)
  local ok, result = pcall(call, ...)
  if not ok then fail_at(node, result) end
  return result
end

---A path, which is relative to the YAML file.
---@param node qdp.YamlNode
---@param name string
---@return string
function read.path(node, name)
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
  return function(node) return read.path(node, name) end
end

---Reads a mapping that holds the options of one of the runtime's tables, which checks their values.
---@param node qdp.YamlNode
---@param table_name qdp.OptionTableName
---@param name string of the mapping, for messages
---@param readers table<string, fun(node: qdp.YamlNode): any> for other keys, and for options with more forms in YAML
---@param required? string[]
---@return table<string, any>
function read.options(node, table_name, name, readers, required)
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
function read.run_lua(path)
  local chunk, problem = loadfile(path, "t")
  if not chunk then error(problem, 0) end
  native.protect_file(path)
  rawset(_G, "qdp", require "qdp")
  return chunk()
end

---The encoding that a Lua file returns, or else defines last.
---@param path string
---@return any
function read.encoding_in(path)
  definitions.latest = nil
  return read.run_lua(path) or definitions.latest
    or error(path .. " must call qdp.define, or return a circuit function", 0)
end

---A column, or a file with a key, which is a list or a mapping.
---@param node qdp.YamlNode
---@return string|integer|table
local function read_label(node)
  if node.kind == "mapping" then
    return values.mapping(node, { path = path_reader "path", key = "string|integer" }, "label", { "path" })
  end
  local label = values.convert(node, { "string|integer", of = "string|integer" })
  if node.items and node.items[1] then label[1] = read.path(node.items[1], "path") end
  return label
end

---@param node qdp.YamlNode
---@return table described its path, beside the options of `qdp.open`
function read.source(node)
  if node.kind == "scalar" then return { path = read.path(node, "source") } end
  return read.options(node, "source", "source", { path = path_reader "path", label = read_label }, { "path" })
end

---An error gets the line of the option at fault, or else that of the path.
---@param node qdp.YamlNode
---@param described table
---@return qdp.Source
function read.open_source(node, described)
  local ok, result = pcall(pipeline.open_described, described)
  if ok then return result end
  local given = node.values or {}
  return fail_at(given[native.failed_option()] or given.path or node, result)
end

---A name, or a Lua file.
---@param node qdp.YamlNode
---@return any
local function read_encoding(node)
  local name = values.checked(node, "string", "encoding")
  return name:find("%.lua$") and read.at(node, read.encoding_in, read.path(node, "encoding")) or name
end

---An encoder's spec, from a mapping or from the encoding alone.
---@param node qdp.YamlNode
---@param name string of the mapping, for messages
---@param more? table<string, qdp.Rule> rules for other keys
---@return qdp.Spec
function read.spec(node, name, more)
  if node.kind == "scalar" then return { encoding = read_encoding(node) } end
  -- The encoding comes first, since it decides which other keys there are.
  local named = node.values and node.values.encoding
  local encoding = named and read_encoding(named)
  local own_rules = encoding and read.at(named, definitions.find, encoding).rules
    or node.values and node.values.gates and require("qdp.circuit.gate_list").rules
  local rules = options.joined(more or {}, definitions.SPEC_RULES, own_rules or {}, {
    encoding = function() return encoding end,
    device = function(value) return read.at(value, native.device, values.checked(value, "string", "device")) end,
  })
  return values.mapping(node, rules, name, { not own_rules and "encoding" or nil })
end

---The top of a file. Keys that start with `x-` are only a place for anchors, and are left out.
---@param path string
---@param name string of what it holds, for messages
---@return qdp.YamlNode
function read.document(path, name)
  local document = yaml.read(path) or yaml.fail({ path = path, line = 1 }, "%s is empty", name)
  ---@cast document qdp.YamlNode
  local kept = {}
  for _, key in ipairs(document.keys or {}) do
    if not key.text:find("^x%-") then kept[#kept + 1] = key end
  end
  document.keys = kept
  return document
end

return read
