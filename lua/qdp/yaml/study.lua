-- A YAML study for `qdp compare`, with paths relative to the file. Every error names its line.

local Recipe = require "qdp.recipe"
local candidates = require "qdp.study.candidates"
local json = require "qdp.json"
local options = require "qdp.options"
local pipeline = require "qdp.pipeline"
local read = require "qdp.yaml.read"
local settings = require "qdp.study.settings"
local values = require "qdp.yaml.values"
local yaml = require "qdp.yaml"

local MOST_NAME_BYTES = 40

---The encoding as it was written, with the options that set it apart.
---@param node qdp.YamlNode
---@param spec qdp.Spec
---@return string
local function name_of(node, spec)
  if node.kind == "scalar" then return node.text end
  local words = { node.values.encoding and node.values.encoding.text or "gates" }
  for _, key in ipairs(node.keys) do
    local value = key.text ~= "encoding" and key.text ~= "qubits" and node.values[key.text]
    local text = value and spec[key.text] ~= nil and (value.text or json.encode(spec[key.text]))
    if text and #text <= MOST_NAME_BYTES then words[#words + 1] = key.text .. "=" .. text end
  end
  return table.concat(words, " ")
end

---@param node qdp.YamlNode
---@return qdp.StudyEntry[]
local function read_encodings(node)
  local entries = {}
  for i, item in ipairs(node.items or { node }) do
    if yaml.is_null(item) then yaml.fail(item, "item %d of the list is empty", i) end
    local spec = read.spec(item, "an encoding", { name = "string" })
    local entry = read.at(item, candidates.entry, name_of(item, spec), spec)
    if spec.name and not entry.encoding.rules.name then entry.name, spec.name = spec.name, nil end
    read.at(item, Recipe.new, options.joined({ qubits = 1 }, spec), entry.encoding)
    entries[i] = entry
  end
  return entries
end

local READERS = {
  source = read.source,
  encodings = read_encodings,
  plot = function(node) return read.path(node, "plot") end,
}
for _, setting in ipairs(settings.ALL) do
  local name = setting[1]
  READERS[name] = function(node)
    local value = values.checked(node, setting.rule, name)
    local problem = settings.problem(name, value)
    return problem and yaml.fail(node, '"%s" %s', name, problem) or value
  end
end

---@param path string
---@return table<string, any> study its settings, `encodings` and `plot`
---@return function open opens its source with some options over the file's, and also gives all the options
return function(path)
  local document = read.document(path, "the study")
  for _, key in ipairs(document.keys) do
    local misplaced = not READERS[key.text] and pipeline.misplaced(key.text)
    if key.text == "encoder" then yaml.fail(key, 'a study lists "encodings"; an "encoder" is for `qdp run`') end
    if misplaced and misplaced:find('"source"$') then yaml.fail(key, "%s", misplaced) end
  end
  local study = values.mapping(document, READERS, "the study", { "source" })
  local described = study.source
  study.source = nil
  return study, function(given)
    local all = options.joined(described, given)
    return read.open_source(document.values.source, all), all
  end
end
