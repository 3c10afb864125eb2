-- A YAML job: the keys of qdp.run, with paths relative to the file. Every error names its line.

local encoder = require "qdp.encoder"
local map_identity = require "qdp.map_identity"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local pipeline = require "qdp.pipeline"
local read = require "qdp.yaml.read"
local settings = require "qdp.settings"
local terminal = require "qdp.display.terminal"
local values = require "qdp.yaml.values"
local yaml = require "qdp.yaml"

local job = {}

---@param node qdp.YamlNode
---@return qdp.ScaleOptions|qdp.Scaler
local function read_scale(node)
  if node.kind ~= "scalar" then return read.options(node, "scale", "scale", {}) end
  if node.text:find("[./]") then return read.at(node, native.scaler_load, read.path(node, "scale")) end
  local scale = { method = node.text }
  local problem = native.options_problem("scale", scale)
  return problem and values.refuse(node, problem, option_tables.rows("scale")[1].choices) or scale
end

---@param node qdp.YamlNode
---@return function
local function read_map(node)
  local path = read.path(node, "map")
  local map = read.at(node, read.run_lua, path)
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
  source = read.source,
  scale = read_scale,
  encoder = function(node) return read.at(node, encoder.new, read.spec(node, "encoder")) end,
  map = read_map,
  map_ignore = function(node) return values.checked(node, { "list", of = "string" }, "map_ignore") end,
  shard = read_shard,
}

---The job in a YAML file, as `qdp.run` takes it.
---@param path string
---@return qdp.Job
function job.load(path)
  local document = read.document(path, "the job")
  local encodings = document.values and document.values.encodings
  if encodings then yaml.fail(encodings, '"encodings" is a key of a study, which `qdp compare` runs') end
  for _, key in ipairs(document.keys) do
    if pipeline.misplaced(key.text) then yaml.fail(key, "%s", pipeline.misplaced(key.text)) end
  end
  local loaded = read.options(document, "run", "the job", READERS, { "source", "encoder" })
  local output = document.values.output
  if output and output.text == "" then yaml.fail(output, '"output" must name a file') end
  loaded.source = read.open_source(document.values.source, loaded.source)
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
