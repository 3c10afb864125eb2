-- An index of the library's public names and their documentation, built from the type stubs that libqdp embeds.

local native = require "qdp.native"
local options = require "qdp.options"
local stubs = require "qdp.reference.stubs"

local reference = {}

---@class qdp.Topic
---@field title string
---@field entries qdp.StubEntry[]

---The stub files in the order that the reference shows them, with their titles. Any others follow, titled by name.
local TITLES = {
  { "encoder", "Encoders" }, { "pipeline", "Pipelines" }, { "files", "Files" }, { "storage", "Object storage" },
  { "scaler", "Scaling" }, { "measure", "Measurements and kernels" }, { "gradient", "Weights and gradients" },
  { "models", "Models" }, { "plot", "Plots" }, { "circuit", "Circuits" }, { "buffer", "Buffers" },
  { "arithmetic", "Arithmetic" }, { "device", "Devices and streams" },
}

---@type qdp.Topic[], table<string, qdp.StubEntry>
local topics, by_name = {}, {}

---@param title string
---@param source string
local function add_topic(title, source)
  local entries = {}
  for _, entry in ipairs(stubs.read(source)) do
    local earlier = by_name[entry.name]
    if earlier then
      earlier.doc = earlier.doc .. entry.doc
      for _, slot in ipairs(entry.slots) do table.insert(earlier.slots, slot) end
    else
      by_name[entry.name], entries[#entries + 1] = entry, entry
    end
  end
  topics[#topics + 1] = { title = title, entries = entries }
end

---@return qdp.Topic[]
function reference.topics()
  if #topics > 0 then return topics end
  local sources = {}
  for _, path in ipairs(native.files()) do
    local name = path:match("^types/([^/]+)%.lua$")
    if name then sources[name] = native.file(path) end
  end
  for _, known in ipairs(TITLES) do
    if sources[known[1]] then add_topic(known[2], sources[known[1]]) end
    sources[known[1]] = nil
  end
  for _, name in ipairs(options.names(sources)) do add_topic(name:gsub("^%l", string.upper), sources[name]) end
  return topics
end

---@param name string "Buffer", "qdp.zeros" or "Buffer:rows"
---@return qdp.StubEntry
function reference.find(name)
  reference.topics()
  return by_name[name]
end

---@return string[]
function reference.names()
  reference.topics()
  return options.names(by_name)
end

---The functions of a class, in the order that the reference shows them.
---@param class string
---@return qdp.StubEntry[]
function reference.functions_of(class)
  local functions = {}
  for _, topic in ipairs(reference.topics()) do
    for _, entry in ipairs(topic.entries) do
      if entry.owner == class then functions[#functions + 1] = entry end
    end
  end
  return functions
end

---A class's fields, and then those that it inherits.
---@param class qdp.StubEntry
---@return qdp.StubSlot[]
function reference.fields_of(class)
  local fields = { unpack(class.slots) }
  for _, parent in ipairs(class.parents) do
    for _, field in ipairs(reference.fields_of(reference.find(parent))) do fields[#fields + 1] = field end
  end
  return fields
end

---A function's name and arguments, such as "Buffer:rows(first, [last])".
---@param entry qdp.StubEntry
---@return string
function reference.signature(entry)
  local names = {}
  for i, slot in ipairs(entry.slots) do names[i] = slot.optional and "[" .. slot.name .. "]" or slot.name end
  return ("%s(%s)"):format(entry.name, table.concat(names, ", "))
end

---The text of an entry as paragraphs of one line each. An indented example keeps its lines.
---@param entry qdp.StubEntry
---@return string[]
function reference.paragraphs(entry)
  local paragraphs = {}
  for block in (entry.doc .. "\n\n"):gmatch("(.-)\n\n") do
    if block:find("%S") then paragraphs[#paragraphs + 1] = block:find("^    ") and block or block:gsub("\n", " ") end
  end
  return paragraphs
end

---The first sentence of an entry's text.
---@param entry qdp.StubEntry
---@return string
function reference.summary(entry)
  local first = reference.paragraphs(entry)[1] or ""
  return first:match("^(.-%.) %u") or first
end

---Looks a name such as "qdp.zeros" up in the running library. Gives nil if it can only be reached through an object.
---@param name string
---@return any
function reference.value_of(name)
  local class, method = name:match("^(%w+):(.*)")
  if class then return native.types[class] and native.types[class].methods[method] end
  local value = { qdp = require "qdp" } ---@type any
  for part in name:gmatch("[^.]+") do value = type(value) == "table" and value[part] or nil end
  return value
end

---Guesses the class of a plain table, such as a report. It is the smallest class that has all of the table's keys.
---@param map table
---@return qdp.StubEntry?
local function class_of_table(map)
  local best, fewest = nil, math.huge
  for _, name in ipairs(next(map) and reference.names() or {}) do
    local fields, known = by_name[name].kind == "class" and reference.fields_of(by_name[name]) or {}, {}
    for _, field in ipairs(fields) do known[field.name] = true end
    local covered = #fields < fewest
    for key in pairs(map) do covered = covered and known[key] end
    if covered then best, fewest = by_name[name], #fields end
  end
  return best
end

---The entry of a function or an object of the library.
---@param value any
---@return qdp.StubEntry?
function reference.of_value(value)
  if type(value) == "userdata" then return reference.find(options.type(value)) end
  for _, name in ipairs(reference.names()) do
    if rawequal(reference.value_of(name), value) then return by_name[name] end
  end
  for _, field in ipairs(by_name.qdp.slots) do
    if rawequal(require("qdp")[field.name], value) then return by_name[field.type] end
  end
  return type(value) == "table" and class_of_table(value) or nil
end

return reference
