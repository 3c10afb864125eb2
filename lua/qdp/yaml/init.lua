-- Reads a YAML file into nodes that know their line. Scalars stay text, because only the caller knows
-- which type each key takes, and so what `no` or `1e-3` means.

local native = require "qdp.native"
local options = require "qdp.options"

local yaml = {}

-- docs/jobs.md states these.
local MOST_BYTES, MOST_DEPTH, MOST_VALUES, MOST_DIRECTIVES = 4 * 2 ^ 20, 32, 200000, 1000

---@class qdp.YamlNode
---@field kind "scalar"|"list"|"mapping"
---@field path string of its file
---@field line integer
---@field text string of a scalar
---@field quoted boolean whether YAML itself takes the scalar as text
---@field items qdp.YamlNode[] of a list
---@field keys qdp.YamlNode[] of a mapping, in order
---@field values table<string, qdp.YamlNode> of a mapping
---@field size integer how many values it holds with its aliases expanded, itself included
---@field depth integer how deep those values nest

---Raises an error that begins with a file and a line.
---@param place { path: string, line: integer }
---@param format string
---@param ... any
---@return any never
function yaml.fail(place, format, ...)
  error(("%s:%d: %s"):format(place.path, place.line, format:format(...)), 0)
end

---@param node qdp.YamlNode
---@return boolean
function yaml.is_null(node)
  if node.kind ~= "scalar" or node.quoted then return false end
  return node.text == "" or node.text == "~" or node.text:lower() == "null"
end

---@class qdp.YamlReading
---@field path string
---@field text string
---@field reader any
---@field anchors table<string, qdp.YamlNode>

---@param text string
---@return string[]
local function lines_of(text)
  local lines = {}
  for line in (text:gsub("\r\n?", "\n") .. "\n"):gmatch("([^\n]*)\n") do lines[#lines + 1] = line end
  return lines
end

---@param reading qdp.YamlReading
---@param fault table
local function refuse_syntax(reading, fault)
  fault.line = fault.line or #lines_of(reading.text:sub(1, fault.offset))
  local lines, hint = lines_of(reading.text), ""
  local line, odd_space = lines[fault.line] or "", nil
  for number = math.max(fault.line - 1, 1), math.min(fault.line, #lines) do
    if lines[number]:find("\194\160", 1, true) then odd_space = number end
  end
  if odd_space then
    hint = ("; line %d holds a no-break space, which YAML does not take for a space"):format(odd_space)
  elseif line:find("\194[\128-\159]") then
    hint = "; save the file as UTF-8"
  elseif line:find("^```") then
    hint = "; remove the Markdown fence"
  elseif line:find("^ *\t") then
    hint = "; indent with spaces, since YAML allows no tabs there"
  elseif line:find('"[^"]*\\') then
    hint = "; put a text with backslashes in single quotes"
  elseif line:find("[:,[-]%s*%*[^%w_]") then
    hint = "; put a text that starts with * in quotes"
  elseif not fault.context and line:find(":") then
    hint = "; check the indentation here, and that each key above has a colon and a space"
  end
  local context = fault.context and (" (%s, from line %d)"):format(fault.context, fault.context_line) or ""
  yaml.fail(fault, "not valid YAML: %s%s%s", fault.problem, context, hint)
end

---@param reading qdp.YamlReading
---@return table event
local function next_event(reading)
  local event = reading.reader:next()
  event.path = reading.path
  if event.kind == "fault" then refuse_syntax(reading, event) end
  return event
end

---Adds the keys of `<<: *defaults` that the mapping does not have itself.
---@param mapping qdp.YamlNode
---@param merged qdp.YamlNode
local function merge(mapping, merged)
  for _, other in ipairs(merged.kind == "list" and merged.items or { merged }) do
    if other.kind ~= "mapping" then yaml.fail(merged, "<< takes a mapping, or a list of mappings") end
    for _, key in ipairs(other.keys) do
      if not mapping.values[key.text] then
        mapping.keys[#mapping.keys + 1], mapping.values[key.text] = key, other.values[key.text]
      end
    end
  end
end

---@param mapping qdp.YamlNode
---@param children qdp.YamlNode[] keys and values in turn
local function pair_up(mapping, children)
  mapping.keys, mapping.values = {}, {}
  local first_lines, merged = {}, nil
  for i = 1, #children, 2 do
    local key = children[i]
    if key.kind ~= "scalar" then yaml.fail(key, "a key must be a name, not a %s", key.kind) end
    if first_lines[key.text] then
      yaml.fail(key, "%s is given twice, first on line %d", options.describe(key.text), first_lines[key.text])
    end
    first_lines[key.text] = key.line
    if key.text == "<<" and not key.quoted then
      merged = children[i + 1]
    else
      mapping.keys[#mapping.keys + 1], mapping.values[key.text] = key, children[i + 1]
    end
  end
  if merged then merge(mapping, merged) end
end

local CORE_TAGS = { str = true, int = true, float = true, bool = true, null = true, seq = true, map = true }

---@param event table
local function apply_tag(event)
  local name = event.tag:match("^tag:yaml.org,2002:(.*)")
  if not CORE_TAGS[name] then yaml.fail(event, "the tag %s is not supported", name and "!!" .. name or event.tag) end
  event.quoted = name == "str"
end

---Reads the node that `event` begins.
---@param reading qdp.YamlReading
---@param event table
---@param level integer
---@return qdp.YamlNode
local function read_node(reading, event, level)
  local node = event.kind == "alias" and reading.anchors[event.anchor] or event
  if node.kind == "alias" then yaml.fail(event, "*%s names no anchor that ends before it", event.anchor) end
  if level + (node.depth or 0) > MOST_DEPTH then yaml.fail(event, "values nest more than %d deep", MOST_DEPTH) end
  if node ~= event then return node end

  if node.tag then apply_tag(node) end
  node.size, node.depth = 1, 0
  local children = {}
  while node.kind ~= "scalar" do
    local inner = next_event(reading)
    if inner.kind == "end" then break end
    local child = read_node(reading, inner, level + 1)
    children[#children + 1] = child
    node.size, node.depth = node.size + child.size, math.max(node.depth, child.depth + 1)
    if node.size > MOST_VALUES then
      yaml.fail(inner, "there are more than %d values, with the aliases expanded", MOST_VALUES)
    end
  end
  if node.kind == "mapping" then pair_up(node, children) end
  if node.kind == "list" then node.items = children end
  if node.anchor then reading.anchors[node.anchor] = node end
  return node
end

---@param path string
---@return string
local function read_text(path)
  local file, problem = io.open(path, "rb")
  if not file then error(problem, 0) end
  local bytes, cause = file:read(MOST_BYTES + 1)
  file:close()
  if cause then error(("%s: %s"):format(path, cause), 0) end
  if bytes and #bytes > MOST_BYTES then error(path .. ": a job may have at most 4 MiB", 0) end
  local text, whole = native.to_utf8(bytes or "", nil, true)
  if not whole then yaml.fail({ path = path, line = #lines_of(text) }, "its UTF-16 text is damaged or cut short") end
  -- libyaml compares each directive with all those before it, within one call.
  if select(2, text:gsub("%%TAG", "")) > MOST_DIRECTIVES then
    error(("%s: a job may have at most %d %%TAG directives"):format(path, MOST_DIRECTIVES), 0)
  end
  return text
end

---The file's one document, or nil if it is empty.
---@param path string
---@return qdp.YamlNode?
function yaml.read(path)
  local text = read_text(path)
  local reading = { path = path, text = text, reader = native.yaml_reader(text), anchors = {} }
  local document
  next_event(reading) -- the stream starts
  while next_event(reading).kind == "start" do
    local node = read_node(reading, next_event(reading), 0)
    next_event(reading) -- the document ends
    if not yaml.is_null(node) then
      if document then yaml.fail(node, "a second document begins here, and a file holds one job") end
      document = node
    end
  end
  return document
end

return yaml
